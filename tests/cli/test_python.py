import doctest
import gzip
import json
import pickle
import signal
import sqlite3
import subprocess
import textwrap
import types
from pathlib import Path

import duckdb
import polars
import pyarrow
import pytest
import warpsight as ws
from harness import FIXTURES, as_json, environment, report
from harness import warpsight as command
from peers import BUILD, ROOT
from traces import HOSTILE, training, with_names

DEMO = ROOT / "tests" / "fixtures" / "heat.warpsight"
TABLES = ["ranges", "calls", "kernels", "copies", "memsets", "allocations", "errors", "samples"]


@pytest.fixture
def python(host):
    """Runs a program that has imported the package, on the fakes."""

    def run(source, before=(), **extra):
        env = host.env(**extra)
        env["PYTHONPATH"] = f"{env['PYTHONPATH']}:{BUILD / 'python'}"
        program = host.program("import warpsight\n" + textwrap.dedent(source))
        result = subprocess.run(
            [*before, *program], env=environment(env), capture_output=True, text=True, timeout=60
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def test_importing_touches_no_driver(host):
    source = "import warpsight; print(open('/proc/self/maps').read())"
    env = environment({**host.env(), "PYTHONPATH": BUILD / "python"})
    maps = subprocess.check_output([host.program("")[0], "-c", source], env=env, text=True)
    assert "_core" in maps
    assert not any(library in maps for library in ("libcuda", "libnvidia", "libcupti"))


def test_architectures():
    ampere = ws.NVIDIAArch.from_str("AMPERE86")
    assert repr(ampere) == (
        "NVIDIAArch(family=<NVIDIAFamily.AMPERE: 'AMPERE'>, "
        "compute_capability=ComputeCapability(major=8, minor=6))"
    )
    assert (str(ampere), ampere.as_sm, ampere.as_compute) == ("AMPERE86", "sm_86", "compute_86")
    capability = ws.ComputeCapability(major=8, minor=6)
    assert all(
        ws.NVIDIAArch.from_compute_capability(cc) == ampere for cc in (86, "8.6", capability)
    )
    assert 80 < capability <= 86 == capability != 89 and ws.CUDA_SUPPORT[capability].first == "11.1"
    assert pickle.loads(pickle.dumps(ampere)) == ampere and ampere.family == "AMPERE"
    volta = ws.ComputeCapability.from_int(70)
    assert volta.supported("12.9.1") and not volta.supported(
        types.SimpleNamespace(major=13, minor=0)
    )
    assert "12.0" in ws.CUDA_SUPPORT[70] and str(ws.CUDA_SUPPORT[70]) == ">=9.0,<=12.9"
    families = {ws.NVIDIAFamily.from_compute_capability(number) for number in ws.CUDA_SUPPORT}
    assert families == set(ws.NVIDIAFamily)
    with pytest.raises(ValueError, match="Write HOPPER90"):
        ws.NVIDIAArch.from_str("AMPERE90")


def test_devices(python):
    output = python("""
        gpu = warpsight.Device(index=3)
        same = [gpu.uuid, b"GPU-" + gpu.uuid.upper().encode(), b"\\xa3" * 16]
        assert all(warpsight.Device(uuid=uuid) == gpu for uuid in same)
        assert [one.index for one in warpsight.Device.get_all_devices()] == list(range(8))
        print(gpu.name, gpu.architecture.name, gpu.cuda_compute_capability, gpu.serial, gpu.handle)
        print(gpu.pci_info.bus_id, gpu.memory_info.used >> 30, end=" ")
        print(gpu.bar1_memory_info.total >> 30, gpu.cpu_affinity)
        both = {"index": 0, "uuid": gpu.uuid}
        for arguments in [{}, both, {"index": -1}, {"index": 8}, {"uuid": b"\\xff"}]:
            try:
                warpsight.Device(**arguments)
            except ValueError as error:
                print(type(error).__name__)
        try:
            warpsight.CudaMemoryInfo.query()
        except warpsight.GpuError:
            allocate("plain", 1 << 30)
            print(warpsight.CudaMemoryInfo.query())
    """)
    assert output.splitlines() == [
        "Fake H100 Hopper (9, 0) 1650000000001 4",
        "00000000:1D:00.0 10 128 [0, 1, 2, 3, 64, 65]",
        *["InputError"] * 5,
        "1024 / 80896 MiB used (1.3%)",
    ]
    source = "gpu = warpsight.Device(0); print(gpu.serial, gpu.memory_info)"
    assert python(source, FAKE_HOST="unified") == "None None\n"


def test_load_gives_what_the_command_gives(tmp_path):
    trace = ws.load(DEMO)
    assert trace.report() == report(DEMO)
    assert repr(trace) == command("report", "--all", DEMO).stdout.rstrip()
    assert (
        trace._repr_markdown_() == command("report", "--all", DEMO, "--format", "markdown").stdout
    )
    (metrics,) = trace.metrics()
    assert (metrics.kernel_executions, metrics.total_kernel_time) == (2010, 0.0293018)
    assert vars(metrics).items() <= report(DEMO)["devices"][0].items()
    assert trace.which(grid_id=5) == as_json("which", DEMO, "--grid-id", 5)
    (tmp_path / "log").write_text("warpsight-stamp grid_id=5 time_ns=1\n")
    assert (
        trace.which(stamps=tmp_path / "log")["unmatched"]
        == trace.which(stamps=[(5, 1)])["unmatched"]
        != []
    )


def test_check_gives_what_the_command_gives():
    program = BUILD / "examples" / "heat"
    expected = as_json("check", program, "--target", "H100", "--driver", "13.0")
    for targets in ("H100", 90, [ws.ComputeCapability(9, 0)], ws.NVIDIAArch.from_str("HOPPER90")):
        assert ws.check(program, targets=targets, driver="13.0") == expected
    assert ws.check(program, targets="sm_70")["verdict"] == "fails"


def test_errors_are_python_exceptions_with_our_messages(tmp_path):
    with pytest.raises(OSError, match="Check the path"):
        ws.load(tmp_path / "absent\udcff")
    with pytest.raises(ws.InputError, match="is not a capture"):
        ws.load(tmp_path)
    with pytest.raises(ws.Error, match="Choose from"):
        ws.load(DEMO).events("kernel")
    with pytest.raises(ValueError, match="give one of"):
        ws.load(DEMO).which(grid_id=1, correlation_id=1)
    trace = ws.load(training().save(tmp_path / "trace.json"))
    (tmp_path / "trace.json").unlink()
    with pytest.raises(OSError, match="Check the path"):
        pyarrow.table(trace.events())


RECORD = """
    @warpsight.range("step")
    def step(kernels):
        with warpsight.range("inner"):
            launch("work", 20_000_000, times=kernels)

    for kernels in (2, 3):
        with warpsight.record() as outer:
            copy(TO_DEVICE, MIB)
            with warpsight.record() as inner:
                step(kernels)
            step(1)
        launch("unrecorded"); synchronize()
        for recording in (inner, outer):
            (gpu,) = recording.metrics()
            complete = recording.report()["completeness"]["complete"]
            print(gpu.kernel_executions, gpu.total_kernel_time, gpu.bytes_to_device, complete)
    print([(row["path"], row["kernel_executions"]) for row in outer.report()["ranges"]])
    assert "work" in repr(outer)
    assert outer.which(grid_id=5)["matches"][0]["ranges"] == ["step", "inner"]
    outer.save(sys.argv[0] + ".warpsight")
"""


@pytest.mark.parametrize("under_run", [False, True])
def test_record_waits_nests_and_repeats(python, host, under_run):
    before = [BUILD / "bin" / "warpsight", "run", "-o", host.capture, "--"] if under_run else []
    assert python(RECORD, before).splitlines() == [
        "2 0.04 0 True",
        "3 0.06 1048576 True",
        "3 0.06 0 True",
        "4 0.08 1048576 True",
        "[(['step'], 4), (['step', 'inner'], 4)]",
    ]
    assert report(host.folder / "program.py.warpsight")["completeness"]["recorded"] == 4
    assert not under_run or report(host.capture)["completeness"]["recorded"] == 9


@pytest.mark.parametrize(("start_ms", "recorded"), [(1000, 1), (11_500, 0)])
def test_a_slow_start_is_waited_for_or_else_reported(python, host, start_ms, recorded):
    source = """
        threading.Timer(0.3, lambda: (launch("k"), synchronize())).start()
        warpsight.record().stop()
    """
    run = [BUILD / "bin" / "warpsight", "run", "-o", host.capture, "--"]
    python(source, run, FAKE_CUPTI_START_MS=start_ms)
    completeness = report(host.capture, status=None)["completeness"]
    assert completeness["recorded"] == recorded
    assert ("finished starting" in str(completeness["reasons"])) == (recorded == 0)


def test_an_interrupted_recording_does_not_wait_and_a_missing_cupti_is_an_error(python):
    source = """
        try:
            with warpsight.record() as recording:
                launch("hang")
                raise KeyboardInterrupt
        except KeyboardInterrupt:
            print(recording.report()["completeness"]["untimed"])
        except warpsight.GpuError as error:
            print(error)
    """
    assert python(source) == "1\n"
    assert "no usable CUPTI" in python(source, WARPSIGHT_CUPTI="/absent")


@pytest.mark.parametrize("table", TABLES)
def test_arrow_has_the_rows_of_the_sqlite_export(table, tmp_path):
    source = FIXTURES / "format-1.warpsight"
    command("export", source, "--to", "sqlite", "-o", tmp_path / "db")
    cursor = sqlite3.connect(tmp_path / "db").execute(f"SELECT * FROM {table}")
    expected = [
        dict(zip((column[0] for column in cursor.description), row, strict=True)) for row in cursor
    ]
    arrow = pyarrow.table(ws.load(source).events(table))
    arrow.validate(full=True)
    assert arrow.to_pylist() == expected != []


def test_pyarrow_polars_and_duckdb_read_many_batches(tmp_path):
    subprocess.run(
        [BUILD / "bench" / "synthetic_capture", "plain", "150000", tmp_path / "c"], check=True
    )
    trace = ws.load(tmp_path / "c")
    kernels, total = trace.events("kernels"), trace.metrics()[0].total_kernel_time_ns
    assert len(list(pyarrow.RecordBatchReader.from_stream(kernels))) == 3
    assert polars.DataFrame(kernels)["duration_ns"].sum() == total
    assert duckdb.sql("SELECT sum(duration_ns) FROM kernels").fetchall() == [(total,)]
    assert pyarrow.table(trace.events("errors")).num_rows == 0
    names = ws.load(with_names(HOSTILE).save(tmp_path / "names.json")).events()
    assert polars.DataFrame(names)["name"].to_list() == HOSTILE


def test_a_long_call_lets_threads_run_and_answers_ctrl_c(python, tmp_path):
    # Minutes of reading, in a small file.
    events = json.dumps(training().events[1]).replace("cudaMemcpyAsync", "cudaGetDevice") + ","
    (tmp_path / "long.gz").write_bytes(
        gzip.compress(b"[") + gzip.compress(events.encode() * 200_000) * 500
    )
    source = f"""
        threading.Timer(0.2, os.kill, [os.getpid(), {int(signal.SIGINT)}]).start()
        try:
            warpsight.load({str(tmp_path / "long.gz")!r})
        except KeyboardInterrupt:
            print("interrupted", os.times().user < 5)
    """
    assert python(source) == "interrupted True\n"


def test_the_public_names_have_docstrings_and_the_header_is_at_hand():
    for name in set(ws.__all__) - {"CUDA_SUPPORT"}:
        public = getattr(ws, name)
        members = [member for key, member in vars(public).items() if key[0] != "_"]
        kinds = (types.FunctionType, property, staticmethod, classmethod)
        assert all(
            one.__doc__ for one in [public, *members] if one is public or isinstance(one, kinds)
        ), name
    assert (Path(ws.get_include()) / "warpsight" / "stamp.cuh").exists()
    assert command("--version").stdout == f"warpsight {ws.__version__}\n"
    assert f'version = "{ws.__version__}"' in (ROOT / "pyproject.toml").read_text()


def test_the_manuals_python_examples(tmp_path, monkeypatch):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    text = (ROOT / "docs" / "python.md").read_text().replace("```\n", "\n")
    runner = doctest.DocTestRunner()
    failed, tried = runner.run(doctest.DocTestParser().get_doctest(text, {}, "python.md", None, 0))
    assert failed == 0 and tried > 10
