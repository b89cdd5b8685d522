"""Jobs that are recorded by a node's variables alone."""

import os
import shutil
import stat
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from compiling import FAKES, compile_cpp
from harness import as_json, environment, kernel_counts, report, warpsight
from lined import tagged_lines
from peers import BUILD, ROOT
from serving import eventually, serving

HOOKS = BUILD / "lib" / "libwarpsight_hooks.so"
LOOP = """
    for _ in range(40):
        with nvtx("step"):
            launch("work", 1_000_000); synchronize()
            time.sleep(0.004)  # <sleep>
"""
NATIVE = """
    int main() {
      for (int step = 0; step < 20; ++step) {
        LAUNCH();  // <launch>
        fake_synchronize();
      }
      return 7;
    }
"""
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can be several users")


@pytest.fixture
def node(host):
    (host.folder / "node").mkdir()
    return host.folder / "node"


def node_env(host, node, **extra):
    return environment(host.env(**{"WARPSIGHT_NODE": node, "LD_PRELOAD": HOOKS, **extra}))


def run(host, node, source, before=(), **extra):
    """It must end well, and print nothing of ours."""
    command = [*before, *host.program(source)]
    done = subprocess.run(
        command, env=node_env(host, node, **extra), capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def test_slurms_prolog_gets_a_job_recorded_labelled_and_explained(host, node):
    prolog = subprocess.check_output(
        [ROOT / "deploy" / "slurm-task-prolog.sh"],
        env={"WARPSIGHT_PREFIX": BUILD, "WARPSIGHT_NODE": node},
        text=True,
    )
    variables = dict(line.removeprefix("export ").split("=") for line in prolog.splitlines())
    env = host.env(**variables, SLURM_JOB_ID=4711, SLURM_JOB_ACCOUNT="vision")
    subprocess.run([*host.program(LOOP), "--token=secret"], env=environment(env), check=True)
    (capture,) = node.iterdir()
    assert "-program.py-4711-" in capture.name
    assert stat.S_IMODE(capture.stat().st_mode) == 0o700
    result = report(capture)
    assert result["completeness"]["complete"] and result["steps"]["range"] == "step"
    labels = [result["run"][key] for key in ("account", "slurm_job", "exit_status")]
    assert labels == ["vision", "4711", 0]
    assert result["run"]["command"].endswith(" program.py") and "secret" not in str(result)
    assert result["budget"][0]["line"] == tagged_lines(host.folder / "program.py")["sleep"]
    assert result["devices"][0]["device_id"] == 0


def test_a_native_job_in_a_pod_has_its_lines(host, node):
    program = compile_cpp(host, NATIVE)
    env = node_env(host, node, KUBERNETES_SERVICE_HOST="api", POD_NAME="p", POD_NAMESPACE="n")
    assert subprocess.call([program], env=env) == 7
    result = report(*node.iterdir())
    assert result["lines"][0]["line"] == tagged_lines(program.with_suffix(".cpp"))["launch"]
    assert [result["run"][key] for key in ("pod", "namespace", "exit_status")] == ["p", "n", 7]


def test_a_process_that_uses_no_gpu_leaves_nothing(host, node):
    subprocess.run(["true"], env=node_env(host, node), check=True)
    run(host, node, "import ctypes; assert ctypes.CDLL('libcuda.so.1').cuInit(0) == 0")
    warpsight("devices", env=node_env(host, node))
    assert not list(node.iterdir())


@pytest.mark.parametrize("is_reaper", [0, 1])
def test_the_job_has_no_new_child_signal_or_descriptor(host, node, is_reaper):
    source = f"""
        import ctypes
        ctypes.CDLL(None).prctl(36, {is_reaper}, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER
        signal.signal(signal.SIGCHLD, lambda *_: print("signal"))
        before = os.listdir("/proc/self/fd")
        launch("work"); synchronize(); time.sleep(0.3)
        assert os.listdir("/proc/self/fd") == before
        try: os.wait()
        except ChildProcessError: print("no child")
    """
    assert run(host, node, source) == "no child\n"
    assert kernel_counts(report(*node.iterdir())) == {"work": 1}


@pytest.mark.parametrize("method", ["spawn", "fork", "forkserver"])
def test_a_programs_workers_share_its_capture(host, node, method):
    source = f"""
        import multiprocessing
        def work(): launch("work"); synchronize()
        if __name__ == "__main__":
            context = multiprocessing.get_context("{method}")
            workers = [context.Process(target=work) for _ in range(2)]
            [one.start() for one in workers], [one.join() for one in workers]
    """
    run(host, node, source)
    (capture,) = node.iterdir()
    assert kernel_counts(report(capture)) == {"work": 2} and "program.py" in capture.name


def test_ranks_share_a_capture_and_a_reused_id_does_not(host, node):
    for rank in (0, 1, 1, 0):
        run(host, node, "launch('work'); synchronize()", RANK=rank, WORLD_SIZE=2, MASTER_ADDR="a")
    ranks = [[row["rank"] for row in report(one)["ranks"]] for one in node.iterdir()]
    assert ranks == [[0, 1], [0, 1]]


@pytest.mark.parametrize(
    "trouble",
    [
        {"WARPSIGHT_NODE": "/proc/absent"},
        {"WARPSIGHT_NODE_SIZE": "much"},
        {"WARPSIGHT_NODE_KEEP": "-1"},
    ],
)
def test_a_job_runs_whatever_is_wrong(host, node, trouble):
    assert run(host, node, "launch('work'); synchronize(); print('ran')", **trouble) == "ran\n"
    assert not list(node.iterdir())


@pytest.mark.parametrize("helper", [None, "#!/bin/sh\nread never"])
def test_a_job_runs_when_its_helper_is_missing_or_hangs(host, node, helper):
    shutil.copytree(
        BUILD / "lib",
        host.folder / "lib",
        ignore=lambda _, names: [name for name in names if not name.startswith("libwarpsight_")],
    )
    if helper:
        (host.folder / "bin").mkdir()
        (host.folder / "bin" / "warpsight").write_text(helper)
        (host.folder / "bin" / "warpsight").chmod(0o755)
    hooks = host.folder / "lib" / HOOKS.name
    assert run(host, node, "launch('work'); print('ran')", LD_PRELOAD=hooks) == "ran\n"


def test_a_program_with_address_sanitizer_starts(host, node):
    program = compile_cpp(host, "int main() { return 0; }", "-fsanitize=address")
    subprocess.run([program], env=node_env(host, node), check=True)


def test_a_program_of_alpines_c_library_starts(host, node):
    if not shutil.which("musl-gcc"):
        pytest.skip("needs musl-gcc")
    source = '#include <dlfcn.h>\nint main() { return !dlsym(RTLD_DEFAULT, "puts"); }'
    program = host.folder / "program"
    subprocess.run(["musl-gcc", "-xc", "-", "-o", program], input=source, text=True, check=True)
    subprocess.run([program], env=node_env(host, node), check=True)


@needs_root
def test_each_pods_own_folder_is_served_listed_and_pruned(host, node):
    (node / "team_pod").mkdir()
    run(host, node / "team_pod", "launch('work'); synchronize()", POD_NAME="pod")
    with serving(node, env=host.watcher_env()) as server:
        eventually(lambda: server.values("job_running", pod="pod") == [0])
    (job,) = as_json("jobs", node, env={"XDG_CACHE_HOME": host.folder})["jobs"]
    assert job["pod"] == "pod"
    assert "deleted 1 capture" in warpsight("prune", node, "--size", "1").stderr
    assert not list((node / "team_pod").iterdir())


def test_run_records_a_job_once(host, node):
    host.record("launch('work'); synchronize()", WARPSIGHT_NODE=node, LD_PRELOAD=HOOKS)
    assert kernel_counts(report(host.capture)) == {"work": 1} and not list(node.iterdir())


def test_a_running_job_is_served_attached_to_and_spared(host, node):
    source = """
        import select
        launch("work"); ready()
        while not select.select([0], [], [], 0.005)[0]:
            launch("work", 1_000_000); synchronize()
    """
    env = node_env(host, node, PYTHONUNBUFFERED=1, SLURM_JOB_ID=1, SLURM_JOB_ACCOUNT="vision")
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(host.program(source), env=env, **pipes) as job:
        job.stdout.readline()
        with serving(env=host.watcher_env(WARPSIGHT_NODE=node)) as server:
            eventually(lambda: server.values("job_running", account="vision") == [1])
        assert "work" in warpsight("attach", job.pid, "--for", "300ms", env=host.env()).stdout
        assert "deleted 0 captures" in warpsight("prune", node, "--size", "1").stderr
        job.kill()
    eventually(lambda: "deleted 1 capture" in warpsight("prune", node, "--size", "1").stderr)


def test_the_caps_take_the_oldest_and_nothing_but_a_nodes_captures(host, node):
    shutil.copytree(ROOT / "examples" / "heat.warpsight", node / "by-hand.warpsight")
    for number in range(3):
        run(host, node, "launch('work'); synchronize()", SLURM_JOB_ID=f"job{number}")
    for file in [*node.glob("*job0*"), *node.glob("*job0*/*")]:
        os.utime(file, (time.time() - 86400 * 3,) * 2)
    (node / "link.warpsight").symlink_to(next(node.glob("*job2*")))
    warpsight("prune", node, "--age", "2d")
    assert [len(list(node.glob(f"*job{number}*"))) for number in range(3)] == [0, 1, 1]
    run(host, node, "launch('k'); time.sleep(0.5)", SLURM_JOB_ID="job3", WARPSIGHT_NODE_SIZE="1K")
    assert [len(list(node.glob(f"*job{number}*"))) for number in range(4)] == [0, 0, 0, 1]
    assert report(node / "by-hand.warpsight")["completeness"]["complete"]
    assert "is no size" in warpsight("prune", node, "--size", "2 lots", status=2).stderr


@pytest.fixture
def site(host):
    """An installation, a program and the fakes, where every user can reach them."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)
        for part in ("bin", "lib"):
            (folder / part).mkdir()
        shutil.copy(BUILD / "bin" / "warpsight", folder / "bin")
        shutil.copy(compile_cpp(host, NATIVE), folder / "bin")
        libraries = [*BUILD.glob("lib/libwarpsight_*.so"), *FAKES.glob("cuda/*.so*")]
        for library in [*libraries, *FAKES.glob("nvml/*.so*")]:
            shutil.copy(library, folder / "lib")
        yield folder


def run_as(site, user, folder, **extra):
    env = {"LD_LIBRARY_PATH": site / "lib", "LD_PRELOAD": site / "lib" / HOOKS.name}
    env |= {"WARPSIGHT_NODE": folder, **{name: str(value) for name, value in extra.items()}}
    identity = {"user": user, "group": user, "extra_groups": []}
    done = subprocess.run([site / "bin" / "program"], env=env, capture_output=True, **identity)
    assert (done.returncode, done.stderr) == (7, b"")


@needs_root
def test_200_jobs_of_several_users_all_run_and_stay_apart(site):
    users = range(61001, 61005)
    shared, read_only = site / "node", site / "read-only"
    for folder, mode in ((shared, 0o1777), (read_only, 0o755)):
        folder.mkdir()
        folder.chmod(mode)
    # One user has taken the name that another's job will have, with a folder that anyone may use.
    taken = shared / "61002-program-7.0.warpsight"
    taken.mkdir()
    taken.chmod(0o777)
    os.chown(taken, 61001, 61001)

    def job(number):
        folder = read_only if number % 10 == 9 else shared
        step = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": 0, "SLURM_STEP_NUM_TASKS": 2, "SLURM_PROCID": 0}
        run_as(site, users[number % 4], folder, **step, SLURM_RESTART_COUNT=number % 3)

    with ThreadPoolExecutor(20) as pool:
        list(pool.map(job, range(200)))
    assert not list(taken.iterdir()) and not list(read_only.iterdir())
    taken.rmdir()
    jobs = as_json("jobs", shared, env={"XDG_CACHE_HOME": site})["jobs"]
    assert len(jobs) == 180 and all(row["steps"] for row in jobs)
    assert all(row["user"] == str(os.stat(row["path"]).st_uid) for row in jobs)
    assert all(stat.S_IMODE(os.stat(row["path"]).st_mode) == 0o700 for row in jobs)
    as_user = {"user": users[0], "group": users[0], "extra_groups": [], "env": {}, "text": True}
    command = site / "bin" / "warpsight"
    listed = subprocess.check_output([command, "jobs", shared], **as_user)
    assert listed.startswith("50 jobs") and "130 captures are private" in listed
    subprocess.run([command, "prune", shared, "--size", "1"], check=True, **as_user)
    assert len(list(shared.iterdir())) == 130


def test_a_job_runs_when_the_disk_takes_no_more(host, node):
    before = ["sh", "-c", 'ulimit -f 0; exec "$@"', "sh"]
    assert run(host, node, "launch('work'); synchronize(); print('ran')", before) == "ran\n"
