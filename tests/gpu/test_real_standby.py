"""Windows, whole graphs and torch.profiler, on real CUPTI."""

import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import environment, kernel_counts, record, report, require, warpsight
from peers import BUILD, WARPSIGHT
from serving import eventually

PROGRAM = Path(__file__).with_name("windowed.py")
KINDS = [("eager", []), ("ahead", []), ("graph", []), ("compiled", []), ("jax", [])]
KINDS += [("graph", ["--graphs", "whole"])]
PROFILED = """
import torch
model = torch.nn.TransformerEncoderLayer(64, 4).cuda()
x = torch.ones(8, 8, 64, device="cuda")
for steps in (3, 40):
    model(x).sum().backward(); torch.cuda.synchronize()
    with torch.profiler.profile(with_stack=True, profile_memory=True) as profile:
        for _ in range(steps):
            model(x).sum().backward()
    on_gpu = [e for e in profile.events() if e.device_type == torch.autograd.DeviceType.CUDA]
    print(len(on_gpu))
    # Some count twice here, by chance, since PyTorch gives CUPTI's own events an operator's id.
    assert sum(len(e.kernels) for e in profile.events()) >= len(on_gpu)
    assert all(0 < e.time_range.start < e.time_range.end < 60e6 for e in on_gpu)
"""


def start(capture, kind, *flags, **env):
    require("jax" if kind == "jax" else "torch")
    run = subprocess.Popen(
        [WARPSIGHT, "run", "-q", "-o", capture, *flags, "--", sys.executable, PROGRAM, kind],
        env=environment({"XLA_PYTHON_CLIENT_PREALLOCATE": "false", **env}),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    return run


def finish(run):
    result = run.communicate(timeout=60)[0]
    assert run.returncode == 0
    return float(result)


def test_200_windows_change_nothing_and_each_equals_a_full_recording(tmp_path):
    """It takes minutes, though the programs run side by side: a window is slow to ask for."""
    full, standby = (
        [
            start(tmp_path / f"{name}{n}", kind, *mode, *flags)
            for n, (kind, flags) in enumerate(KINDS)
        ]
        for name, mode in (("full", []), ("standby", ["--standby"]))
    )
    assert all(run.stdout.readline() == "ready\n" for run in full + standby)
    time.sleep(1)
    results = [finish(run) for run in full]
    chance = random.Random(1)
    captures = list(tmp_path.glob("standby*"))
    for turn in range(300):
        if turn % 20 == 0:  # With -s, a run that is cut short shows whether it hung.
            print(time.strftime("%X"), turn, "requests", flush=True)
        # A request joins a window that is still open.
        if turn >= 200 and all(report(one)["standby"]["window_count"] >= 200 for one in captures):
            break
        asking = [
            subprocess.Popen([WARPSIGHT, "resume", one, "--steps", str(chance.randint(1, 12))])
            for one in captures
        ]
        assert all(one.wait() == 0 for one in asking)
        time.sleep(chance.uniform(0.3, 0.45))
    time.sleep(1)
    for (kind, _), run, expected in zip(KINDS, standby, results, strict=True):
        # Two processes of JAX can round differently, since XLA autotunes.
        assert finish(run) == (pytest.approx(expected, rel=1e-5) if kind == "jax" else expected)
    for number, kind in enumerate(KINDS):
        per_step = sum(kernel_counts(report(tmp_path / f"full{number}", "--steps", "9:9")).values())
        result = report(tmp_path / f"standby{number}")
        windows = [row for row in result["standby"]["windows"] if row["duration_ns"]]
        print(kind, per_step, len(windows), result["completeness"])
        assert len(windows) >= 200 and result["completeness"]["complete"]
        assert all(row["kernel_executions"] == per_step * row["steps"] for row in windows), kind
        if kind[0] != "ahead":
            assert all(row["total_kernel_time_ns"] < row["duration_ns"] for row in windows), kind


@pytest.mark.parametrize("work", ["plain", "threads", "graph", "graph whole"])
def test_the_first_window_harms_no_program_that_launches_without_pause(tmp_path, work):
    mode, *whole = work.split()
    program = [BUILD / "bench" / "empty_kernels", mode, "100000", "/dev/stdin", "/dev/stdout"]
    flags = ["--standby", *(["--graphs", "whole"] if whole else [])]

    def open_one(capture):
        command = [WARPSIGHT, "run", "-q", "-o", capture, *flags, "--", *program]
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as run:
            try:
                run.stdin.write(b"\n" * 10_000)
                run.stdin.flush()
                run.stdout.readline()
                warpsight("resume", capture, "--for", "1s")
                time.sleep(3)
                eventually(lambda: report(capture)["completeness"]["recorded"])
                assert run.poll() is None
            finally:
                run.terminate()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(open_one, [tmp_path / str(number) for number in range(4)]))


def test_a_slowdown_in_mid_run_is_caught_and_its_line_named(tmp_path):
    run = start(tmp_path / "c", "eager", "--standby", SLOW_FROM=3000)
    run.stdout.readline()
    eventually(lambda: report(tmp_path / "c", status=None)["completeness"]["recorded"], 60)
    time.sleep(1)
    finish(run)
    (finding,) = (row for row in report(tmp_path / "c")["findings"] if row["rule"] == "slowdown")
    assert "# <slow>" in PROGRAM.read_text().splitlines()[finding["line"] - 1]


@pytest.mark.parametrize("flags", [[], ["--standby"]])
def test_torch_profiler_gets_what_it_gets_alone(tmp_path, flags):
    require("torch")
    program = [sys.executable, "-c", PROFILED]
    alone = subprocess.check_output(program, text=True)
    result = record(tmp_path / "c", *program, flags=flags)
    assert result["process"].stdout == alone and "0" not in alone.split()
    assert result["completeness"]["complete"]
    assert "held CUPTI" not in warpsight("report", tmp_path / "c").stdout
