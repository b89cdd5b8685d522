"""Every share is of a whole that contains its part, so none passes 100%."""

import random
import re

import pytest
from cli.test_arithmetic import ELEMENTWISE, HALF, stepping
from cli.test_kernel_work import H100, SGEMM, TRACES, in_operator
from harness import FIXTURES, report, warpsight, words
from traces import Trace

ALL_REDUCE = "ncclDevKernel_AllReduce_Sum_f32_RING_LL"
RANGES = ["forward", "XlaAutotuner", "compile (dynamo_timed)", "enumerate(DataLoader)#next"]
# The greatest value of the JSON keys that end so.
WHOLES = {
    "_share": 1,
    "flops_utilization": 1,
    "occupancy": 1,
    "_utilization": 100,
    "_activity": 100,
}


def shares_in(value, key=""):
    if isinstance(value, dict):
        for inner_key, inner in value.items():
            yield from shares_in(inner, inner_key)
    elif isinstance(value, list):
        for inner in value:
            yield from shares_in(inner, key)
    elif value is not None and (ends := [end for end in WHOLES if key.endswith(end)]):
        yield key, value / WHOLES[ends[0]]


def check_shares(path):
    result = report(path)
    assert [(key, share) for key, share in shares_in(result) if not 0 <= share <= 1] == []
    budget = sum(row["time_ns"] for row in result["budget"])
    assert all((row["time_at_stake_ns"] or 0) <= budget for row in result["findings"])
    text = "".join(
        warpsight("report", path, "--top", 100, *by).stdout for by in ([], ["--by", "category"])
    )
    percents = [float(number.replace(",", "")) for number in re.findall(r"(\d[\d.,]*)%", text)]
    assert percents and max(percents) <= 100, text


def random_action(chance):
    """Any work, whose shapes need not fit its time, and which may overlap other work."""
    time = chance.choice([1, 10, 60, 400, 5000])
    size = chance.choice([64, 1000, 8192])
    stream = chance.randrange(7, 10)
    name = chance.choice(["work", SGEMM, ALL_REDUCE, ELEMENTWISE])
    blocks = chance.choice([1, 1000])
    scope = chance.choice(RANGES)
    inner = random_action(chance) if chance.random() < 0.5 else None

    def attend(trace):
        in_operator(trace, "aten::bmm", [[4, size, 64], [4, 64, size]], HALF, duration=time)
        in_operator(trace, "aten::_softmax", [[4, size, size], [], []], HALF, duration=time)
        in_operator(trace, "aten::bmm", [[4, size, size], [4, size, 64]], HALF, duration=time)

    def rest(trace):
        trace.now += time

    def in_range(trace):
        start = trace.now
        (inner or attend)(trace)
        trace.annotate(scope, start)

    return chance.choice(
        [
            lambda t: t.launch(name, time, blocks),
            lambda t: t.launch(name, time, blocks, stream=stream, start=t.now + 2),
            lambda t: in_operator(t, "aten::mm", [[size, size]] * 2, HALF, ["gemm"], time),
            lambda t: in_operator(t, "aten::mm", [[size, size]] * 2, "float", [SGEMM], time),
            lambda t: in_operator(
                t, "aten::neg", [[size, size]], HALF, [ELEMENTWISE] * 12, 1 + time % 40
            ),
            lambda t: t.replay(5, time),
            lambda t: t.copy(size * time, host="Pageable", to_device=blocks > 1),
            lambda t: t.copy(size, "cudaMemcpy"),
            lambda t: t.wait("cudaFree" if blocks > 1 else "cudaStreamSynchronize", time),
            attend,
            rest,
            in_range,
            in_range,
        ]
    )


@pytest.mark.parametrize("seed", range(60))
def test_no_share_of_a_generated_trace_passes_the_whole(seed, tmp_path):
    chance = random.Random(seed)
    actions = [random_action(chance) for _ in range(chance.randrange(1, 8))]
    mark = chance.choice(["ProfilerStep#{}", "Optimizer.step#SGD.step", None])
    trace = Trace(H100)
    for number in range(chance.randrange(1, 25)):
        start = trace.now
        trace.launch(duration=5)
        for action in actions:
            if chance.random() < 0.95:
                action(trace)
        if mark:
            trace.annotate(mark.format(number), start)
    check_shares(trace.save(tmp_path / "t.json"))


@pytest.mark.parametrize("seed", range(5))
def test_no_share_of_a_generated_capture_passes_the_whole(seed, host):
    chance = random.Random(seed)
    calls = [
        "launch('k', {time}, stream={stream})",
        f"launch('{ALL_REDUCE}', {{time}}, stream={{stream}})",
        "with nvtx('XlaAutotuner'): launch('trial', {time})",
        "copy(TO_DEVICE, {time})",
        "synchronize()",
        "time.sleep({time} / 1e9)",
    ]
    body = "".join(
        f"    {call.format(time=chance.choice([1000, 2_000_000]), stream=chance.randrange(3))}\n"
        for call in chance.choices(calls, k=8)
    )
    host.record(f"for _ in range(12):\n    launch('first')\n{body}synchronize()")
    check_shares(host.capture)


@pytest.mark.parametrize(
    "path",
    [FIXTURES / "format-1-jax.warpsight", TRACES / "transformer.json.gz"],
    ids=["jax", "torch"],
)
def test_no_share_of_a_real_run_passes_the_whole(path):
    check_shares(path)


def test_a_share_of_the_kernel_time_counts_the_collectives(tmp_path):
    def step(trace):
        trace.launch(SGEMM, 4000)
        trace.launch("work", 1000)
        trace.launch(ALL_REDUCE, 5000)

    text = words(warpsight("report", "--all", stepping(tmp_path, step)).stdout)
    assert "40.0% matrix product" in text and "took 40% of the kernel time" in text


def test_a_rate_past_the_peak_is_no_share_of_it(tmp_path):
    path = stepping(
        tmp_path, lambda t: in_operator(t, "aten::mm", [[8192, 8192]] * 2, HALF, ["gemm"])
    )
    assert report(path)["steps"]["flops_utilization"] is None
    assert re.search(r"\naten::mm .* PFLOP/s *\n", warpsight("report", "--all", path).stdout)
