import subprocess
import sys

import pytest
from harness import as_json, range_counts, record, report, require
from peers import BUILD, ROOT

RULES = [
    "pageable_copies",
    "synchronous_copies",
    "synchronous_memsets",
    "blocking_synchronization",
    "allocation_in_loop",
    "tiny_copies",
    "launch_bound",
    "gpu_gaps",
    "low_utilization",
    "small_grids",
]


def rules_of(result):
    return [finding["rule"] for finding in result["findings"]]


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_finds_its_waste_and_spares_the_twin(tmp_path, rule):
    program = BUILD / "tests" / "gpu" / "waste"
    assert rule in rules_of(record(tmp_path / "wasteful", program, rule, "wasteful"))
    # A copy that no longer blocks still takes turns with the kernel.
    uncovered = {"exposed_copies"} if rule in ("pageable_copies", "synchronous_copies") else set()
    assert set(rules_of(record(tmp_path / "mended", program, rule, "mended"))) == uncovered


def test_the_tutorial(tmp_path):
    require("torch")
    script = [sys.executable, ROOT / "examples" / "wasteful.py"]
    before = record(tmp_path / "before", *script)
    after = record(tmp_path / "after", *script, "--mended")
    print(before["process"].stderr, after["process"].stderr)
    assert {"pageable_copies", "allocation_in_loop"} <= set(rules_of(before))
    # That one is about the host's installation of Python.
    assert {row["rule"] for row in after["findings"]} <= {"cold_cache"}
    (device,) = as_json("diff", tmp_path / "before", tmp_path / "after")["devices"]
    old, new = (device[side]["transfers"]["to_device"] for side in ("old", "new"))
    assert new["bytes"] == old["bytes"] and new["time_ns"] < old["time_ns"] / 1.5


def test_todays_pytorch_profiler_trace_is_read(tmp_path):
    require("torch")
    source = """if True:
        import sys, torch
        data = torch.ones(1 << 20, device="cuda")
        with torch.profiler.profile(with_stack=True, record_shapes=True) as profile:
            with torch.profiler.record_function("step"):
                for _ in range(50):
                    data.mul_(2)
            data.cpu()
        profile.export_chrome_trace(sys.argv[1])
    """
    subprocess.run([sys.executable, "-c", source, tmp_path / "trace.json.gz"], check=True)
    result = report(tmp_path / "trace.json.gz")
    assert result["completeness"]["complete"]
    assert range_counts(result) == {"step": 50}
    assert result["devices"][0]["bytes_from_device"] == 4 << 20
