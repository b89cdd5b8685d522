"""Runs the built command as a user would."""

import importlib.util
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from peers import BUILD, ROOT, WARPSIGHT

FIXTURES = ROOT / "tests" / "fixtures"
SHARED = ROOT.parent / "shared" / "data"
MIB = 1 << 20


def environment(extra):
    return {**os.environ, **{name: str(value) for name, value in (extra or {}).items()}}


def warpsight(*arguments, env=None, status=0, **options):
    """Checks the exit status, unless `status` is None."""
    result = subprocess.run(
        [WARPSIGHT, *map(str, arguments)],
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def as_json(*arguments, **options):
    result = json.loads(warpsight(*arguments, "--format", "json", **options).stdout)
    assert result["schema"] == 1
    return result


def report(*inputs, **options):
    return as_json("report", *inputs, **options)


def record(capture, *command, flags=(), **options):
    """The report on a run, with the finished process under "process"."""
    process = warpsight("run", "-o", capture, *flags, "--", *command, **options)
    return {**report(capture, status=None), "process": process}


def kernel_counts(result):
    return {kernel["short_name"]: kernel["count"] for kernel in result["kernels"]}


def range_counts(result):
    return {"/".join(row["path"]): row["kernel_executions"] for row in result["ranges"]}


def error_counts(result):
    return {(row["api"], row["code"]): row["count"] for row in result["errors"]}


def reasons(result):
    return " ".join(result["completeness"]["reasons"])


def words(text):
    """Undoes line wrapping."""
    return " ".join(text.split())


def require(package):
    if not importlib.util.find_spec(package):
        pytest.skip(f"needs {package}")


def nvcc():
    cache = (BUILD / "CMakeCache.txt").read_text()
    return Path(re.search(r"^WARPSIGHT_NVCC:\w+=(.*)", cache, re.MULTILINE)[1])
