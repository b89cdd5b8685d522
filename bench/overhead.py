"""How much each tool slows each workload. Needs a GPU.

Processes differ with no tool at all, and a shared host's speed can halve from one moment to the
next. So every tool gets several processes, all started up front, which then take turns at short
bursts in rotating order, on one CPU in each round. intervals.py says how they are compared.
`control` is no tool again, and so shows the noise: add processes and seconds until its interval is
narrower than the target. When no more processes fit, repeat the command with --pool.

Where the CPU sets the pace, --side-by-side is far more precise. The tools then run at the same time
on one CPU, and the figure is the CPU time that a step takes of the threads that launch. It leaves
out what they sleep. Use one CPU for a loop that waits for the GPU, which the others would hold up.
"""

import argparse
import contextlib
import functools
import itertools
import statistics
import sys
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from intervals import Bursts, added, mean_ratio, median_ratio
from peers import BUILD, ROOT, WARPSIGHT, find_nsys, nsys_profile
from pool import Pool
from subjects import Subject, run_side_by_side, take_turns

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
VARIANTS += ["sample", "between-windows", "no-modules"]
VARIANTS += ["whole-graphs", "whole-floor", "replays-only"]
RATIOS = [
    *(
        ("warpsight", peer)
        for peer in ("floor", "no-lines", "nsys", "with_stack", "with_everything")
    ),
    ("no-lines", "floor"),
    ("no-lines", "nsys"),
    ("floor", "nsys"),
    ("arguments", "warpsight"),
    ("warpsight", "no-modules"),
    ("sample", "nsys"),
    ("between-windows", "sample"),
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
        case "sample" | "between-windows":
            # Waiting for a turn looks like a slowdown.
            return [*record, "--sample", "--no-slowdown-windows", "--", *program]
        case "whole-graphs":
            return [*record, "--graphs", "whole", "--", *program]
        case "no-lines":
            return [*record, "--no-lines", "--", *program]
        case "no-modules" if program[:2] == TRAIN:
            return [*record, "--", *program, "--hide-modules"]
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


def measure(
    workload: str, tools: list[str], processes: int, run: Callable[[list[Subject]], None]
) -> dict[str, Bursts]:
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
            run(subjects)
        for subject in subjects:
            subject.process.wait()
    bursts: dict[str, Bursts] = {}
    for subject in subjects:
        bursts.setdefault(subject.tool, []).append(subject.times)
    return bursts


def print_table(workload: str, bursts: dict[str, Bursts]) -> None:
    alone = bursts["none"]
    usual = statistics.median(itertools.chain(*alone)) / 1e3
    print(f"\n{workload}: {usual:.2f} us per step or kernel with no tool")
    print(f"{len(alone)} processes and {sum(map(len, alone))} bursts for each tool")
    print(f"{'added by':20} {'mean':30} median")
    for tool in list(bursts)[1:]:
        shares = (added(ratio, bursts[tool], alone) for ratio in (mean_ratio, median_ratio))
        print(f"{tool:20}", *("{:.2%} ({:.2%} to {:.2%})".format(*one).ljust(30) for one in shares))
    share = {tool: added(mean_ratio, own, alone)[0] for tool, own in bursts.items()}
    for tool, peer in RATIOS:
        if {tool, peer} <= share.keys():
            print(
                f"{tool} adds {share[tool] / share[peer]:.2f} of what {peer} does, and takes "
                f"{(1 + share[tool]) / (1 + share[peer]):.2f} of its time: "
                f"{(share[tool] - share[peer]) * usual:+.2f} us"
            )
    sys.stdout.flush()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    parser.add_argument("--tools", nargs="+", choices=[*TOOLS, *VARIANTS], default=TOOLS)
    parser.add_argument("--processes", type=int, default=5, help="for each tool")
    parser.add_argument("--seconds", type=float, default=60, help="of turns, for each workload")
    parser.add_argument(
        "--side-by-side", type=int, metavar="CPUS", help="how many are used at once"
    )
    parser.add_argument(
        "--pool", type=Path, metavar="FILE", help="add to the like runs in it, and report on all"
    )
    options = parser.parse_args()
    if options.processes < 2:
        parser.error("an interval needs --processes 2 or more")
    run = functools.partial(take_turns, seconds=options.seconds)
    if options.side_by_side:
        if not {"launch-bound", "eager-decoding"}.issuperset(options.workloads):
            parser.error("--side-by-side needs --workloads launch-bound or eager-decoding")
        run = functools.partial(
            run_side_by_side, seconds=options.seconds, cpu_count=options.side_by_side
        )
    try:
        pool = Pool(options.pool) if options.pool else None
    except (OSError, ValueError, LookupError, TypeError) as error:
        parser.error(f"cannot use {options.pool} as a pool ({error}). Name a new file.")
    for workload in options.workloads:
        bursts = measure(workload, ["none", *options.tools], options.processes, run)
        design = f"{workload} side by side" if options.side_by_side else workload
        print_table(workload, pool.add(design, bursts) if pool else bursts)


if __name__ == "__main__":
    main()
