"""Variants, operators, FLOPs and categories."""

import json

import pytest
from cli.test_trace_checks import read_back
from harness import FIXTURES, SHARED, as_json, needs_samples, report, warpsight, words
from operator_checks import check_against_pytorch
from peers import ROOT
from traces import HOSTILE, PID, Trace

TRACES = FIXTURES / "traces"
H100 = "NVIDIA H100 80GB HBM3"
SGEMM = "ampere_sgemm_128x64_nn"


def shaped(trace, grid, block=256, registers=32, shared=0, duration=100):
    extra = {"registers per thread": registers, "shared memory": shared}
    trace.work("kernel", "k", duration, grid=grid, block=[block, 1, 1], **extra)
    trace.call("cudaLaunchKernel")


def in_operator(trace, name, shapes=None, dtype="float", kernels=("k",), duration=100, **more):
    start = trace.now
    for kernel in kernels:
        trace.launch(kernel, duration)
    if shapes is not None:
        more |= {"Input Dims": shapes, "Input type": [dtype] * len(shapes)}
    trace.event("cpu_op", name, start, trace.now - start, **more)


def test_each_shape_of_a_launch_is_a_variant_with_its_occupancy(tmp_path):
    trace = Trace(H100)
    shaped(trace, [800, 1, 1], duration=50)
    for duration in (100, 300, 200):
        shaped(trace, [20, 10, 1], registers=128, duration=duration)
    shaped(trace, [100, 1, 1], shared=100 << 10, duration=40)
    shaped(trace, [100, 1, 1], block=32, duration=30)
    shaped(trace, [800, 1, 1], duration=70)
    path = trace.save(tmp_path / "t.json")
    keys = ("grid", "count", "total_ns", "median_ns", "occupancy", "occupancy_limit", "waves")
    (kernel,) = report(path)["kernels"]
    assert [[row[key] for key in keys] for row in kernel["variants"]] == [
        [[20, 10, 1], 3, 600_000, 200_000, 0.25, "registers", 1],
        [[800, 1, 1], 2, 120_000, 50_000, 1, "warps", 1],
        [[100, 1, 1], 1, 40_000, 40_000, 0.25, "shared_memory", 0.5],
        [[100, 1, 1], 1, 30_000, 30_000, 0.5, "blocks", 0.031],
    ]
    assert "k 20x10 256 0 B 128 n/a 25% regs 1.00 3" in words(
        warpsight("report", path, "--by", "variant").stdout
    )
    trace.header["deviceProperties"][0]["name"] = "Some GPU"
    assert report(trace.save(path))["kernels"][0]["variants"][0]["occupancy"] is None


def test_variants_past_the_limit_are_counted_together(tmp_path):
    trace = Trace()
    for blocks in [*range(1, 301), 1]:
        shaped(trace, [blocks, 1, 1])
    rest, first, *others = report(trace.save(tmp_path / "t.json"))["kernels"][0]["variants"]
    assert (rest["grid"], rest["count"], first["count"], len(others)) == (None, 44, 2, 255)


def test_a_captures_variants_add_up_to_their_kernel():
    kernels = report(ROOT / "examples" / "wasteful.warpsight")["kernels"]
    assert any(len(kernel["variants"]) > 1 for kernel in kernels)
    for kernel in kernels:
        assert sum(row["total_ns"] for row in kernel["variants"]) == kernel["total_ns"]
        assert all(0 < row["occupancy"] <= 1 for row in kernel["variants"])


@pytest.mark.parametrize(
    ("times", "remarked"), [([235, 240, 1585], True), (range(235, 1585, 25), False)]
)
def test_times_in_distinct_groups_are_remarked_on(tmp_path, times, remarked):
    trace = Trace()
    for duration in list(times) * 10:
        shaped(trace, [1000, 1, 1], duration=duration)
    text = words(warpsight("report", "--all", trace.save(tmp_path / "t.json")).stdout)
    assert ("from 235 us to 1.58 ms" in text) == ("distinct groups" in text) == remarked


@pytest.mark.parametrize("model", ["transformer", "cnn"])
def test_flops_and_times_are_pytorchs_own_and_survive_an_export(model, tmp_path):
    result = check_against_pytorch(TRACES, model)
    assert read_back(TRACES / f"{model}.json.gz", tmp_path)["operators"] == result["operators"]
    for row in result["operators"]:
        assert (row["flops_per_second"] or 0) <= (row["peak_flops_per_second"] or 0)


def test_a_collective_has_its_operator_and_so_has_its_slice_in_an_export(tmp_path):
    trace = Trace(H100)
    start = trace.now
    trace.now += 1
    in_operator(trace, "record_param_comms", [[8]], "float", ("ncclDevKernel_AllReduce",))
    trace.event("cpu_op", "c10d::allreduce_", start, trace.now - start + 1)
    source = trace.save(tmp_path / "t.json")
    assert [row["name"] for row in report(source)["operators"]] == ["c10d::allreduce_"]
    warpsight("export", source, "--to", "chrome", "-o", tmp_path / "e.json")
    events = json.loads((tmp_path / "e.json").read_text())["traceEvents"]
    (kernel,) = (one for one in events if one.get("cat") == "kernel")
    assert kernel["args"]["operator"] == "c10d::allreduce_"


def test_the_innermost_operator_counts_once_for_each_call(tmp_path):
    trace = Trace(H100)
    for _ in range(3):
        start = trace.now
        in_operator(trace, "aten::mm", [[8, 4], [4, 2]], "c10::BFloat16", ("gemm", "splitK"))
        trace.launch(duration=10)
        trace.event("cpu_op", "aten::linear", start, trace.now - start)
        trace.event("cpu_op", "another thread's", start + 1, 2, tid=PID + 1)
    trace.launch()
    product, outer = report(trace.save(tmp_path / "t.json"))["operators"]
    assert product == {
        "name": "aten::mm",
        "shapes": [[8, 4], [4, 2]],
        "dtypes": ["bfloat16", "bfloat16"],
        "kernel_executions": 6,
        "total_kernel_time_ns": 600_000,
        "error_ns": None,
        "untimed_kernels": 0,
        "inferred_executions": 0,
        "flops": 3 * 128,
        "flops_per_second": 640_000,
        "peak_flops_per_second": 989e12,
        "bytes": 3 * 2 * (32 + 8 + 16),
        "bytes_per_second": 560_000,
        "peak_bytes_per_second": 3.35e12,
        "bound": "memory",
        "roofline_share": 0,
        "headroom_ns": 600_000,
    }
    assert [outer[key] for key in ("name", "shapes", "flops")] == ["aten::linear", None, None]


@pytest.mark.parametrize(
    "shapes",
    [[[2, 3], [4, 5]], [[], []], [[2**62, 2**62], [2**62, 2]], [[[1]], "x"], [[-2, 3], [3, 1]]],
)
def test_shapes_that_make_no_sense_give_no_flops(tmp_path, shapes):
    trace = Trace()
    for name in ("aten::mm", "aten::cudnn_convolution", "aten::_flash_attention_forward", *HOSTILE):
        in_operator(trace, name, shapes)
    path = trace.save(tmp_path / "t.json")
    assert [row["flops"] for row in report(path)["operators"]] == [None] * 8
    assert "<img" not in warpsight("report", path, "--format", "html").stdout


@pytest.mark.parametrize(
    ("kernel", "operator", "category"),
    [
        (SGEMM, None, "matrix_product"),
        (SGEMM, "aten::cudnn_convolution", "convolution"),
        ("void cutlass::Kernel2<cutlass_80_simt_sgemm_128x256>(Params)", None, "matrix_product"),
        ("void pytorch_flash::flash_fwd_kernel<int>(int)", None, "attention"),
        ("void at::native::vectorized_layer_norm_kernel<float>(int)", None, "normalization"),
        ("void at::native::elementwise_kernel<128, index_t>(ReduceOp)", None, "elementwise"),
        ("void at::native::index_elementwise_kernel<128>(int)", None, "indexing"),
        ("void at::native::reduce_kernel<512>(int)", "aten::sum", "reduction"),
        ("triton_poi_fused_convolution_0", "triton_poi_fused_convolution_0", "elementwise"),
        ("void at::native::multi_tensor_apply_kernel<Adam>(int)", None, "optimizer"),
        ("ncclDevKernel_AllReduce", "record_param_comms", "communication"),
        ("void relax(Index*, gemm_t)", None, "other"),
        ("void flashinfer::norm::QKKernel<8u>(int)", None, "normalization"),
        ("void flashinfer::activation::apply<float>(int)", None, "elementwise"),
        ("void flashinfer::BatchPrefillWithRaggedKVCacheKernel<2u>(P)", None, "attention"),
        ("void flashinfer::step<2u>(P)", None, "other"),
        ("void flash::prepare_blocks(int)", None, "attention"),
        ("void cutlass::device_kernel<flash::FlashAttnFwdSm90<gemm::A>>(P)", None, "attention"),
        ("void vllm::reshape_and_cache_flash_kernel<float>(int)", None, "indexing"),
        ("void vllm::rotary_embedding_kernel<float>(int)", None, "elementwise"),
        ("void at::native::cunn_SoftMaxForward<4>(int)", None, "normalization"),
        ("void at::native::CatArrayBatchedCopy<float>(int)", None, "indexing"),
        ("void cudnn::ops::nchwToNhwcKernel<float>(int)", None, "convolution"),
        ("triton_tem_fused_addmm_native_layer_norm_3", None, "matrix_product"),
        ("triton_tem_fused_flex_attention_0", None, "attention"),
        ("Cijk_Alik_Bljk_BBS_BH_MT32x32x256", None, "matrix_product"),
        ("fused_moe_kernel", None, "matrix_product"),
        ("bmm_Bfloat16_E4m3E4m3_Fp32_t128x8x256", "vllm::moe_forward", "matrix_product"),
        ("void moe::dev::routing::count(P)", "vllm::moe_forward", "indexing"),
        ("kernel", "_C::cutlass_scaled_mm", "matrix_product"),
        ("kernel", "_C::silu_and_mul", "elementwise"),
        ("kernel", "## Call CompiledFxGraph fsortq ##", "other"),
    ],
)
def test_categories(tmp_path, kernel, operator, category):
    trace = Trace()
    in_operator(trace, operator, kernels=[kernel]) if operator else trace.launch(kernel)
    (row,) = report(trace.save(tmp_path / "t.json"))["categories"]
    assert row["name"] == category


@needs_samples
@pytest.mark.parametrize(
    "name", ["2021_v100_resnet50", "2023_a100_alexnet", "2024_a100_nccl", "2025_h100_bert"]
)
def test_little_of_a_public_trace_is_other(name):
    result = report(SHARED / "kineto" / f"{name}.json.gz")
    times = {row["name"]: row["total_kernel_time_ns"] for row in result["categories"]}
    assert sum(times.values()) == result["devices"][0]["total_kernel_time_ns"]
    assert times.get("other", 0) < 0.05 * sum(times.values())


def test_a_float32_layer_in_a_bfloat16_model_is_named():
    (finding,) = report(TRACES / "transformer.json.gz")["findings"]
    assert (finding["rule"], finding["function"]) == ("float32_matmul", "forward")
    assert "4096x1024, 1024x16384" in finding["message"]


@pytest.mark.parametrize(
    ("gpu", "kernel", "duration", "found"),
    [
        (H100, SGEMM, 1000, True),
        (H100, SGEMM, 20, False),
        (H100, "sm90_xmma_gemm_f32f32_tf32f32_f32_tn", 1000, False),
        ("Tesla P100-PCIE-16GB", SGEMM, 1000, False),
    ],
)
def test_float32_products_matter_if_large_and_tensor_cores_stand_idle(
    tmp_path, gpu, kernel, duration, found
):
    trace = Trace(gpu)
    for _ in range(200):
        trace.launch(kernel, duration)
    rules = [row["rule"] for row in report(trace.save(tmp_path / "t.json"))["findings"]]
    assert rules == ["float32_matmul"] * found


def test_diff_pairs_a_product_whose_dtype_changed(tmp_path):
    for dtype, duration in (("float", 900), ("c10::Half", 100)):
        trace = Trace()
        in_operator(trace, "aten::mm", [[8, 4], [4, 2]], dtype, duration=duration)
        trace.save(tmp_path / str(duration))
    (row,) = as_json("diff", tmp_path / "900", tmp_path / "100")["operators"]
    assert (row["old"]["dtypes"][0], row["new"]["dtypes"][0]) == ("float32", "float16")


def test_a_wrappers_label_says_what_it_wraps(tmp_path):
    trace = Trace()
    trace.launch("void unrolled_elementwise_kernel<direct_copy_kernel_cuda(T&)::f, 7>(int)")
    trace.launch("void cutlass::Kernel2<cutlass_80_simt_sgemm_128x256>(Params)")
    text = warpsight("report", trace.save(tmp_path / "t.json")).stdout
    assert "elementwise direct_copy_kernel_cuda" in text
    assert "cutlass_80_simt_sgemm_128x256" in text
