"""Starts programs side by side, and then lets them use the GPU one at a time.

PAIR_PLAN tells a program its steps, its timed bursts (0 for an ordinary run) and its variants. It
prints "pair: ready", and reads the CPU to run on. After its steps it prints "pair: done" with the
nanoseconds a step of each variant's bursts, and it exits when its input ends.
"""

import contextlib
import json
import os
import re
import signal
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

START_SECONDS = 60
TURN_SECONDS = 9
EXIT_SECONDS = 8
USUAL_TURN_SECONDS = 0.5
ENVIRONMENT = {
    "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "PYTHONHASHSEED": "0",
}


@dataclass
class Job:
    command: list[str]
    plan: str
    log: Path
    cwd: Path | None = None
    process: subprocess.Popen[bytes] | None = None
    started: float = 0
    seconds: float = 0
    times: dict[str, list[float]] | None = None

    def start(self) -> None:
        paths = [str(Path(__file__).resolve().parent), os.environ.get("PYTHONPATH", "")]
        own = {"PAIR_PLAN": self.plan, "PYTHONPATH": os.pathsep.join(filter(None, paths))}
        self.started = time.monotonic()
        with self.log.open("w") as log:
            try:
                self.process = subprocess.Popen(
                    self.command,
                    bufsize=0,
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    cwd=self.cwd,
                    env=os.environ | ENVIRONMENT | own,
                    start_new_session=True,
                )
            except OSError as error:
                print(error, file=log)

    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def said(self, word: str) -> re.Match[str] | None:
        return re.search(f"pair: {word}(.*)\n", self.log.read_text(errors="replace"))

    def kill(self, reason: str) -> None:
        if self.process and self.running():
            with self.log.open("a") as log:
                print(f"\nKilled: {reason}", file=log)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            with contextlib.suppress(subprocess.TimeoutExpired):
                self.process.wait(1)

    def take_turn(self, cpu: int, deadline: float) -> None:
        if not (self.process and self.process.stdin and self.running()):
            return
        start = time.monotonic()
        with contextlib.suppress(BrokenPipeError):
            self.process.stdin.write(b"%d\n" % cpu)
        while self.running() and time.monotonic() < min(start + TURN_SECONDS, deadline):
            if done := self.said("done"):
                self.times, self.seconds = json.loads(done[1]), time.monotonic() - start
                return
            time.sleep(0.005)
        self.kill("its turn took too long")

    def release(self) -> None:
        if self.process and self.process.stdin:
            self.process.stdin.close()


@dataclass
class Stage:
    """Runs one group of jobs after another. A group exits while the next one starts."""

    deadline: float
    leaving: list[Job] = field(default_factory=list)

    def run(self, jobs: list[Job]) -> None:
        cpus = sorted(os.sched_getaffinity(0))
        last_turn = self.deadline - EXIT_SECONDS
        try:
            self.start(jobs, len(cpus), last_turn - USUAL_TURN_SECONDS * len(jobs) / 2)
            self.clear()
            for job in jobs:
                if time.monotonic() < last_turn:
                    job.take_turn(cpus[len(cpus) // 2], last_turn)
        finally:
            self.leaving += jobs
            for job in jobs:
                if job.times is None:
                    job.kill("out of time")
                job.release()

    def start(self, jobs: list[Job], at_once: int, until: float) -> None:
        waiting, starting = list(jobs), list[Job]()
        while (waiting or starting) and time.monotonic() < until:
            while waiting and len(starting) < at_once:
                starting.append(waiting.pop(0))
                starting[-1].start()
            time.sleep(0.05)
            starting = [job for job in starting if job.running() and not job.said("ready")]
            for job in starting:
                if time.monotonic() > job.started + START_SECONDS:
                    job.kill("its start took too long")
        for job in starting:
            job.kill("out of time")

    def clear(self) -> None:
        until = min(time.monotonic() + EXIT_SECONDS, self.deadline)
        while time.monotonic() < until and any(job.running() for job in self.leaving):
            time.sleep(0.05)
        for job in self.leaving:
            job.kill("its exit took too long")
        self.leaving = []
