import subprocess
import sys

import pytest
from harness import environment, report, require
from peers import ROOT

WORK = """
import contextlib, sys, torch, warpsight
with warpsight.record() if sys.argv[1] == "record" else contextlib.nullcontext() as recording:
    data = torch.ones(1 << 20).cuda()
    for _ in range(100):
        with warpsight.range("step"):
            data.mul_(1.01)
    data.cpu()
    data.add_(1)  # It is still queued when the block ends.
torch.cuda.synchronize()
if recording:
    recording.save(sys.argv[2])
    print(recording, warpsight.Device(index=0).architecture, warpsight.CudaMemoryInfo.query())
"""


def test_the_wheel_records_pytorch_alike_both_ways(tmp_path):
    require("torch")
    built = next((ROOT / "dist").glob("*abi3*.whl"), None) or pytest.skip(
        "needs ./dev wheel before ./dev pack"
    )
    site = tmp_path / "site"
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--no-index", "--target", site, built], check=True
    )
    env = environment({"PYTHONPATH": site})
    script = [sys.executable, "-c", WORK]
    subprocess.run([site / "bin" / "warpsight", "doctor"], env=env, check=True)
    subprocess.run(
        [site / "bin" / "warpsight", "run", "-o", tmp_path / "run", "--", *script, "run"],
        env=env,
        check=True,
    )
    subprocess.run([*script, "record", tmp_path / "record"], env=env, check=True)
    for result in (report(tmp_path / "run"), report(tmp_path / "record")):
        (gpu,) = result["devices"]
        counts = [gpu[key] for key in ("kernel_executions", "bytes_to_device", "bytes_from_device")]
        assert counts == [101, 4 << 20, 4 << 20]
        assert result["ranges"][0]["kernel_executions"] == 100
        assert result["completeness"]["complete"]
