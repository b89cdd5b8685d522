"""The time before the first steady step, by cause and line."""

import collections
import re

import pytest
import warpsight as ws
from harness import report, warpsight, words
from lined import Lined
from traces import training

PROGRAM = """
    def load_model():
        import slow_library  # <inner>
        time.sleep(0.8)
    import early_library  # <early>
    synchronize()
    load_model()  # <load>
    time.sleep(0.3)  # <other>
    for _ in range(12):
        launch("forward", 100_000); launch("backward", 100_000); synchronize()
    load_model()
"""


def test_each_cause_has_its_line_before_cuda_starts_and_after(host):
    (host.folder / "site-packages").mkdir()
    (host.folder / "site-packages" / "slow_library.py").write_text("import time; time.sleep(0.3)")
    (host.folder / "site-packages" / "early_library.py").write_text("import time; time.sleep(1)")
    program = Lined(host, PROGRAM)
    trace = ws.load(program.capture)
    assert sum(row.time_ns for row in trace.startup) == trace.steps.startup_ns
    times = collections.Counter()
    for row in trace.startup:
        times[row.cause, program.tag_of(row)] += row.time_ns / 1e9
    assert times["loading", "load"] == pytest.approx(0.8, abs=0.15)
    assert times["import", "inner"] == pytest.approx(0.3, abs=0.15)
    assert times["host", "other"] == pytest.approx(0.3, abs=0.15)
    assert times["import", "early"] == pytest.approx(1, abs=0.25)
    packages = {program.tag_of(row): row.package for row in trace.startup if row.package}
    assert (packages["early"], packages["inner"]) == ("early_library", "slow_library")
    text = words(warpsight("report", program.capture, "--by", "loop").stdout)
    first_screen = words(warpsight("report", program.capture).stdout)
    assert re.search(r"of start-up \([^)]*loading weights", first_screen)
    assert re.search(rf"loading weights \S+ ms train.py:{program.lines['load']}", text)


def test_the_time_before_a_child_began_is_its_parents(host):
    steps = "time.sleep(0.5)\nfor _ in range(12): launch('k', 10**7); synchronize()"
    child = host.program(steps, "child.py")
    source = f"""
        time.sleep(1)  # <parent>
        subprocess.run([sys.executable, "{child[-1]}"])
    """
    program = Lined(host, source)
    row = program.by_tag(program.result["startup"])["parent"]
    assert (row["cause"], row["time_ns"]) == ("host", pytest.approx(1e9, rel=0.25))


def test_a_trace_has_no_samples_to_divide_it_by(tmp_path):
    result = report(training(5).save(tmp_path / "trace.json"), "--steps", "3:5")
    rows = [(row["cause"], row["time_ns"], row["file"]) for row in result["startup"]]
    assert rows == [("unknown", result["steps"]["startup_ns"], None)]


@pytest.mark.parametrize("seconds", [11, 1])
def test_a_long_compile_that_a_cache_would_spare_is_a_finding(host, seconds):
    compiler = host.folder / "site-packages" / "jax" / "_src" / "compiler.py"
    compiler.parent.mkdir(parents=True)
    compiler.write_text(f"import time\ndef backend_compile(): time.sleep({seconds})")
    source = """
        from jax._src.compiler import backend_compile
        backend_compile()  # <compile>
        for _ in range(12): launch("forward", 10**7); launch("backward", 10**7)
        synchronize()
    """
    program = Lined(host, source)
    found = [row for row in program.result["findings"] if row["rule"] == "cold_cache"]
    assert [program.tag_of(row) for row in found] == ["compile"] * (seconds > 10)
    for row in found:
        assert row["time_at_stake_ns"] == pytest.approx(seconds * 1e9, rel=0.05)
        assert "JAX_COMPILATION_CACHE_DIR" in row["remedy"]
