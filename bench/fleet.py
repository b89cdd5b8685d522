"""What a node's variables cost a process with no GPU, and how `jobs` scales. Needs no GPU."""

import os
import shutil
import statistics
import tempfile
import time
from pathlib import Path

from peers import BUILD, ROOT, WARPSIGHT, peak_megabytes, seconds


def start_time(variables: dict[str, str]) -> float:
    start = time.perf_counter()
    os.waitpid(os.posix_spawn("/bin/true", ["true"], variables), 0)
    return time.perf_counter() - start


def time_start(folder: Path) -> None:
    hooks = BUILD / "lib" / "libwarpsight_hooks.so"
    node = {"WARPSIGHT_NODE": str(folder), "LD_PRELOAD": str(hooks)}
    added = statistics.median(start_time(node) - start_time({}) for _ in range(2000))
    print(f"a process with no GPU starts {added * 1e3:.2f} ms later")


def time_jobs(count: int, folder: Path) -> None:
    for number in range(count):
        shutil.copytree(ROOT / "examples" / "heat.warpsight", folder / f"{number}.warpsight")
    command = (WARPSIGHT, "jobs", folder, "--format", "json")
    first, again = seconds(*command), seconds(*command)
    memory = peak_megabytes(*command)
    print(f"jobs, {count} captures: {first:.1f} s at first, then {again:.2f} s and {memory:.0f} MB")


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        os.environ["XDG_CACHE_HOME"] = name
        time_start(Path(name))
        for count in (1000, 10_000):
            time_jobs(count, Path(name) / str(count))


if __name__ == "__main__":
    main()
