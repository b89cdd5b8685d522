"""The real recorder, driven end to end by the fake driver."""

import subprocess

import pytest
from harness import MIB, error_counts, kernel_counts, reasons
from peers import BUILD


@pytest.mark.parametrize("version", [130001, 24])
def test_kernels_and_copies_are_exact(host, version):
    result = host.record(
        """
        for duration in range(1, 101):
            launch("_Z5scaleIfEvPT_", duration * 1000)
        launch("other", 500, times=6000)
        copy(TO_DEVICE, 4 * MIB); copy(TO_DEVICE, MIB); copy(FROM_DEVICE, 100)
        copy(ON_DEVICE, 7); copy(PEER, 9); memset(64)
        synchronize()
        """,
        FAKE_CUPTI_VERSION=version,
    )
    (variant,) = result["kernels"][0].pop("variants")
    assert (variant["count"], variant["total_ns"]) == (100, 5_050_000)
    assert result["kernels"][0] == {
        "timed": 100,
        "untimed": 0,
        "error_ns": None,
        "explaining_argument": None,
        "name": "void scale<float>(float*)",
        "short_name": "scale",
        "definition": {"file": None, "line": None, "function": None},
        "count": 100,
        "total_ns": 5_050_000,
        "mean_ns": 50_500,
        "min_ns": 1000,
        "median_ns": 50_000,
        "p99_ns": 99_000,
        "max_ns": 100_000,
    }
    (device,) = result["devices"]
    assert device["kernel_executions"] == 6100
    assert device["total_kernel_time_ns"] == device["busy_time_ns"] == 8_050_000
    assert device["avg_kernel_time_ns"] == 8_050_000 // 6100
    assert (device["memory_transfers_to_device"], device["bytes_to_device"]) == (2, 5 * MIB)
    assert (device["memory_transfers_from_device"], device["bytes_from_device"]) == (1, 100)
    moved = {kind: totals["bytes"] for kind, totals in device["transfers"].items()}
    assert (moved["on_device"], moved["peer"], moved["memset"]) == (7, 9, 64)
    assert device["transfers"]["to_device"]["bytes_per_second"] == 16e9
    assert device["error_count"] == 0
    assert result["completeness"]["complete"]
    assert result["run"]["cupti_version"] == version


def test_a_batch_of_copies_counts_as_its_copies(host):
    result = host.record("copy(TO_DEVICE, 300, count=3); synchronize()")
    assert result["devices"][0]["memory_transfers_to_device"] == 3


def test_overlapping_kernels_are_busy_only_once(host):
    result = host.record(
        'launch("long", 900_000_000); launch("short", 1000, stream=1, times=3000); synchronize()'
    )
    (device,) = result["devices"]
    assert device["total_kernel_time_ns"] == 903_000_000
    assert device["busy_time_ns"] == 900_000_000


def test_graph_nodes_count_at_each_replay_and_not_at_capture(host):
    result = host.record("""
        begin_capture(); launch("node", times=3); graph = end_capture()
        for _ in range(5):
            launch_graph(graph, 1)
        synchronize()
    """)
    assert kernel_counts(result) == {"node": 15}
    assert result["completeness"]["complete"]


def test_kernels_without_times_are_counted_but_not_timed(host):
    result = host.record('launch("done", 2000); synchronize(); launch("slow", 10**11, times=2)')
    (device,) = result["devices"]
    assert (device["kernel_executions"], device["total_kernel_time_ns"]) == (3, 2000)
    assert device["avg_kernel_time_ns"] == 2000
    assert result["kernels"][1]["mean_ns"] is None
    assert (result["completeness"]["complete"], result["completeness"]["untimed"]) == (False, 2)


def test_devices_are_joined_by_uuid_whatever_their_ordinal(host):
    child = host.program('launch("child", times=4); synchronize()', "child.py")
    result = host.record(
        f"""
        launch("first"); synchronize()
        set_device(1); launch("second", times=2); synchronize()
        subprocess.run({list(map(str, child))}, env={{**os.environ, "CUDA_VISIBLE_DEVICES": "2"}})
        """,
        CUDA_VISIBLE_DEVICES="5,2",
    )
    seen = [
        (row["device_id"], row["uuid"][:8], row["kernel_executions"], row["mean_utilization"])
        for row in result["devices"]
    ]
    assert seen == [(2, "GPU-a2a2", 6, 42), (5, "GPU-a5a5", 1, 45)]
    assert result["devices"][0]["current_utilization"] == 42
    assert result["run"]["processes"] == 2


def test_without_nvml_its_figures_are_null(host):
    result = host.record('launch("k"); synchronize()', FAKE_NVML_INIT=18)
    (device,) = result["devices"]
    assert device["kernel_executions"] == 1
    assert (
        device["device_id"] is device["mean_utilization"] is device["current_utilization"] is None
    )
    assert "mismatch" in reasons(result)


def test_the_peak_covers_every_allocator_and_a_brief_spike(host):
    result = host.record("""
        allocate("plain", 1000 * MIB); reset_device()
        allocate("plain", 1 * MIB); allocate("async", 2 * MIB)
        handle = allocate("physical", 4 * MIB); map_memory(handle); free("physical", handle)
        gone = allocate("physical", 100 * MIB); at = map_memory(gone)
        free("physical", gone); unmap_memory(at)
        allocate("managed", 5 * MIB); free("pinned", allocate("pinned", 6 * MIB))
        allocate("pinned", 3 * MIB)
        begin_capture(); free("async", allocate("async", 2000 * MIB)); graph = end_capture()
        allocate("plain", 8 * MIB)
        launch_graph(graph, 0); launch_graph(graph, 0)
    """)
    (device,) = result["devices"]
    assert device["peak_memory_usage"] == 2015 * MIB
    assert (device["peak_managed_memory"], device["peak_pinned_memory"]) == (5 * MIB, 6 * MIB)


def test_the_peak_adds_up_processes_only_while_they_overlap(host):
    child = list(map(str, host.program('allocate("plain", 30 * MIB)', "child.py")))
    result = host.record(f"""
        subprocess.run({child}); subprocess.run({child})
        held = allocate("plain", 20 * MIB); subprocess.run({child}); free("plain", held)
        allocate("plain", 40 * MIB)
    """)
    assert result["devices"][0]["peak_memory_usage"] == 50 * MIB


@pytest.mark.parametrize("api", ["default", "all"])
def test_each_failure_counts_once(host, api):
    result = host.record(
        """
        set_device(99); query_stream()
        allocate("plain", 1 << 50); allocate("plain", 1 << 50); allocate("physical", 1 << 50)
        launch("too_wide", block=4096)
        launch("fault"); synchronize(); synchronize(); launch("after"); allocate("plain", 1)
        """,
        flags=["--api", api],
    )
    assert error_counts(result) == {
        ("cudaSetDevice", 101): 1,
        ("cudaMalloc", 2): 2,
        ("cuMemCreate", 2): 1,
        ("cudaLaunchKernel", 1): 1,
        ("cudaDeviceSynchronize", 700): 1,
    }
    assert [(row["name"], row["device_id"]) for row in result["errors"][:3]] == [
        ("cudaErrorInvalidDevice", None),
        ("cudaErrorMemoryAllocation", 0),
        ("CUDA_ERROR_OUT_OF_MEMORY", 0),
    ]
    assert result["devices"][0]["error_count"] == 5


def test_records_that_cupti_dropped_make_the_report_incomplete(host):
    result = host.record('launch("k"); synchronize()', FAKE_CUPTI_DROPPED=17)
    assert not result["completeness"]["complete"]
    assert "17 other events were dropped" in reasons(result)


def test_the_recorder_exports_only_its_entry_points():
    library = BUILD / "lib" / "libwarpsight_recorder.so"
    symbols = subprocess.check_output(["nm", "-Dj", "--defined-only", library], text=True)
    assert symbols.split() == [
        "InitializeInjection",
        "InitializeInjectionNvtx2",
        "InitializeInjectionNvtxExtension",
        "warpsight_attach_v1",
        "warpsight_attachment_v1",
        "warpsight_tap_v1",
    ]
