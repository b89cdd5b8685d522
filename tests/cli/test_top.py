"""Drives `top` in a pseudo-terminal, and reads its screen through a terminal emulator."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import termios

import pyte
import pytest
from harness import FIXTURES, environment, report, warpsight, words
from peers import ROOT, WARPSIGHT
from serving import eventually

ENTER, LEAVE = b"\x1b[?1049h", b"\x1b[?25h\x1b[?1049l"
JOB = r"""
    allocate("plain", 5 * MIB); copy(TO_DEVICE, MIB); launch("bad", block=4096)
    push("train"); push("forward")
    launch("hot", 9000, times=7); launch(b"odd\x1b[2J" + "名".encode() * 99); synchronize()
    ready()
    sys.stdin.readline()
    pop(); launch("hot", 9000, times=3); synchronize()
    sys.stdin.readline()
"""


class Top:
    def __init__(self, env):
        self.leader, self.follower = pty.openpty()
        self.mode = termios.tcgetattr(self.follower)
        self.screen = pyte.Screen(80, 24)
        self.stream = pyte.ByteStream(self.screen)
        self.output = b""
        self.set_size(80, 24)
        ends = dict.fromkeys(("stdin", "stdout", "stderr"), self.follower)
        self.process = subprocess.Popen(
            [WARPSIGHT, "top", "--interval", "200ms"],
            env=environment({"TERM": "xterm", "LC_ALL": "C.UTF-8", **env}),
            preexec_fn=os.setpgrp,
            **ends,
        )

    def set_size(self, columns, rows):
        fcntl.ioctl(self.leader, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))
        self.screen.resize(rows, columns)

    def text(self):
        while select.select([self.leader], [], [], 0.02)[0]:
            chunk = os.read(self.leader, 1 << 16)
            self.output += chunk
            self.stream.feed(chunk)
        return "\n".join(
            # pyte's own `display` fails where half of a wide character is overwritten.
            "".join(self.screen.buffer[y][x].data for x in range(self.screen.columns))
            for y in range(self.screen.lines)
        )

    def expect(self, text):
        eventually(lambda: text in words(self.text()))

    def press(self, keys):
        os.write(self.leader, keys)

    def selected(self):
        self.text()
        rows = range(self.screen.lines)
        return words(
            " ".join(self.screen.display[row] for row in rows if self.screen.buffer[row][0].reverse)
        )

    def is_restored(self):
        self.text()
        return self.output.endswith(LEAVE) and termios.tcgetattr(self.follower) == self.mode


@pytest.fixture
def top(host, tmp_path):
    top = Top(host.watcher_env(FAKE_MISHAPS=tmp_path))
    top.expect("q quit")
    yield top
    top.process.kill()
    top.process.wait()


def test_eight_gpus_and_a_job_fit_80_by_24(top, host):
    job = host.start(JOB)
    top.expect("Job test, in train > forward")
    top.expect("8 kernels in 64.0 us")
    text = words(top.text())
    for gpu in range(8):
        assert f"{gpu} Fake H100 4{gpu}% 2% 5% 10.0/80 250W 56C power ▄" in text
    for part in (
        "peak memory 5.00 MiB",
        "1 copy, 1.00 MiB",
        "from cudaLaunchKernel, 1 time",
        "63.0 us 7 x hot",
        r"odd\x1b[2J",
    ):
        assert part in text
    assert top.selected().startswith(f"0 {job.pid_of_program} ")
    job.stdin.write("\n")
    job.stdin.flush()
    top.expect("Job test, in train")
    top.expect("ago 11 kernels")


def test_one_key_attaches_to_the_chosen_process(top, host):
    job = host.start(JOB)
    top.expect("8 kernels in 64.0 us")
    assert top.selected().startswith(f"0 {job.pid_of_program} ")
    top.press(b"a")
    eventually(lambda: top.text() and b"To see this again" in top.output.partition(LEAVE)[2])
    assert top.process.wait(10) == 0 and termios.tcgetattr(top.follower) == top.mode


def test_keys_select_sort_graph_and_help(top):
    assert top.selected().startswith("0 1 ")
    top.press(b"\x1b[B\x1bOBjk")
    eventually(lambda: top.selected().startswith("2 1 "))
    top.press(b"ssg")
    top.expect("sort: memory")
    top.expect("Limit SM")
    top.press(b"?")
    top.expect("select a process")
    top.press(b" ")
    eventually(lambda: top.selected().startswith("2 1 "))
    top.press(b"q")
    assert top.process.wait(10) == 0
    assert top.is_restored()


def test_it_follows_resizes(top):
    for columns, rows, text in [
        (140, 50, "History of GPU 0"),
        (10, 3, "GPU Name"),
        (1, 1, "q"),
        (80, 24, "7 Fake"),
    ]:
        top.set_size(columns, rows)
        top.process.send_signal(signal.SIGWINCH)
        top.expect(text)
        eventually(lambda: top.text() and top.screen.display[-1].startswith("q"))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT])
def test_a_signal_leaves_the_terminal_as_it_was(top, number):
    assert termios.tcgetattr(top.follower) != top.mode
    top.process.send_signal(number)
    assert top.process.wait(10) == -number
    assert top.is_restored()


def test_it_gives_the_terminal_back_while_stopped(top):
    top.process.send_signal(signal.SIGTSTP)
    os.waitpid(top.process.pid, os.WUNTRACED)
    assert top.is_restored()
    top.process.send_signal(signal.SIGCONT)
    eventually(lambda: top.text() and top.output.count(ENTER) == 2)


def test_a_lost_and_a_stuck_gpu_are_said(top, tmp_path):
    (tmp_path / "lost-1").touch()
    (tmp_path / "stuck-4").touch()
    top.expect("4 no answer from the driver")
    assert "1 GPU 1 " in words(top.text()) and "2 Fake H100" in words(top.text())


def test_it_shows_the_steps_and_their_budget(host):
    steps = report(ROOT / "tests" / "fixtures" / "heat.warpsight")["steps"]
    text = words(
        warpsight(
            "top", ROOT / "tests" / "fixtures" / "heat.warpsight", env=host.watcher_env()
        ).stdout
    )
    assert f"10 steps, {steps['mean_ns'] / 1e6:.2f} ms a step" in text
    assert "GPU computing" in text


def test_piped_it_prints_one_snapshot(host):
    result = warpsight(
        "top", FIXTURES / "format-1.warpsight", env=host.watcher_env(FAKE_HOST="unified")
    )
    assert "\x1b" not in result.stdout
    assert "0 GB10 40% n/a n/a n/a 250W" in words(result.stdout)
    assert "Job format-1, finished" in words(result.stdout)
    assert "132 kernels in 10.1 ms" in words(result.stdout)
    warpsight("top", env=host.watcher_env(FAKE_NVML_INIT=9), status=3)
