"""How long `warpsight which` takes to join a million stamps to a million kernels. Needs no GPU."""

import subprocess
import tempfile
import time
from pathlib import Path

from peers import BUILD, WARPSIGHT


def seconds(*command: str | Path) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def main() -> None:
    for shape in ("plain", "graph"):
        with tempfile.TemporaryDirectory() as folder:
            capture, stamps = Path(folder, "capture"), Path(folder, "stamps")
            seconds(BUILD / "bench" / "synthetic_capture", shape, "1000000", capture, stamps)
            for form in ("text", "json"):
                command = (WARPSIGHT, "which", capture, "--stamps", stamps, "--format", form)
                print(
                    f"{shape} launches, as {form}: {sorted(seconds(*command) for _ in range(5))[2]:.2f} s"
                )


if __name__ == "__main__":
    main()
