"""The steps and loops of programs of many shapes agree with their own clocks.

With --basetemp, this leaves each NAME.warpsight and NAME.jsonl that tests/fixtures/loops holds.
"""

import functools
import sys
from pathlib import Path

import pytest
from harness import record, require
from loop_truth import (
    CHECKS,
    CUDA_PROGRAMS,
    MISSES,
    PYTHON_PROGRAMS,
    STANDBY,
    check_steps,
    read_clocks,
)
from peers import BUILD
from turns import in_turns

HERE = Path(__file__).parent


def record_with_clocks(folder, name, *command, **options):
    result = record(folder / f"{name}.warpsight", *command, **options)
    (folder / f"{name}.jsonl").write_text(result["process"].stdout)
    return result, read_clocks(result["process"].stdout)


@pytest.fixture(scope="module")
def recordings(tmp_path_factory):
    for package in ("torch", "jax", "cupy"):
        require(package)
    folder = tmp_path_factory.mktemp("loop_shapes")

    def job(name, program, flags, env):
        env = {**env, "PYTHONPATH": HERE, "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
        env["TORCHINDUCTOR_CACHE_DIR"] = folder / f"torchinductor_{name}"
        path = HERE / "loop_shapes" / f"{program}.py"
        return record_with_clocks(folder, name, sys.executable, path, flags=flags, env=env)

    jobs = {name: functools.partial(job, name, name, []) for name in PYTHON_PROGRAMS}
    jobs[STANDBY] = functools.partial(job, STANDBY, "named_step", ["--standby"])
    return in_turns(folder, jobs)


@pytest.mark.parametrize("check", CHECKS)
@pytest.mark.parametrize("name", PYTHON_PROGRAMS)
def test_python_programs(recordings, name, check, request):
    if reason := MISSES.get((name, check)):
        request.applymarker(pytest.mark.xfail(reason=reason))
    check(*recordings[name].result())


def test_standby_has_the_same_steps(recordings):
    check_steps(*recordings[STANDBY].result())


@pytest.mark.parametrize("name", CUDA_PROGRAMS)
def test_cuda_programs(tmp_path, name):
    result, clocks = record_with_clocks(tmp_path, name, BUILD / "tests" / "gpu" / f"loop_{name}")
    for check in CHECKS:
        check(result, clocks)
