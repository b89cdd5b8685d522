"""Each signal reaches the program once, however it was sent, and `run` ends as its program did."""

import os
import resource
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import environment, reasons, report, words
from peers import WARPSIGHT
from serving import eventually

# Says "got" for each SIGUSR1. SIGUSR2 is passed on after all of those, and ends it.
COUNTER = """
    wanted = [signal.SIGUSR1, signal.SIGUSR2]
    signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
    if os.environ.get("OWN_GROUP"):
        os.setpgid(0, 0); time.sleep(1)
    signal.alarm(60); ready()
    while signal.sigwait(wanted) == signal.SIGUSR1:
        print("got")
"""


def children_of(run):
    return list(map(int, Path(f"/proc/{run.pid}/task/{run.pid}/children").read_text().split()))


def to_group(run):
    os.killpg(run.pid, signal.SIGUSR1)


def to_run(run):
    run.send_signal(signal.SIGUSR1)


def to_each_from_run(run):
    for pid in [run.pid, *children_of(run)]:
        os.kill(pid, signal.SIGUSR1)
        time.sleep(0.005)


def to_each_ending_with_run(run):
    for pid in [*children_of(run), run.pid]:
        os.kill(pid, signal.SIGUSR1)
        time.sleep(0.005)


def assert_no_more(run):
    run.send_signal(signal.SIGUSR2)
    assert run.stdout.read() == ""
    assert run.wait() == 0


@pytest.mark.parametrize("own_group", ["", "yes"])
@pytest.mark.parametrize("send", [to_group, to_run, to_each_from_run, to_each_ending_with_run])
def test_a_signal_arrives_once(host, send, own_group):
    run = host.start(COUNTER, flags=["-q"], OWN_GROUP=own_group)
    assert (os.getpgid(run.pid_of_program) == run.pid) == (not own_group)
    for _ in range(8):
        send(run)
        assert run.stdout.readline() == "got\n"
    assert_no_more(run)


def test_a_signal_to_run_alone_is_not_taken_for_an_earlier_one_to_the_group(host):
    run = host.start(COUNTER, flags=["-q"])
    for send in [to_group, to_run] * 3:
        send(run)
        assert run.stdout.readline() == "got\n"
        time.sleep(0.2)
    assert_no_more(run)


def test_nothing_of_a_burst_to_the_group_is_passed_on(host):
    source = """
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1]); ready()
        senders = set()
        while got := signal.sigtimedwait([signal.SIGUSR1], 1):
            senders.add(got.si_pid)
        print(*senders)
    """
    run = host.start(source, flags=["-q"])
    for _ in range(2000):
        to_group(run)
    assert run.stdout.read() == f"{os.getpid()}\n"


def test_the_witness_lacks_our_name_and_neither_outlives_run_nor_is_needed(host):
    run = host.start(COUNTER, flags=["-q"])
    (witness,) = set(children_of(run)) - {run.pid_of_program}
    title = Path(f"/proc/{witness}/cmdline").read_text().rstrip("\0")
    assert title == " ".join(map(str, ["signal-witness", *run.args[-2:]]))
    assert Path(f"/proc/{witness}/comm").read_text() == "signal-witness\n"
    os.kill(witness, signal.SIGKILL)
    to_run(run)
    assert run.stdout.readline() == "got\n"
    assert_no_more(run)

    host.capture = host.folder / "second"
    run = host.start("ready(); input()", flags=["-q"])
    run.kill()
    run.communicate("\n", timeout=20)  # The witness would hold the pipes open.


def test_run_dies_of_its_programs_signal_after_the_summary_and_dumps_no_core(host):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, [resource.getrlimit(resource.RLIMIT_CORE)[1]] * 2)

    program = host.program("""
        import resource
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0)); launch("k"); os.abort()
    """)
    with subprocess.Popen(
        [WARPSIGHT, "run", "-o", host.capture, "--", *program],
        env=environment(host.env()),
        cwd=host.folder,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=allow_cores,
    ) as run:
        assert "To see this again" in run.stderr.read()
        ending = os.waitid(os.P_PID, run.pid, os.WEXITED | os.WNOWAIT)
    assert (ending.si_code, ending.si_status) == (os.CLD_KILLED, signal.SIGABRT)


def test_ctrl_c_ends_a_shells_loop(host):
    program = " ".join(map(str, host.program("ready(); time.sleep(5)")))
    with subprocess.Popen(
        ["bash", "-c", f"for job in a b; do {WARPSIGHT} run -q -o $job -- {program}; done"],
        env=environment(host.env()),
        cwd=host.folder,
        stdout=subprocess.PIPE,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as shell:
        shell.stdout.readline()
        os.killpg(shell.pid, signal.SIGINT)
    assert (host.folder / "a").exists() and not (host.folder / "b").exists()


@pytest.mark.parametrize("from_the_start", [True, False])
def test_run_ends_though_nvml_hangs(host, from_the_start):
    stuck = host.folder / "stuck-0"
    if from_the_start:
        stuck.touch()
    source = 'launch("k"); synchronize(); ready(); input(); sys.exit(3)'
    run = host.start(source, FAKE_MISHAPS=host.folder)
    eventually(lambda: report(host.capture, status=None)["kernels"])
    stuck.touch()
    summary = run.communicate("\n", timeout=15)[1]
    assert run.returncode == 3
    assert "1 kernel recorded" in summary
    assert "NVML did not answer" in reasons(report(host.capture))


def test_run_ends_though_nvml_hangs_while_it_explains_missing_code(host):
    (host.folder / "old.fatbin").write_bytes(b"")
    source = f'load_unfit_module("{host.folder}/old.fatbin"); ready(); input()'
    run = host.start(source, FAKE_MISHAPS=host.folder)
    eventually(
        lambda: [
            row
            for row in report(host.capture, status=None)["errors"]
            if row["device_id"] is not None
        ]
    )
    (host.folder / "stuck-0").touch()
    summary = run.communicate("\n", timeout=15)[1]
    assert run.returncode == 0
    assert "It could not be checked: NVML did not answer" in words(summary)
