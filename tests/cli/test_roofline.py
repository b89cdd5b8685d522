"""What binds each operator, the GPUs' peaks, and operators over all their shapes."""

import re

import pytest
from cli.test_arithmetic import HALF, stepping
from cli.test_kernel_work import H100, in_operator
from harness import report, warpsight, words
from traces import Trace

FP8, FP4 = "c10::Float8_e4m3fn", "c10::Float4_e2m1fn_x2"
DECODE = [[1, 8192], [8192, 8192]]
PREFILL = [[8192, 8192], [8192, 8192]]


def only_row(tmp_path, name, shapes, dtype=HALF, gpu=H100, **options):
    trace = Trace(gpu)
    in_operator(trace, name, shapes, dtype, **options)
    (row,) = report(trace.save(tmp_path / "t.json"))["operators"]
    return row


@pytest.mark.parametrize(
    ("name", "shapes", "duration", "bound", "least_ns"),
    [
        ("aten::mm", DECODE, 50, "memory", 2 * (8192**2 + 2 * 8192) / 3350),
        ("aten::mm", PREFILL, 1500, "compute", 2 * 8192**3 / 989e3),
        ("aten::neg", [[1 << 26]], 100, "memory", 4 * 2**26 / 3350),
        ("aten::neg", [[1 << 16]], 3, "launch", 4 * 2**16 / 3350),
        ("aten::neg", [[1 << 16]], 300, "memory", 4 * 2**16 / 3350),
        ("aten::neg", None, 3, "launch", None),
        ("aten::neg", None, 30, None, None),
        ("aten::sort", [[1 << 26]], 100, None, None),
        # Faster than the memory, so from a cache.
        ("aten::neg", [[1 << 23]], 4, None, None),
    ],
)
def test_what_binds_an_operator(tmp_path, name, shapes, duration, bound, least_ns):
    row = only_row(tmp_path, name, shapes, duration=duration)
    assert row["bound"] == bound
    time = 1000 * duration
    assert row["roofline_share"] == (least_ns and pytest.approx(least_ns / time, abs=0.001))
    assert row["headroom_ns"] == (least_ns and pytest.approx(time - least_ns, abs=1))


@pytest.mark.parametrize(("gpu", "dtype"), [("Test GPU", HALF), (H100, "double"), (H100, FP4)])
def test_no_verdict_is_given_without_a_peak(tmp_path, gpu, dtype):
    row = only_row(tmp_path, "aten::mm", PREFILL, dtype, gpu, duration=50_000)
    assert row["flops"] and row["bytes"]
    assert (row["bound"], row["roofline_share"], row["headroom_ns"]) == (None, None, None)


@pytest.mark.parametrize(
    ("queries", "causal", "bound", "least_ns"),
    [
        (8192, "False", "compute", 4 * 32 * 128 * 8192**2 / 989e3),
        (8192, "True", "compute", 2 * 32 * 128 * 8192 * 8193 / 989e3),
        (8192, "", None, None),
        (4096, "True", None, None),
        (1, "", "memory", 2 * 2 * 32 * 128 * (8192 + 1) / 3350),
    ],
)
def test_attention_is_judged_by_what_its_mask_leaves(tmp_path, queries, causal, bound, least_ns):
    shapes = [[1, length, 32, 128] for length in (queries, 8192, 8192)] + [[]] * 7
    values = {"Concrete Inputs": ["", "", "", "", "", "8192", "8192", "0.", causal, "False"]}
    row = only_row(tmp_path, "aten::_flash_attention_forward", shapes, duration=2000, **values)
    assert (row["flops"], row["bound"]) == (4 * 32 * 128 * queries * 8192, bound)
    assert row["headroom_ns"] == (least_ns and pytest.approx(2e6 - least_ns, abs=1))


@pytest.mark.parametrize(
    ("name", "shapes", "dtype", "multiplications", "moved"),
    [
        ("aten::addmm", [[5], [64, 3], [3, 5], [], [], [64, 5]], HALF, 960, 2 * (5 + 207 + 320)),
        ("aten::bmm", [[2, 64, 3], [2, 3, 5]], HALF, 1920, 4 * (207 + 320)),
        ("aten::_scaled_mm", [[64, 3], [3, 5], [], []], FP8, 960, 207 + 2 * 320),
        ("aten::_scaled_mm_v2", [[64, 3], [3, 5]], FP4, 1920, 207 + 2 * 320),
        ("_C::cutlass_scaled_mm", [[64, 5], [64, 3], [3, 5]], FP8, 960, 207 + 2 * 320),
        ("aten::_grouped_mm", [[64, 3], [4, 3, 5], [4]], HALF, 960, 2 * (192 + 60 + 320)),
        ("aten::_grouped_mm", [[4, 5, 3], [3, 64], [4]], HALF, 960, 2 * (60 + 192 + 320)),
        ("aten::_grouped_mm", [[3, 64], [64, 5], [4]], HALF, 960, 2 * (192 + 320 + 60)),
        ("aten::_grouped_mm", [[4, 16, 3], [4, 3, 5], []], HALF, 960, 2 * (192 + 60 + 320)),
        ("aten::_scaled_grouped_mm", [[3, 64], [64, 5], [12], [20], [4]], FP8, 960, 512 + 2 * 60),
        # With so few rows, it is not known which groups' matrices were read.
        ("aten::_grouped_mm", [[8, 3], [4, 3, 5], [4]], HALF, 120, None),
    ],
)
def test_flops_and_bytes_of_products(tmp_path, name, shapes, dtype, multiplications, moved):
    row = only_row(tmp_path, name, shapes, dtype)
    assert (row["flops"], row["bytes"]) == (2 * multiplications, moved)


def test_a_convolution_moves_its_image_filter_and_result(tmp_path):
    values = {"Concrete Inputs": ["", "", "[1, 1]", "[2, 2]", "[1, 1]", "1"]}
    shapes = [[2, 3, 8, 8], [5, 3, 3, 3], [], [], [], []]
    row = only_row(tmp_path, "aten::cudnn_convolution", shapes, **values)
    assert (row["flops"], row["bytes"]) == (2 * 160 * 27, 2 * (384 + 135 + 160))


@pytest.mark.parametrize(
    ("gpu", "dtype", "teraflops", "terabytes"),
    [
        ("NVIDIA B200", FP4, 9000, 7.7),
        ("NVIDIA GB200", HALF, 2500, 8),
        ("NVIDIA B300 SXM6 AC", FP4, 14000, 7.7),
        ("NVIDIA H800", FP8, 1979, 3.35),
        ("NVIDIA H20", HALF, 148, 4),
        ("NVIDIA H20-3e", HALF, 148, 4.8),
        ("NVIDIA L40", FP8, 362, 0.864),
        ("NVIDIA A10G", HALF, 70, 0.6),
        ("NVIDIA A100-SXM4-40GB", FP8, None, 1.555),
        ("NVIDIA RTX PRO 6000 Blackwell Max-Q Workstation Edition", HALF, 438.9, 1.792),
        ("NVIDIA GeForce RTX 4070 Ti", "float", 40.1, 0.504),
        ("NVIDIA GeForce RTX 4070 Ti SUPER", HALF, None, None),
        ("NVIDIA GeForce RTX 4090 Laptop GPU", HALF, None, None),
        ("NVIDIA A100-SXM4-40GB MIG 1g.5gb", HALF, None, None),
        ("GRID A100-20C", HALF, None, None),
        ("NVIDIA A10-4Q", HALF, None, None),
        ("NVIDIA H100-3-40C", HALF, None, None),
    ],
)
def test_peaks(tmp_path, gpu, dtype, teraflops, terabytes):
    row = only_row(tmp_path, "aten::mm", DECODE, dtype, gpu)
    for key, trillions in (("flops", teraflops), ("bytes", terabytes)):
        assert row[f"peak_{key}_per_second"] == (trillions and pytest.approx(trillions * 1e12))


def test_a_steps_products_count_against_the_peaks_of_their_precisions(tmp_path):
    def step(trace):
        in_operator(trace, "aten::_scaled_mm", PREFILL, FP8, duration=700)
        in_operator(trace, "aten::mm", PREFILL, HALF, duration=1300)

    path = stepping(tmp_path, step)
    steps = report(path)["steps"]
    least_ns = 2 * 8192**3 * (1 / 1979e3 + 1 / 989e3)
    assert steps["flops_utilization"] == pytest.approx(least_ns / steps["mean_ns"])
    assert "2.2 TFLOP, or 1.1 PFLOP/s: 83." in words(warpsight("report", "--all", path).stdout)


@pytest.fixture
def many_shapes(tmp_path):
    """Each shape of the product is shorter than the other operator, but their sum is longer."""
    trace = Trace(H100)
    for rows in range(1, 41):
        in_operator(trace, "aten::mm", [[rows, 8192], [8192, 8192]], HALF, duration=50)
    in_operator(trace, "aten::mm", duration=100)
    in_operator(trace, "aten::neg", [[1 << 26]], HALF, duration=200)
    return trace.save(tmp_path / "t.json")


def test_an_operators_total_takes_in_all_its_shapes(many_shapes):
    result = report(many_shapes)
    product, other = result["operator_totals"]
    assert (product["name"], other["name"], len(result["operators"])) == (
        "aten::mm",
        "aten::neg",
        42,
    )
    keys = ("shape_count", "kernel_executions", "total_kernel_time_ns", "judged_time_ns", "bound")
    assert [product[key] for key in keys] == [40, 41, 2_100_000, 2_000_000, "memory"]
    assert (product["flops"], other["bytes"]) == (None, 4 << 26)
    rows = (row for row in result["operators"] if row["name"] == "aten::mm")
    headroom = sum(row["headroom_ns"] or 0 for row in rows)
    assert product["headroom_ns"] == pytest.approx(headroom, abs=40)


@pytest.mark.parametrize(("options", "shown"), [([], 3), (["--by", "operator", "--top", 7], 7)])
def test_the_table_has_the_shapes_beneath_their_operator(many_shapes, options, shown):
    text = warpsight("report", "--all", many_shapes, *options).stdout
    shape = r"  \d+x8192, 8192x8192 bfloat16 +50.0 us +2.2% +2.\d+ TB/s +memory +8\d% .*\n"
    total = r"\naten::mm \(40 shapes\) +2.10 ms +91.3% +memory +81% +3\d\d us\n"
    assert re.search(f"{total}({shape}){{{shown}}}aten::neg", text), text


def test_the_chart_shows_a_decoding_product_near_its_peak(tmp_path):
    trace = Trace(H100)
    in_operator(trace, "aten::mm", DECODE, HALF, duration=50)
    page = warpsight("report", trace.save(tmp_path / "t.json"), "--format", "html").stdout
    assert '"ofPeak":0.8015,"bound":"memory"' in page
