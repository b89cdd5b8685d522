"""Keeps the threads that launch on one CPU, where their speed varies least."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path


def autograd_threads() -> Iterator[int]:
    for task in Path("/proc/self/task").iterdir():
        with contextlib.suppress(OSError):  # A thread can end meanwhile.
            if (task / "comm").read_text().startswith("pt_autograd"):
                yield int(task.name)


@contextlib.contextmanager
def pinned_to(request: str) -> Iterator[None]:
    """To the CPU that a request for a burst names, if any. A tool's own threads stay free."""
    free = os.sched_getaffinity(0)
    threads = [0, *autograd_threads()] if request.strip() else []
    for thread in threads:
        os.sched_setaffinity(thread, {int(request)})
    yield
    for thread in threads:
        os.sched_setaffinity(thread, free)
