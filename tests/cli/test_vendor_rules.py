"""What NVIDIA's headers and Slurm's say of their rarer calls and values."""

import pytest
from harness import MIB, warpsight

NEWEST = {"FAKE_CUPTI_VERSION": 130501, "FAKE_CUDA_VERSION": 13050}
PEAKS = ["peak_memory_usage", "peak_managed_memory", "peak_pinned_memory"]


def peaks(result):
    return {
        (device["device_id"], name): device[name] / MIB
        for device in result["devices"]
        for name in PEAKS
        if device[name]
    }


@pytest.mark.parametrize("in_child", [0, 1])
@pytest.mark.parametrize("version", [1, 2, 3])
def test_memory_nodes_count_while_their_graph_runs(host, version, in_child):
    source = f"""
        begin_capture(); launch("k"); add_memory_nodes({version}, 6 * MIB, {in_child})
        launch_graph(end_capture(), 0); synchronize()
        allocate("plain", MIB)
    """
    assert peaks(host.record(source, **NEWEST)) == {(0, "peak_memory_usage"): 6}


@pytest.mark.parametrize(
    ("allocator", "peak"),
    [("managed_pool", (0, "peak_managed_memory")), ("locality_domain", (1, "peak_memory_usage"))],
)
def test_memory_is_filed_where_it_lives(host, allocator, peak):
    assert peaks(host.record(f'allocate("{allocator}", 6 * MIB)')) == {peak: 6}


def test_a_terminated_mps_client_has_one_error_and_not_one_for_each_later_call(host):
    source = 'launch("k"); synchronize(); break_context(810); launch("k", times=3); synchronize()'
    (error,) = host.record(source)["errors"]
    assert (error["code"], error["count"]) == (810, 1)


def test_waiting_for_an_execution_context_is_a_synchronisation(host):
    host.record('launch("k"); synchronize_execution_context()', **NEWEST)
    trace = host.folder / "trace.json"
    warpsight("export", host.capture, "--to", "chrome", "-o", trace)
    assert "cudaExecutionCtxSynchronize" in trace.read_text()


@pytest.mark.parametrize("size", ["SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"])
@pytest.mark.parametrize(("step", "ranks"), [(4294967290, []), (3, [0])])
def test_an_interactive_slurm_shell_is_no_rank(host, size, step, ranks):
    slurm = {"SLURM_JOB_ID": 7, "SLURM_STEP_ID": step, "SLURM_PROCID": 0, size: 2}
    result = host.record('launch("k"); synchronize()', **slurm)
    assert [row["rank"] for row in result["ranks"] if row["kernel_executions"]] == ranks
    assert result["completeness"]["complete"] == (not ranks)
