"""PyTorch traces that were recorded `with_stack`."""

import gzip
import json

from harness import FIXTURES, report, warpsight, words

# tests/gpu/traced_step.py wrote it, with PyTorch 2.11 on an H200.
TRACE = FIXTURES / "with_stack.json.gz"


def kernels_by_function(trace):
    return {
        row["function"]: (row["kernel_executions"], row["backward_time_ns"] > 0)
        for row in report(trace)["lines"]
    }


def changed(tmp_path, change):
    trace = json.loads(gzip.decompress(TRACE.read_bytes()))
    trace["traceEvents"] = change(trace["traceEvents"])
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    return tmp_path / "trace.json"


def without(category):
    return lambda events: [event for event in events if event.get("cat") != category]


def test_backward_and_recomputed_kernels_count_under_their_forward_function(tmp_path):
    wanted = {"wave": (3, True), "grow": (2, True), "region": (3, True), "step": (1, True)}
    assert kernels_by_function(TRACE) == wanted
    assert kernels_by_function(changed(tmp_path, lambda events: events[::-1])) == wanted
    assert {row["file"] for row in report(TRACE)["lines"]} == {"traced_step.py"}
    assert "names a function by its first line" in words(warpsight("report", TRACE).stdout)


def test_without_flows_backward_counts_under_the_function_that_called_it(tmp_path):
    assert kernels_by_function(changed(tmp_path, without("fwdbwd"))) == {
        "wave": (1, False),
        "grow": (1, False),
        "region": (2, True),
        "step": (5, True),
    }


def test_a_trace_without_stacks_has_no_lines(tmp_path):
    trace = changed(tmp_path, without("python_function"))
    assert all(row["file"] is None for row in report(trace)["lines"])
    assert "first line" not in words(warpsight("report", trace).stdout)


def test_names_that_are_no_frames_are_passed_over(tmp_path):
    names = ["", "): ", "(): ", "a(x): f", "a(99999999999): f", "a(1)", "nn.Module: Linear_0"]

    def with_odd_calls(events):
        wave = next(event for event in events if event["name"].endswith("): wave"))
        return events + [{**wave, "name": name, "ts": wave["ts"] + 0.01} for name in names]

    assert kernels_by_function(changed(tmp_path, with_odd_calls)) == kernels_by_function(TRACE)


def test_whole_numbers_written_with_a_point_read_the_same(tmp_path):
    trace = json.loads(gzip.decompress(TRACE.read_bytes()), parse_int=float)
    (tmp_path / "trace.json").write_text(json.dumps(trace))
    assert report(tmp_path / "trace.json")["lines"] == report(TRACE)["lines"]
