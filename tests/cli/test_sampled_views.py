"""Every view of a sampled run says that its times are estimates, and how good they are."""

import csv
import gzip
import io
import sqlite3
import subprocess
import tarfile

import pytest
from cli.test_findings import UNCOVERED
from harness import FIXTURES, as_json, report, warpsight, words
from peers import BUILD
from planted_faults import FAULTS, RULES, simulate
from sampled_traces import PAUSED_NOTE, RESUMED_NOTE, SampledRun
from serving import eventually, serving

STANDBY = 2
PRODUCT = "aten::mm\t1024,1024;1024,1024;\tbfloat16;bfloat16;\t"


def steady(path, length=1000, variance=10**8, sampled=True):
    """In each of 100 steps, `big` is estimated, but for every tenth, and `small` is traced."""
    run = SampledRun(sampled)
    for step in range(100):
        if not sampled:
            run.launch("big", length, 10, "traced")
        elif step % 10 == 0:
            run.launch("big", length + 100 + step, 10, "timed")
        else:
            run.launch("big", length, 10, variance=variance, operator="aten::add")
        run.launch("small", 100, 11, "traced")
        run.wait(12)
    return run.write(path)


def with_untimed_work(path):
    run = SampledRun()
    for _ in range(50):
        run.launch("known", 1000, 10)
        run.launch("mystery", None, 11)
        run.untimed_work(3000)
        run.wait(12)
    return run.write(path)


def sample(capture, folder):
    """The capture as the sampler would have recorded it."""
    sampled = folder / "sampled.warpsight"
    subprocess.run([BUILD / "tests" / "simulator" / "sample_capture", capture, sampled], check=True)
    return sampled


def by_key(rows, key):
    return {row[key]: row for row in rows}


def rules(result):
    return {finding["rule"] for finding in result["findings"]}


def test_each_total_has_its_error(tmp_path):
    result = report(steady(tmp_path / "run.json"))
    error = round(2 * (90 * 10**8) ** 0.5 + 250 * 100)
    kernels, lines = by_key(result["kernels"], "name"), by_key(result["lines"], "line")
    assert (kernels["big"]["error_ns"], kernels["small"]["error_ns"]) == (error, None)
    assert (lines[10]["error_ns"], lines[11]["error_ns"]) == (error, None)
    assert result["devices"][0]["error_ns"] == result["sampling"]["error_ns"] == error
    assert result["operators"][0]["error_ns"] == error - 250 * 10
    assert result["sampling"]["kernels"] == dict(traced=100, timed=10, estimated=90, untimed=0)
    assert result["sampling"]["event_time_ns"] == 2400
    assert result["completeness"]["complete"]


def test_a_traced_run_has_no_errors(tmp_path):
    path = steady(tmp_path / "run.json", sampled=False)
    result = report(path)
    assert result["sampling"] is None
    assert {row["error_ns"] for key in ("devices", "lines", "kernels") for row in result[key]} == {
        None
    }
    assert "+/-" not in warpsight("report", path).stdout


def test_extremes_and_percentiles_are_of_timed_executions(tmp_path):
    big = report(steady(tmp_path / "run.json"))["kernels"][0]
    assert (big["count"], big["timed"]) == (100, 10)
    assert (big["min_ns"], big["median_ns"], big["max_ns"]) == (1_100_000, 1_140_000, 1_190_000)
    assert big["variants"][0]["median_ns"] == 1_140_000
    known = report(with_untimed_work(tmp_path / "other.json"))["kernels"][0]
    assert known["mean_ns"] == 1_000_000
    assert known["min_ns"] is known["median_ns"] is known["max_ns"] is None


def test_each_format_says_once_that_times_are_estimates(tmp_path):
    path = steady(tmp_path / "run.json")
    for name in ("text", "markdown", "html"):
        text = warpsight("report", "--all", path, "--format", name).stdout
        assert words(text).count("times are estimates") == 1
        assert "+/-" in text
    text = warpsight("report", "--all", path).stdout
    assert text.split("\n\n")[1].startswith("100 steps after")
    assert "window" not in text
    rows = csv.DictReader(io.StringIO(warpsight("report", "--all", path, "--format", "csv").stdout))
    assert any(row["section"] == "lines" and row["error_ns"] for row in rows)


def test_untimed_work_is_not_idle_time(tmp_path):
    path = with_untimed_work(tmp_path / "run.json")
    result = report(path)
    row = result["budget"][0]
    assert (row["cause"], row["untimed_work"], row["line"]) == ("unknown", True, 11)
    assert row["time_ns"] == result["steps"]["measured_count"] * 3_000_000
    assert by_key(result["lines"], "line")[11]["untimed_kernels"] == 50
    assert result["sampling"]["untimed_work_ns"] == 150_000_000
    assert result["findings"] == result["unfinished"] == []
    assert result["completeness"]["complete"]
    text = words(warpsight("report", "--all", path).stdout)
    assert "GPU computing 25%, in untimed work 75%, idle 0%" in text
    assert "Untimed work on the GPU train.py:11" in text
    assert "mystery 50 never timed" in text


@pytest.mark.parametrize(("variance", "found"), [(0, True), (10**12, False)])
def test_idle_time_within_the_error_is_no_finding(tmp_path, variance, found):
    run = SampledRun()
    for _ in range(100):
        run.launch("kernel", 1000, 10, variance=variance)
        run.wait(11)
        run.now += 150
    result = report(run.write(tmp_path / "run.json"))
    assert ("blocking_synchronization" in rules(result)) == found


def test_a_window_breaks_no_step(tmp_path):
    run = SampledRun()
    for step in range(60):
        if step in (20, 30):
            run.note(RESUMED_NOTE if step == 20 else PAUSED_NOTE, STANDBY)
        run.launch("kernel", 1000, 10, "traced" if 20 <= step < 30 else "estimated")
        run.wait(11)
    result = report(run.write(tmp_path / "run.json"))
    assert (result["steps"]["scope"], result["steps"]["count"]) == ("run", 60)
    assert sum(row["time_ns"] for row in result["budget"]) == result["steps"]["total_ns"]
    assert result["devices"][0]["error_count"] == 0


@pytest.mark.parametrize(("seen", "flops"), [(range(20, 25), 2 * 1024**3), ((), None)])
def test_a_steps_flops_are_of_all_its_calls_or_unknown(tmp_path, seen, flops):
    run = SampledRun()
    for step in range(100):
        run.launch("nvjet_product", 100, 10, operator=PRODUCT if step in seen else "aten::mm")
        run.wait(11)
    result = report(run.write(tmp_path / "run.json"))
    assert result["steps"]["flops_per_step"] == pytest.approx(flops)
    if flops:
        assert result["steps"]["flops_inferred_share"] == pytest.approx(0.95, abs=0.01)
        (shaped,) = (row for row in result["operators"] if row["shapes"])
        assert shaped["flops_per_second"] == pytest.approx(flops / 100e-6, rel=0.001)


def test_attention_that_was_seen_in_a_few_steps_is_found(tmp_path):
    operators = [
        "aten::bmm\t8,512,64;8,64,512;\tfloat16;float16;\t",
        "aten::_softmax\t8,512,512;\tfloat16;\t",
        "aten::bmm\t8,512,512;8,512,64;\tfloat16;float16;\t",
    ]
    run = SampledRun()
    for step in range(100):
        for line, operator in enumerate(operators, 10):
            known = operator if step < 2 else operator.split("\t")[0]
            run.launch(f"kernel_{line}", 300, line, operator=known)
        run.wait(13)
    finding = by_key(report(run.write(tmp_path / "run.json"))["findings"], "rule")["math_attention"]
    assert finding["line"] == 11
    assert "took all of the kernel time" in finding["message"]


@pytest.mark.parametrize(("grows", "cause", "line"), [("gpu", "compute", 11), ("cpu", "host", 13)])
def test_a_slowdown_names_what_grew(tmp_path, grows, cause, line):
    run = SampledRun()
    for step in range(300):
        extra = 20_000 if step >= 200 else 0
        run.launch("first", 20_000, 10)
        run.launch("second", 5000 + extra * (grows == "gpu"), 11)
        run.wait(12)
        run.host(5000 + extra * (grows == "cpu"), 13)
    result = report(run.write(tmp_path / "run.json"))
    (slowdown,) = result["standby"]["slowdowns"]
    assert (slowdown["cause"], slowdown["line"], slowdown["last_step"]) == (cause, line, None)
    assert slowdown["first_step"] == pytest.approx(201, abs=3)
    assert slowdown["extra_ns"] == pytest.approx(20e6, rel=0.1)
    assert by_key(result["findings"], "rule")["slowdown"]["line"] == line


def test_diff_allows_for_the_errors(tmp_path):
    def compare(variance, status):
        old = steady(tmp_path / "old.json", 1000, variance)
        new = steady(tmp_path / "new.json", 1100, variance)
        return warpsight(
            "diff", old, new, "--fail-over=5%", "--gate=kernel_time", status=status
        ).stdout

    assert "regressed" in compare(10**8, 1)
    text = words(compare(10**12, 0))
    assert "within the error" in text and "both runs were sampled" in text
    traced = steady(tmp_path / "traced.json", sampled=False)
    (warning,) = as_json("diff", traced, tmp_path / "old.json")["warnings"]
    assert warning.startswith("NEW was sampled and OLD was traced")


def test_exports_say_where_each_time_comes_from(tmp_path):
    path = steady(tmp_path / "run.json")
    for name in ("sqlite", "chrome", "perfetto", "pprof", "folded"):
        message = warpsight("export", path, "--to", name, "-o", tmp_path / name).stderr
        assert "times are estimates" in message and "incomplete" not in message
    assert b"times are estimates" in (tmp_path / "perfetto").read_bytes()
    assert b"times are estimates" in gzip.decompress((tmp_path / "pprof").read_bytes())
    query = "SELECT measure, count(*), sum(variance_ns2) FROM kernels GROUP BY 1 ORDER BY 1"
    assert sqlite3.connect(tmp_path / "sqlite").execute(query).fetchall() == [
        ("estimated", 90, 90 * 10**8),
        ("timed", 10, 0),
        ("traced", 100, None),
    ]


def test_untimed_work_is_exported(tmp_path):
    path = with_untimed_work(tmp_path / "run.json")
    warpsight("export", path, "--to", "chrome", "-o", tmp_path / "again.json")
    before, after = report(path), report(tmp_path / "again.json")
    assert all(before[key] == after[key] for key in ("budget", "sampling", "kernels"))
    folded = warpsight("export", path, "--to", "folded", "-o", "-").stdout
    assert "train.py:11);Untimed work 150000000" in folded


def test_which_says_that_there_are_no_grid_ids(tmp_path):
    answer = as_json("which", steady(tmp_path / "run.json"), "--grid-id", 5, status=1)
    assert "grid ids, and so stamps, only in its windows" in " ".join(answer["notes"])


def test_real_waste_is_found_and_mended_programs_have_none(tmp_path):
    with tarfile.open(FIXTURES / "waste.tar.gz") as archive:
        archive.extractall(tmp_path / "exact")
    captures = sorted((tmp_path / "exact").iterdir())
    for capture in captures:
        rule, version = capture.name.split("-")
        (tmp_path / capture.name).mkdir()
        found = rules(report(sample(capture, tmp_path / capture.name)))
        assert found == ({rule} if version == "wasteful" else {*UNCOVERED.get(rule, [])}), capture
    assert len(captures) == 20


@pytest.mark.parametrize("fault", FAULTS)
def test_a_ranks_fault_is_named_from_sampled_collectives(tmp_path, fault):
    simulate(tmp_path / "job", 16, 3, fault)
    exact, sampled = report(tmp_path / "job"), report(sample(tmp_path / "job", tmp_path))

    def verdicts(result):
        rows = result["findings"]
        return [(row["rule"], row["rank"], row["line"]) for row in rows if row["rule"] in RULES]

    assert verdicts(sampled) == verdicts(exact)
    assert bool(verdicts(sampled)) == bool(FAULTS[fault])


def test_estimated_collectives_keep_their_wait_and_bandwidth(tmp_path):
    simulate(tmp_path / "job", 8, 1, "sleep")
    exact, sampled = (
        by_key(report(capture)["collectives"], "name")["all_reduce"]
        for capture in (tmp_path / "job", sample(tmp_path / "job", tmp_path))
    )
    for key in ("count", "time_ns", "wait_time_ns", "bus_bytes_per_second"):
        assert sampled[key] == pytest.approx(exact[key], rel=0.1), key


def test_top_and_serve_say_that_times_are_estimates(host):
    capture = sample(FIXTURES / "loops" / "server.warpsight", host.folder)
    error = report(capture)["devices"][0]["error_ns"]
    screen = words(warpsight("top", capture, env=host.watcher_env()).stdout)
    assert "times are estimates" in screen and "+/-" in screen and "decode" in screen
    with serving(capture, env=host.watcher_env()) as server:
        assert eventually(lambda: server.series("job_sampled"))[0][1] == 1
        assert len(server.values("job_untimed_work_seconds_total")) == 1
        assert server.series("job_kernel_executions_total")[0][1] == 977
        assert server.series("job_kernel_time_error_seconds")[0][1] == pytest.approx(error / 1e9)
