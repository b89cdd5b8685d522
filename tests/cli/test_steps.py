"""Steps are found in traces of known shape, and the budget adds up to them."""

import json
import random

import pytest
from harness import as_json, report, warpsight, words
from traces import Trace

OPTIMIZER = "Optimizer.step#AdamW.step"


def passes(trace, layers=4, duration=1000):
    for layer in range(layers):
        trace.launch(f"layer{layer % 2}", duration)
    trace.launch("loss", duration)


def update(trace, name=OPTIMIZER, kernel="update"):
    start = trace.now
    trace.launch(kernel, 1000)
    trace.annotate(name, start)


def looped(step, count=30):
    trace = Trace()
    for number in range(1, count + 1):
        step(trace, number)
        trace.wait(more=0)
    return trace


def by_optimizer(trace, _):
    passes(trace)
    update(trace)


def by_range(name):
    def step(trace, number):
        start = trace.now
        by_launches(trace, number)
        trace.annotate(name.format(number), start)

    return step


def by_launches(trace, _):
    passes(trace)
    trace.launch("update", 1000)


@pytest.fixture
def steps_of(tmp_path):
    def read(trace, *flags):
        result = as_json("report", trace.save(tmp_path / "trace.json"), *flags)
        if result["steps"]:
            assert sum(row["time_ns"] for row in result["budget"]) == result["steps"]["total_ns"]
        return result["steps"]

    return read


@pytest.mark.parametrize(
    ("step", "source"),
    [
        (by_optimizer, "optimizer"),
        (by_range("ProfilerStep#{}"), "range"),
        (by_range("train"), "range"),
        (by_range("step {}"), "range"),
        (by_launches, "launches"),
    ],
)
def test_each_kind_of_evidence_gives_the_same_steps(steps_of, step, source):
    steps = steps_of(looped(step))
    assert (steps["source"], steps["count"], steps["slow"]) == (source, 30, [])
    assert steps["mean_ns"] == pytest.approx(6_000_000, rel=0.002)


@pytest.mark.parametrize("name", ["criterion", "filter", "footstep"])
def test_only_a_whole_word_calls_a_range_a_step(steps_of, name):
    def step(trace, number):
        for _ in range(3):
            start = trace.now
            trace.launch("compare")
            trace.annotate(name, start)
        by_launches(trace, number)
        trace.launch("clip")

    assert steps_of(looped(step))["count"] == 30


def test_steps_of_two_names_are_two_kinds(tmp_path):
    def request(trace, number):
        by_range("step[train bs=1]")(trace, number)
        for size in range(5):
            by_range("step[val bs={}]")(trace, size)

    kinds = report(looped(request, 8).save(tmp_path / "trace.json"))["step_kinds"]
    assert [(kind["name"], kind["count"]) for kind in kinds] == [
        ("step[val bs=<N>]", 40),
        ("step[train bs=<N>]", 8),
    ]


def test_the_layers_of_one_graph_or_of_numbered_ranges_are_no_steps(steps_of):
    replayed, ranged = Trace(), Trace()
    replayed.replay(60, 100)
    for number in range(12):
        by_range("layers.{}")(ranged, number)
    assert steps_of(replayed) is None
    assert steps_of(ranged) is None


def test_a_prefetch_on_another_stream_does_not_end_the_step_before(steps_of):
    trace = Trace()
    for number in range(10):
        trace.now = start = 1000 + 20_000 * number
        trace.launch("prefetch", 200, stream=9, start=start + 5)
        trace.launch("compute", 20_000, start=start + 16_000)
        trace.now = start + 19_990
        trace.annotate(f"ProfilerStep#{number}", start)
    steps = steps_of(trace)
    assert (steps["mean_ns"], steps["max_ns"], steps["slow"]) == (20e6, 20e6, [])


def test_kernels_in_no_order_have_no_steps(steps_of):
    trace, choice = Trace(), random.Random(1).randrange
    for _ in range(4000):
        trace.launch(f"task{choice(100)}", 10)
    assert steps_of(trace) is None


def test_accumulated_gradients_make_one_step(steps_of):
    def step(trace, _):
        for _ in range(4):
            passes(trace)
        update(trace)

    steps = steps_of(looped(step))
    assert (steps["count"], steps["mean_ns"]) == (30, pytest.approx(21e6, rel=0.002))


def test_two_optimizers_make_one_step(steps_of):
    def step(trace, _):
        passes(trace)
        update(trace, "Optimizer.step#SGD.step", "sgd")
        passes(trace, 2)
        update(trace, "Optimizer.step#Adam.step")

    assert steps_of(looped(step))["count"] == 30


@pytest.mark.parametrize("step", [by_optimizer, by_launches])
def test_evaluation_is_a_slow_step_and_no_more_steps(steps_of, step):
    def with_evaluation(trace, number):
        for _ in range(8 if number in (11, 21) else 0):
            trace.launch("evaluate", 3000)
        step(trace, number)

    steps = steps_of(looped(with_evaluation))
    assert (steps["count"], steps["median_ns"]) == (30, pytest.approx(6e6, rel=0.002))
    assert [(slow["cause"], round(slow["extra_ns"] / 1e6)) for slow in steps["slow"]] == [
        ("compute", 24)
    ] * 2


def test_lengths_may_vary(steps_of):
    def step(trace, number):
        passes(trace, 4 + 2 * (number * number % 5), 800 + number * 37 % 400)
        trace.launch("clip", 100)
        trace.launch("update", 1000)

    assert steps_of(looped(step))["count"] == 30


@pytest.mark.parametrize("uploads", [True, False])
@pytest.mark.parametrize("parameters", [2, 10])
def test_a_loop_over_the_parameters_is_no_step(steps_of, parameters, uploads):
    """As JAX's tree.map outside jit, which uploads each scalar, or a norm of each gradient."""

    def step(trace, number):
        by_launches(trace, number)
        for _ in range(parameters):
            trace.copy(4, to_device=uploads)
            for kernel in ("multiply", "add", "cast"):
                trace.launch(kernel, 5)

    assert steps_of(looped(step))["count"] == 30


def test_uneven_rounds_do_not_make_a_layer_the_step(steps_of):
    def two_ranks(trace, _):
        for _ in range(16):
            trace.launch("layer")
        for _ in range(2):
            for kernel in ("clip", "update", "zero"):
                trace.launch(kernel, 5)

    assert steps_of(looped(two_ranks))["count"] == 60


def test_tokens_are_the_steps_of_requests(steps_of):
    def request(trace, _):
        for kernel in ("embed_prompt", "prefill", "store"):
            trace.launch(kernel, 10_000)
        for number in range(8):
            by_launches(trace, number)
            trace.copy(8, to_device=False)

    assert steps_of(looped(request, 6))["count"] == 48


def test_a_program_with_no_loop_has_a_budget_and_no_steps(steps_of, tmp_path):
    trace = Trace()
    for number in range(40):
        trace.launch(f"stage{number}")
    assert steps_of(trace) is None
    assert sum(row["time_ns"] for row in report(tmp_path / "trace.json")["budget"]) == 40e6
    assert "No steps were found" in warpsight("report", tmp_path / "trace.json").stdout


@pytest.mark.parametrize("slow", [1, 4])
def test_the_warm_up_is_as_long_as_the_first_steps_are_slow(steps_of, slow):
    def step(trace, number):
        by_optimizer(trace, number)
        trace.now += 50_000 if number < slow else 0

    steps = steps_of(looped(step, 100))
    assert (steps["warmup_count"], steps["measured_count"]) == (slow, 100 - slow)
    assert steps["mean_ns"] == pytest.approx(6e6, rel=0.002)


def test_a_slow_step_says_what_was_different(steps_of, tmp_path):
    def step(trace, number):
        trace.call("cudaMalloc", 40_000 if number == 17 else 1)
        by_optimizer(trace, number)

    (slow,) = steps_of(looped(step))["slow"]
    assert (slow["step"], slow["cause"]) == (17, "allocation")
    assert slow["extra_ns"] == pytest.approx(40e6, rel=0.01)
    assert "17 46.0 ms Allocating memory" in words(
        warpsight("report", tmp_path / "trace.json").stdout
    )


def test_a_named_range_outranks_the_optimizer(steps_of):
    def epoch(trace, number):
        start = trace.now
        for _ in range(5):
            by_optimizer(trace, number)
        trace.annotate("epoch", start)

    assert steps_of(looped(epoch, 6))["count"] == 30
    steps = steps_of(looped(epoch, 6), "--step", "epoch")
    assert (steps["source"], steps["range"], steps["count"]) == ("range", "epoch", 6)


@pytest.mark.parametrize(
    ("name", "every", "until"), [("epoch", 6, 30), ("half", 15, 30), ("probe", 1, 5)]
)
def test_an_epoch_a_rare_range_or_one_that_covers_little_is_no_step(steps_of, name, every, until):
    trace = Trace()
    for number in range(30):
        if number % every == 0:
            start = trace.now
        trace.launch("work")
        if number % every == every - 1 and number < until:
            trace.annotate(name, start)
    steps = steps_of(trace)
    assert steps is None or steps["source"] == "launches"


def test_a_span_of_steps_narrows_reports_and_exports(tmp_path):
    def step(trace, number):
        trace.launch(f"only{number}" if number in (9, 10, 20, 21) else "other")
        by_optimizer(trace, number)

    path = looped(step).save(tmp_path / "trace.json")
    result = as_json("report", path, "--steps", "10:20")
    counts = {kernel["name"]: kernel["count"] for kernel in result["kernels"]}
    assert (counts["update"], result["steps"]["measured_count"]) == (11, 11)
    assert {name for name in counts if "only" in name} == {"only10", "only20"}
    assert "Steps 10 to 20 of 30." in warpsight("report", path, "--steps", "10:20").stdout
    exported = warpsight("export", path, "--to", "chrome", "-o", "-", "--steps", "10:20").stdout
    kernels = [one for one in json.loads(exported)["traceEvents"] if one.get("cat") == "kernel"]
    assert len(kernels) == sum(counts.values()) == 77


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--steps", "20:10"], "is no span of steps"),
        (["--steps", "ten"], "is no span of steps"),
        (["--steps", "0:3"], "is no span of steps"),
        (["--steps", "40:50"], "30"),
        (["--step", "absent"], "absent"),
    ],
)
def test_steps_that_are_not_there_are_refused(tmp_path, flags, message):
    path = looped(by_optimizer).save(tmp_path / "trace.json")
    assert message in warpsight("report", path, *flags, status=2).stderr


def test_a_range_with_no_kernels_is_shown_with_its_host_time(tmp_path):
    def step(trace, number):
        start = trace.now
        trace.now += 2000
        trace.annotate("load_batch", start)
        by_optimizer(trace, number)

    path = looped(step).save(tmp_path / "trace.json")
    (row,) = (row for row in report(path)["ranges"] if row["name"] == "load_batch")
    assert (row["host_time_ns"], row["kernel_executions"]) == (60e6, 0)
    assert "load_batch 0 0 ns 0.0% 60.0 ms 30 2.00 ms" in words(
        warpsight("report", "--all", path).stdout
    )


@pytest.mark.parametrize(
    ("turns", "counts"), [("ABBAABBAABABBA", [7, 7]), ("ABABABABAB" + "C" * 9, [5, 5, 9])]
)
def test_ranks_that_share_a_gpu_each_have_their_own_steps(host, turns, counts):
    source = f"""
        from concurrent.futures import ThreadPoolExecutor
        def step():
            with nvtx("Optimizer.step#SGD.step"): launch("update")
            synchronize()
        ranks = {{name: ThreadPoolExecutor(1) for name in "ABC"}}
        for name in "{turns}":
            ranks[name].submit(step).result()
    """
    result = host.record(source)
    assert sorted(kind["count"] for kind in result["step_kinds"]) == counts
    assert result["steps"]["count"] in counts
