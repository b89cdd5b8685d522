"""Python's typed results have the keys and types of the command's JSON."""

import copy
import json
import pickle
import subprocess
import sys
import textwrap
import types
import typing

import pytest
import warpsight as ws
from cli.test_sampled_views import steady
from cli.test_tensors import ran_out
from harness import FIXTURES, as_json, environment, report
from harness import warpsight as command
from peers import BUILD, ROOT
from planted_faults import simulate
from traces import training
from warpsight._row import Row

DEMO = ROOT / "examples" / "heat.warpsight"


def assert_fits(value, annotation, where, seen):
    """Compares a value with its annotation, down to the leaves, and notes the classes it meets."""
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin in (types.UnionType, typing.Union):
        (present,) = set(arguments) - {types.NoneType}
        if value is not None:
            assert_fits(value, present, where, seen)
    elif origin is typing.Literal:
        assert value in arguments, where
    elif origin is list:
        assert type(value) is list, where
        for item in value:
            assert_fits(item, arguments[0], f"{where}[]", seen)
    elif issubclass(annotation, Row):
        assert type(value) is annotation, where
        seen.add(annotation)
        keys = {k: v for k, v in typing.get_type_hints(annotation).items() if k[0] != "_"}
        assert set(value) == set(keys), where
        for key, inner in keys.items():
            assert getattr(value, key) is value[key]
            assert_fits(value[key], inner, f"{where}.{key}", seen)
    else:
        # JSON has one kind of number, so a whole float can arrive as an int.
        assert type(value) in ((float, int) if annotation is float else (annotation,)), where


def test_the_result_classes_have_the_keys_and_types_of_the_commands_json(host, tmp_path):
    subprocess.run(["tar", "xf", FIXTURES / "waste.tar.gz", "-C", tmp_path], check=True)
    waste = {segment.parent for segment in tmp_path.rglob("*.wsseg")}
    host.record("""
        allocate('plain', MIB); allocate('plain', 1 << 40); launch('k'); time.sleep(0.1)
        os.system(f"kill -STOP {os.getpid()}; sleep 0.6; kill -CONT {os.getpid()}")
    """)
    fixtures = list(FIXTURES.glob("*.warpsight"))
    assert len(fixtures) >= 4 and waste
    (tmp_path / "log").write_text("warpsight-stamp grid_id=999999 time_ns=1 pid=1 tag=2\n")
    simulate(tmp_path / "job", 8, 1, "sleep")
    seen = set()

    def compare(result, kind, *arguments):
        assert result == as_json(*arguments, status=None)
        assert_fits(result, kind, arguments[0], seen)

    synced = tmp_path / "synced.warpsight"
    busy = host.program("launch('k', times=100); synchronize()", "busy.py")
    command("run", "--sync", "-o", synced, "--", *busy, env=host.env())
    standby = tmp_path / "standby.warpsight"
    slowing = host.program(
        "for n in [1] * 230 + [3] * 130:\n with nvtx('step'): launch('k'); time.sleep(n / 100)",
        "slowing.py",
    )
    command("run", "--trace-every=3s", "-o", standby, "--", *slowing, env=host.env())
    tokens = tmp_path / "tokens.warpsight"
    decoding = host.program(
        "def decode_tokens():\n for _ in range(20): launch('a'); launch('b'); synchronize()\n"
        "decode_tokens()",
        "decoding.py",
    )
    command("run", "-o", tokens, "--", *decoding, env=host.env())
    for path in [
        DEMO,
        tokens,
        standby,
        *fixtures,
        *waste,
        synced,
        tmp_path / "job",
        ran_out(tmp_path / "memory.json"),
        host.capture,
        training().save(tmp_path / "trace.json"),
        FIXTURES / "traces" / "transformer.json.gz",
        steady(tmp_path / "sampled.json"),
    ]:
        trace = ws.load(path)
        typed = ws.results.Report.from_dict(trace.report())
        compare(typed, ws.results.Report, "report", path)
        for key, annotation in typing.get_type_hints(ws.results.Report).items():
            if isinstance(getattr(ws.Trace, key, None), property):
                assert getattr(trace, key) == typed[key]
                assert_fits(getattr(trace, key), annotation, key, seen)
        if path.is_dir():
            answer = trace.find_launches(grid_id=1)
            compare(answer, ws.results.Answer, "which", path, "--grid-id", 1)
    stamped = tmp_path / "stamped.warpsight"
    program = host.program("launch('k'); print_stamp(1); synchronize()")
    output = command("run", "-o", stamped, "--", *program, env=host.env()).stdout
    (tmp_path / "stamps").write_text(output)
    for log in (tmp_path / "log", tmp_path / "stamps"):
        answer = ws.load(stamped).find_launches(stamps=log)
        compare(answer, ws.results.Answer, "which", stamped, "--stamps", log)
    paths = [BUILD / "examples" / "heat", tmp_path / "absent"]
    checked = ws.compatibility(*paths, targets="H100", driver="13.0")
    compare(checked, ws.results.CheckResult, "check", *paths, "--target=H100", "--driver=13.0")

    classes = {one for one in vars(ws.results).values() if isinstance(one, type)} - {Row}
    # test_compile.py, test_serving_engines.py and test_mpi.py check these.
    unseen = {ws.results.Compilation, ws.results.GeneratedKernel, ws.results.SizeRow}
    unseen.add(ws.results.CollectiveLine)
    assert seen | unseen | {ws.results.Place, ws.results.StepSize} == classes
    assert all(one.__doc__ for one in classes)


def test_report_which_and_check_are_plain_all_the_way_down():
    def assert_plain(value):
        assert type(value) in (dict, list, str, int, float, bool, types.NoneType)
        if isinstance(value, dict | list):
            for inner in value.values() if isinstance(value, dict) else value:
                assert_plain(inner)

    trace = ws.load(DEMO)
    trace.kernels[0].count = 0
    checked = ws.check(BUILD / "examples" / "heat", targets="H100", driver="13.0")
    assert_plain([trace.report(), trace.which(grid_id=5), checked])
    assert trace.report() == report(DEMO)


def test_typed_results_are_dictionaries_too():
    result, plain = ws.results.Report.from_dict(ws.load(DEMO).report()), report(DEMO)
    assert isinstance(result, dict) and isinstance(result["kernels"][0], dict)
    assert (json.dumps(result), repr(result)) == (json.dumps(plain), repr(plain))
    assert result.get("absent") is None and {**result} == result.copy() == plain
    assert copy.copy(result).run is result.run
    twin = copy.deepcopy(result)
    twin.kernels[0].count = 1
    twin["kernels"][0]["total_ns"] = 2
    twin["mine"] = twin.pop("run")
    assert (twin["kernels"][0]["count"], twin.kernels[0].total_ns) == (1, 2)
    assert result == plain and not hasattr(twin, "run") and not hasattr(result, "kernel")
    assert "total_ns" in dir(result.kernels[0])


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_a_pickled_result_opens_without_warpsight(protocol):
    result = ws.results.Report.from_dict(ws.load(DEMO).report())
    pickled = pickle.dumps(result, protocol)
    assert b"warpsight" not in pickled and pickle.loads(pickled) == result
    again = ws.results.Report.from_dict(pickle.loads(pickled))
    assert again.devices[0].transfers.memset.bytes == 40


def test_a_key_cannot_hide_a_method_of_dict():
    with pytest.raises(TypeError, match="would hide"):

        class Clashing(Row):
            values: int


def test_mypy_checks_a_users_attributes(tmp_path):
    source = """
        import warpsight
        trace = warpsight.load("x")
        total: int = trace.kernels[0].total_ns + trace.report()["schema"]
        old: dict[str, object] = warpsight.check("x")
        answer: warpsight.results.Answer = trace.find_launches(grid_id=1)
        answer.matches[0].nmae
        trace.kernels[0].mean_ns + 1
    """
    mypy = [sys.executable, "-m", "mypy", "--strict", "-c", textwrap.dedent(source)]
    env = environment({"MYPYPATH": ROOT / "python"})
    output = subprocess.run(mypy, env=env, cwd=tmp_path, capture_output=True, text=True).stdout
    errors = [line for line in output.splitlines() if ": error:" in line]
    assert [line.split()[-1] for line in errors] == ["[attr-defined]", "[operator]"], output
