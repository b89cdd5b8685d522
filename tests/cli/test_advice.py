"""The first screen's changes are the findings' short remedies, and there are no others."""

import pytest
from cli.test_arithmetic import stepping
from cli.test_findings import STEPS, UNCOVERED, repeated
from cli.test_kernel_work import H100, SGEMM
from harness import record, report, warpsight, words
from traces import Trace

SHORT_REMEDIES = {
    "pageable_copies": "Pin the host memory",
    "synchronous_copies": "Copy asynchronously, on another stream",
    "synchronous_memsets": "Use cudaMemsetAsync on another stream",
    "blocking_synchronization": "Wait for results less often",
    "allocation_in_loop": "Reuse the buffers",
    "tiny_copies": "Gather the small copies into one",
    "launch_bound": "Launch fewer, larger kernels, or a graph",
    "gpu_gaps": "Overlap it with the GPU's work",
    "low_utilization": "Overlap it with the GPU's work",
    "small_grids": "Launch more blocks",
}


def changes(path):
    text = warpsight("report", path).stdout
    (table,) = (block for block in text.split("\n\n") if " Share  Cause" in block)
    heading, *rows = table.splitlines()
    if "Change" not in heading:
        return []
    saves = heading.index("Saves") - 1 if "Saves" in heading else None
    column = slice(heading.index("Change"), saves)
    cells = (row[column].strip() for row in rows if row.lstrip()[0].isdigit())
    return [cell for cell in cells if cell not in ("", "Use --sample")]


def rules_of(path):
    return [finding["rule"] for finding in report(path)["findings"]]


@pytest.mark.parametrize("step", STEPS)
def test_a_change_is_shown_only_with_its_finding(step, tmp_path):
    wasteful = repeated(step, True).save(tmp_path / "wasteful.json")
    assert changes(wasteful) == [SHORT_REMEDIES[step.__name__]]
    assert changes(repeated(step, False).save(tmp_path / "mended.json")) == (
        ["Copy on a stream of its own"] if step.__name__ in UNCOVERED else []
    )


def test_a_loss_that_is_no_habit_gets_no_change(tmp_path):
    pauses = iter([0] * 10 + [50_000] + [0] * 9)

    def step(trace):
        trace.launch()
        trace.wait("cudaFree", 1 + next(pauses))

    path = stepping(tmp_path, step)
    assert "Allocating memory" in warpsight("report", path).stdout
    assert rules_of(path) == changes(path) == []


@pytest.mark.parametrize(
    ("gpu", "change"),
    [(H100, "Use bfloat16, or allow TF32"), ("Tesla V100-SXM2-32GB", "Use float16")],
)
def test_tf32_is_advised_only_where_the_gpu_has_it(gpu, change, tmp_path):
    trace = Trace(gpu)
    for _ in range(20):
        trace.launch(SGEMM)
    assert changes(trace.save(tmp_path / "t.json")) == [change]


def test_no_graph_is_advised_under_sync(host):
    program = host.program("for _ in range(300): launch('k', 1000)\nsynchronize()")
    result = record(host.capture, *program, flags=["--sync"], env=host.env())
    assert "Launching kernels" in result["process"].stderr
    assert rules_of(host.capture) == changes(host.capture) == []


def launching(tmp_path, blocks, kernel="work", duration=100):
    def step(trace):
        for _ in range(10):
            trace.now += duration + 50 - blocks * duration
            trace.work("kernel", kernel, duration, grid=[1000, 1, 1])
            trace.call("cudaLaunchKernel", until=blocks * (trace.gpu_free + 3))

    return stepping(tmp_path, step)


def test_launches_that_wait_for_their_kernels_are_not_called_late(tmp_path):
    path = launching(tmp_path, blocks=True)
    assert rules_of(path) == ["blocking_launches"]
    assert changes(path) == ["Unset CUDA_LAUNCH_BLOCKING"]
    assert "launch_bound" in [row["rule"] for row in report(path)["unjudged"]]
    assert "Other idle time was not judged" in words(warpsight("report", path).stdout)
    assert rules_of(launching(tmp_path, blocks=False)) == ["launch_bound"]


def test_a_tiny_kernel_may_end_before_an_ordinary_launch_returns(tmp_path):
    assert rules_of(launching(tmp_path, blocks=True, duration=2)) == ["launch_bound"]


def test_slow_kernels_are_found_though_launches_block(tmp_path):
    assert rules_of(launching(tmp_path, True, SGEMM)) == ["float32_matmul", "blocking_launches"]


def test_late_copies_are_not_counted_as_late_kernels(tmp_path):
    def step(trace):
        for work in (lambda: trace.copy(1 << 20), lambda: trace.launch(duration=50)) * 2:
            trace.now += 300
            work()

    (finding,) = report(stepping(tmp_path, step, steps=50))["findings"]
    assert finding["message"].startswith("100 kernels were launched too late")


@pytest.mark.parametrize("flags", [[], ["--sync"]])
def test_the_programs_own_launch_blocking_is_a_finding_and_sync_is_none(host, flags):
    source = """
        for _ in range(300):
            with nvtx("step"):
                launch("a", 300_000); time.sleep(0.0002); launch("b", 300_000); time.sleep(0.0002)
    """
    result = host.record(source, flags=flags, CUDA_LAUNCH_BLOCKING=1)
    assert [row["rule"] for row in result["findings"]] == ([] if flags else ["blocking_launches"])
