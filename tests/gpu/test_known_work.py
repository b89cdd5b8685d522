import pytest
from harness import MIB, error_counts, kernel_counts, range_counts, record
from peers import BUILD

KNOWN_WORK = BUILD / "tests" / "gpu" / "known_work"


def check_every_figure(result):
    assert kernel_counts(result) == {
        "plain": 100,
        "on_own_stream": 7,
        "in_graph": 15,
        "one_millisecond": 10,
    }
    assert 10e6 <= result["kernels"][0]["total_ns"] <= 10.2e6
    (device,) = result["devices"]
    assert device["device_id"] is not None
    assert (device["memory_transfers_to_device"], device["bytes_to_device"]) == (3, 12 * MIB)
    assert (device["memory_transfers_from_device"], device["bytes_from_device"]) == (2, 2 * MIB)
    assert device["transfers"]["on_device"]["bytes"] == 8 * MIB
    assert device["transfers"]["memset"]["bytes"] == 2 * MIB
    assert device["peak_memory_usage"] == 320 * MIB
    assert device["mean_utilization"] is not None
    assert error_counts(result) == {
        ("cudaSetDevice", 101): 1,
        ("cudaMalloc", 2): 2,
        ("cudaLaunchKernel", 1): 1,
    }
    assert device["error_count"] == 3
    assert range_counts(result) == {
        "plain": 100,
        "captured": 0,
        "replayed": 15,
        "replayed/captured": 15,
    }
    assert result["completeness"] == {
        "complete": True,
        "recorded": 132,
        "untimed": 0,
        "dropped": 0,
        "reasons": [],
        "gaps": [],
    }


@pytest.mark.parametrize("api", ["default", "all"])
def test_every_figure_is_exact(tmp_path, cupti, api):
    env, is_version = cupti
    result = record(tmp_path / "c", KNOWN_WORK, "everything", env=env, flags=["--api", api])
    print(result["process"].stderr)
    assert is_version(result["run"]["cupti_version"])
    check_every_figure(result)


def test_every_allocator_counts_towards_the_peak(tmp_path, cupti):
    result = record(tmp_path / "c", KNOWN_WORK, "allocators", env=cupti[0])
    (device,) = result["devices"]
    assert device["peak_memory_usage"] / MIB == 2 + 4 + 8 + 16 + 32 + 64 + 128
    assert device["peak_managed_memory"] == 3 * MIB
    assert device["peak_pinned_memory"] == 11 * MIB
    assert result["errors"] == []
    assert result["completeness"]["complete"]
