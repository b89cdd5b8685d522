"""How `warpsight run` treats the program, and what it says when it cannot record."""

import os
import pty
import select
import shutil
import signal
import subprocess
import sys

import pytest
from harness import environment, kernel_counts, reasons, record, report, warpsight, words
from peers import BUILD, WARPSIGHT


def test_input_output_arguments_and_status_pass_through(host):
    program = host.program("""
        launch("k"); synchronize()
        print(sys.argv[1:], input()); print("own message", file=sys.stderr); sys.exit(42)
    """)
    arguments = ["--help", "-o", "[a,b]", "report", "--", ""]
    result = record(host.capture, *program, *arguments, env=host.env(), input="typed\n", status=42)
    assert result["process"].stdout == f"{arguments} typed\n"
    assert result["process"].stderr.startswith("own message\n")
    assert "Complete: 1 kernel recorded" in result["process"].stderr
    assert result["run"]["exit_status"] == 42


def test_quiet_prints_nothing_and_the_dashes_are_optional(host):
    assert warpsight("run", "-q", "-o", host.capture, "true", env=host.env()).stderr == ""


def test_default_names_never_collide(host):
    for _ in range(3):
        warpsight("run", "--", "true", cwd=host.folder)
    captures = list(host.folder.glob("true-*.warpsight"))
    assert [capture.stat().st_mode & 0o777 for capture in captures] == [0o700] * 3


def test_a_program_may_change_its_folder(host):
    program = host.program('os.chdir("/"); launch("k"); synchronize()')
    warpsight("run", "-o", "relative", "--", *program, env=host.env(), cwd=host.folder)
    assert kernel_counts(report(host.folder / "relative")) == {"k": 1}


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1])
def test_signals_are_forwarded(host, number):
    run = host.start(f"signal.signal({int(number)}, signal.SIG_DFL); ready(); time.sleep(60)")
    run.send_signal(number)
    assert run.wait() == -number
    assert report(host.capture, status=1)["run"]["signal"] == number


def test_ctrl_c_reaches_the_program_once(host):
    program = host.program("""
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT]); print("up", flush=True)
        signal.sigwait([signal.SIGINT])
        sys.exit(1 if signal.sigtimedwait([signal.SIGINT], 0.5) else 7)
    """)
    controller, terminal = pty.openpty()
    with subprocess.Popen(
        ["setsid", "--ctty", WARPSIGHT, "run", "-q", "-o", host.capture, "--", *program],
        stdin=terminal,
        stdout=subprocess.PIPE,
        env=environment(host.env()),
    ) as run:
        run.stdout.readline()
        os.write(controller, b"\x03")
        assert run.wait() == 7
    os.close(controller)
    os.close(terminal)


def test_no_such_program(host):
    result = warpsight("run", "-o", host.capture, "--", "no-such-program", status=127)
    assert "no-such-program: no such program" in result.stderr
    assert not host.capture.exists()


def test_a_program_that_cannot_be_run(host):
    result = warpsight("run", "-o", host.capture, "--", host.program("")[1], status=126)
    assert "Permission denied" in result.stderr
    assert not host.capture.exists()


@pytest.mark.parametrize("arguments", [[], ["--"], ["--api", "some", "true"], ["--nope", "true"]])
def test_bad_usage_is_its_own_failure(arguments):
    assert warpsight("run", *arguments, status=125).stderr.startswith("warpsight: ")


def test_an_existing_folder_is_left_alone(host):
    host.capture.mkdir()
    (host.capture / "precious").write_text("data")
    result = warpsight("run", "-o", host.capture, "--", "echo", "ran", status=125)
    assert "already exists" in result.stderr
    assert result.stdout == ""
    assert [path.read_text() for path in host.capture.iterdir()] == ["data"]


def test_a_folder_that_cannot_be_written():
    result = warpsight("run", "-o", "/proc/capture", "--", "true", status=125)
    assert "cannot create /proc/capture" in result.stderr


@pytest.mark.parametrize(
    ("flags", "env"),
    [(["--sample"], {}), (["--share"], {}), ([], {"KUBERNETES_SERVICE_HOST": "cluster"})],
)
def test_a_job_that_nobody_watches_runs_without_a_folder(flags, env):
    command = ("run", *flags, "-o", "/proc/capture", "--")
    result = warpsight(*command, "sh", "-c", "echo ran; exit 3", env=env, status=3)
    assert result.stdout == "ran\n" and "runs unrecorded" in result.stderr
    warpsight(*command, "./absent", env=env, status=127)


def test_no_driver_still_runs_the_program(host):
    (host.folder / "libcuda.so.1").write_text("not a library")
    result = record(host.capture, "echo", "ran", env={"LD_LIBRARY_PATH": host.folder})
    assert result["process"].stdout == "ran\n"
    assert "no NVIDIA driver" in result["process"].stderr
    assert "never used CUDA" not in reasons(result)


def test_a_program_that_never_uses_cuda_is_no_success(host):
    result = host.record('push("no GPU needed"); pop()')
    assert "Nothing was recorded" in result["process"].stderr
    assert "never used CUDA" in reasons(result)
    assert not report(host.capture, status=1)["completeness"]["complete"]


def test_no_usable_cupti_says_where_it_looked(host):
    result = host.record('assert launch("k") == 0', without=["cupti"], FAKE_CUDA_VERSION=11080)
    assert "no usable CUPTI" in words(result["process"].stderr)
    assert "the loader's search path" in reasons(result)
    assert "pip install nvidia-cuda-cupti" in reasons(result)


def test_a_missing_cupti_is_said_once_while_the_program_still_runs(host):
    source = 'launch("k"); ready(); input(); time.sleep(0.5)'
    process = host.start(source, flags=["-q"], WARPSIGHT_CUPTI="/absent")
    assert select.select([process.stderr], [], [], 20)[0]
    assert "a process runs unrecorded: no usable CUPTI" in process.stderr.readline()
    assert process.communicate("\n") == ("", "")
    assert process.returncode == 0


def test_cupti_is_found_in_the_programs_virtual_environment(host):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", host.folder / "v"], check=True)
    packaged = next(host.folder.glob("v/lib/*/site-packages")) / "nvidia" / "cu13" / "lib"
    shutil.copytree(BUILD / "tests" / "fakes" / "cupti", packaged)
    script = host.program('launch("k"); synchronize()')[1]
    result = record(host.capture, host.folder / "v/bin/python", script, env=host.env(["cupti"]))
    assert kernel_counts(result) == {"k": 1}


def test_a_wrong_cupti_setting_is_named(host):
    assert "/nowhere/cupti.so" in reasons(
        host.record('launch("k")', WARPSIGHT_CUPTI="/nowhere/cupti.so")
    )


def test_the_capture_holds_no_environment_or_arguments(host):
    program = host.program('launch("k"); synchronize()')
    result = record(host.capture, *program, "--key=hunter2", env=host.env(TOKEN="hunter2"))
    result.pop("process")
    assert "hunter2" not in str(result)
