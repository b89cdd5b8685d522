"""`run --graphs whole`, and the hint that leads to it."""

import pytest
from harness import as_json, kernel_counts, reasons, warpsight, words
from lined import installed_fakes

DECODING = """\
begin_capture(); launch("layer", 2000, times=30); graph = end_capture()
for _ in range(50):
    launch_graph(graph, 0)
    launch("sample"); synchronize()
"""


def test_a_replay_is_one_kernel_at_the_line_that_launched_it(host):
    result = host.record(DECODING, flags=["--graphs", "whole"], PYTHONPATH=installed_fakes(host))
    assert kernel_counts(result) == {"CUDA graph replay": 50, "sample": 50}
    lines = {row["line"]: row for row in result["lines"]}
    assert lines[5]["kernel_executions"] == 50 and lines[5]["total_kernel_time_ns"] >= 50 * 60_000
    assert result["steps"]["count"] == 50
    assert result["completeness"]["complete"] and "counts as one kernel" in reasons(result)
    assert result["hints"] == [] and "50 steps after" in result["process"].stderr
    matches = as_json("which", host.capture, "--grid-id", 1, status=1)
    assert not matches["matches"] and "one kernel" in " ".join(matches["notes"])


def test_a_run_that_lives_in_graphs_is_told_of_it(host):
    result = host.record(DECODING)
    assert kernel_counts(result) == {"layer": 1500, "sample": 50}
    assert "--graphs whole" in result["hints"][0]
    assert "--graphs whole" in words(warpsight("report", host.capture).stdout)


@pytest.mark.parametrize("graphs", ["whole", "nodes"])
def test_replays_in_a_pause_are_left_out_and_lengthen_no_other(host, graphs):
    source = """
        begin_capture(); launch("layer", 1000); graph = end_capture()
        for recording in (0, 1, 0, 1, 0):
            profile(recording); launch_graph(graph, 0); memset(64); synchronize()
    """
    result = host.record(source, flags=["--graphs", graphs])
    assert [(row["count"], row["total_ns"]) for row in result["kernels"]] == [(2, 2000)]
    assert result["devices"][0]["transfers"]["memset"]["count"] == 2
    assert result["completeness"]["complete"]
