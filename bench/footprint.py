"""The capture's size, the recorder's memory and the report's speed, beside peers. Needs a GPU."""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from overhead import EMPTY, TRAIN, command_under
from peers import WARPSIGHT, find_nsys, nsys_export, nsys_import, peak_megabytes, seconds


def run_under(tool: str, program: list[str], output: Path) -> float:
    """Returns the peak memory of its largest process, in MB."""
    command = command_under(tool, program, output)
    if command is None:
        sys.exit(f"{tool} is not installed")
    return peak_megabytes(*command)


def completeness(capture: Path) -> dict[str, int]:
    output = subprocess.check_output([WARPSIGHT, "report", capture, "--format", "json"])
    return dict(json.loads(output)["completeness"])


def capture_size(folder: Path) -> None:
    program = [*TRAIN, "launch-bound", "300"]
    run_under("warpsight", program, folder / "size")
    run_under("nsys", program, folder / "size-nsys")
    kernels = completeness(folder / "size")["recorded"]
    ours = sum(path.stat().st_size for path in (folder / "size").iterdir()) / kernels
    theirs = os.path.getsize(nsys_import(folder / "size-nsys")) / kernels
    print(f"bytes per kernel, {kernels} of PyTorch's: {ours:.1f}; Nsight Systems {theirs:.1f}")


def recorder_memory(folder: Path) -> None:
    for kernels in (1_000_000, 10_000_000):
        program, capture = [EMPTY, "graph", str(kernels)], folder / f"memory-{kernels}"
        ours, floor = (run_under(tool, program, capture) for tool in ("warpsight", "floor"))
        print(
            f"peak MB over {kernels} kernels: {ours:.0f}; floor {floor:.0f};", completeness(capture)
        )


def report_speed(folder: Path) -> None:
    program = [EMPTY, "plain", "400000"]
    run_under("warpsight", program, folder / "speed")
    run_under("nsys", program, folder / "speed-nsys")
    ours = sorted(seconds(WARPSIGHT, "report", folder / "speed") for _ in range(5))[2]
    imported = (folder / "speed-nsys.nsys-rep").exists()
    start = time.perf_counter()
    seconds(
        str(find_nsys()), "stats", "-r", "cuda_gpu_kern_sum", nsys_export(folder / "speed-nsys")
    )
    theirs = time.perf_counter() - start
    steps = "export and stats" if imported else "import, export and stats"
    print(
        f"report on 400,000 kernels: {ours:.3f} s; Nsight Systems' {steps} {theirs:.2f} s;", end=" "
    )
    print(f"{theirs / ours:.0f} times as fast")


def main() -> None:
    """Arguments name the measures to take. The default is all."""
    measures = {"size": capture_size, "memory": recorder_memory, "speed": report_speed}
    with tempfile.TemporaryDirectory() as folder:
        for name in sys.argv[1:] or measures:
            measures[name](Path(folder))


if __name__ == "__main__":
    main()
