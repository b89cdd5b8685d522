"""How `report` and `which` scale, on synthetic captures. Needs no GPU."""

import tempfile
from pathlib import Path

from peers import BUILD, WARPSIGHT, peak_megabytes, seconds

SYNTHETIC = BUILD / "bench" / "synthetic_capture"


def time_report(kernels: int, folder: Path) -> None:
    seconds(SYNTHETIC, "plain", str(kernels), folder / "capture")
    command = (WARPSIGHT, "report", folder / "capture")
    time, memory = seconds(*command), peak_megabytes(*command)
    each = f"{time / kernels * 1e9:.0f} ns each"
    print(f"report, {kernels} kernels: {time:.2f} s, {each}, {memory:.0f} MB")


def time_which(shape: str, folder: Path) -> None:
    seconds(SYNTHETIC, shape, "1000000", folder / "capture", folder / "stamps")
    for form in ("text", "json"):
        command = (
            WARPSIGHT,
            "which",
            folder / "capture",
            "--stamps",
            folder / "stamps",
            "--format",
            form,
        )
        time = sorted(seconds(*command) for _ in range(5))[2]
        print(f"which, a million stamps of {shape} launches, as {form}: {time:.2f} s")


def time_ranks(folder: Path) -> None:
    seconds(SYNTHETIC, "ranks", "100000", folder / "capture", "1024")
    command = (WARPSIGHT, "report", folder / "capture")
    time = sorted(seconds(*command) for _ in range(3))[1]
    print(f"report, 1024 ranks of 100000 kernels: {time:.1f} s, {peak_megabytes(*command):.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        time_ranks(Path(folder))
    for shape in ("plain", "graph"):
        with tempfile.TemporaryDirectory() as folder:
            time_which(shape, Path(folder))
    for kernels in (10**6, 10**7, 10**8):
        with tempfile.TemporaryDirectory() as folder:
            time_report(kernels, Path(folder))


if __name__ == "__main__":
    main()
