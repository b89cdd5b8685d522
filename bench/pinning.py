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


@contextlib.contextmanager
def pinned_to(request: str) -> Iterator[list[int]]:
    """To the CPU that a request for a burst names, if any. A tool's own threads stay free."""
    free = os.sched_getaffinity(0)
    threads = [threading.get_native_id(), *autograd_threads()] if request.strip() else []
    for thread in threads:
        os.sched_setaffinity(thread, {int(request.split()[0])})
    yield threads
    for thread in threads:
        os.sched_setaffinity(thread, free)
