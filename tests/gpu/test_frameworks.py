import contextlib
import sqlite3
import subprocess
import sys
import textwrap

import pytest
from harness import kernel_counts, record, require
from peers import ROOT, nsys_export, nsys_profile

TRAIN = [sys.executable, ROOT / "bench" / "train_step.py"]


def record_script(tmp_path, source, **options):
    script = tmp_path / "script.py"
    script.write_text(textwrap.dedent(source))
    result = record(tmp_path / "c", sys.executable, script, **options)
    assert result["errors"] == []
    assert result["completeness"]["reasons"] == []
    return result


def test_pytorch_figures_equal_those_of_nsight_systems(tmp_path, nsys):
    require("torch")
    program = [*TRAIN, "compute-bound", "20"]
    ours = record(tmp_path / "c", *program)
    print(ours["process"].stderr)
    assert ours["process"].stdout.startswith("loss ")
    assert ours["errors"] == []
    assert ours["completeness"]["complete"]
    assert max(map(len, ours["process"].stderr.splitlines()[:-1])) <= 100

    subprocess.run([*nsys_profile(tmp_path / "n"), *program], capture_output=True)
    with contextlib.closing(sqlite3.connect(nsys_export(tmp_path / "n"))) as theirs:
        kernels, time = theirs.execute(
            "SELECT count(*), sum(end - start) FROM CUPTI_ACTIVITY_KIND_KERNEL"
        ).fetchone()
        copies = "SELECT count(*), total(bytes) FROM CUPTI_ACTIVITY_KIND_MEMCPY WHERE copyKind = ?"
        (device,) = ours["devices"]
        print("kernels", kernels, "time", time, "ours", device["total_kernel_time_ns"])
        for direction, kind in {"to_device": 1, "from_device": 2, "on_device": 8}.items():
            moved = device["transfers"][direction]
            assert (moved["count"], moved["bytes"]) == theirs.execute(copies, [kind]).fetchone()
    assert device["kernel_executions"] == kernels
    assert device["total_kernel_time_ns"] == pytest.approx(time, rel=0.03)


@pytest.mark.parametrize("allocator", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorch_allocators(tmp_path, allocator):
    require("torch")
    source = """
        import torch
        torch.ones(1 << 30, dtype=torch.uint8, device="cuda")
        torch.cuda.synchronize()
        print(torch.cuda.max_memory_reserved())
    """
    result = record_script(tmp_path, source, env={"PYTORCH_CUDA_ALLOC_CONF": allocator})
    assert 1 << 30 <= result["devices"][0]["peak_memory_usage"] <= int(result["process"].stdout)


def test_jax(tmp_path):
    require("jax")
    source = """
        import jax, jax.numpy as jnp
        def wave(x):
            return jnp.sin(x) * 2
        x, wave = jnp.ones(1 << 20), jax.jit(wave)
        for _ in range(37):
            x = wave(x)
        x.block_until_ready()
    """
    result = record_script(tmp_path, source, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"})
    assert 37 in kernel_counts(result).values()


def test_triton(tmp_path):
    require("triton")
    source = """
        import torch, triton, triton.language as tl
        @triton.jit
        def double_it(x):
            at = x + tl.arange(0, 128)
            tl.store(at, 2 * tl.load(at))
        x = torch.ones(128, device="cuda")
        for _ in range(11):
            double_it[(1,)](x)
        assert x[0].item() == 2048
    """
    assert kernel_counts(record_script(tmp_path, source))["double_it"] == 11


def test_cupy(tmp_path):
    require("cupy")
    source = """
        import cupy
        add_one = cupy.ElementwiseKernel("T x", "T y", "y = x + 1", "add_one")
        x = cupy.zeros(1000)
        for _ in range(13):
            x = add_one(x)
        assert x.get()[0] == 13
    """
    result = record_script(tmp_path, source)
    assert kernel_counts(result)["add_one"] == 13
    assert result["devices"][0]["bytes_from_device"] == 8000
