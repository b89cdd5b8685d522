"""How well kernels ran: FLOPs, the memory's bandwidth, and the findings about operators."""

import pytest
from cli.test_kernel_work import H100, SGEMM, TRACES, in_operator
from harness import report, warpsight, words
from traces import Trace

HALF = "c10::BFloat16"
ELEMENTWISE = "void at::native::vectorized_elementwise_kernel<4, at::native::AddFunctor>(int)"


def stepping(tmp_path, step, steps=20):
    trace = Trace(H100)
    for number in range(steps):
        start = trace.now
        step(trace)
        trace.event("user_annotation", f"ProfilerStep#{number}", start, trace.now - start)
    return trace.save(tmp_path / "t.json")


def messages(path):
    return {row["rule"]: row["message"] for row in report(path)["findings"]}


@pytest.mark.parametrize("hidden", [0, 1000])
def test_a_steps_flops_say_how_much_of_the_kernel_time_they_cover(tmp_path, hidden):
    def step(trace):
        shapes = [[10_000, 10_000], [10_000, 5000]]
        in_operator(trace, "aten::mm", shapes, HALF, ["gemm", "splitKreduce"], duration=1000)
        trace.launch("reduce_kernel", 2000 - hidden)
        if hidden:
            trace.launch("flash_fwd", hidden)

    path = stepping(tmp_path, step)
    steps = report(path)["steps"]
    assert steps["flops_per_step"] == 1e12
    assert steps["flops_utilization"] == pytest.approx(1e21 / steps["mean_ns"] / 989e12)
    assert (steps["flops_kernel_share"], steps["uncounted_kernel_share"]) == (0.5, hidden / 4000)
    text = words(warpsight("report", "--all", path).stdout)
    assert f"A step does {'at least ' * bool(hidden)}1 TFLOP" in text


def test_no_utilization_is_given_where_most_of_the_arithmetic_is_uncounted(tmp_path):
    def step(trace):
        in_operator(trace, "aten::mm", [[8, 4], [4, 2]], HALF, ["gemm"], duration=100)
        trace.launch("cudnn_fprop", 900)

    steps = report(stepping(tmp_path, step))["steps"]
    assert (steps["flops_per_step"], steps["flops_utilization"]) == (128, None)


@pytest.mark.parametrize(
    ("name", "shapes", "types", "moved"),
    [
        ("aten::add", [[8, 1], [10], []], ["float", HALF, "Scalar"], 32 + 20 + 320),
        ("aten::mul", [[10], [], [10]], [HALF, "double", HALF], 20 + 20),
        ("aten::mul_", [[10], [10]], [HALF, "float"], 20 + 40 + 20),
        ("aten::copy_", [[10], [10], []], [HALF, "float", "Scalar"], 40 + 20),
        ("aten::fill_", [[10], []], ["long int", "Scalar"], 80),
        ("aten::where", [[10], [10], []], ["bool", HALF, HALF], 10 + 20 + 20),
        ("aten::sum", [[10]], ["float"], 40),
        ("aten::native_layer_norm", [[5, 2], [], [2]], [HALF, "ScalarList", HALF], 20 + 20),
        ("aten::_softmax_backward_data", [[10], [10]], ["float", "float"], 40 + 40 + 40),
        ("aten::sort", [[10]], ["float"], None),
        ("aten::neg", [[10]], ["what"], None),
        ("aten::add", [[10], [10]], ["float", "what"], None),
    ],
)
def test_bytes_of_operators_that_multiply_no_matrices(tmp_path, name, shapes, types, moved):
    trace = Trace(H100)
    for _ in range(2):
        in_operator(trace, name, **{"Input Dims": shapes, "Input type": types})
    (row,) = report(trace.save(tmp_path / "t.json"))["operators"]
    assert (row["bytes"], row["bytes_per_second"], row["peak_bytes_per_second"]) == (
        (2 * moved, moved * 10_000, 3.35e12) if moved else (None, None, None)
    )


def test_float32_products_have_a_row_on_the_first_screen():
    first_screen = warpsight("report", TRACES / "transformer.json.gz").stdout.split("\n\n")[2]
    assert "float32 matrix products" in first_screen


def test_float32_products_of_the_warm_up_do_not_count(tmp_path):
    kernels = iter([(SGEMM, 500_000), *[("nvjet", 1000)] * 19])
    assert messages(stepping(tmp_path, lambda trace: trace.launch(*next(kernels)))) == {}


@pytest.mark.parametrize(
    ("kernel", "columns", "advice"),
    [
        ("cutlass_75_tensorop_bf16_s1688gemm_bf16_256x128_tn_align1", 50257, "Pad each size"),
        ("cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align2", 50304, "a slice"),
        ("cutlass_80_tensorop_bf16_s16816gemm_bf16_256x128_64x3_tn_align8", 50257, None),
        ("cutlass3x_sm90_tensorop_bf16_128x128x64_tnn_align16_gemm", 50257, None),
        ("cutlass_80_tensorop_d884gemm_64x32_16x4_nn_align1", 50257, None),
    ],
)
def test_products_that_miss_the_fast_path(tmp_path, kernel, columns, advice):
    shapes = [[4096, 768], [768, columns]]
    path = stepping(tmp_path, lambda t: in_operator(t, "aten::mm", shapes, HALF, [kernel], 2000))
    found = messages(path)
    assert list(found) == ["misaligned_matmul"] * bool(advice)
    assert not advice or advice in found["misaligned_matmul"]
    assert not advice or f"768x{columns}" in found["misaligned_matmul"]


@pytest.mark.parametrize("between", ["aten::_softmax", "aten::relu"])
def test_attention_that_writes_its_scores(tmp_path, between):
    def step(trace):
        in_operator(trace, "aten::bmm", [[32, 512, 64], [32, 64, 512]], HALF, duration=1000)
        in_operator(trace, between, [[4, 8, 512, 512], [], []], HALF, duration=1000)
        in_operator(trace, "aten::bmm", [[32, 512, 512], [32, 512, 64]], HALF, duration=1000)
        in_operator(trace, "aten::mm", [[2048, 512], [512, 512]], HALF, duration=1000)

    found = messages(stepping(tmp_path, step))
    assert list(found) == ["math_attention"] * (between == "aten::_softmax")
    assert not found or "4x8x512x512, took 75% of the kernel time" in found["math_attention"]


@pytest.mark.parametrize(
    ("kernel", "length", "duration", "scope", "advice"),
    [
        (ELEMENTWISE, 30, 40, "forward", "torch.compile"),
        (ELEMENTWISE, 30, 40, "Optimizer.step#Adam.step", "fused=True"),
        (ELEMENTWISE, 7, 40, "forward", None),
        (ELEMENTWISE, 30, 400, "forward", None),
        ("triton_poi_fused_add_0", 30, 40, "forward", None),
    ],
)
def test_long_chains_of_small_elementwise_kernels(
    tmp_path, kernel, length, duration, scope, advice
):
    def step(trace):
        trace.launch("nvjet", 300)
        start = trace.now
        in_operator(trace, "aten::add", [[64, 64]], kernels=[kernel] * length, duration=duration)
        trace.event("user_annotation", scope, start, trace.now - start)

    message = messages(stepping(tmp_path, step)).get("elementwise_chains")
    assert (advice in message and "64x64" in message) if advice else message is None


def test_gpm_is_sampled_while_the_gpu_works(host):
    result = host.record("launch('k'); time.sleep(0.7); synchronize()")
    (device,) = result["devices"]
    assert [device[f"{unit}_activity"] for unit in ("sm", "tensor", "dram")] == [2, 5, 10]
    assert "SMs were 2% active" in words(result["process"].stderr)
