"""`diff` compares step with step, and passes no gate that it cannot judge."""

import pytest
from cli.test_tensors import MIB, ran_out
from harness import as_json, warpsight, words
from traces import Trace

GATED = ("--fail-over", "5%")


def looping(path, steps, duration=1000, name="step", upload=0):
    trace = Trace()
    if upload:
        trace.copy(upload)
    for _ in range(steps):
        start = trace.now
        trace.copy(1 << 20)
        trace.launch("forward", duration)
        trace.wait()
        trace.annotate(name, start)
    return trace.save(path)


def totals(result):
    return {total["name"]: total for total in result["totals"]}


def test_more_steps_are_no_regression(tmp_path):
    old, new = looping(tmp_path / "old.json", 20), looping(tmp_path / "new.json", 30)
    for pair in [(old, new), (new, old)]:
        result = as_json("diff", *pair, *GATED)
        assert "per step" in result["warnings"][0] and result["unjudged"] == []
    kernels = totals(result)["total_kernel_time_ns"]
    assert (kernels["old_value"], kernels["new_value"], kernels["per_step"]) == (30e6, 20e6, True)
    text = words(warpsight("diff", old, new).stdout)
    assert "OLD has 20 steps and NEW has 30" in text
    assert "Kernel time per step 1.00 ms 1.00 ms same" in text and "forward" not in text


def test_longer_kernels_are_seen_in_each_step(tmp_path):
    old, new = looping(tmp_path / "old.json", 20), looping(tmp_path / "new.json", 30, 1500)
    text = words(warpsight("diff", old, new, *GATED, "--gate", "kernel_time", status=1).stdout)
    assert "forward 1 1 1.00 ms 1.50 ms +50.0%" in text


def test_a_start_up_over_fewer_steps_is_not_taken_for_growth(tmp_path):
    old = looping(tmp_path / "old.json", 40, upload=100 << 20)
    new = looping(tmp_path / "new.json", 20, upload=100 << 20)
    result = as_json("diff", old, new, *GATED, status=2)
    assert not result["regressed"]
    assert [row["gate"] for row in result["unjudged"]] == ["bytes_moved"]
    assert as_json("diff", old, new, *GATED, "--steps", "5:15")["warnings"] == []


@pytest.mark.parametrize(
    ("steps", "name", "why"),
    [(1, "train", "no steps were found in NEW"), (20, "eval", "main kind")],
)
def test_steps_that_the_other_run_lacks_do_not_pass(tmp_path, steps, name, why):
    old = looping(tmp_path / "old.json", 20, name="train step")
    new = looping(tmp_path / "new.json", steps, name=f"{name} step")
    text = words(warpsight("diff", old, new, *GATED, status=2).stdout)
    assert text.startswith("Cannot be judged") and why in text
    assert why in warpsight("diff", old, new, *GATED, "--format", "json", status=2).stderr
    warpsight("diff", old, new, *GATED, "--gate", "kernel_time")
    warpsight("diff", old, new)


def test_a_regression_outranks_a_gate_that_cannot_be_judged(tmp_path):
    old, new = looping(tmp_path / "old.json", 20), looping(tmp_path / "new.json", 1, 50_000)
    assert as_json("diff", old, new, *GATED, status=1)["unjudged"][0]["gate"] == "step_time"


def test_a_figure_that_neither_run_has_is_a_gate_only_if_it_is_named(tmp_path):
    old = looping(tmp_path / "old.json", 20)
    warpsight("diff", old, old, *GATED)
    refused = warpsight("diff", old, old, *GATED, "--gate", "peak_memory", status=2)
    assert "not recorded in either run" in words(refused.stdout)


def test_another_optimizer_takes_the_same_kind_of_step(tmp_path):
    old = looping(tmp_path / "old.json", 20, name="Optimizer.step#SGD.step")
    new = looping(tmp_path / "new.json", 20, 2000, "Optimizer.step#Adam.step")
    (kind,) = as_json("diff", old, new, *GATED, status=1)["step_kinds"]
    assert kind["regressed"] and kind["new"]["mean_ns"] > 1.8 * kind["old"]["mean_ns"]
    assert kind["budget"][0]["cause"] == "compute"


def test_the_peak_of_tensors_is_judged(tmp_path):
    old, new = ran_out(tmp_path / "old.json"), tmp_path / "new.json"
    new.write_text(old.read_text().replace(str(500 * MIB), str(900 * MIB)))
    result = as_json("diff", old, new, *GATED, "--gate", "peak_memory", status=1)
    peak = totals(result)["peak_tensor_memory"]
    assert [peak["old_value"], peak["new_value"]] == [500 * MIB, 900 * MIB]
    warpsight("diff", new, old, *GATED, "--gate", "peak_memory")
