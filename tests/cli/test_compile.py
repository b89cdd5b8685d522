"""Real PyTorch for the CPU compiles, and its generated code launches kernels on the fake GPU."""

import os
import re
import shutil
import textwrap

import pytest
import warpsight as ws
from cli.conftest import WITH_TORCH, FakeHost
from harness import as_json, reasons, record, report, warpsight, words
from lined import Lined, installed_fakes, tagged_lines
from peers import ROOT
from test_python_results import assert_fits

STEPS = 5

TROUBLED = """
    import ctypes, time, torch, torch._dynamo, fake_cuda
    start_cuda = ctypes.CDLL("libcuda.so.1").fake_synchronize

    def starts(x):  # <early>
        # The observer is installed here, while Dynamo looks at every frame.
        start_cuda()  # <start>
        return x + 1

    torch.compile(starts, backend="eager")(torch.ones(2))

    @torch.compiler.disable
    def read_back():
        fake_cuda.synchronize()

    def branch(x):
        if x.sum() > 0:  # <branch>
            return x + 1
        return x

    def sized(x, word):  # <sized>
        return branch(x.sin()).cos() * len(word)

    def waits(x):
        x = x.sin()
        read_back()  # <wait>
        return x.cos()

    def loops(x):
        for _ in range(3):
            x = x * x.sum().item()  # <loop>
        return x

    def trains(x):
        x.sin().sum().backward()  # <backward>

    torch.compile(trains, backend="aot_eager")(torch.ones(2, requires_grad=True))
    sized = torch.compile(sized, backend="eager", dynamic=False)
    print(sized(torch.ones(3), "hunter2").sum().item())
    sized(torch.ones(4), "hunter2")  # <resized>
    sized(torch.ones(4), "other")
    torch.compile(loops, backend="eager")(torch.ones(3))
    torch.compile(lambda x: x.exp(), backend="cudagraphs")(torch.ones(3))  # <skipped>
    waits, x = torch.compile(waits, backend="eager"), torch.ones(3)
    waits(x)
    for _ in range(30):
        fake_cuda.launch("work", 2_000_000, times=2)
        waits(x)
        time.sleep(0.004)
    print({code().co_filename for code in torch._dynamo.convert_frame.input_codes.seen if code()})
"""


class Compiled:
    def __init__(self, host, python, script, *arguments, capture="run"):
        self.path, self.capture = script, host.folder / f"{capture}.warpsight"
        self.lines = tagged_lines(script)
        fakes = shutil.copy(ROOT / "tests" / "fakes" / "fake_inductor.py", installed_fakes(host))
        cache = host.folder / "cache"
        env = host.env(PYTHONPATH=os.path.dirname(fakes), TORCHINDUCTOR_CACHE_DIR=cache)
        self.result = record(self.capture, python, script, *arguments, env=env)

    tag_of = Lined.tag_of

    def rows(self, kind):
        return [row for row in self.result["compilations"] if row["kind"] == kind]

    def kernel_time(self):
        """Of each step, forward and backward."""
        return {
            self.tag_of(row): (
                (row["total_kernel_time_ns"] - row["backward_time_ns"]) / STEPS,
                row["backward_time_ns"] / STEPS,
            )
            for row in self.result["lines"]
        }


def train(host, python, *arguments, preface="", name="train"):
    script = host.folder / f"{name}.py"
    script.write_text(preface + (ROOT / "tests" / "compiled_model.py").read_text())
    return Compiled(host, python, script, "fake", *arguments, capture=name)


# Two blocks. A product takes 5 us and has two in its backward pass; a generated kernel takes 1 us.
KERNEL_TIME = {"up": (10_000, 20_000), "wave": (2000, 2000), "down": (10_000, 20_000)}


def assert_generated_kernels(run):
    rows = run.result["generated_kernels"]
    assert {run.tag_of(row) for row in rows} == {"wave"}
    forward = {row["module"]: row["operators"] for row in rows if not row["backward"]}
    assert sorted(forward) == ["blocks.0", "blocks.1"]
    assert sorted(forward["blocks.1"]) == ["aten.mul", "aten.sin"]
    assert all("aten.cos" in row["operators"] for row in rows if row["backward"])
    assert sum(row["kernel_executions"] for row in rows) == 4 * STEPS
    modules = {row["name"]: row for row in run.result["modules"]}
    assert modules["_orig_mod.blocks.1"]["pattern"] == "_orig_mod.blocks.*"
    block = modules["_orig_mod.blocks.1"]
    assert block["total_kernel_time_ns"] > block["backward_time_ns"]
    assert modules["_orig_mod.blocks"]["backward_time_ns"] > 0
    assert "modules have no names" not in reasons(run.result)
    typed = ws.results.Report.from_dict(ws.load(run.capture).report())
    assert_fits(typed, ws.results.Report, "report", set())


def test_generated_kernels_have_the_models_lines_also_from_a_stale_cache(host, python):
    run = train(host, python)
    assert run.kernel_time() == KERNEL_TIME
    assert_generated_kernels(run)
    rows = run.result["compilations"]
    assert [(row["kind"], row["part"], run.tag_of(row)) for row in rows] == [
        ("compile", "function", "model"),
        ("compile", "backward", "model"),
    ]
    assert run.tag_of(rows[0]["caller"]) == "call"
    assert 10**7 < rows[0]["time_ns"] < rows[0]["end_ns"] < rows[1]["end_ns"]
    assert "compile" not in reasons(run.result)
    text = warpsight("report", run.capture, "--by", "compilation").stdout
    assert "Compile backward" in text and ("sin, mul" in text or "mul, sin" in text)
    if python != WITH_TORCH[-1]:
        return
    # The same graph from other lines of another file, so the cache has the first one's lines.
    wrappers = sorted((host.folder / "cache").rglob("*.py"))
    moved = train(host, python, preface="\n\n\n", name="moved")
    assert sorted((host.folder / "cache").rglob("*.py")) == wrappers
    assert moved.kernel_time() == KERNEL_TIME
    assert {row["function"] for row in moved.result["lines"]} == {"Block.forward"}


def test_partitions_have_lines_though_inductor_maps_none(host, newest):
    run = train(host, newest, "partitions")
    assert any("def partition_0" in one.read_text() for one in host.folder.glob("cache/*/*.py"))
    assert run.kernel_time() == KERNEL_TIME
    assert_generated_kernels(run)


@pytest.fixture(scope="module", params=WITH_TORCH, ids=lambda python: python.parts[-3])
def troubled(request, tmp_path_factory):
    host = FakeHost(tmp_path_factory.mktemp("troubled"))
    script = host.folder / "troubled.py"
    script.write_text(textwrap.dedent(TROUBLED))
    run = Compiled(host, request.param, script)
    run.is_newest = request.param == WITH_TORCH[-1]
    return run


def test_each_graph_break_is_listed_once_with_its_line_and_reason(troubled):
    breaks = [(troubled.tag_of(row), row) for row in troubled.rows("graph_break")]
    # Earlier releases do not say why they gave a function up.
    assert [tag for tag, _ in breaks] == [
        "start",
        "backward",
        "branch",
        *["loop"] * troubled.is_newest,
        "wait",
    ]
    breaks = dict(breaks)
    assert "control flow" in breaks["branch"]["reason"] or "branching" in breaks["branch"]["reason"]
    assert breaks["branch"]["time_ns"] > 0 and not breaks["branch"]["abandoned"]
    assert "disable" in breaks["wait"]["reason"]
    if troubled.is_newest:
        assert breaks["loop"]["abandoned"] and "item()" in breaks["loop"]["reason"]


def test_a_recompile_has_its_guard_but_not_the_value_or_the_source(troubled):
    first, *_, last = troubled.rows("recompile")
    assert (troubled.tag_of(first), troubled.tag_of(first["caller"])) == ("sized", "resized")
    assert first["reason"].endswith("size mismatch at index 0. expected 3, actual 4")
    assert last["reason"] in ("word == ...", "L['word'] == ...")


def test_a_skipped_cuda_graph_has_its_line_and_reason(troubled):
    (skip,) = troubled.rows("cuda_graphs_skipped")
    assert (troubled.tag_of(skip), skip["reason"]) == ("skipped", "cpu device (arg0_1)")
    assert f"due to {skip['reason']}" in troubled.result["process"].stderr


def test_a_compile_before_the_recording_is_listed_without_its_moment(troubled):
    early = troubled.rows("compile")[0]
    assert (troubled.tag_of(early), early["end_ns"], early["caller"]["file"]) == (
        "early",
        None,
        None,
    )
    assert early["time_ns"] > 0


def test_a_wait_at_a_graph_break_is_one_finding(troubled):
    (found,) = [one for one in troubled.result["findings"] if one["rule"] == "graph_break"]
    assert troubled.tag_of(found) == "wait" and "disable" in found["message"]
    # Without the wait, each of the 30 sleeps of 4 ms would run beside the kernels.
    assert found["time_at_stake_ns"] > 40e6
    assert "blocking_synchronization" not in [one["rule"] for one in troubled.result["findings"]]


def test_every_format_has_the_compilations(troubled):
    line = f"troubled.py:{troubled.lines['branch']}"
    for form in "text", "markdown", "html":
        assert line in warpsight("report", "--all", troubled.capture, "--format", form).stdout
    rows = ws.load(troubled.capture).compilations
    assert rows == troubled.result["compilations"] and rows[-1].caller.line


def test_dynamo_never_sees_the_observers_frames(troubled):
    files = troubled.result["process"].stdout
    assert "troubled.py" in files and "<warpsight>" not in files


def test_a_node_has_the_lines_of_its_capture_and_of_its_replay(host):
    source = """
        begin_capture()
        launch("first", 1000)  # <first>
        launch("second", 3000)  # <second>
        graph = end_capture()
        launch_graph(graph, 0)  # <once>
        for _ in range(2):
            launch_graph(graph, 0)  # <twice>
        launch("plain")
        synchronize()
    """
    run = Lined(host, source)
    rows = [
        (run.tag_of(row), run.tag_of(row["replay"]), row["total_kernel_time_ns"])
        for row in run.result["graph_nodes"]
    ]
    assert rows == [
        ("second", "twice", 6000),
        ("second", "once", 3000),
        ("first", "twice", 2000),
        ("first", "once", 1000),
    ]
    text = words(warpsight("report", run.capture, "--by", "graph").stdout)
    assert re.search(rf"py:{run.lines['second']} \S+py:{run.lines['twice']} 2 6.00 us", text)
    matches = as_json("which", run.capture, "--grid-id", 1)["matches"]
    assert [run.tag_of(one["replay"]) for one in matches] == ["once", "twice", "twice"]
    assert report(run.capture)["compilations"] is None
