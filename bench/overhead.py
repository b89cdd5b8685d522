"""How much each tool slows each workload. Needs a GPU.

Processes differ with no tool at all, and a shared host's speed can halve from one moment to the
next. So every tool gets several processes, all started up front, which then take turns at short
bursts in rotating order, on one CPU in each round. The paired figure compares each round with
itself. The quiet one compares the fastest tenths of the bursts: it is more precise on a noisy
host, but leaves out any cost that is rare. `control` is no tool again, and so shows the noise: add
processes and seconds until its interval is narrower than the target.
"""

import argparse
import contextlib
import itertools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from intervals import Bursts, added_by_round, added_when_quiet, quiet_time, with_interval
from peers import BUILD, ROOT, WARPSIGHT, find_nsys, nsys_profile

TRAIN = [sys.executable, str(ROOT / "bench" / "train_step.py")]
EMPTY = str(BUILD / "bench" / "empty_kernels")
WORKLOADS = {
    "launch-bound": [*TRAIN, "launch-bound", "8"],
    "compute-bound": [*TRAIN, "compute-bound", "16"],
    "eager-decoding": [*TRAIN, "eager-decoding", "40"],
    "graph-decoding": [*TRAIN, "graph-decoding", "200"],
    "cnn": [*TRAIN, "cnn", "20"],
    "python-launch": [sys.executable, str(ROOT / "bench" / "python_launches.py"), "20000"],
    "empty": [EMPTY, "plain", "20000"],
    "four-arguments": [EMPTY, "arguments", "20000"],
    "empty-8-threads": [EMPTY, "threads", "20000"],
    "graph": [EMPTY, "graph", "100000"],
}
TOOLS = ["control", "floor", "warpsight", "no-lines", "nsys", "with_stack", "with_everything"]
VARIANTS = ["idle", "kernels-only", "paused", "arguments", "torch.profiler"]
VARIANTS += ["standby", "between-windows", "whole-graphs", "whole-floor", "replays-only"]
RATIOS = [
    *(
        ("warpsight", peer)
        for peer in ("floor", "no-lines", "nsys", "with_stack", "with_everything")
    ),
    ("no-lines", "floor"),
    ("no-lines", "nsys"),
    ("floor", "nsys"),
    ("arguments", "warpsight"),
]


def command_under(tool: str, program: list[str], output: Path) -> list[str] | None:
    """None where the tool is not installed or does not apply."""
    floor = f"CUDA_INJECTION64_PATH={BUILD / 'bench' / 'libfloor_tracer.so'}"
    record = [str(WARPSIGHT), "run", "-q", "-o", str(output)]
    match tool:
        case "none" | "control":
            return program
        case "floor":
            return ["env", floor, *program]
        case "idle":
            return ["env", floor, "FLOOR_IDLE=1", *program]
        case "kernels-only":
            return ["env", floor, "FLOOR_KERNELS_ONLY=1", *program]
        case "whole-floor":
            return ["env", floor, "FLOOR_WHOLE_GRAPHS=1", *program]
        case "replays-only":
            return ["env", floor, "FLOOR_WHOLE_GRAPHS=1", "FLOOR_KERNELS_ONLY=1", *program]
        case "paused":
            return [*record, "--paused", "--", *program]
        case "arguments":
            return [*record, "--arguments", "--", *program]
        case "standby" | "between-windows":
            return [*record, "--standby", "--", *program]
        case "whole-graphs":
            return [*record, "--graphs", "whole", "--", *program]
        case "no-lines":
            return [*record, "--no-lines", "--", *program]
        case "warpsight":
            return [*record, "--", *program]
        case "nsys" if find_nsys():
            return [*nsys_profile(output, "--cuda-graph-trace=node"), *program]
        case "torch.profiler" if program[:2] == TRAIN:
            return [*program, "--torch-profiler=kernels"]
        case "with_stack" if program[:2] == TRAIN:
            return [*program, "--torch-profiler=stacks"]
        case "with_everything" if program[:2] == TRAIN:
            return [*program, "--torch-profiler=everything"]
    return None


class Subject:
    """One process of one tool, which waits to be asked for a burst."""

    def __init__(self, tool: str, command: list[str], pipes: list[Path]) -> None:
        self.tool = tool
        self.pipes = pipes
        self.times: list[float] = []
        for pipe in pipes:
            os.mkfifo(pipe)
        self.log = pipes[0].with_suffix(".log")
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def connect(self, stack: contextlib.ExitStack) -> None:
        while True:
            with contextlib.suppress(OSError):  # Until the program opens its end.
                requests = os.open(self.pipes[0], os.O_WRONLY | os.O_NONBLOCK)
                break
            if self.process.poll() is not None:
                sys.exit(f"{self.tool} ended early:\n{self.log.read_text()}")
            time.sleep(0.1)
        self.requests = stack.enter_context(os.fdopen(requests, "w"))
        self.replies = stack.enter_context(self.pipes[1].open())

    def burst(self, cpu: int | None = None) -> float:
        print("" if cpu is None else cpu, file=self.requests, flush=True)
        return float(self.replies.readline())

    def warm_up(self) -> None:
        for request in ("resume", "pause") if self.tool == "between-windows" else ():
            subprocess.run([WARPSIGHT, request, self.pipes[0].with_suffix("")], check=True)
            time.sleep(1)  # It loads CUPTI.
            self.burst()
        self.burst()


def take_turns(subjects: list[Subject], seconds: float) -> None:
    end = time.monotonic() + seconds
    for turn, cpu in enumerate(itertools.cycle(os.sched_getaffinity(0))):
        first = turn % len(subjects)
        for subject in subjects[first:] + subjects[:first]:
            subject.times.append(subject.burst(cpu))
        if time.monotonic() > end:
            return


def measure(workload: str, tools: list[str], processes: int, seconds: float) -> dict[str, Bursts]:
    with tempfile.TemporaryDirectory() as folder:
        subjects = []
        for number, tool in enumerate(tools * processes):
            pipes = [Path(folder, f"{number}.{end}") for end in ("in", "out")]
            program = [*WORKLOADS[workload], *map(str, pipes)]
            if command := command_under(tool, program, Path(folder, str(number))):
                subjects.append(Subject(tool, command, pipes))
        with contextlib.ExitStack() as stack:
            for subject in subjects:
                subject.connect(stack)
            with ThreadPoolExecutor(len(subjects)) as pool:
                list(pool.map(Subject.warm_up, subjects))
            take_turns(subjects, seconds)
        for subject in subjects:
            subject.process.wait()
    bursts: dict[str, Bursts] = {}
    for subject in subjects:
        bursts.setdefault(subject.tool, []).append(subject.times)
    return bursts


def print_table(workload: str, bursts: dict[str, Bursts]) -> None:
    quiet = {tool: quiet_time(own) for tool, own in bursts.items()}
    added = {tool: time - quiet["none"] for tool, time in quiet.items()}
    print(f"\n{workload}: us per step or kernel, over {len(bursts['none'][0])} rounds")
    print(f"{'tool':16}{'median':>10}{'quiet':>10}  {'added when quiet':30}added, paired")
    for tool, own in bursts.items():
        median = statistics.median(itertools.chain(*own))
        shares = [
            "{:.2%} ({:.2%} to {:.2%})".format(*with_interval(estimate, own, bursts["none"]))
            for estimate in (added_when_quiet, added_by_round)
            if tool != "none"
        ]
        times = f"{median / 1e3:10.2f}{quiet[tool] / 1e3:10.2f}"
        print(f"{tool:16}{times}  {''.join(share.ljust(30) for share in shares)}".rstrip())
    for tool, peer in RATIOS:
        if {tool, peer} <= quiet.keys():
            print(
                f"{tool} adds {added[tool] / added[peer]:.2f} of what {peer} does, and takes "
                f"{quiet[tool] / quiet[peer]:.2f} of its time: "
                f"{(quiet[tool] - quiet[peer]) / 1e3:+.2f} us"
            )
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--tools", nargs="+", choices=[*TOOLS, *VARIANTS], default=TOOLS)
    parser.add_argument("--processes", type=int, default=5, help="for each tool")
    parser.add_argument("--seconds", type=float, default=60, help="of turns, for each workload")
    options = parser.parse_args()
    for workload in options.workloads:
        bursts = measure(workload, ["none", *options.tools], options.processes, options.seconds)
        print_table(workload, bursts)


if __name__ == "__main__":
    main()
