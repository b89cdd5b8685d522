"""Jobs that are started with only a node's variables are found, labelled and explained."""

import subprocess
import sys

from harness import as_json, environment, report, require, warpsight
from lined import tagged_lines
from peers import BUILD, ROOT
from serving import eventually, serving

SOLVER = BUILD / "tests" / "gpu" / "solver"


def node_env(folder):
    return environment(
        {
            "WARPSIGHT_NODE": folder,
            "LD_PRELOAD": BUILD / "lib" / "libwarpsight_hooks.so",
            "NVTX_INJECTION64_PATH": BUILD / "lib" / "libwarpsight_recorder.so",
            "SLURM_JOB_ID": 4711,
            "SLURM_JOB_ACCOUNT": "vision",
        }
    )


def only_job(folder):
    print(warpsight("jobs", folder).stdout)
    (job,) = as_json("jobs", folder)["jobs"]
    print(warpsight("report", job["path"]).stdout)
    assert (job["status"], job["account"], job["slurm_job"]) == ("finished", "vision", "4711")
    return job


def test_a_pytorch_job(tmp_path):
    require("torch")
    env = node_env(tmp_path)
    asking = "import torch; assert torch.cuda.is_available()"
    subprocess.run([sys.executable, "-c", asking], env=env, check=True)
    subprocess.run([sys.executable, ROOT / "examples" / "wasteful.py"], env=env, check=True)
    job = only_job(tmp_path)
    assert job["command"].endswith(" wasteful.py") and job["file"].endswith("wasteful.py")
    assert job["rule"] and job["wasted_time_ns"] > job["steps"] * job["step_time_ns"] / 4


def test_a_cpp_job(tmp_path):
    subprocess.run([SOLVER, "host_work", "400"], env=node_env(tmp_path), check=True)
    job = only_job(tmp_path)
    lines = tagged_lines(ROOT / "tests" / "gpu" / "solver.cu")
    places = {(row["cause"], row["line"]) for row in report(job["path"])["budget"][:2]}
    assert job["command"] == "solver"
    assert places == {("host", lines["compute"]), ("io", lines["write"])}


def test_serve_has_the_job_and_the_gpus_traffic(tmp_path):
    with (
        serving(tmp_path) as server,
        subprocess.Popen([SOLVER, "host_work", "800"], env=node_env(tmp_path)),
    ):
        eventually(lambda: server.values("job_wasted_seconds", account="vision"))
        print(server.get("/metrics")[1])
        assert 10 < server.values("gpu_memory_temperature_celsius")[0] < 110
        eventually(lambda: server.values("gpu_pcie_bytes_per_second", direction="received")[0])
