import gzip
import json
import subprocess

import pytest
from harness import SHARED, environment, needs_samples, reasons, report, warpsight, words
from peers import BUILD, ROOT, WARPSIGHT, peak_megabytes
from traces import Trace

WORK = "launch('work', times=10); synchronize()"
NCCL = "ncclDevKernel_AllReduce_Sum_f32_RING_LL(ncclDevKernelArgsStorage<4096ul>)"
LAUNCHERS = {
    "7.0": ({"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0}, "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"),
    "prterun-a-1@1": (
        {"PMIX_NAMESPACE": "prterun-a-1@1"},
        "OMPI_COMM_WORLD_RANK",
        "OMPI_COMM_WORLD_SIZE",
    ),
    "kvs_1": ({"PMI_KVSNAME": "kvs_1"}, "PMI_RANK", "PMI_SIZE"),
    "a:1": (
        {"TORCHELASTIC_RUN_ID": "none", "MASTER_ADDR": "a", "MASTER_PORT": 1},
        "RANK",
        "WORLD_SIZE",
    ),
}


def rank_env(host, rank, size=4, job="7.0", **more):
    common, rank_name, size_name = LAUNCHERS[job]
    return host.env(**{**common, rank_name: rank, size_name: size, **more})


def run_ranks(host, source, ranks, **place):
    command = [WARPSIGHT, "run", "-o", host.capture, "--", *host.program(source)]
    runs = [
        subprocess.Popen(command, env=environment(rank_env(host, rank, **place))) for rank in ranks
    ]
    return [run.wait() for run in runs]


def rules(result):
    return {finding["rule"]: finding["message"] for finding in result["findings"]}


@pytest.mark.parametrize("job", LAUNCHERS)
def test_the_runs_of_one_job_share_a_capture(host, job):
    assert run_ranks(host, WORK, range(4), job=job) == [0] * 4
    result = report(host.capture)
    rows = [(row["rank"], row["kernel_executions"], row["status"]) for row in result["ranks"]]
    assert rows == [(rank, 10, "finished") for rank in range(4)]
    assert result["run"]["job_id"] == job
    assert result["completeness"]["complete"]


def test_mpich_jobs_are_told_apart_by_where_their_mpirun_listens(host):
    proxy = """
        import socket
        ours, theirs = socket.socketpair()
        env = {**os.environ, "PMI_FD": str(theirs.fileno())}
        sys.exit(subprocess.call(sys.argv[3:], env=env, pass_fds=[theirs.fileno()]))
    """

    def run_rank(rank, address):
        command = [*host.program(proxy, "proxy.py"), "--control-port", address]
        command += [WARPSIGHT, "run", "-o", host.capture, "--", *host.program(WORK)]
        return subprocess.call(command, env=environment(host.env(PMI_RANK=rank, PMI_SIZE=2)))

    assert [run_rank(0, "a:1"), run_rank(1, "a:2"), run_rank(1, "a:1")] == [0, 125, 0]
    assert report(host.capture)["run"]["job_id"] == "a:1"


def test_another_step_or_a_rerun_gets_the_next_name_and_nothing_is_lost(host):
    run_ranks(host, WORK, [0, 1])
    before = report(host.capture)
    assert "no recording of ranks 2, 3" in reasons(before)
    command = ("run", "-o", host.capture, "--")
    for env, number in [
        (rank_env(host, 2, SLURM_STEP_ID=1), 2),
        (rank_env(host, 5, size=8), 3),
        (rank_env(host, 3, SLURM_STEP_ID=1), 2),
        (rank_env(host, 1), 4),
        (host.env(SLURM_JOB_ID=7, SLURM_PROCID=0, SLURM_NTASKS=4), 5),
    ]:
        result = warpsight(*command, "sh", "-c", "echo $WARPSIGHT_CAPTURE", env=env)
        assert result.stdout == f"{host.folder}/test-{number}.warpsight\n"
    assert "test.warpsight is taken, so this job is recorded into" in result.stderr
    warpsight(*command, "./absent", env=rank_env(host, 2), status=127)
    assert report(host.capture) == before
    assert run_ranks(host, WORK, [2]) == run_ranks(host, WORK, [1], SLURM_RESTART_COUNT=1) == [0]


def test_with_no_name_a_job_shares_a_folder_and_a_rerun_gets_its_own(host):
    for rank in (0, 1, 0):
        warpsight("run", "--", "true", env=rank_env(host, rank), cwd=host.folder)
    runs = {one.name: len(list(one.glob("*.wsseg"))) for one in host.folder.glob("*.warpsight")}
    assert runs.pop("true-7.0.warpsight") == 2
    assert list(runs.values()) == [1]


def test_a_folder_that_is_no_shared_capture_is_left_alone(host):
    host.record(WORK)
    files = sorted(host.capture.iterdir())
    assert run_ranks(host, WORK, [0]) == [0]
    assert sorted(host.capture.iterdir()) == files


def test_ranks_inside_one_run_and_how_each_died(host):
    program = f"""
        if "RANK" not in os.environ:
            for rank in "0123":
                os.environ.update(RANK=rank, WORLD_SIZE="4")
                subprocess.run([sys.executable, __file__])
            sys.exit()
        rank = int(os.environ["RANK"])
        {WORK}
        if rank == 1: sys.exit(3)
        if rank == 2: os.kill(os.getpid(), signal.SIGKILL)
        if rank == 3: launch("fault"); synchronize()
    """
    # As under srun, with one `run` for each host.
    result = host.record(
        program, SLURM_JOB_ID=7, SLURM_STEP_ID=0, SLURM_PROCID=0, SLURM_STEP_NUM_TASKS=2
    )
    assert [row["status"] for row in result["ranks"]] == ["finished", "died", "died", "died"]
    assert (
        "rank 1 exited with status 3; rank 3 faulted with cudaErrorIllegalAddress; "
        "rank 2 stopped without exiting"
    ) in rules(result)["rank_died"]


def test_a_rank_that_dies_before_cuda_is_named(host):
    source = f"if os.environ['SLURM_PROCID'] == '1': os.kill(os.getpid(), 9)\n{WORK}"
    assert run_ranks(host, source, range(2), size=2) == [0, -9]
    result = report(host.capture)
    assert "rank 1 ended by signal 9" in rules(result)["rank_died"]


def test_nccl_time_and_its_overlap(tmp_path):
    trace = Trace()
    trace.launch(start=2000, duration=1000)
    trace.launch(NCCL, start=2600, duration=1000, stream=20, blocks=2)
    trace.launch(start=3500, duration=300)
    (row,) = report(trace.save(tmp_path / "trace.json"))["ranks"]
    times = [row[f"{kind}_time_ns"] for kind in ("compute", "nccl", "overlap")]
    assert (row["rank"], times) == (None, [1_300_000, 1_000_000, 500_000])


@needs_samples
def test_nccl_time_of_a_real_trace():
    path = SHARED / "kineto" / "2024_a100_nccl.json.gz"
    events = json.loads(
        gzip.decompress(path.read_bytes()), parse_float=lambda text: round(float(text) * 1000)
    )
    edges = sorted(
        (time, change, one["name"].startswith("nccl"))
        for one in events["traceEvents"]
        if one.get("cat") == "kernel"
        for time, change in ((one["ts"], 1), (one["ts"] + one["dur"], -1))
    )
    running, times, last = [0, 0], [0, 0, 0], 0
    for time, change, nccl in edges:
        for kind, active in enumerate((*running, all(running))):
            times[kind] += time - last if active else 0
        running[nccl] += change
        last = time
    (row,) = report(path)["ranks"]
    assert [row[f"{kind}_time_ns"] for kind in ("compute", "nccl", "overlap")] == times
    assert min(times) > 0


def nccl_step(trace, slow, others_slow):
    trace.now = max(trace.now, trace.gpu_free) + slow
    trace.launch(duration=5000)
    trace.launch(NCCL, duration=500 + others_slow, stream=20)


def gloo_step(trace, slow, others_slow):
    trace.now = max(trace.now, trace.gpu_free) + slow
    trace.launch(duration=5000)
    trace.copy(1 << 20, to_device=False, stream=20)
    trace.now = trace.gpu_free + 500 + others_slow
    trace.copy(1 << 20, stream=20)


def silent_step(trace, slow, others_slow):
    trace.now = max(trace.now, trace.gpu_free) + others_slow
    trace.launch(duration=5000 + slow)


@pytest.mark.parametrize("step", [nccl_step, gloo_step, silent_step])
@pytest.mark.parametrize("delay", [3000, 100])
def test_the_straggler_is_named_only_where_there_is_one(tmp_path, step, delay):
    for rank in range(3):
        trace = Trace(rank=rank, start=10**10 * rank)
        if step is nccl_step:  # A late start makes no straggler.
            trace.launch(NCCL, duration=10 if rank == 0 else 500_000, stream=20)
        for _ in range(20):
            step(trace, *((delay, 0) if rank == 2 else (0, delay)))
        trace.save(tmp_path / f"{rank}.json")
    result = report(tmp_path)
    assert [row["straggler"] for row in result["ranks"]] == [False, False, delay == 3000]
    assert rules(result).get("straggler", "").startswith("Rank 2 is") == (delay == 3000)


def test_hosts_clocks_are_never_compared_and_the_text_stays_short(tmp_path):
    subprocess.run(
        [BUILD / "bench" / "synthetic_capture", "ranks", "3000", tmp_path / "job", "200"],
        check=True,
    )
    result = report(tmp_path / "job")
    assert len(result["ranks"]) == len(result["devices"]) == 200
    assert result["run"]["duration_ns"] < 10**9
    text = warpsight("report", tmp_path / "job").stdout
    assert "Rank 5 on node000 is the straggler" in words(text)
    assert len(text.splitlines()) < 100


def test_a_host_that_has_been_read_gives_its_memory_back(tmp_path):
    def megabytes(ranks):
        job = tmp_path / str(ranks)
        synthetic = BUILD / "bench" / "synthetic_capture"
        subprocess.run([synthetic, "ranks", "30000", job, str(ranks)], check=True)
        return peak_megabytes(WARPSIGHT, "report", job)

    assert megabytes(80) < megabytes(16) + 40


def test_autograds_thread_is_not_said_to_run_the_forward_call():
    text = warpsight("stacks", ROOT / "examples" / "wasteful.warpsight").stdout
    assert "was last in the backward pass of:\n- torch/nn/modules/linear.py" in text
