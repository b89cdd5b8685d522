"""`attach` tells what `run` does, and the job notices nothing of it."""

import collections
import concurrent.futures
import contextlib
import json
import os
import random
import signal
import subprocess
import sys
import time

import pytest
from harness import environment, gap_kinds, kernel_counts, report, require, warpsight
from lined import tagged_lines
from peers import BUILD, ROOT, WARPSIGHT

PROGRAM = ROOT / "tests" / "gpu" / "running_job.py"
TORCHRUN = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
OF_WHOLE_RUNS = {"cold_cache", "rank_died"}
# The tag of each one's mistake.
MISTAKES = {
    "eager": "pageable",
    "compiled": "sleep",
    "threaded": "serve",
    "with_jax": "jax",
    "ranks": None,
    "native": None,
}


class Job:
    def __init__(self, kind, prefix=()):
        command = [*(TORCHRUN if kind == "ranks" else [sys.executable]), PROGRAM, kind]
        if isinstance(kind, list):
            command = kind
        if kind == "native":
            command = [BUILD / "bench" / "paired_loops", "pageable_copies"]
        env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "PAIR_PLAN": "100000000 0 plain"}
        self.process = subprocess.Popen(
            [*prefix, *command],
            env=environment(env),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
        )

    def wait_until_ready(self):
        assert any(b"ready" in line for line in self.process.stdout)

    def go(self):
        self.process.stdin.write(b"\n")

    def step_times(self):
        self.go()
        return json.loads(self.process.stdout.readline())

    def end(self, how=signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, how)
        self.process.wait(30)


@pytest.fixture(scope="module")
def jobs(tmp_path_factory):
    require("torch")
    folder = tmp_path_factory.mktemp("attach")
    pairs = {
        kind: (Job(kind), Job(kind, [WARPSIGHT, "run", "-q", "-o", folder / kind, "--"]))
        for kind in MISTAKES
    }
    for pair in pairs.values():
        for job in pair:
            job.wait_until_ready()
    yield folder, pairs
    for pair in pairs.values():
        for job in pair:
            job.end(signal.SIGTERM)


def shares(result):
    times = collections.Counter()
    for row in result["budget"]:
        times[row["cause"]] += 100 * row["time_ns"] / result["steps"]["total_ns"]
    return times


@pytest.mark.parametrize("kind", MISTAKES)
def test_the_first_screen_is_that_of_a_run(jobs, kind):
    folder, pairs = jobs
    plain, recorded = pairs[kind]
    recorded.go()
    time.sleep(2)
    recorded.end(signal.SIGTERM)
    # The first steps come before its wait for a turn.
    last = report(folder / kind, status=None)["steps"]["count"] - 1
    expected = report(folder / kind, "--steps", f"8:{last}", status=None)
    plain.go()
    timed = plain.step_times if kind != "native" else lambda: None
    results = []
    try:
        time.sleep(1)
        print("before", timed())
        for turn in range(2):
            start = time.monotonic()
            warpsight("attach", plain.process.pid, "--for", "1.5s", "-o", folder / f"{kind}{turn}")
            results.append((time.monotonic() - start, report(folder / f"{kind}{turn}")))
            print("took", results[-1][0], "during", timed())
            time.sleep(1)
            print("after", timed())
        assert plain.process.poll() is None
    finally:
        plain.end(signal.SIGTERM)
    for taken, result in results:
        assert taken < 1.5 + 2
        print(
            {
                cause: (round(shares(expected)[cause], 1), round(share, 1))
                for cause, share in shares(result).items()
            }
        )
        for cause in shares(expected) | shares(result):
            assert shares(result)[cause] == pytest.approx(shares(expected)[cause], abs=5), cause
        first = result["findings"][0]
        wanted = next(row for row in expected["findings"] if row["rule"] not in OF_WHOLE_RUNS)
        assert (first["rule"], first["line"]) == (wanted["rule"], wanted["line"])
        assert not MISTAKES[kind] or first["line"] == tagged_lines(PROGRAM)[MISTAKES[kind]]
        # CUPTI can drop a copy that is under way as the window opens.
        assert gap_kinds(result) <= {"dropped_events"}


def test_a_kernel_that_waits_for_a_later_launch_gets_it(tmp_path):
    with subprocess.Popen([BUILD / "tests" / "gpu" / "fragile", "wait"]) as job:
        time.sleep(1.5)
        warpsight("attach", job.pid, "-q", "--for", "500ms", "-o", tmp_path / "c")
    assert job.returncode == 0 and "release" in kernel_counts(report(tmp_path / "c"))


OWN_PROFILERS = {
    "torch": """
import torch
x = torch.ones(1024, device="cuda")
def step(): x.sum().item()
def profile():
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as seen: step()
    return any("reduce" in event.name for event in seen.events())
""",
    "jax": """
import glob, tempfile, jax
x = jax.numpy.ones(1024)
def step(): float(x.sum())
def profile():
    with jax.profiler.trace(folder := tempfile.mkdtemp()): step()
    return b"Stream #" in open(glob.glob(f"{folder}/**/*.pb", recursive=True)[0], "rb").read()
""",
}
PROFILES_ON_REQUEST = """
import select
step(); print("ready", flush=True)
while True:
    while not select.select([0], [], [], 0.002)[0]: step()
    input(); print(profile(), flush=True)
"""


@pytest.mark.parametrize("framework", OWN_PROFILERS)
def test_a_profiler_that_starts_within_the_window_gets_its_kernels(tmp_path, framework):
    require(framework)
    job = Job([sys.executable, "-c", OWN_PROFILERS[framework] + PROFILES_ON_REQUEST])
    try:
        job.wait_until_ready()
        for turn in "12":
            command = [WARPSIGHT, "attach", str(job.process.pid), "--for", "1h"]
            with subprocess.Popen([*command, "-o", tmp_path / turn]) as attaching:
                time.sleep(1.5)
                job.go()
                assert job.process.stdout.readline() == b"True\n"
                # PyTorch keeps CUPTI once it has used it, and `attach` is then refused.
                assert attaching.wait(20) in ([0] if turn == "1" else [0, 2])
        assert report(tmp_path / "1")["kernels"]
    finally:
        job.end()


def test_many_attachments_of_which_some_are_killed_do_no_harm(tmp_path):
    require("torch")
    kinds = ["eager", "compiled", "compiled", "threaded", "with_jax"] * 2
    rounds = -(-int(os.environ.get("ATTACHMENTS", 1000)) // len(kinds))
    running = [Job(kind) for kind in kinds]

    def pester(number):
        chance, job, statuses = random.Random(number), running[number], collections.Counter()
        for turn in range(rounds):
            capture = tmp_path / f"{number}-{turn}"
            command = [WARPSIGHT, "attach", str(job.process.pid), "-q", "--for", "30ms"]
            with subprocess.Popen([*command, "-o", capture]) as attaching:
                if chance.random() < 0.3:
                    time.sleep(chance.uniform(0, 0.2))
                    attaching.kill()
                statuses[attaching.wait(60)] += 1
            assert job.process.poll() is None, (kinds[number], turn)
        print(kinds[number], dict(statuses), job.step_times())
        assert set(statuses) <= {0, -signal.SIGKILL}

    try:
        for job in running:
            job.wait_until_ready()
            job.go()
        with concurrent.futures.ThreadPoolExecutor(len(kinds)) as pool:
            list(pool.map(pester, range(len(kinds))))
    finally:
        for job in running:
            job.end()
