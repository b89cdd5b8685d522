"""`jobs`, and the Parquet export, on a folder of many captures."""

import collections
import csv
import re
import shutil
import sqlite3

import duckdb
import pyarrow.parquet
import pytest
from harness import FIXTURES, as_json, report, warpsight, words
from peers import ROOT

ODD = "=a\x1b[2J<b>.warpsight"


@pytest.fixture
def fleet(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = tmp_path / "node"
    shutil.copytree(ROOT / "examples" / "wasteful.warpsight", folder / "team" / "wasteful")
    shutil.copytree(ROOT / "examples" / "heat.warpsight", folder / ODD)
    for name in ("managed", "format-1-ranks", "standby"):
        shutil.copytree(FIXTURES / f"{name}.warpsight", folder / f"{name}.warpsight")
    (folder / "broken.warpsight").mkdir()
    (folder / "broken.warpsight" / "host.wsseg").write_text("no capture")
    return folder


def waste_in(result):
    spared = ("compute", "recording", "unknown")
    return sum(row["time_ns"] for row in result["budget"] if row["cause"] not in spared)


def test_jobs_have_their_reports_figures_and_the_sums_agree(fleet):
    listed = as_json("jobs", fleet, fleet / "team")
    *jobs, broken = listed["jobs"]
    assert (broken["status"], broken["wasted_time_ns"]) == ("damaged", None)
    assert "host.wsseg is damaged" in broken["problem"] and len(jobs) == 5
    wasted = [job["wasted_time_ns"] for job in jobs]
    assert wasted == sorted(wasted, reverse=True)
    for job in jobs:
        result = report(job["path"], status=None)
        assert job["wasted_time_ns"] == waste_in(result) <= job["gpu_time_ns"]
        assert job["step_time_ns"] == (result["steps"] or {}).get("mean_ns")
        largest = max(result["findings"], key=lambda row: row["time_at_stake_ns"] or 0, default={})
        assert job["rule"] == largest.get("rule")
    for sums in ("users", "causes"):
        assert sum(row["wasted_time_ns"] for row in listed[sums]) == sum(wasted) > 0


def test_the_page_says_what_is_damaged_and_names_stay_text(fleet):
    text = warpsight("jobs", fleet).stdout
    assert "page_migration at solver.cu" in words(text) and "1 capture is damaged" in text
    assert "\x1b" not in text and "<b>." not in warpsight("jobs", fleet, "--format=html").stdout
    assert (
        len(list(csv.DictReader(warpsight("jobs", fleet, "--format=csv").stdout.splitlines()))) == 6
    )
    assert "cannot read" in warpsight("jobs", fleet / "absent", status=2).stderr


def test_the_cache_follows_changes_and_may_be_damaged(fleet, tmp_path):
    first = as_json("jobs", fleet)
    cache = tmp_path / "cache" / "warpsight" / "jobs.sqlite"
    with sqlite3.connect(cache) as database:
        database.execute("UPDATE jobs SET command = 'cached'")
    segment = max((fleet / "managed.warpsight").iterdir(), key=lambda file: file.stat().st_size)
    whole = segment.read_bytes()
    segment.write_bytes(whole[:2000] + bytes(100) + whole[2100:])
    shutil.rmtree(fleet / "broken.warpsight")
    commands = {
        (job["command"], job["status"] == "damaged") for job in as_json("jobs", fleet)["jobs"]
    }
    assert commands == {("cached", False), ("solver", True)}
    segment.write_bytes(whole)
    cache.write_text("no database" * 100)
    assert as_json("jobs", fleet)["causes"] == first["causes"]


def opened(folder):
    database = duckdb.connect()
    for table in folder.iterdir():
        database.execute(f"CREATE VIEW {table.name} AS FROM '{table}/*/*.parquet'")
    return database


def test_duckdb_gives_the_reports_totals_from_parquet(fleet, tmp_path):
    out = tmp_path / "fleet"
    assert (
        "broken.warpsight: host.wsseg"
        in warpsight("export", fleet, "--to=parquet", "--events", "-o", out).stderr
    )
    database = opened(out)
    listed = {job["path"]: job for job in as_json("jobs", fleet)["jobs"]}
    for row in pyarrow.parquet.read_table(out / "jobs").drop_columns("date").to_pylist():
        assert row == listed.pop(row["path"])
    assert not listed
    for path in (fleet / "team" / "wasteful", fleet / ODD, fleet / "format-1-ranks.warpsight"):
        result = report(path, status=None)

        def rows(query, path=path):
            return database.execute(f"{query} WHERE path = ? GROUP BY ALL", [str(path)]).fetchall()

        causes = collections.Counter()
        for row in result["budget"]:
            causes[row["cause"]] += row["time_ns"]
        assert dict(rows("SELECT cause, sum(time_ns) FROM budgets")) == causes
        totals = [
            tuple(sum(row[key] for row in result["kernels"]) for key in ("count", "total_ns"))
        ]
        assert rows("SELECT count(*), sum(duration_ns) FROM kernels") == totals
        assert rows("SELECT sum(kernel_executions), sum(total_kernel_time_ns) FROM lines") == totals
        assert sorted(rows("SELECT message FROM findings")) == sorted(
            (row["message"],) for row in result["findings"]
        )
    manual = (ROOT / "docs" / "cluster.md").read_text()
    queries = re.search(r"```sql\n(.*?)```", manual, re.DOTALL)[1].split(";")[:-1]
    assert len(queries) == 3 and all(database.execute(query).fetchall() for query in queries)


def test_a_large_job_has_many_row_groups_and_a_table_may_be_empty(host):
    host.record("launch('k', times=300_000); synchronize()", SLURM_JOB_ID=7)
    out = host.folder / "fleet"
    warpsight("export", host.capture, "--to=parquet", "--events", "-o", out)
    (file,) = out.glob("kernels/*/*.parquet")
    assert pyarrow.parquet.ParquetFile(file).num_row_groups > 1
    query = (
        "SELECT count(DISTINCT grid_id), min(job_id), (SELECT count(*) FROM errors) FROM kernels"
    )
    assert opened(out).execute(query).fetchall() == [(300_000, "7", 0)]
    warpsight("export", host.capture, "--to=sqlite", "-o", host.folder / "job.db")
    with sqlite3.connect(host.folder / "job.db") as database:
        assert database.execute(query).fetchall() == [(300_000, "7", 0)]


def test_parquet_replaces_nothing_and_refuses_a_cut(fleet, tmp_path):
    command = ("export", fleet, "--to=parquet", "-o")
    assert "already exists" in warpsight(*command, tmp_path, status=2).stderr
    assert "whole jobs" in warpsight(*command, tmp_path / "new", "--end=1s", status=2).stderr
    (tmp_path / "empty").mkdir()
    warpsight("export", tmp_path / "empty", "--to=parquet", "-o", tmp_path / "new", status=1)
    assert not list(tmp_path.glob("*new*"))
