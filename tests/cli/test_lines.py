"""What the reading commands make of recorded lines."""

import csv
import io
import sqlite3
import subprocess

import pyarrow
import pytest
import warpsight as package
from harness import FIXTURES, as_json, report, warpsight, words
from lined import TRAINING, Lined
from perfetto.protos.perfetto.trace.perfetto_trace_pb2 import Trace as PerfettoTrace


@pytest.fixture
def training(host):
    return Lined(host, TRAINING)


def export(run, form, *flags):
    path = run.capture.with_suffix(f".{form}")
    warpsight("export", run.capture, "--to", form, "-o", path, "--force", *flags)
    return path


def times(run, result):
    return {
        run.tag_of(row): (row["kernel_executions"], row["total_kernel_time_ns"])
        for row in result["lines"]
    }


def test_each_kernel_and_copy_is_on_its_line(training):
    result = training.result
    assert times(training, result) == {
        "gemm": (10, 50_000),
        "relu": (20, 20_000),
        "update": (10, 5_000),
        "load": (0, 0),
    }
    rows = training.by_tag(result["lines"])
    assert rows["load"]["copy_time_ns"] == result["devices"][0]["transfers"]["to_device"]["time_ns"]
    assert rows["gemm"]["function"] == "forward"
    assert rows["gemm"]["text"] == 'launch("gemm", 5000)  # <gemm>'


def test_the_table_links_lines_from_the_working_folder(training):
    text = warpsight("report", "--by=line", training.capture, cwd=training.path.parent).stdout
    (row,) = [line for line in text.splitlines() if "<gemm>" in line]
    assert row.split()[:2] == [f"train.py:{training.lines['gemm']}", "10"]


def test_by_function_sums_its_lines(training):
    text = warpsight("report", training.capture, "--by", "function").stdout
    (row,) = [line.split() for line in text.splitlines() if line.endswith("forward")]
    assert row[1:4] == ["30", "70.0", "us"]
    assert "Median" not in text


def test_own_makes_an_installed_package_the_users(training):
    rows = report(training.capture, "--own", "fake_cuda.py")["lines"]
    assert {row["file"].rpartition("/")[2] for row in rows} == {"fake_cuda.py"}
    assert sum(row["total_kernel_time_ns"] for row in rows) == 75_000
    assert package.load(training.capture, own="fake_cuda.py").lines == rows


@pytest.mark.parametrize(
    ("change", "quoted"),
    [
        (lambda path: path.write_text("# one more line\n" + path.read_text()), False),
        (lambda path: path.unlink(), False),
        (lambda path: (path.unlink(), path.mkdir()), False),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n")), True),
        (lambda path: path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes()), True),
    ],
    ids=["edited", "gone", "a folder", "CRLF", "BOM"],
)
def test_a_line_is_quoted_only_from_an_unchanged_file(training, change, quoted):
    change(training.path)
    result = report(training.capture)
    assert times(training, result) == times(training, training.result)
    expected = [row["text"] if quoted else None for row in training.result["lines"]]
    assert [row["text"] for row in result["lines"]] == expected


def test_a_capture_without_lines_says_so_only_when_asked():
    old = FIXTURES / "format-1.warpsight"
    result = report(old)
    assert [(row["file"], row["kernel_executions"]) for row in result["lines"]] == [(None, 132)]
    assert "no line" not in warpsight("report", old).stdout
    assert "This recording has no lines" in words(warpsight("report", old, "--by", "line").stdout)


def test_a_fault_names_the_line_of_its_launch(host):
    source = """
        launch("fine"); synchronize()
        launch("fault_here")  # <fault>
        synchronize()
    """
    run = Lined(host, source, flags=["--sync"])
    assert list(run.by_tag(run.result["unfinished"])) == ["fault"]
    assert run.tag_of(run.result["findings"][0]) == "fault"
    assert f"train.py:{run.lines['fault']}" in run.result["process"].stderr


def test_failed_calls_and_live_memory_name_their_lines(host):
    source = """
        launch("k", block=4096)  # <block>
        allocate("plain", 30 * MIB)  # <weights>
        allocate("plain", MIB)  # <bias>
        allocate("plain", 1 << 40)  # <huge>
    """
    run = Lined(host, source)
    errors = run.by_tag(run.result["errors"])
    assert set(errors) == {"block", "huge"}
    held = {tag: row["bytes"] for tag, row in run.by_tag(errors["huge"]["live_memory"]).items()}
    assert held == {"weights": 30 << 20, "bias": 1 << 20}
    assert run.by_tag(run.result["findings"])["huge"]["rule"] == "out_of_memory"


def test_which_says_where(training):
    (match,) = as_json("which", training.capture, "--grid-id", "1")["matches"]
    assert training.tag_of(match) == "gemm"
    text = warpsight("which", training.capture, "--grid-id", "1").stdout
    assert f"train.py:{training.lines['gemm']}" in text


def test_diff_pairs_lines_that_moved(host):
    before = Lined(host, TRAINING, capture="before")
    moved = TRAINING.replace("    def step():\n", "    def step():\n        pass\n")
    after = Lined(host, "\n" * 7 + moved.replace('"relu", 500', '"relu", 9000'), capture="after")
    assert after.lines["update"] == before.lines["update"] + 8
    changes = as_json("diff", before.capture, after.capture)["lines"]
    assert after.tag_of(changes[0]) == "update"
    assert len(changes) == 4
    assert all(row["old"] and row["new"] for row in changes)


def test_sqlite_and_arrow_have_places_and_stacks(training):
    columns = ["file", "line", "function", "backward", "stack"]
    with sqlite3.connect(export(training, "sqlite")) as database:
        rows = database.execute(f"SELECT {', '.join(columns)} FROM kernels ORDER BY start_ns")
        rows = rows.fetchall()
    table = pyarrow.table(package.load(training.capture).events("kernels"))
    table.validate(full=True)
    assert [tuple(row.values()) for row in table.select(columns).to_pylist()] == rows
    assert rows[0][:4] == (str(training.path), training.lines["gemm"], "forward", 0)
    assert rows[0][4].splitlines()[:3] == [
        f"{function} ({training.path}:{training.lines[tag]})"
        for function, tag in [("<module>", "step"), ("step", "forward"), ("forward", "gemm")]
    ]


def test_perfetto_has_stacks(training):
    trace = PerfettoTrace.FromString(export(training, "perfetto").read_bytes())
    assert f"step ({training.path}:{training.lines['forward']})" in str(trace)


def test_a_chrome_export_reads_back_with_its_lines(training):
    assert report(export(training, "chrome"))["lines"] == training.result["lines"]


def test_folded_stacks_sum_to_the_gpus_time(training):
    rows = [line.rpartition(" ") for line in export(training, "folded").read_text().splitlines()]
    by_leaf = {}
    for stack, _, time in rows:
        by_leaf.setdefault(stack.split(";")[-1], []).append(int(time))
        assert stack.startswith(f"<module> ({training.path}:{training.lines['step']});step (")
    assert (by_leaf["gemm"], sorted(by_leaf["relu"])) == ([50_000], [5_000, 20_000])


def test_go_tool_pprof_reads_the_export(training):
    def top(*flags):
        command = ["go", "tool", "pprof", "-top", "-unit=us", *flags, export(training, "pprof")]
        rows = subprocess.check_output(command, text=True).partition("cum%\n")[2]
        return {" ".join(row.split()[5:]): row.split()[3] for row in rows.splitlines()}

    assert top().items() >= {"gemm": "50us", "relu": "25us", "forward": "70us"}.items()
    assert top("-lines")[f"forward {training.path}:{training.lines['relu']}"] == "20us"


def test_hostile_names_stay_text(host):
    name = "=1+1 \x1b[2J<script>;名'\".py"
    run = Lined(host, 'launch("k"); synchronize()  # <only> \x1b[2J </script> |', name)
    assert list(run.by_tag(run.result["lines"])) == ["only"]
    for form in ("text", "markdown"):
        text = warpsight("report", run.capture, "--format", form, cwd=host.folder).stdout
        assert "\x1b" not in text and "名" in text
    table = warpsight("report", run.capture, "--format", "csv").stdout
    rows = [row for row in csv.DictReader(io.StringIO(table)) if row["section"] == "lines"]
    assert [row["file"] for row in rows] == [str(run.path).replace("\x1b", "\\x1b")]
    (folded,) = export(run, "folded").read_text().splitlines()
    assert "\x1b" not in folded and folded.split(";")[1].startswith("launch (")
