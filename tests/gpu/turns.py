"""Lets programs start side by side, and then use the GPU one at a time."""

import concurrent.futures
import contextlib
import fcntl
import os
import time
from pathlib import Path


@contextlib.contextmanager
def my_turn():
    folder = os.environ.get("TURNS")
    if not folder:
        yield
        return
    Path(folder, f"ready-{os.getpid()}").touch()
    with Path(folder, "lock").open("a") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
        fcntl.flock(lock, fcntl.LOCK_UN)


def in_turns(folder, jobs):
    """Calls each job with the environment for its program. Returns their futures, by name."""
    with concurrent.futures.ThreadPoolExecutor(len(jobs)) as pool:
        with (folder / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            futures = {name: pool.submit(job, {"TURNS": folder}) for name, job in jobs.items()}
            while len(list(folder.glob("ready-*"))) < sum(not f.done() for f in futures.values()):
                time.sleep(0.2)
        return futures
