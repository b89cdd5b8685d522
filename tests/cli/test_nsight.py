import contextlib
import gzip
import random
import sqlite3

import pytest
from harness import (
    SHARED,
    as_json,
    error_counts,
    kernel_counts,
    needs_samples,
    range_counts,
    reasons,
    report,
    warpsight,
)

WORK = "start, end, globalPid, correlationId, deviceId, contextId, streamId"
SHAPE = (
    "gridX, gridY, gridZ, blockX, blockY, blockZ, "
    "registersPerThread, staticSharedMemory, dynamicSharedMemory"
)
STRINGS = ["cudaLaunchKernel_v7000", "cuLaunchKernel", "scale(float *)", "cudaMalloc_v3020", "kept"]


def global_id(pid, thread=0):
    return 1 << 48 | pid << 24 | thread


def tables():
    """Two processes, each with one GPU that it calls 0. The first has ranges on three threads."""
    main, helper = global_id(10, 10), global_id(10, 11)

    def kernel(pid, start, correlation):
        return (start, start + 50, global_id(pid), correlation, 0, 1, 7, 2, correlation, *[1] * 9)

    return {
        "StringIds(id INTEGER PRIMARY KEY, value)": list(enumerate(STRINGS)),
        "TARGET_INFO_GPU(id, name, uuid)": [(0, "First", "AA"), (1, "Second", "bb")],
        "TARGET_INFO_CUDA_DEVICE(gpuId, cudaId, pid)": [(1, 0, 10), (0, 0, 20)],
        "CUPTI_ACTIVITY_KIND_RUNTIME(start, end, globalTid, correlationId, nameId, returnValue)": [
            (300, 310, helper, 2, 0, 0),
            (110, 120, main, 1, 0, 0),
            (112, 118, main, 1, 1, 0),
            (500, 510, main, 3, 3, 2),
            (110, 120, global_id(20, 20), 1, 0, 0),
        ],
        f"CUPTI_ACTIVITY_KIND_KERNEL({WORK}, demangledName, gridId, {SHAPE})": [
            kernel(10, 900, 1),
            kernel(10, 920, 2),
            kernel(20, 105, 1),
        ],
        "NVTX_EVENTS(start, end, globalTid, eventType, text, textId, domainId)": [
            (100, 200, main, 59, None, 4, 1),
            (100, 400, main, 59, "step", None, 0),
            (5, None, main, 75, "library", None, 1),
            (0, 999, global_id(30, 30), 59, "no CUDA", None, 0),
        ],
    }


def export(path, contents):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        for table, rows in contents.items():
            database.execute(f"CREATE TABLE {table}")
            for row in rows:
                database.execute(
                    f"INSERT INTO {table.split('(')[0]} VALUES ({', '.join('?' * len(row))})", row
                )
    return path


@pytest.fixture
def small(tmp_path):
    return export(tmp_path / "odd ?name#%41.db", tables())


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("2023.1_v100", (1, 13935631, 0, 0, 0, 0)),
        ("2025.1_nvfuser", (18, 10167602, 2, 394002434, 0, 0)),
        ("2025.5_rtx3090", (68, 158532, 4, 160, 15, 120)),
    ],
)
@needs_samples
def test_public_exports_give_their_known_figures(name, figures):
    (device,) = report(SHARED / "nsys" / f"{name}.sqlite")["devices"]
    keys = "kernel_executions total_kernel_time_ns memory_transfers_to_device bytes_to_device"
    keys += " memory_transfers_from_device bytes_from_device"
    assert tuple(device[key] for key in keys.split()) == figures
    assert device["peak_memory_usage"] is device["mean_utilization"] is None


def test_processes_gpus_ranges_and_errors(small):
    result = report(small)
    keys = ("uuid", "name", "kernel_executions", "busy_time_ns", "error_count", "host")
    assert [tuple(device[key] for key in keys) for device in result["devices"]] == [
        ("GPU-aa", "First", 1, 50, 0, None),
        ("GPU-bb", "Second", 2, 70, 1, None),
    ]
    assert range_counts(result) == {"step": 2, "step/kept": 1}
    assert [(row["inherited_kernels"], row["domain"]) for row in result["ranges"]] == [
        (1, None),
        (0, "library"),
    ]
    assert error_counts(result) == {("cudaMalloc", 2): 1}
    assert result["completeness"]["complete"]


def test_which_needs_a_pid_where_ids_repeat(small):
    assert [match["ambiguous"] for match in as_json("which", small, "--grid-id", 1)["matches"]] == [
        True,
        True,
    ]
    (match,) = as_json("which", small, "--correlation-id", 1, "--pid", 10)["matches"]
    assert (match["start_ns"], match["ranges"], match["api"]) == (
        900,
        ["step", "kept"],
        "cudaLaunchKernel",
    )


def test_memory_events_give_a_peak(tmp_path):
    columns = "start, globalPid, deviceId, address, bytes, memKind, memoryOperationType"
    table = f"CUDA_GPU_MEMORY_USAGE_EVENTS({columns})"
    changes = [(1, 70, 2, 0), (2, 70, 2, 1), (3, 50, 2, 0), (4, 999, 1, 0)]
    rows = [(time, global_id(10), 0, 1, *rest) for time, *rest in changes]
    device = report(export(tmp_path / "x", {**tables(), table: rows}))["devices"][1]
    assert (device["peak_memory_usage"], device["peak_pinned_memory"]) == (70, 999)


def test_the_layout_of_2021_and_before_gives_the_same_work(tmp_path, small):
    old = {name: rows for name, rows in tables().items() if not name.startswith(("TARGET", "NVTX"))}
    old["TARGET_INFO_GPU(vmId, deviceId, name, pciBusLocation)"] = [(0, 0, "Tesla V100", "0:1")]
    old["TARGET_INFO_CUDA_GPU(deviceId, name, numMultiprocessors)"] = [(0, "Tesla V100", 80)]
    old["TARGET_INFO_SESSION_START_TIME(utcTime, localTime)"] = [("2020", "2020")]
    old["NVTX_EVENTS(start, end, globalTid, eventType, text)"] = [
        (100, 400, global_id(10, 10), 59, "step")
    ]
    result = report(export(tmp_path / "old", old))
    assert kernel_counts(result) == kernel_counts(report(small)) and range_counts(result) == {
        "step": 2
    }
    assert {device["name"] for device in result["devices"]} == {"Tesla V100"}


def test_migrations_and_faults_are_read(tmp_path):
    pid, contents = global_id(10), tables()
    contents[f"CUPTI_ACTIVITY_KIND_MEMCPY({WORK}, bytes, copyKind, migrationCause)"] = [
        (905, 910, pid, None, 0, 1, 7, 4096, 11, 2),
        (2000, 2100, pid, None, 0, 1, 7, 8192, 12, 1),
    ]
    columns = "start, end, globalPid, deviceId, address, numberOfPageFaults"
    contents[f"CUDA_UM_GPU_PAGE_FAULT_EVENTS({columns})"] = [(902, 912, pid, 0, 0, 7)]
    contents["CUDA_UM_CPU_PAGE_FAULT_EVENTS(start, globalPid, address)"] = [(3000, pid, 0)]
    result = report(export(tmp_path / "x", contents))
    (row,) = result["migrations"]
    assert (row["bytes_to_device"], row["bytes_from_device"], row["faults"]) == (4096, 8192, 8)
    causes = {cause["by"]: (cause["kernel"], cause["time_ns"]) for cause in row["causes"]}
    assert causes["kernel"] == ("scale(float *)", 10) and len(causes) == 3
    assert [row["time_ns"] for row in result["budget"] if row["cause"] == "migration"] == [10]


def test_whole_graphs_ask_for_the_flag(tmp_path):
    path = export(tmp_path / "x", {**tables(), "CUPTI_ACTIVITY_KIND_GRAPH_TRACE(start)": [(1,)]})
    assert "--cuda-graph-trace=node" in reasons(report(path))
    assert "--cuda-graph-trace=node" in warpsight("which", path, "--grid-id", 9, status=1).stdout


def test_it_is_only_read_and_may_be_gzipped(small, tmp_path):
    before = small.read_bytes()
    (tmp_path / "packed").write_bytes(gzip.compress(before))
    assert report(tmp_path / "packed", env={"TMPDIR": tmp_path}) == report(small, small)
    assert small.read_bytes() == before
    assert len(list(tmp_path.iterdir())) == 2


def test_cut_and_foreign_files(small, tmp_path):
    for size in (50, 4096, len(small.read_bytes()) - 1):
        (tmp_path / "cut").write_bytes(small.read_bytes()[:size])
        assert "cut" in warpsight("report", tmp_path / "cut", status=2).stderr.replace(
            str(tmp_path / "cut"), ""
        )
    foreign = export(tmp_path / "foreign", {"songs(title)": []})
    assert "not an export of Nsight Systems" in warpsight("report", foreign, status=2).stderr
    (tmp_path / "my run.nsys-rep").write_text("NVIDIA Tegra Profiler Report 2025")
    message = warpsight("report", "my run.nsys-rep", cwd=tmp_path, status=2).stderr
    assert "nsys export --type sqlite --output 'my run.sqlite' 'my run.nsys-rep'" in message


def test_any_values_give_a_report_or_an_error(tmp_path):
    chance = random.Random(1)
    odd = [None, -1, 0, 2**63 - 1, -(2**63), "text", 1.5, b"\xff"]
    for number in range(40):
        contents = tables()
        for rows in list(contents.values())[1:]:
            rows[:] = [
                [chance.choice(odd) if chance.random() < 0.15 else v for v in row] for row in rows
            ]
        path = export(tmp_path / str(number), contents)
        assert warpsight("report", path, status=None).returncode in (0, 1, 2)
