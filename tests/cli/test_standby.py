"""`run --standby`: what is known between windows, and how windows open and close."""

import time

import pytest
from harness import as_json, kernel_counts, range_counts, reasons, report, warpsight, words
from lined import installed_fakes
from peers import BUILD
from serving import eventually, serving

# Its first line is line 3. It ends once its standard input is closed.
LOOP = """\
import select
def step(pause=0.004):
    with nvtx("step"):
        launch("forward", 200_000, times=3)
        launch("backward", 400_000, times=2)
        synchronize()
        time.sleep(pause)
def has_callbacks():
    return bool(__import__("ctypes").CDLL("libcupti.so.13").fake_watches_launches())
def until_told():
    while not select.select([sys.stdin], [], [], 0)[0]:
        step()
    return sys.stdin.readline()
"""
FORWARD, BACKWARD, SLEEP = 6, 7, 9


def windows_of(capture):
    standby = report(capture, status=None)["standby"]
    return [row for row in standby["windows"] if row["duration_ns"]] if standby else []


def open_windows(host, source, steps, flags=(), **env):
    run = host.start(source, flags=["--standby", *flags], **env)
    for number, length in enumerate(steps, 1):
        warpsight("resume", host.capture, "--steps", length)
        eventually(lambda: len(windows_of(host.capture)) == number)  # noqa: B023
    time.sleep(0.6)
    run.communicate()
    assert run.returncode == 0
    result = report(host.capture)
    assert result["completeness"]["complete"]
    return result, [(row["steps"], row["kernel_executions"]) for row in windows_of(host.capture)]


def finding(result, rule):
    (found,) = (row for row in result["findings"] if row["rule"] == rule)
    return found


def test_with_no_window_no_launch_is_watched_and_steps_are_known(host):
    source = "for i in range(100): step(0.25 if i == 70 else 0.004)\nprint(has_callbacks())"
    result = host.record(LOOP + source, flags=["--standby"])
    assert result["process"].stdout == "False\n"
    steps, standby = result["steps"], result["standby"]
    assert (steps["scope"], steps["count"], steps["range"]) == ("run", 100, "step")
    slowest = steps["slow"][0]
    assert (slowest["step"], slowest["cause"], slowest["line"]) == (71, "host", SLEEP)
    assert (standby["window_count"], standby["host"][0]["line"]) == (0, SLEEP)
    assert [(row["cause"], row["time_ns"]) for row in result["budget"]] == [
        ("unknown", steps["total_ns"])
    ]
    (device,) = result["devices"]
    assert (device["error_count"], device["peak_memory_usage"]) == (None, None)
    assert result["completeness"]["complete"] and "only in windows" in reasons(result)
    assert "no window yet" in words(warpsight("report", host.capture).stdout)


def test_each_window_has_whole_steps_and_is_never_taken_for_the_run(host):
    source = LOOP + "step(); ready(); until_told()"
    result, _ = open_windows(host, source, [20, 7], PYTHONPATH=installed_fakes(host))
    standby = result["standby"]
    assert [(row["steps"], row["kernel_executions"]) for row in standby["windows"]] == [
        (20, 100),
        (7, 35),
    ]
    assert kernel_counts(result) == {"forward": 81, "backward": 54}
    assert range_counts(result) == {"step": 135}
    assert {row["line"] for row in result["lines"]} == {FORWARD, BACKWARD}
    assert result["steps"]["count"] > 60
    assert sum(row["time_ns"] for row in result["budget"]) == result["steps"]["total_ns"]
    traced = standby["traced_steps"]
    assert (traced["scope"], traced["count"]) == ("windows", 25)
    computing = sum(row["time_ns"] for row in result["budget"] if row["cause"] == "compute")
    assert computing == traced["measured_count"] * 1_400_000
    assert traced["total_ns"] < standby["traced_time_ns"]
    assert min(standby["step_inside_ns"], standby["step_beside_ns"]) > 5_000_000
    assert result["completeness"]["complete"]
    text = words(warpsight("report", host.capture).stdout)
    assert "2 windows traced" in text and "are of that time only" in text

    first = standby["windows"][1]["first_step"]
    narrowed = report(host.capture, "--steps", f"{first + 1}:{first + 3}")
    assert kernel_counts(narrowed) == {"forward": 9, "backward": 6}
    changes = as_json("diff", host.capture, host.capture)
    totals = {row["name"]: row for row in changes["totals"]}
    assert totals["step_time_ns"]["new_value"] == result["steps"]["mean_ns"]
    assert totals["total_kernel_time_ns"]["new_value"] is None
    # The budget that is compared leaves out the unknown time between the windows.
    assert sum(row["new"]["time_ns"] for row in changes["budget"]) < result["steps"]["total_ns"]


def test_a_thread_that_is_always_inside_a_call_keeps_its_kernels_apart(host):
    source = """def step():
    with nvtx("step"): launch("long", 20_000_000); launch("short"); synchronize()
step(); ready(); until_told()"""
    _, windows = open_windows(host, LOOP + source, [3, 4, 5])
    assert windows == [(3, 6), (4, 8), (5, 10)]


@pytest.mark.parametrize(("flags", "each"), [([], 3), (["--graphs", "whole"], 1)])
def test_the_last_replay_in_a_window_keeps_its_time(host, flags, each):
    source = """begin_capture(); launch("layer", 100_000, times=3); graph = end_capture()
def step():
    with nvtx("step"): launch_graph(graph, 0); synchronize(); time.sleep(0.004)
step(); ready(); until_told()"""
    result, windows = open_windows(host, LOOP + source, [5, 5], flags)
    assert windows == [(5, 5 * each)] * 2
    (kernel,) = result["kernels"]
    assert kernel["count"] == 10 * each and 3e6 <= kernel["total_ns"] < 3.5e6


def test_a_window_opens_at_a_steps_end(host):
    source = """def step():
    with nvtx("step"): launch("first"); time.sleep(0.15); launch("last")
for _ in range(5): step()
ready(); until_told()"""
    _, windows = open_windows(host, LOOP + source, [3])
    assert windows == [(3, 6)]


def test_a_window_for_a_time_needs_no_steps(host):
    source = """
        import select
        set_device(0); ready()
        while not select.select([sys.stdin], [], [], 0.002)[0]:
            launch("first"); launch("second"); launch("third"); synchronize()
    """
    run = host.start(source, flags=["--standby"])
    warpsight("resume", host.capture, "--for", "300ms")
    (window,) = eventually(lambda: windows_of(host.capture))
    run.communicate()
    result = report(host.capture)
    # Its time runs from just before tracing is on, and its last step may end just after it.
    assert window["duration_ns"] >= 295e6 and window["steps"] is None
    assert result["steps"]["scope"] == "windows"
    assert result["steps"]["total_ns"] < window["duration_ns"] + result["steps"]["max_ns"]
    assert result["completeness"]["complete"]


def test_a_window_also_ends_a_pause_for_a_while(host):
    run = host.start(LOOP + "step(); ready(); until_told(); print(1)", flags=["--paused"])
    warpsight("resume", host.capture, "--steps", 4)
    eventually(lambda: kernel_counts(report(host.capture, status=None)).get("backward") == 8)
    time.sleep(0.3)
    run.communicate()
    assert kernel_counts(report(host.capture)) == {"forward": 12, "backward": 8}


def test_a_schedule_opens_windows_on_every_rank_and_keep_still_counts_them(host):
    worker = host.program(LOOP + "for _ in range(600): step()", "worker.py")
    source = f"""
        worker, job = {list(map(str, worker))}, dict(os.environ, WORLD_SIZE="2")
        ranks = [subprocess.Popen(worker, env=dict(job, RANK=rank)) for rank in "01"]
        for rank in ranks:
            rank.wait()
    """
    result = host.record(source, flags=["--trace-every", "1s", "--keep", "1s"])
    standby = result["standby"]
    assert standby["window_count"] >= 3 and standby["window_count"] >= len(standby["windows"])
    assert standby["windows"][-1]["reason"] == "schedule"
    assert result["steps"]["count"] == 600 > result["steps"]["measured_count"] + 100
    assert all(row["kernel_executions"] >= 100 and row["step_time_ns"] for row in result["ranks"])
    assert len(result["ranks"]) == 2 and result["completeness"]["complete"]


@pytest.mark.parametrize(
    "planted, cause", [("time.sleep(0.012)", "host"), ("launch('extra', 12_000_000)", "compute")]
)
def test_a_lasting_rise_opens_a_window_and_its_line_is_named(host, planted, cause):
    source = f"for i in range(580):\n    if i >= 360: {planted}\n    step()"
    result = host.record(LOOP + source, flags=["--standby"], PYTHONPATH=installed_fakes(host))
    slowdown = result["standby"]["slowdowns"][0]
    assert (slowdown["cause"], slowdown["line"], slowdown["last_step"]) == (cause, 17, None)
    # It is estimated from whole blocks, whose length a busy host changes.
    assert 180 <= slowdown["first_step"] <= 440
    window = result["standby"]["windows"][slowdown["window"] - 1]
    assert window["reason"] == "slowdown" and window["first_step"] > 360
    assert finding(result, "slowdown")["line"] == 17


def test_with_no_slowdown_windows_a_rise_is_named_from_samples_and_nothing_is_traced(host):
    source = "for i in range(480):\n    if i >= 360: time.sleep(0.012)\n    step()\n"
    source += "assert not has_callbacks()"
    flags = ["--standby", "--no-slowdown-windows"]
    result = host.record(LOOP + source, flags=flags, PYTHONPATH=installed_fakes(host))
    assert result["standby"]["windows"] == [] and finding(result, "slowdown")["line"] == 17


def test_with_no_windows_cupti_is_never_loaded_and_a_request_is_told_why(host):
    source = "step(); ready(); until_told(); assert 'cupti' not in open('/proc/self/maps').read()"
    run = host.start(LOOP + source, flags=["--no-windows"])
    warpsight("resume", host.capture, "--steps", 3)
    eventually(lambda: "started with --no-windows" in reasons(report(host.capture, status=None)))
    run.communicate()
    assert run.returncode == 0 and report(host.capture)["steps"]["count"] > 10
    assert "without CUPTI" in warpsight("report", host.capture).stdout
    both = warpsight("run", "--no-windows", "--trace-every", "1m", "--", "true", status=125)
    assert "leave out --no-windows" in both.stderr


def test_a_hang_is_seen_between_windows_by_report_stacks_and_serve(host):
    source = """
set_device(0)
for _ in range(29):
    with nvtx("Optimizer.step#SGD.step"):
        launch("update")
    time.sleep(0.002)
ready()
sys.stdin.read()
"""
    run = host.start(source, flags=["--standby"])
    with serving(env=host.watcher_env()) as server:
        eventually(lambda: server.values("job_hang_seconds"))
        names = ("steps", "windows_total", "kernel_executions_total")
        assert [server.values(f"job_{name}") for name in names] == [[29], [0], []]
    hang = finding(report(host.capture), "hang")
    assert hang["line"] == 10 and "No step has ended" in hang["message"]
    assert "program.py:10" in warpsight("stacks", host.capture).stdout
    run.communicate()


def test_a_window_that_cannot_get_cupti_is_a_gap_and_the_program_goes_on(host):
    source = LOOP + "for _ in range(300): step()"
    result = host.record(source, flags=["--trace-every", "1s"], FAKE_CUPTI_HOLDER="Other tool")
    assert result["steps"]["count"] == 300 and result["standby"]["window_count"] == 0
    assert "a window could not be opened" in reasons(result) and "Other tool" in reasons(result)
    assert not result["completeness"]["complete"]


def test_a_recorder_in_the_program_gets_all_its_kernels(host):
    source = """
        import warpsight
        launch("before")
        with warpsight.record() as recording:
            launch("inside", times=5)
        launch("after"); synchronize()
        print(recording.metrics()[0].kernel_executions)
    """
    path = f"{host.env()['PYTHONPATH']}:{BUILD / 'python'}"
    result = host.record(source, flags=["--standby"], PYTHONPATH=path)
    assert result["process"].stdout == "5\n"
    assert kernel_counts(result) == {"inside": 5}


@pytest.mark.parametrize(
    "arguments, problem",
    [
        (["resume", "c", "--steps", "0"], "from 1 to a billion"),
        (["resume", "c", "--steps", "2", "--for", "1s"], "not both"),
        (["resume", "c", "--for", "soon"], "--for"),
    ],
)
def test_a_window_that_makes_no_sense_is_refused(arguments, problem):
    assert problem in warpsight(*arguments, status=2).stderr
