"""The time that a step spends in each of standby's hooks. Needs a GPU, and readelf.

A whole step varies by far more than these cost, so the calls themselves are timed, in a running
loop whose hooks are switched on and off in turn. A hook is an address that the recorder stored in
one of PyTorch's libraries, and putting PyTorch's own back switches it off. The figures leave out
what a hook evicts from the CPU's caches, and the recorder's own threads.
"""

import argparse
import collections
import ctypes
import math
import mmap
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from models import LOOPS, Step
from peers import BUILD, WARPSIGHT
from pinning import pinned_to

PART_OF = {
    "_ZN3c1027reportMemoryUsageToProfilerEPvlmmNS_6DeviceE": "tensors",
    "_ZN2at15sequence_number17get_and_incrementEv": "autograd",
    "_ZN5torch8autograd6Engine20compute_dependenciesEPNS0_4NodeERNS0_9GraphTaskEm": "autograd",
    "_ZN2at14RecordFunctionC1ENS_11RecordScopeE": "ranges",
}
LIBRARIES = ["libc10_cuda.so", "libtorch_cpu.so", "libtorch_cuda.so", "libtorch_python.so"]
STEPS_PER_BURST = 3


class Timer(ctypes.Structure):
    """As in call_timer.cpp."""

    _fields_ = [(name, ctypes.c_uint64) for name in ("timing", "target", "nanoseconds")]


def mappings() -> Iterator[tuple[range, str, Path]]:
    for line in Path("/proc/self/maps").read_text().splitlines():
        span, access, *_, name = line.split()
        yield range(*(int(end, 16) for end in span.split("-"))), access, Path(name)


def writable_word(address: int) -> ctypes.c_uint64:
    page = ctypes.c_void_p(address - address % mmap.PAGESIZE)
    ctypes.CDLL(None).mprotect(page, mmap.PAGESIZE, mmap.PROT_READ | mmap.PROT_WRITE)
    return ctypes.c_uint64.from_address(address)


def symbols_by_offset(library: Path) -> dict[int, str]:
    relocations = subprocess.check_output(["readelf", "-rW", library], text=True)
    named = re.findall(r"^(\w{16}) +\w{16} \w+ +\w{16} (\S+) \+ 0$", relocations, re.MULTILINE)
    return {int(offset, 16): symbol for offset, symbol in named}


def stored_hooks() -> Iterator[tuple[ctypes.c_uint64, str | None, int]]:
    """Each word that points at the recorder's code, its symbol, and its value with no tool.

    One with no symbol is in NVTX's table, where 0 means that no tool listens.
    """
    mapped = list(mappings())
    [code] = [span for span, access, path in mapped if "x" in access and "_recorder" in path.name]
    for library in {path for *_, path in mapped if path.name in LIBRARIES}:
        spans = [(span, access) for span, access, path in mapped if path == library]
        base, symbols = spans[0][0].start, symbols_by_offset(library)
        for offset, symbol in symbols.items():
            if symbol in PART_OF and ctypes.c_uint64.from_address(base + offset).value in code:
                own = ctypes.cast(ctypes.CDLL(str(library))[symbol], ctypes.c_void_p).value or 0
                yield writable_word(base + offset), symbol, own
        for span in (span for span, access in spans if "w" in access):
            words = (ctypes.c_uint64 * (len(span) // 8)).from_address(span.start)
            for address, word in zip(span[::8], words, strict=True):
                if word in code and address - base not in symbols:
                    yield writable_word(address), None, 0


class Hooks:
    """Switches them all, and keeps the time in each part."""

    def __init__(self) -> None:
        find_timer = ctypes.CDLL(f"{BUILD}/bench/libcall_timer.so").call_timer
        find_timer.restype = ctypes.POINTER(Timer)
        self.timers = {symbol: find_timer(index).contents for index, symbol in enumerate(PART_OF)}
        self.switches: list[tuple[ctypes.c_uint64, int, int]] = []
        for word, symbol, own in stored_hooks():
            if symbol is None:
                self.switches.append((word, own, word.value))
                continue
            timer = self.timers[symbol]
            target = ctypes.c_uint64.from_buffer(timer, Timer.target.offset)
            self.switches.append((target, own, word.value))
            target.value, word.value = word.value, timer.timing
        self.range_ns = 0
        annotation = torch.profiler.record_function
        for owner, name in [
            (annotation, "__enter__"),
            (annotation, "__exit__"),
            (torch.cuda.nvtx, "range_push"),
            (torch.cuda.nvtx, "range_pop"),
        ]:
            setattr(owner, name, self.timed_as_range(getattr(owner, name)))

    def timed_as_range(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def timed(*arguments: Any) -> Any:
            # What a timer inside has taken is not counted again.
            self.range_ns += sum(timer.nanoseconds for timer in self.timers.values())
            start = time.perf_counter_ns()
            result = function(*arguments)
            self.range_ns += time.perf_counter_ns() - start
            self.range_ns -= sum(timer.nanoseconds for timer in self.timers.values())
            return result

        return timed

    def switch(self, on: bool) -> None:
        for word, without, hook in self.switches:
            word.value = hook if on else without

    def take_times(self) -> dict[str, int]:
        times = collections.Counter(ranges=self.range_ns)
        self.range_ns = 0
        for symbol, timer in self.timers.items():
            times[PART_OF[symbol]] += timer.nanoseconds
            timer.nanoseconds = 0
        return {**times, "all": times.total()}


def time_burst(step: Step, hooks: Hooks, on: bool) -> dict[str, float]:
    """Microseconds a step. The first step after a switch finds the caches colder than usual."""
    hooks.switch(on)
    step()
    hooks.take_times()
    start = time.perf_counter_ns()
    for _ in range(STEPS_PER_BURST):
        step()
    times = {**hooks.take_times(), "step": time.perf_counter_ns() - start}
    return {part: taken / STEPS_PER_BURST / 1e3 for part, taken in times.items()}


def median_and_bounds(values: list[float]) -> tuple[float, float, float]:
    """The bounds are those of a sign test at 95%."""
    ordered = sorted(values)
    beyond = max(0, math.floor(len(values) / 2 - 0.98 * math.sqrt(len(values))) - 1)
    return statistics.median(ordered), ordered[beyond], ordered[-1 - beyond]


def measure(workload: str, seconds: float) -> None:
    step = LOOPS[workload]()
    hooked_by = time.monotonic() + 2
    while time.monotonic() < hooked_by:
        step()
    hooks = Hooks()
    pairs = []
    with pinned_to(max(os.sched_getaffinity(0))):
        end = time.monotonic() + seconds
        while time.monotonic() < end:
            pairs.append([time_burst(step, hooks, on) for on in (False, True)])
    usual = statistics.median(off["step"] for off, _ in pairs)
    print(f"\n{workload}: {usual:.0f} us a step with no hooks, in {len(pairs)} pairs of bursts")
    for part in [*dict.fromkeys(PART_OF.values()), "all"]:
        added, low, high = median_and_bounds([on[part] - off[part] for off, on in pairs])
        print(f"{part:10} {added:6.1f} us ({low:.1f} to {high:.1f}), {added / usual:.2%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workload", choices=LOOPS)
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--recorded", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.recorded:
        return measure(options.workload, options.seconds)
    with tempfile.TemporaryDirectory() as folder:
        standby = ["run", "-q", "--standby", "--no-slowdown-windows", "-o", f"{folder}/capture"]
        again = [sys.executable, *sys.argv, "--recorded"]
        sys.exit(subprocess.call([WARPSIGHT, *standby, "--", *again]))


if __name__ == "__main__":
    main()
