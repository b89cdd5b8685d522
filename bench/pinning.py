"""Keeps the threads that launch on one CPU, where their speed varies least."""

import contextlib
import os
import threading
import time
from collections.abc import Iterator
from pathlib import Path


def autograd_threads() -> Iterator[int]:
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # A thread can end meanwhile.
            if (task / "comm").read_text().startswith("pt_autograd"):
                yield int(task.name)


def cpu_time_ns(threads: list[int]) -> int:
    # Linux's id for the clock of a thread, which Python offers only for threads of its own.
    return sum(time.clock_gettime_ns(~thread << 3 | 6) for thread in threads)


def read_request(line: str) -> tuple[int | None, float | None]:
    """The CPU that a burst runs on, and the monotonic time that it goes on until, where given."""
    cpu, _, until = line.strip().partition(" ")
    return int(cpu) if cpu else None, float(until) if until else None


@contextlib.contextmanager
def pinned_to(cpu: int | None) -> Iterator[list[int]]:
    """Gives the threads that it pinned. A tool's own stay free."""
    if cpu is None:
        yield []
        return
    free = os.sched_getaffinity(0)
    threads = [threading.get_native_id(), *autograd_threads()]
    for thread in threads:
        os.sched_setaffinity(thread, {cpu})
    yield threads
    for thread in threads:
        os.sched_setaffinity(thread, free)
