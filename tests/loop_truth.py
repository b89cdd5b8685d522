"""Compares a report with what a program of tests/gpu/loop_shapes printed about its own steps."""

import collections
import json

import pytest

PYTHON_PROGRAMS = [
    "bare",
    "criterion",
    "cupy_stencil",
    "diffusion",
    "epochs",
    "graphs",
    "jax_training",
    "named_step",
    "ranks",
    "rollout",
    "server",
    "threads",
]
CUDA_PROGRAMS = [
    name + build
    for name in ("four_streams", "nested_solver", "rare_logging")
    for build in ("", "_without_dwarf")
]
TRACED = [*PYTHON_PROGRAMS, *CUDA_PROGRAMS]
STANDBY = "named_step_standby"


def read_clocks(output):
    """One for each thread or rank that has steps."""
    return [json.loads(line) for line in output.splitlines()]


def timing(kind):
    return kind["count"], kind["median_ns"]


def about(kind):
    return kind["count"], pytest.approx(kind["median_ns"], rel=0.03)


def check_steps(result, clocks):
    main = [kind for clock in clocks for kind in clock["kinds"] if kind["name"] == clock["main"]]
    assert result["steps"], "no steps"
    assert timing(result["steps"]) in map(about, main), (timing(result["steps"]), main)


def check_kinds(result, clocks):
    """No kind is made up or missing, and each thread or rank has its own."""
    wanted = sorted(kind["count"] for clock in clocks for kind in clock["kinds"])
    assert sorted(kind["count"] for kind in result["step_kinds"]) == wanted


def check_times_of_kinds(result, clocks):
    kinds = [kind for clock in clocks for kind in clock["kinds"]]
    for kind in result["step_kinds"]:
        assert timing(kind) in map(about, kinds), (timing(kind), kinds)


def check_loops(result, clocks):
    """Each thread has its own. Others, such as those over layers, may be listed too."""
    wanted = collections.Counter(rounds for clock in clocks for rounds in clock["loops"])
    found = collections.Counter(loop["rounds"] for loop in result["loops"])
    assert not wanted - found, found


def check_waiting(result, clocks):
    found, wanted = result["steps"]["waiting_ns"], clocks[0]["waiting_ns"]
    assert found == pytest.approx(wanted, rel=0.05), (found, wanted)


CHECKS = [check_steps, check_kinds, check_times_of_kinds, check_loops, check_waiting]

# What the stacks and samples do not show.
MISSES = {
    **{
        ("bare", check): "its loop cannot be told from the model's loop over layers"
        for check in (check_steps, check_kinds, check_loops, check_waiting)
    },
    (
        "epochs",
        check_loops,
    ): "a statement that runs twice for each update looks like one expression",
    ("epochs", check_times_of_kinds): "the time before an evaluation's first call goes to training",
    ("server", check_times_of_kinds): "the time from waking to the first call counts as waiting",
}
