"""The steps of vLLM, SGLang and TensorRT-LLM, by the names of their ranges and functions."""

import pytest
import warpsight as ws
from harness import report, warpsight
from traces import Trace


def vllm(number, context, generation):
    return f"execute_context_{context}({context * 512})_generation_{generation}({generation})"


def tensorrt(number, context, generation):
    return f"[Executor] _forward_step {number}: {context} ctx reqs, {generation} gen reqs"


def sglang(number, context, generation):
    if not context:
        return f"step[DECODE bs={generation}]"
    return f"step[MIXED bs={generation}]" if generation else f"step[EXTEND bs={context} toks=512]"


def engine(path, names, batches, layers=1):
    """Each step has a range for each of `names`, from the innermost out."""
    trace = Trace()
    for number, (context, generation) in enumerate(batches):
        start = trace.now
        trace.now += 5
        for depth, name in enumerate(names):
            for _ in range(0 if depth else layers):
                trace.launch("attention", 100 + 1000 * context)
                trace.launch("mlp", 100)
            trace.wait()
            trace.annotate(name(number, context, generation), start + len(names) - depth)
    return report(trace.save(path / "trace.json"))


def counts(result):
    return {kind["name"]: kind["count"] for kind in result["step_kinds"]}


@pytest.mark.parametrize(
    "names",
    [[vllm], [tensorrt], [sglang], [sglang, vllm], [vllm, lambda n, *_: f"ProfilerStep#{n}"]],
    ids=["vLLM", "TensorRT-LLM", "SGLang", "nested", "under a profiler's steps"],
)
def test_each_phase_is_a_kind(tmp_path, names):
    batches = [(10, 0)] + [(1 if n % 10 == 9 else 0, 8 + n % 3) for n in range(50)]
    result = engine(tmp_path, names, batches)
    assert counts(result) == {"prefill": 1, "decode": 45, "mixed": 5}
    (decode,) = (kind for kind in result["step_kinds"] if kind["name"] == "decode")
    assert decode["max_ns"] < 300_000
    assert [row["other_kind"] for row in decode["tail"]] == ["mixed"]


def test_phases_outlast_the_grouping_of_names(tmp_path):
    batches = [(0, 4) if n % 100 else (2, 0) for n in range(1500)]
    assert counts(engine(tmp_path, [tensorrt], batches)) == {"prefill": 15, "decode": 1485}


def test_the_layers_of_a_single_step_are_no_steps(tmp_path):
    assert counts(engine(tmp_path, [vllm], [(1, 0)], layers=36)) == {"prefill": 1}


SCHEDULER = """
from fake_cuda import launch, synchronize
def forward(time):
    launch("attention", time); launch("mlp", time)
def run_batch():
    for _ in range(6):
        forward(100_000)
        launch("draft_token")
    forward(500_000)
def event_loop():
    for _ in range(20):
        run_batch()
        synchronize()
"""


def test_a_draft_models_loop_is_a_part_of_the_engines_step(host):
    folder = host.folder / "site-packages" / "sglang" / "srt" / "managers"
    folder.mkdir(parents=True)
    (folder / "scheduler.py").write_text(SCHEDULER)
    result = host.record(f"""
        sys.path.append({str(host.folder / "site-packages")!r})
        from sglang.srt.managers import scheduler
        scheduler.event_loop()
    """)
    assert [kind["count"] for kind in result["step_kinds"]] == [20]


@pytest.mark.parametrize("names", [vllm, tensorrt, sglang])
def test_step_times_are_given_by_batch_size(tmp_path, names):
    result = engine(tmp_path, [names], [(0, [2, 7, 8, 30][n % 4]) for n in range(43)])
    (kind,) = result["step_kinds"]
    assert [(row["batch_size"], row["count"]) for row in kind["sizes"]] == [
        (2, 10), (8, 20), (30, 10),
    ]  # fmt: skip
    assert "Step time by size" in warpsight("report", tmp_path / "trace.json").stdout


def test_the_tail_has_the_size_of_its_steps(tmp_path):
    result = engine(tmp_path, [vllm], [(8 if n % 10 == 9 else 1, 0) for n in range(50)])
    (row,) = result["step_kinds"][0]["tail"]
    assert (row["cause"], row["batch_size"], row["tokens"]) == ("compute", 8, 4096)
    small, large = ws.load(tmp_path / "trace.json").step_kinds[0].sizes
    assert large.median_ns - small.median_ns == pytest.approx(7e6, rel=0.01)


def save_capture_trace(folder, tokens, widths):
    trace = Trace()
    start = trace.now
    trace.call("cudaStreamBeginCapture")
    for width in widths:
        shapes = {"Input Dims": [[tokens, 64], [64, width]], "Input type": ["float"] * 2}
        trace.event("cpu_op", "aten::mm", trace.now, 6, **shapes)
        trace.now += 1
        trace.call("cudaLaunchKernel")
        trace.now += 2
    trace.call("cudaStreamEndCapture")
    trace.annotate(f"capture_{tokens}_FULL", start - 1)
    (folder / "capture_traces").mkdir(exist_ok=True)
    trace.save(folder / "capture_traces" / f"graph_capture_{tokens}.json")


@pytest.mark.parametrize("named", ["", "trace.json"])
def test_replayed_kernels_get_the_shapes_of_their_capture(tmp_path, named):
    for tokens in 4, 8, 16:
        save_capture_trace(tmp_path, tokens, [128, 256])
    (tmp_path / "capture_traces" / "notes.json").write_text("[1, 2")
    trace = Trace()
    # The last graph has a kernel more than any that was captured.
    for number, (tokens, kernels) in enumerate([(7, 2), (8, 2), (3, 2), (16, 3)]):
        start = trace.now
        trace.now += 1
        trace.replay(kernels, 100)
        trace.wait()
        trace.annotate(vllm(number, 0, tokens), start)
    trace.save(tmp_path / "trace.json")
    result = report(tmp_path / named)
    counts = {str(row["shapes"]): row["kernel_executions"] for row in result["operators"]}
    assert counts == {
        str([[tokens, 64], [64, width]]): count
        for tokens, count in [(8, 2), (4, 1)]
        for width in (128, 256)
    }
    assert not result["completeness"]["gaps"]
