"""`serve` under 50 scrapers, and the CPU time of `top` beside nvitop's. Needs wrk and nvitop.

Without a GPU, put build/tests/fakes/nvml on LD_LIBRARY_PATH. That measures the two programs, but
not the driver.
"""

import os
import pty
import re
import select
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from peers import WARPSIGHT


def resident_megabytes(pid: int) -> float:
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmRSS:\s+(\d+)", status)[0]) * 1024 / 1e6


def scrape() -> None:
    command = [str(WARPSIGHT), "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        assert server.stderr
        url = server.stderr.readline().split()[-1]
        for _ in range(3):
            load = ["wrk", "-t1", "-c50", "-d8s", "--latency", url]
            report = subprocess.check_output(load, text=True)
            (p99,), (rate,) = (
                re.findall(r"99%\s+(\S+)", report),
                re.findall(r"sec:\s+(\d+)\.\d+\n", report),
            )
            memory = resident_megabytes(server.pid)
            print(f"serve: p99 {p99}, {rate} scrapes a second, {memory:.1f} MB")
        server.terminate()


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(thread.read_text().split()[0]) for thread in threads) / 1e9


def percent_of_a_core(*command: str) -> float:
    """Over 20 s, once it has started."""
    leader, follower = pty.openpty()
    environment = {**os.environ, "TERM": "xterm", "LINES": "50", "COLUMNS": "120"}
    with subprocess.Popen(command, stdin=follower, stdout=follower, env=environment) as process:
        used = []
        for period in (4, 20):
            end = time.monotonic() + period
            while time.monotonic() < end:
                if select.select([leader], [], [], 0.1)[0]:
                    os.read(leader, 1 << 16)
            assert process.poll() is None, f"{command[0]} ended early"
            used.append(cpu_seconds(process.pid))
        process.kill()
    return (used[1] - used[0]) / 20 * 100


def main() -> None:
    scrape()
    # Side by side, so that both see the same processes on the GPU.
    with ThreadPoolExecutor() as pool:
        top = pool.submit(percent_of_a_core, str(WARPSIGHT), "top", "--interval", "1s")
        theirs = percent_of_a_core("nvitop", "--monitor", "--interval", "1")
        ours = top.result()
    print(f"top: {ours:.2f}% of a core, and nvitop {theirs:.2f}%: {ours / theirs:.3f} of it")


if __name__ == "__main__":
    main()
