import re
import sqlite3
import time

from harness import (
    MIB,
    error_counts,
    kernel_counts,
    range_counts,
    reasons,
    report,
    warpsight,
    words,
)
from serving import eventually


def test_the_programs_own_profiler_calls_choose_what_is_recorded(host):
    result = host.record(
        """
        launch("before"); allocate("plain", 9 * MIB)
        launch("too wide", block=4096); copy(TO_DEVICE, 5)
        with nvtx("opened while paused"):
            profile(1); launch("chosen", times=3)
        profile(0); launch("after"); synchronize()
        """,
        flags=["--paused"],
    )
    assert kernel_counts(result) == {"chosen": 3}
    assert range_counts(result) == {"opened while paused": 3}
    (device,) = result["devices"]
    assert (device["peak_memory_usage"], device["error_count"], device["bytes_to_device"]) == (
        9 * MIB,
        1,
        0,
    )
    assert result["completeness"]["complete"]
    assert "paused" in reasons(result)


def test_pause_and_resume_reach_a_running_program(host):
    run = host.start("""
        set_device(0); ready()
        for name in sys.stdin:
            launch(name.strip()); synchronize()
            if name.startswith("stop"):
                profile(0)
            print()
    """)
    for request, kernel in [("pause", "unseen"), ("resume", "stops_itself"), ("resume", "seen")]:
        warpsight(request, host.capture)
        print(kernel, file=run.stdin, flush=True)
        run.stdout.readline()
    run.communicate()
    assert kernel_counts(report(host.capture)) == {"stops_itself": 1, "seen": 1}
    assert "has ended" in warpsight("pause", host.capture, status=2).stderr
    assert "not a capture" in warpsight("resume", host.folder, status=2).stderr


def test_keep_deletes_events_but_totals_stay_exact(host):
    run = host.start(
        """
        push("weights"); allocate("plain", 5 * MIB); pop()
        free("plain", allocate("plain", 100 * MIB)); launch("early", 777); set_device(99); ready()
        for step in range(150):
            with nvtx("step"):
                launch("steady", 1000 + step, times=10); copy(TO_DEVICE, 100); memset(3)
            launch("too wide", block=4096); synchronize(); time.sleep(0.01)
        allocate("plain", 1 << 50)
        """,
        flags=["--keep", "300ms"],
    )
    while run.poll() is None:  # Segments come and go under a reader.
        assert "missing" not in reasons(report(host.capture, status=None))
        time.sleep(0.01)
    result = report(host.capture)
    assert kernel_counts(result) == {"steady": 1500, "early": 1}
    assert [(row["min_ns"], row["max_ns"]) for row in result["kernels"]] == [
        (1000, 1149),
        (777, 777),
    ]
    assert result["kernels"][1]["median_ns"] is None
    (device,) = result["devices"]
    assert device["total_kernel_time_ns"] == 777 + 10 * sum(range(1000, 1150))
    assert (device["device_id"], device["bytes_to_device"], device["allocations"]) == (0, 15000, 2)
    assert device["peak_memory_usage"] == 105 * MIB
    assert error_counts(result) == {
        ("cudaSetDevice", 101): 1,
        ("cudaLaunchKernel", 1): 150,
        ("cudaMalloc", 2): 1,
    }
    (held,) = result["errors"][-1]["live_memory"]
    assert (held["ranges"], held["bytes"]) == (["weights"], 5 * MIB)
    assert held["file"].endswith("fake_cuda.py")
    assert 0 < range_counts(result)["step"] < 1000
    assert result["run"]["window_start_ns"] > 0.7e9
    assert result["completeness"]["complete"]
    assert "cover only the rest" in reasons(result)
    assert len(list(host.capture.glob("*.wsseg"))) <= 12


def test_the_time_that_keep_deleted_is_not_called_start_up(host):
    source = """
        for _ in range(200):
            with nvtx("step"):
                launch("forward", 1000); launch("backward", 1000); time.sleep(0.01)
        synchronize()
        """
    result = host.record(source, flags=["--keep", "800ms"])
    count, text = result["steps"]["count"], words(result["process"].stderr)
    assert count < 200 and f"{count} steps that --keep left." in text
    assert "Step 1 is the first that --keep left." in text
    assert "of the time on record" in text and "start-up" not in text
    assert "cover the whole run. Steps, lines," in reasons(result)


def test_a_pause_is_not_called_start_up(host):
    source = """
        for number in range(60):
            if number == 40: profile(1)
            with nvtx("step"):
                launch("forward", 1000); launch("backward", 1000); time.sleep(0.01)
        synchronize()
        """
    text = words(host.record(source, flags=["--paused"])["process"].stderr)
    assert "20 steps outside the pauses." in text and "of the time on record" in text
    assert "of start-up" not in text


def test_a_later_pause_leaves_the_start_up_in_the_report(host):
    source = """
        for number in range(60):
            if number == 20: profile(0)
            if number == 40: profile(1)
            with nvtx("step"):
                launch("forward", 1000); launch("backward", 1000); time.sleep(0.01)
        synchronize()
        """
    text = words(host.record(source)["process"].stderr)
    assert re.search(r"40 steps outside the pauses, after [\d.]+ m?s of start-up\.", text)


def test_a_bad_window_is_refused_before_the_program_runs(host):
    for window in ("10", "0s", "-1m", "nanm", "soon"):
        result = warpsight("run", "-o", host.capture, f"--keep={window}", "echo", "ran", status=125)
        assert "no duration" in result.stderr


def test_correlation_ids_that_wrap_mix_nothing_up(host):
    result = host.record("""
        for name, first_id in (("before", 1), ("across", 2**32 - 50), ("after", 1)):
            set_correlation(first_id)
            with nvtx(name):
                launch("k", times=100)
            synchronize(); time.sleep(0.25)
    """)
    assert range_counts(result) == {"before": 100, "across": 100, "after": 100}
    assert result["completeness"]["complete"]


def test_calls_in_a_pause_are_not_written(host, tmp_path):
    host.record("launch('k'); profile(0); synchronize(); launch('k'); profile(1); memset(8)")
    warpsight("export", host.capture, "--to", "sqlite", "-o", tmp_path / "e")
    calls = sqlite3.connect(tmp_path / "e").execute("SELECT api FROM calls").fetchall()
    work = [api for (api,) in calls if "Profiler" not in api]
    assert len(work) == 2 and work[0] == "cudaLaunchKernel"


def test_an_idle_program_writes_nothing_but_its_samples(host):
    source = "launch('k'); synchronize(); time.sleep(0.5); ready(); sys.stdin.read()"
    run = host.start(source, flags=["--no-lines"])
    (segment,) = host.capture.glob(f"*-{run.pid_of_program}-*.wsseg")
    size = eventually(lambda: report(host.capture)["kernels"] and segment.stat().st_size)
    time.sleep(0.5)
    assert segment.stat().st_size == size
