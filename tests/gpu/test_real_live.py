import subprocess
import sys

from harness import record, report, require, warpsight
from peers import ROOT, WARPSIGHT
from serving import eventually, serving

RANKS = """
import os, sys, time, torch, torch.distributed as dist
dist.init_process_group("gloo")
data = torch.ones(1 << 18, device="cuda")
for _ in range(40):
    if os.environ["RANK"] == sys.argv[1]:
        time.sleep(0.05)
    data.mul_(0.5)
    dist.all_reduce(data)
    torch.cuda.synchronize()
dist.destroy_process_group()
"""


def test_the_served_counters_of_a_live_job_equal_its_report(tmp_path):
    require("torch")
    train = [sys.executable, ROOT / "bench" / "train_step.py", "launch-bound", "300"]
    with serving() as server:
        with subprocess.Popen([WARPSIGHT, "run", "-o", tmp_path / "live", "--", *train]):
            eventually(
                lambda: any(server.values("job_kernel_executions_total", job_id="live")), 120
            )
            assert "Job live" in warpsight("top").stdout
        eventually(lambda: server.values("job_running", job_id="live") == [0])
        (device,) = report(tmp_path / "live")["devices"]
        server.assert_equals_report(device, job_id="live")
        assert server.values("gpu_up", uuid=device["uuid"]) == [1]
        assert server.get("/healthz")[0] == 200


def test_a_slowed_rank_under_torchrun_is_named(tmp_path):
    require("torch")
    (tmp_path / "ranks.py").write_text(RANKS)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    for slow in range(2):
        result = record(tmp_path / str(slow), *torchrun, tmp_path / "ranks.py", slow)
        print(result["process"].stderr)
        rows = [(row["rank"], row["status"], row["straggler"]) for row in result["ranks"]]
        assert rows == [(rank, "finished", rank == slow) for rank in range(2)]
