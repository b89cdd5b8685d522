"""Kills, pauses, starves and signals recorded jobs at random. No kernel may vanish in silence."""

import contextlib
import os
import random
import resource
import signal
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

from harness import environment, report, warpsight
from peers import BUILD, WARPSIGHT

SEEDS = range(60)
WORKERS = 2

# Each worker counts its launches in shared memory, which survives every mishap.
JOB = """
    import ctypes, mmap, resource
    ctypes.CDLL(os.environ["CUDA_INJECTION64_PATH"])
    signal.signal(signal.SIGUSR1, lambda *_: None)
    with open(sys.argv[1], "r+b") as file:
        counts = memoryview(mmap.mmap(file.fileno(), 0)).cast("q")
    done, go_on = os.pipe()
    for worker, limit in enumerate(sys.argv[2:]):
        if pid := os.fork():
            print(pid, flush=True)
            continue
        os.close(go_on); os.dup2(done, 0); os.set_blocking(0, False)
        if limit != "none":
            resource.setrlimit(getattr(resource, limit), (3, 3))
        signal.signal(signal.SIGUSR2, lambda *_: os.closerange(3, 1000))
        while True:
            for _ in range(20):
                launch("k"); counts[worker] += 1
            synchronize(); time.sleep(0.005)
            try:
                sys.exit(len(os.read(0, 1)))
            except BlockingIOError:
                pass
    sys.stdin.read(); os.close(go_on)
    for _ in sys.argv[2:]:
        os.wait()
"""


class Job:
    def __init__(self, host, program, seed):
        self.random = random.Random(seed)
        self.capture = host.folder / f"{seed}.warpsight"
        self.stall = host.folder / f"{seed}.stall"
        self.counts = host.folder / f"{seed}.counts"
        self.counts.write_bytes(bytes(8 * WORKERS))
        flags = self.random.choice([[], [], ["--keep", "200ms"]])
        limits = self.random.choices(
            ["none", "RLIMIT_FSIZE", "RLIMIT_NOFILE"], [20, 1, 1], k=WORKERS
        )
        self.story = [*flags, *limits]
        slow_disk = BUILD / "tests" / "fakes" / "slow_disk" / "libslow_disk.so"
        run = [WARPSIGHT, "run", "-q", "-o", self.capture, *flags]
        self.run = subprocess.Popen(
            [*run, "--", "env", f"LD_PRELOAD={slow_disk}", *program, self.counts, *limits],
            env=environment(host.env(STALL_WHILE=self.stall)),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            start_new_session=True,
        )
        self.workers = [int(self.run.stdout.readline()) for _ in range(WORKERS)]

    def launched(self):
        return struct.unpack(f"{WORKERS}q", self.counts.read_bytes())

    def wait_a_little(self):
        time.sleep(self.random.uniform(0.02, 0.3))

    def kill_worker(self, worker):
        os.kill(worker, self.random.choice([signal.SIGKILL, signal.SIGTERM]))

    def kill_run(self, _):
        os.kill(self.run.pid, signal.SIGKILL)

    def kill_job(self, _):
        os.killpg(self.run.pid, self.random.choice([signal.SIGKILL, signal.SIGTERM]))

    def signal_job(self, _):
        self.random.choice([os.kill, os.killpg])(self.run.pid, signal.SIGUSR1)

    def freeze(self, worker):
        target = self.random.choice([worker, self.run.pid, -self.run.pid])
        os.kill(target, signal.SIGSTOP)
        self.wait_a_little()
        os.kill(target, signal.SIGCONT)

    def pause(self, _):
        warpsight("pause", self.capture, status=None)
        self.wait_a_little()
        warpsight("resume", self.capture, status=None)

    def stall_disk(self, _):
        self.stall.touch()
        self.wait_a_little()
        self.stall.unlink()

    def fill_disk(self, worker):
        self.starve(worker, resource.RLIMIT_FSIZE, 140)

    def ration_descriptors(self, worker):
        self.starve(worker, resource.RLIMIT_NOFILE, 3)

    def starve(self, worker, kind, little):
        soft, hard = resource.prlimit(worker, kind)
        resource.prlimit(worker, kind, (min(little, hard % 2**64), hard))
        time.sleep(0.15)  # Longer than from one write to the next.
        self.wait_a_little()
        resource.prlimit(worker, kind, (soft, hard))

    def close_descriptors(self, worker):
        os.kill(worker, signal.SIGUSR2)

    def play(self):
        deadly = [self.kill_worker, self.kill_run, self.kill_job, self.pause]
        mild = [self.signal_job, self.freeze, self.stall_disk, self.fill_disk]
        mild += [self.ration_descriptors, self.close_descriptors]
        try:
            deadline = time.monotonic() + 30
            while not all(self.launched()):
                assert time.monotonic() < deadline
                time.sleep(0.01)
            for mishap in self.random.choices(deadly + 3 * mild, k=3):
                self.story.append(mishap.__name__)
                self.wait_a_little()
                worker = self.random.choice(self.workers)
                with contextlib.suppress(ProcessLookupError):
                    mishap(worker)
            self.run.communicate(timeout=60)  # The workers hold its output open until they end.
        except BaseException:
            os.killpg(self.run.pid, signal.SIGKILL)
            raise
        return self.story, sum(self.launched()), report(self.capture, status=None)["completeness"]


def test_recorded_plus_lost_is_launched_or_the_report_says_otherwise(host):
    program = host.program(JOB)
    with ThreadPoolExecutor(3) as pool:
        outcomes = list(pool.map(lambda seed: Job(host, program, seed).play(), SEEDS))
    whole = counted = unknown = 0
    for seed, (story, launched, completeness) in zip(SEEDS, outcomes, strict=True):
        where = f"seed {seed}: {story}, {launched} launched, {completeness}"
        kinds = {gap["kind"] for gap in completeness["gaps"]} - {"deleted_by_keep"}
        accounted = completeness["recorded"] + completeness["dropped"]
        # A worker can be killed between a launch and its count.
        assert accounted <= launched + WORKERS, where
        if kinds & {"cut_short", "unwritten_process", "launcher_cut_short"}:
            unknown += 1
            assert not completeness["complete"], where
            assert any(word.startswith(("kill", "RLIMIT")) for word in story), where
        elif "paused" in kinds:
            assert "pause" in story, where
        else:
            assert accounted == launched, where
            assert completeness["complete"] == (not kinds), where
            assert not kinds or {"fill_disk", "ration_descriptors"} & set(story), where
            whole += not kinds
            counted += completeness["dropped"] > 0
    print(f"{whole} complete, {counted} with counted losses, {unknown} with unknown losses")
    assert whole >= 8 and counted >= 1 and unknown >= 8, (whole, counted, unknown)
