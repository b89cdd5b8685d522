import shutil

import pytest
from harness import FIXTURES, as_json, record, report, warpsight, words
from peers import ROOT
from traces import HOSTILE, Trace, training, with_names


@pytest.fixture
def old(tmp_path):
    return training().save(tmp_path / "old.json")


def regressions(old, new, limit="5%"):
    result = as_json("diff", old, new, "--fail-over", limit, status=None)
    warpsight("diff", old, new, "--fail-over", limit, status=int(result["regressed"]))
    return [total["name"] for total in result["totals"] if total["regressed"]]


def test_rows_hold_both_reports_rows(old, tmp_path):
    trace = training(duration=2000)
    for event in trace.events:
        event["name"] = event["name"].replace("forward", "fused")
    new = trace.save(tmp_path / "new.json")
    result = as_json("diff", old, new)
    assert not result["regressed"] and result["warnings"] == []
    (device,) = result["devices"]
    assert (device["old"], device["new"]) == (report(old)["devices"][0], report(new)["devices"][0])
    times = {
        row["name"]: [side and side["total_ns"] for side in (row["old"], row["new"])]
        for row in result["kernels"]
    }
    assert times == {"backward": [6e6, 12e6], "forward": [3e6, None], "fused": [None, 6e6]}
    assert [row["path"] for row in result["ranges"]] == [
        ["step"],
        ["step", "fused"],
        ["step", "forward"],
    ]
    text = words(warpsight("diff", old, new).stdout)
    assert "backward 3 3 6.00 ms 12.0 ms +100.0%" in text
    assert "forward 3 0 3.00 ms 0 ns vanished" in text


def test_the_limit_is_exclusive_and_gains_pass(old, tmp_path):
    slower = training(duration=1050).save(tmp_path / "new.json")
    assert regressions(old, slower) == regressions(slower, old, "0") == []
    assert regressions(old, slower, "4.9 %") == ["total_kernel_time_ns"]


def test_bytes_memory_and_errors_each_regress(host):
    def record(name, more):
        host.capture = host.folder / name
        host.record(
            f"allocate('plain', MIB); copy(TO_DEVICE, MIB); launch('k'); {more}; synchronize()"
        )
        return host.capture

    old = record("old", "pass")
    assert regressions(old, record("same", "pass")) == []
    assert regressions(old, record("bytes", "copy(FROM_DEVICE, MIB)")) == ["bytes_moved"]
    assert regressions(old, record("peak", "allocate('plain', MIB)")) == ["peak_memory_usage"]
    assert regressions(old, record("error", "launch('k', block=4096)")) == ["error_count"]
    assert regressions(host.capture, host.capture) == []


def test_unlike_sides_are_warned_of(old):
    result = warpsight("diff", old, FIXTURES / "format-1-fault.warpsight", "--format", "json")
    for warning in ("NEW is incomplete", "the GPUs differ", "OLD did not record peak memory"):
        assert warning in result.stderr and warning in result.stdout


def test_two_kinds_of_input_pair_up(tmp_path):
    capture = ROOT / "tests" / "fixtures" / "heat.warpsight"
    warpsight("export", capture, "--to", "chrome", "-o", tmp_path / "heat.json")
    result = as_json("diff", capture, tmp_path / "heat.json", "--fail-over", "0%")
    for rows in (result["kernels"], result["ranges"]):
        assert rows and all(row["old"] == row["new"] for row in rows)


def test_markdown_keeps_names_as_text(old, tmp_path):
    new = with_names([*HOSTILE, "@someone|#1"]).save(tmp_path / "new.json")
    markdown = warpsight("diff", old, new, "--format", "markdown", "--top", 20).stdout
    assert r"\@someone\|\#1" in markdown
    assert "<img" not in markdown.replace("\\<", "") and "\x1b" not in markdown


def test_bad_input_is_refused(old, host):
    for limit in ("0.05", "-1%", "five", "nan%"):
        assert (
            "Write it as 5%" in warpsight("diff", old, old, f"--fail-over={limit}", status=2).stderr
        )
    new = shutil.copy(old, old.with_name("new.json"))
    assert "part of the input" in warpsight("diff", old, new, "-o", new, "--force", status=2).stderr
    host.record("pass")
    assert "nothing to compare" in warpsight("diff", old, host.capture, status=2).stderr


def paced(path, pauses):
    """Each step has 4 ms of kernels, and then an allocation of so many ms."""
    trace = Trace()
    for pause in pauses:
        start = trace.now
        trace.launch("forward", 4000)
        trace.wait()
        trace.call("cudaMalloc", 1 + int(pause * 1000))
        trace.annotate("step", start)
    return trace.save(path)


def test_a_slower_step_fails_and_its_cause_is_named(tmp_path):
    old, new = paced(tmp_path / "old.json", [0] * 30), paced(tmp_path / "new.json", [4.8] * 30)
    assert regressions(old, new) == ["step_time_ns"]
    assert regressions(new, old) == []
    row = as_json("diff", old, new)["budget"][0]
    assert (row["cause"], row["new"]["time_ns"] > 100 * row["old"]["time_ns"]) == ("allocation", 1)
    text = words(warpsight("diff", old, new).stdout)
    assert text.index("Step time") < text.index("Kernel time")
    assert "Allocating memory 1.00 us 4.80 ms +4.80 ms" in text


def test_the_spread_of_the_steps_tells_noise_from_a_regression(tmp_path):
    def judged(*pauses):
        return regressions(old, paced(tmp_path / "new.json", pauses))

    old = paced(tmp_path / "old.json", [1] * 40)
    assert judged(*[1] * 20, 60, *[1] * 19) == []
    assert (
        "within the noise" in warpsight("diff", old, tmp_path / "new.json", "--fail-over=5%").stdout
    )
    assert judged(*[1, 1, 1, 1, 20] * 8) == ["step_time_ns"]
    assert judged(*[2] * 20, 5000, *[2] * 19) == ["step_time_ns"]


def test_gates_choose_the_figures(old, tmp_path):
    new = training(duration=2000).save(tmp_path / "new.json")
    for gates, status in [
        ("bytes_moved", 0),
        ("bytes_moved,errors", 2),  # A trace records no errors, so that gate cannot be judged.
        ("errors, kernel_time", 1),
        ("speed", 2),
        ("", 2),
    ]:
        warpsight("diff", old, new, "--fail-over", "5%", "--gate", gates, status=status)
    assert "--fail-over" in warpsight("diff", old, new, "--gate", "errors", status=2).stderr


@pytest.mark.parametrize(
    ("ending", "status", "words_for_it"),
    [("os.kill(os.getpid(), 9)", -9, "killed by signal 9"), ("exit(3)", 3, "exited with status 3")],
)
def test_a_run_that_did_not_finish_fails_whatever_the_gates(host, ending, status, words_for_it):
    work = "import os, time\nlaunch('k', times={}); synchronize(); time.sleep(1)\n"
    old, new = host.folder / "old.warpsight", host.folder / "new.warpsight"
    record(old, *host.program(work.format(20)), env=host.env())
    record(new, *host.program(work.format(10) + ending), env=host.env(), status=status)
    failed = warpsight("diff", old, new, "--fail-over", "5%", "--gate", "peak_memory", status=1)
    assert words_for_it in failed.stdout
    assert as_json("diff", old, new)["ended_badly"]
    warpsight("diff", new, new, "--fail-over", "5%")
