"""Two ranks on one card, under torchrun."""

import os
import signal
import subprocess
import sys

import pytest
from harness import as_json, record, report, require, warpsight
from peers import WARPSIGHT
from serving import eventually

JOB = """import os, sys, time, torch, torch.distributed as dist
backend, victim, rank = sys.argv[1], int(sys.argv[2]), int(os.environ["RANK"])
# NCCL takes two ranks on one card only if they seem to be on two hosts.
os.environ.update(NCCL_HOSTID=f"host{{rank}}", NCCL_SOCKET_IFNAME="lo")
dist.init_process_group(backend)
weight = torch.ones(2048, 2048, device="cuda", requires_grad=True)
optimizer = torch.optim.SGD([weight], 0)
for step in range(40):
    (weight @ weight).sum().backward()
    if rank == victim: {fault}
    dist.all_reduce(weight.grad); torch.cuda.synchronize()
    optimizer.step(); optimizer.zero_grad()
dist.destroy_process_group()
"""
FAULT_LINE = 10
pytestmark = pytest.mark.parametrize(("backend", "victim"), [("gloo", 0), ("nccl", 1)])


def job(tmp_path, backend, victim, fault):
    require("torch")
    (tmp_path / "job.py").write_text(JOB.format(fault=fault))
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--standalone", "--nproc-per-node=2"]
    return [*torchrun, tmp_path / "job.py", backend, str(victim)]


def blamed(result, rule):
    return [(row["rank"], row["line"]) for row in result["findings"] if row["rule"] == rule]


SLOW_LOADER = "list(torch.utils.data.DataLoader([0], collate_fn=lambda _: time.sleep(0.05)))"


@pytest.mark.parametrize(
    "fault", ["pass", "time.sleep(0.05)", "torch.cuda._sleep(10**8)", SLOW_LOADER]
)
def test_a_straggler_has_its_line_and_the_bytes_are_exact(tmp_path, backend, victim, fault):
    result = record(tmp_path / "c", *job(tmp_path, backend, victim, fault))
    assert blamed(result, "straggler") == ([] if fault == "pass" else [(victim, FAULT_LINE)])
    row = result["collectives"][0]
    assert (row["name"], row["ranks"], row["count"], row["bytes"]) == (
        "all_reduce",
        2,
        40,
        40 << 24,
    )


@pytest.mark.parametrize(
    "fault",
    [
        "time.sleep(600)",
        "(torch.cuda._sleep(10**11), weight.sum().item())",
        "dist.barrier()",
    ],
)
def test_a_hang_has_its_rank_and_line(tmp_path, backend, victim, fault):
    capture = tmp_path / "c"
    command = job(tmp_path, backend, victim, f"step == 20 and {fault}")
    with subprocess.Popen([WARPSIGHT, "run", "-o", capture, "--", *command]) as run:
        try:
            eventually(lambda: warpsight("stacks", capture, status=None).returncode == 0, 60)
            live = eventually(lambda: blamed(report(capture), "hang"), 60)
        finally:
            for group in as_json("stacks", capture)["groups"]:
                for pid in group["pids"]:
                    os.kill(pid, signal.SIGKILL)
            run.terminate()
    assert live == blamed(report(capture), "hang") == [(victim, FAULT_LINE)]


def test_a_rank_that_died_first_is_told_from_those_that_followed(tmp_path, backend, victim):
    command = job(tmp_path, backend, victim, "step == 20 and (time.sleep(1), os._exit(9))")
    result = record(tmp_path / "c", *command, status=1)
    assert blamed(result, "rank_died") == [(victim, FAULT_LINE)]
