"""Peak memory with a new range name for each step, and with requests that overlap.

    python bench/range_names.py OTHER_BUILD

OTHER_BUILD is the build folder of the release to compare with. Its captures are read by this build
too. The program runs on the fake GPU, so this measures Warpsight and not CUPTI.
"""

import os
import re
import resource
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

from peers import BUILD

PROGRAM = """
import collections, ctypes, sys
cuda, nvtx = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL("libannotations.so.1")
name, count, in_flight = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
launch = (b"k", *map(ctypes.c_uint64, (1000, 0, 32)))
running = collections.deque()
for n in range(count):
    if in_flight:
        running.append(nvtx.annotate_start(name.format(n).encode())); cuda.fake_launch(*launch)
        if len(running) == in_flight:
            nvtx.annotate_end(ctypes.c_uint64(running.popleft()))
    else:
        nvtx.annotate_push(name.format(n).encode()); cuda.fake_launch(*launch)
        nvtx.annotate_pop(None)
    if n % 1000 == 999:
        cuda.fake_synchronize()
print(open("/proc/self/status").read())
"""
MAX_BYTES = 3 << 30
CASES = [
    ("step {}", 100_000, 0),
    ("step {}", 1_000_000, 0),
    ("step", 1_000_000, 0),  # What the rest of a run of that length takes.
    ("request {}", 10_000, 64),
    ("request {}", 10_000, 256),
]


def peak_in(status: str) -> str:
    found = re.findall(r"VmHWM:\s+(\d+)", status)
    return f"{int(found[0]) * 1024 / 1e6:.0f}" if found else "failed"


def limit_memory() -> None:
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_BYTES, MAX_BYTES))


def environment(build: Path) -> dict[str, str]:
    fakes = [build / "tests" / "fakes" / name for name in ("cuda", "cupti", "nvml", "annotations")]
    return {**os.environ, "LD_LIBRARY_PATH": ":".join(map(str, fakes))}


def program_peak(build: Path, capture: Path, *case: str | int) -> str:
    # Outside a virtual environment, in which the recorder would find the real CUPTI.
    program = [os.path.realpath(sys.executable), "-c", PROGRAM, *map(str, case)]
    command = [str(build / "bin" / "warpsight"), "run", "-o", str(capture), "--", *program]
    done = subprocess.run(
        command, env=environment(build), capture_output=True, text=True, preexec_fn=limit_memory
    )
    return peak_in(done.stdout)


def report_peak(build: Path, capture: Path) -> str:
    """It is never below this interpreter's own memory."""
    command = [str(build / "bin" / "warpsight"), "report", str(capture)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdout=quiet, stderr=quiet, preexec_fn=limit_memory) as process:
        _, status, usage = os.wait4(process.pid, 0)
    return f"{usage.ru_maxrss * 1024 / 1e6:.0f}" if status == 0 else "failed"


def serve_peak(build: Path, capture: Path, kernels: int) -> str:
    command = [str(build / "bin" / "warpsight"), "serve", "--listen", "127.0.0.1:0", str(capture)]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(command, env=environment(build), stderr=subprocess.PIPE) as server:
        assert server.stderr
        try:
            url = server.stderr.readline().split()[-1].decode()
            os.set_blocking(server.stderr.fileno(), False)
            for _ in range(3000):
                if b"no longer followed" in (server.stderr.read() or b""):
                    return "dropped"
                metrics = direct.open(url).read().decode()
                if re.search(rf"job_kernel_executions_total\{{.*\}} {kernels}\n", metrics):
                    return peak_in(Path(f"/proc/{server.pid}/status").read_text())
                time.sleep(0.1)
            return "failed"
        finally:
            server.terminate()


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    other = Path(sys.argv[1])
    for case in CASES:
        name, count, in_flight = case
        print(f"{count} ranges named {name!r}" + (f", {in_flight} in flight" if in_flight else ""))
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = Path(folder, "ours"), Path(folder, "theirs")
            for label, build, capture in [
                ("this build", BUILD, ours),
                ("the other", other, theirs),
                ("this build, on the other's capture", BUILD, theirs),
            ]:
                program = "-" if capture.exists() else program_peak(build, capture, *case)
                report, serve = report_peak(build, capture), serve_peak(build, capture, count)
                print(
                    f"  MB: program {program}, report {report}, serve {serve}: {label}", flush=True
                )


if __name__ == "__main__":
    main()
