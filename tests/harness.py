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
# A build with sanitizers. Its recorder cannot be loaded into Python, so it only does the reading.
SANITIZED = os.environ.get("WARPSIGHT_SANITIZED_BUILD")
READING_COMMANDS = {"check", "diff", "export", "report", "which"}

# Only the whole folder may be missing. Tests name their files, so that a missing one fails.
needs_samples = pytest.mark.skipif(not SHARED.exists(), reason=f"needs the samples in {SHARED}")


def environment(extra):
    return {**os.environ, **{name: str(value) for name, value in (extra or {}).items()}}


def warpsight(*arguments, env=None, status=0, **options):
    """Checks the exit status. With a `status` of None, it checks only that there was no crash."""
    sanitized = SANITIZED and arguments and arguments[0] in READING_COMMANDS
    command = Path(SANITIZED).resolve() / "bin" / "warpsight" if sanitized else WARPSIGHT
    result = subprocess.run(
        [command, *map(str, arguments)],
        env=environment(env),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    # A sanitizer exits with 1, which is also the command's way to say no.
    assert not re.search(r"SUMMARY: \w+Sanitizer", result.stderr), result.stderr
    as_expected = result.returncode >= 0 if status is None else result.returncode == status
    assert as_expected, result.stdout + result.stderr
    return result


def as_json(*arguments, **options):
    result = json.loads(warpsight(*arguments, "--format", "json", **options).stdout)
    assert result["schema"] == 1
    return result


def report(*inputs, **options):
    return as_json("report", *inputs, **options)


def record(capture, *command, flags=(), **options):
    """The report on a run, with the finished process under "process"."""
    process = warpsight("run", "--all", "-o", capture, *flags, "--", *command, **options)
    return {**report(capture, status=None), "process": process}


def kernel_counts(result):
    return {kernel["short_name"]: kernel["count"] for kernel in result["kernels"]}


def range_counts(result):
    return {"/".join(row["path"]): row["kernel_executions"] for row in result["ranges"]}


def error_counts(result):
    return {(row["api"], row["code"]): row["count"] for row in result["errors"]}


def gap_kinds(result):
    return {gap["kind"] for gap in result["completeness"]["gaps"]}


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
