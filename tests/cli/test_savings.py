"""Predictions against recordings of bench/pairs on an H200, and against their twins' own clocks."""

import functools
import json
import tarfile

import pytest
import warpsight as ws
from harness import FIXTURES, report, warpsight, words
from pair_list import PAIRS
from predictions import predict
from traces import Trace

TWINS = {pair.name: pair.twins for pair in PAIRS}
MENDED = [
    "null_stream", "collectives", "hidden_kernel", "cpu_sampler", "copies_in_line", "item_logging",
    "expert_loop", "float32_and_loader", "item_and_launches", "slow_storage", "python_work",
    "nchw_convolutions", "launch_loop", "small_grid", "new_lengths", "one_worker", "only_copies",
    "tokenizer_thread", "long_collectives", "graph_breaks",
]  # fmt: skip


@pytest.fixture(scope="module")
def pairs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pairs")
    with tarfile.open(FIXTURES / "pairs.tar.gz") as archive:
        archive.extractall(folder)
    return folder


@functools.cache
def result_of(capture):
    return report(capture)


def step_times(pairs, name):
    return json.loads((pairs / "step_times.json").read_text())[name]


def remedies(pairs, name):
    return {found["rule"]: found["remedy"] for found in result_of(pairs / name)["findings"]}


@pytest.mark.parametrize("name", MENDED)
def test_the_predicted_step_is_near_the_twins(pairs, name):
    ((variant, twin),) = TWINS[name].items()
    found, predicted = predict(result_of(pairs / name), vars(twin))
    assert found
    assert predicted == pytest.approx(step_times(pairs, name)[variant], rel=0.2)


@pytest.mark.parametrize("name", MENDED)
def test_a_replay_with_no_change_gives_the_measured_steps(pairs, name):
    result = result_of(pairs / name)
    assert result["replay"]["replayed_ns"] == pytest.approx(result["replay"]["measured_ns"], abs=2)
    assert sum(row["time_ns"] for row in result["budget"]) == result["steps"]["total_ns"]


@pytest.mark.parametrize("name", ["launch_loop", "eager_decoding", "graph_decoding"])
def test_the_recorders_cost_has_a_row_and_a_remedy(pairs, name):
    result = result_of(pairs / name)
    steps = result["steps"]
    assert steps["unrecorded_ns"] == pytest.approx(step_times(pairs, name)["plain"], rel=0.07)
    (row,) = (row for row in result["budget"] if row["cause"] == "recording")
    assert steps["unrecorded_ns"] == (steps["total_ns"] - row["time_ns"]) // steps["measured_count"]
    assert "Recording Use --sample" in words(warpsight("report", pairs / name).stdout)
    assert ws.load(pairs / name).steps.unrecorded_ns == steps["unrecorded_ns"]


def test_no_finding_rests_on_the_recorders_cost(pairs):
    result, plain = (
        result_of(pairs / "graph_decoding"),
        step_times(pairs, "graph_decoding")["plain"],
    )
    at_stake = sum(found["time_at_stake_ns"] for found in result["findings"])
    assert result["steps"]["mean_ns"] > 1.6 * plain
    assert at_stake / result["steps"]["measured_count"] < 0.2 * plain


def test_a_kernel_that_holds_nothing_up_gets_none_of_the_budget(pairs):
    result = result_of(pairs / "hidden_kernel")
    layers, hidden, _ = result["lines"][:3]
    assert hidden["total_kernel_time_ns"] > 0.75 * result["steps"]["total_ns"]
    assert hidden["critical_time_ns"] < 0.05 * hidden["total_kernel_time_ns"]
    assert layers["critical_time_ns"] > 0.95 * layers["total_kernel_time_ns"]
    assert hidden["line"] not in [row["line"] for row in result["budget"]]
    kernels = result["replay"]["overlap"][0]
    assert (kernels["work"], round(kernels["overlapped_share"], 1)) == ("kernels", 0.8)


def test_queued_work_waits_for_the_null_stream(pairs):
    waits = result_of(pairs / "null_stream")["replay"]["queue_waits"]
    assert max(waits, key=lambda row: row["share"])["reason"] == "null_stream"


@pytest.mark.parametrize(
    ("name", "rule", "said", "unsaid"),
    [
        ("expert_loop", "launch_bound", "grouped product", "reduce-overhead"),
        ("cpu_sampler", "low_utilization", "Compute that value on the GPU", "Overlap"),
        ("python_work", "low_utilization", "GIL", "other threads"),
        ("slow_storage", "low_utilization", "other threads", "GIL"),
        ("item_logging", "blocking_synchronization", "read the sum", "sampling"),
        ("cupy_round_trips", "round_trips", "keep it in a CuPy array", "non_blocking"),
    ],
)
def test_advice_fits_what_the_capture_shows(pairs, name, rule, said, unsaid):
    remedy = remedies(pairs, name)[rule]
    assert said in remedy and unsaid not in remedy


def test_what_stays_on_the_gpu_needs_no_pinning(pairs):
    assert list(remedies(pairs, "cupy_round_trips")) == ["round_trips"]


def of_steps(tmp_path, step):
    trace = Trace()
    for number in range(40):
        start = trace.now
        step(trace, number)
        trace.annotate("step", start)
    return trace.save(tmp_path / "trace.json")


@pytest.mark.parametrize(
    ("launches", "blocks", "said"),
    [
        (lambda _: 50, lambda _: 1000, "Capture the loop in a CUDA graph"),
        (lambda _: 50, lambda step: 1000 + step, "a CUDA graph needs them fixed"),
        (lambda step: 50 + step, lambda _: 1000, "CUDA graphs would not help"),
    ],
)
def test_graphs_are_advised_only_where_the_steps_repeat(tmp_path, launches, blocks, said):
    def step(trace, number):
        for _ in range(launches(number)):
            trace.now += 30
            trace.launch(duration=3, blocks=blocks(number))

    (found,) = report(of_steps(tmp_path, step))["findings"]
    assert said in found["remedy"]


def test_a_gpu_that_copies_is_not_idle_and_is_told_to_copy_less(tmp_path):
    def step(trace, _):
        trace.copy(64 << 20)
        trace.launch(duration=100)

    path = of_steps(tmp_path, step)
    result = report(path)
    (found,) = result["findings"]
    assert (found["rule"], "copy half as much" in found["remedy"]) == ("exposed_copies", True)
    assert found["time_at_stake_ns"] == pytest.approx(result["budget"][0]["time_ns"] / 2, rel=0.01)
    assert result["steps"]["unrecorded_ns"] is None
    assert "computing 3%, copying 97%, idle 0%" in words(warpsight("report", path).stdout)


def test_mending_one_cause_uncovers_the_next(tmp_path):
    def step(trace, _):
        trace.now += 600
        trace.launch(blocks=4)

    result = report(of_steps(tmp_path, step))
    assert [found["rule"] for found in result["findings"]] == ["small_grids"]
    # The kernel would take 40 us, but the host needs 604 for a step.
    assert result["steps"]["mended_ns"] == pytest.approx(604e3, rel=0.02)


@pytest.mark.parametrize(
    ("kernel", "rules"),
    [("LerpFunctor", ["unfused_optimizer"]), ("FusedAdamMathFunctor", [])],
)
def test_an_optimizer_that_makes_many_passes_is_found(tmp_path, kernel, rules):
    trace = Trace()
    for _ in range(40):
        trace.launch()
        start = trace.now
        for _ in range(6):
            trace.launch(f"void at::native::multi_tensor_apply_kernel<{kernel}>()", 100)
        trace.annotate("Optimizer.step#AdamW.step", start)
    assert [found["rule"] for found in report(trace.save(tmp_path / "t.json"))["findings"]] == rules


def test_long_and_short_gaps_each_claim_their_own_saving(tmp_path):
    def step(trace, _):
        for gap in (600_000, 200_000):
            trace.now += gap
            trace.launch()
            trace.wait()

    result = report(of_steps(tmp_path, step))
    steps = result["steps"]["measured_count"]
    savings = {found["rule"]: found["time_at_stake_ns"] / steps for found in result["findings"]}
    assert savings == pytest.approx({"gpu_gaps": 450e6, "low_utilization": 150e6}, rel=0.4)
    assert sum(savings.values()) < result["steps"]["mean_ns"]


def test_time_blocked_in_gloo_is_communication(tmp_path):
    def step(trace, _):
        trace.launch()
        trace.wait()
        start = trace.now
        trace.now += 5000
        trace.annotate("gloo:all_reduce", start)

    result = report(of_steps(tmp_path, step))
    largest = result["budget"][0]
    assert largest["cause"] == "communication"
    assert largest["time_ns"] == pytest.approx(5e6 * result["steps"]["measured_count"], rel=0.05)
    assert [found["rule"] for found in result["findings"]] == ["exposed_communication"]
