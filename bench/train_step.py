"""Runs or times one of the loops in models.py, as a benchmark and as a test subject."""

import argparse
import contextlib
import statistics
import time
from collections.abc import Callable

import torch
from models import LOOPS
from pinning import cpu_time_ns, pinned_to, read_request

PROFILERS = {
    "kernels": lambda: torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]),
    "stacks": lambda: torch.profiler.profile(with_stack=True),
    "everything": lambda: torch.profiler.profile(
        with_stack=True, record_shapes=True, profile_memory=True
    ),
}


def profiling(profiler: str | None) -> contextlib.AbstractContextManager[object]:
    return PROFILERS[profiler]() if profiler else contextlib.nullcontext()


def time_steps(
    step: Callable[[], torch.Tensor], steps: int, profiler: str | None, cpu: int | None = None
) -> float:
    """Nanoseconds per step. The work that torch.profiler does when it stops is left out."""
    with profiling(profiler), pinned_to(cpu):
        step()
        torch.cuda.synchronize()
        start = time.perf_counter_ns()
        for _ in range(steps):
            step()
        torch.cuda.synchronize()
        return (time.perf_counter_ns() - start) / steps


def cpu_time_of_steps(
    step: Callable[[], torch.Tensor], profiler: str | None, cpu: int | None, until: float
) -> float:
    """Nanoseconds per step, of as many as begin before `until`."""
    with profiling(profiler), pinned_to(cpu) as threads:
        step()
        start, steps = cpu_time_ns(threads), 0
        while steps == 0 or time.monotonic() < until:
            step()
            steps += 1
        return (cpu_time_ns(threads) - start) / steps


def print_cost_by_switching(step: Callable[[], torch.Tensor], steps: int) -> None:
    """What being paused and recording add to an idle CUPTI, within one process."""
    import warpsight

    def time_while(state: str) -> float:
        with contextlib.nullcontext() if state == "idle" else warpsight.record():
            if state == "paused":
                torch.cuda.profiler.stop()
            return time_steps(step, steps, profiler=None)

    states = ["recording", "paused", "idle"]
    rounds = []
    for turn in range(60):
        rounds.append(
            {state: time_while(state) for state in states[turn % 3 :] + states[: turn % 3]}
        )
    print(f"idle: {statistics.median(times['idle'] for times in rounds) / 1e6:.1f} ms a step")
    for state in states[:2]:
        low, median, high = statistics.quantiles(one[state] / one["idle"] - 1 for one in rounds)
        print(f"{state} adds {median:.1%} (quartiles {low:.1%} and {high:.1%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("loop", choices=LOOPS)
    parser.add_argument("steps", type=int)
    parser.add_argument(
        "pipes", nargs="*", help="time STEPS for each line of one; reply on the other"
    )
    parser.add_argument("--torch-profiler", choices=PROFILERS)
    parser.add_argument("--switch", action="store_true", help="needs the warpsight package")
    parser.add_argument("--hide-modules", action="store_true", help="from the recorder")
    options = parser.parse_args()
    if options.hide_modules:
        # The recorder knows a module's call by the name of this function.
        call = torch.nn.Module._wrapped_call_impl
        call.__code__ = call.__code__.replace(co_name="hidden", co_qualname="hidden")
    torch.manual_seed(0)
    step = LOOPS[options.loop]()
    if options.switch:
        return print_cost_by_switching(step, options.steps)
    if not options.pipes:
        for _ in range(options.steps):
            loss = step()
        print(f"loss {loss.item():.3f}")
        return
    step()
    with open(options.pipes[0]) as requests, open(options.pipes[1], "w") as replies:
        for cpu, until in map(read_request, requests):
            if until is None:
                taken = time_steps(step, options.steps, options.torch_profiler, cpu)
            else:
                taken = cpu_time_of_steps(step, options.torch_profiler, cpu, until)
            print(taken, file=replies, flush=True)


if __name__ == "__main__":
    main()
