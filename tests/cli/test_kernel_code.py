"""What real cubins tell of their kernels, when a program loads them on the fake GPU."""

import re
import shlex
import struct

import pytest
from harness import warpsight, words
from test_check import tool

SOURCE = """
__global__ void __maxnreg__(24) cramped(float* values) {
  float state[96];
#pragma unroll
  for (int at = 0; at < 96; ++at) state[at] = values[at];
#pragma unroll 1
  for (int round = 0; round < 16; ++round) {
#pragma unroll
    for (int at = 0; at < 96; ++at) state[at] = state[at] * 0.5F + state[(at + 7) % 96];
  }
#pragma unroll
  for (int at = 0; at < 96; ++at) values[at] = state[at];
}
__global__ void __maxnreg__(24) tabled(float* values) {
  float table[124];
  for (int at = 0; at < 124; ++at) table[at * threadIdx.x % 124] = values[at];
  values[0] = table[threadIdx.x % 124];
}
"""
KERNELS = {"cramped": "_Z7crampedPf", "tabled": "_Z6tabledPf"}


@pytest.fixture(scope="module")
def cubin(tmp_path_factory):
    source = tmp_path_factory.mktemp("cubin") / "kernels.cu"
    source.write_text(SOURCE)
    output = source.with_suffix(".cubin")
    tool("nvcc", "-arch=sm_90", "-lineinfo", "-cubin", source, "-o", output)
    return output


def run(host, image, kernel):
    (host.folder / "image").write_bytes(image)
    source = f"""
        import ctypes
        image = open("{host.folder}/image", "rb").read()
        set_device(0); ctypes.CDLL("libcuda.so.1").fake_load_module(image, ctypes.c_uint64(len(image)))
        for step in range(20):
            launch("{KERNELS[kernel]}", 9_000_000 if step < 3 else 5_000_000); synchronize()
    """  # noqa: E501
    return host.record(source)


def as_of_cuda_12_4(image):
    """That gave spills no annotations."""
    image = image.replace(b"\4\x37\4\0" + struct.pack("<I", 130), b"\4\x37\4\0\x7c\0\0\0")
    return re.sub(rb"\x04\x55(..\x01\0\0\0)", b"\4\x7f\\1", image, flags=re.DOTALL)


@pytest.mark.parametrize("age", [bytes, as_of_cuda_12_4])
def test_spills_are_found_and_an_array_on_the_stack_is_none(host, cubin, age):
    result = run(host, age(cubin.read_bytes()), "cramped")
    (kernel,) = result["kernels"]
    assert kernel["definition"]["file"] == str(cubin.with_suffix(".cu"))
    assert kernel["definition"]["line"] == 2
    assert kernel["variants"][0]["local_bytes"] > 128 and kernel["variants"][0]["spill_share"] > 0.2
    lines = {row["rule"]: row["line"] for row in result["findings"]}
    assert lines["register_spills"] == result["lines"][0]["line"]
    assert "does not fit its 24 registers" in words(result["process"].stderr)

    host.capture = host.folder / "second"
    result = run(host, age(cubin.read_bytes()), "tabled")
    (variant,) = result["kernels"][0]["variants"]
    assert (variant["local_bytes"], variant["spill_share"]) == (496, 0 if age is bytes else None)
    assert "register_spills" not in [row["rule"] for row in result["findings"]]


def test_a_damaged_cubin_tells_nothing(host, cubin):
    (kernel,) = run(host, cubin.read_bytes()[:3000], "cramped")["kernels"]
    assert kernel["variants"][0]["local_bytes"] is kernel["definition"]["line"] is None


def test_ncus_command_picks_a_typical_launch_and_only_run_knows_the_arguments(host, cubin):
    result = run(host, cubin.read_bytes(), "cramped")
    (line,) = [line for line in result["process"].stderr.splitlines() if "ncu --" in line]
    assert "--kernel-name _Z7crampedPf --launch-skip 3 --launch-count 1" in line
    assert shlex.split(line)[-1] == str(host.folder / "program.py")
    assert result["ncu_command"].endswith("--launch-count 1 PROGRAM ARGUMENTS")
    assert result["ncu_command"] in warpsight("report", host.capture, "--by", "kernel").stdout
