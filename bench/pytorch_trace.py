"""`report` on a 2 GB PyTorch trace, beside json.load, which needs some 10 GB. Needs no GPU."""

import sys
import tempfile
from pathlib import Path

from peers import WARPSIGHT, peak_megabytes, seconds

EVENT = """  {
    "ph": "X", "cat": "%s", "name": "%s", "pid": %d, "tid": %d,
    "ts": %.3f, "dur": %.3f,
    "args": {
      "External id": %d, %s
    }
  },
"""
FLOW = """  {
    "ph": "%s", "id": %d, "pid": 9, "tid": 9, "ts": %.3f,
    "cat": "ac2g", "name": "ac2g"
  },
"""
KERNEL = (
    "void at::native::vectorized_elementwise_kernel<%d, at::native::Functor<float>" + ", T" * 50
)
SHAPE = (
    '"queued": 0, "device": 0, "context": 1, "stream": 7, "correlation": %d, '
    '"registers per thread": 32, "shared memory": 0, "blocks per SM": 4.272727, '
    '"warps per SM": 17.09091, "grid": [564, 1, 1], "block": [128, 1, 1], '
    '"est. achieved occupancy %%": 27'
)


def events_of(number: int) -> str:
    """A launch with its operator and flows, as a trace of CPU and CUDA activity has them."""
    time = 4458676522690.655 + number * 30
    operator = f'"Record function id": 0, "Sequence number": {number}, "Ev Idx": {number}'
    call = f'"cbid": 211, "correlation": {number}'
    return (
        EVENT % ("cpu_op", "aten::add", 9, 9, time, 20.5, number, operator)
        + EVENT % ("kernel", KERNEL % (number % 60), 0, 7, time + 9, 12.25, number, SHAPE % number)
        + FLOW % ("f", number, time + 9)
        + EVENT % ("cuda_runtime", "cudaLaunchKernel", 9, 9, time + 2, 5.125, number, call)
        + FLOW % ("s", number, time + 2)
    )


def write_trace(path: Path, size: int) -> int:
    kernels = 0
    with path.open("w") as file:
        written = file.write('{"traceEvents": [\n')
        while written < size:
            kernels += 1
            written += file.write(events_of(kernels))
        file.write('  {"ph": "i", "name": "Record Window End", "ts": 0}\n]}')
    return kernels


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "trace.json"
        kernels = write_trace(path, 2 * 10**9)
        load = (sys.executable, "-c", "import json, sys; json.load(open(sys.argv[1]))", path)
        rounds = [(seconds(WARPSIGHT, "report", path), seconds(*load)) for _ in range(3)]
        ours, theirs = (sorted(times)[1] for times in zip(*rounds, strict=True))
        memory = peak_megabytes(WARPSIGHT, "report", path)
        print(f"{kernels} kernels: report {ours:.2f} s and {memory:.0f} MB")
        print(f"json.load {theirs:.2f} s: {theirs / ours:.1f} times as long")


if __name__ == "__main__":
    main()
