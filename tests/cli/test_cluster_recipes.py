"""The Slurm script and the Kubernetes manifest in deploy/."""

import os
import subprocess

import pytest
import yaml
from harness import environment
from kubernetes_validate import validate
from peers import ROOT, WARPSIGHT
from planted_faults import simulate
from serving import eventually, serving

DEPLOY = ROOT / "deploy"
# Stands for srun, with two tasks.
SRUN = """#!/bin/sh
shift
export SLURM_STEP_ID=0 SLURM_STEP_NUM_TASKS=2
SLURM_PROCID=0 "$@" &
SLURM_PROCID=1 "$@"; status=$?
wait; exit $status
"""


@pytest.mark.parametrize("status", [0, 3])
def test_the_slurm_script_reports_however_the_job_ends(host, status):
    (host.folder / "srun").write_text(SRUN)
    (host.folder / "srun").chmod(0o755)
    path = f"{host.folder}:{WARPSIGHT.parent}:{os.environ['PATH']}"
    job = subprocess.run(
        ["bash", DEPLOY / "record.sbatch", *host.program(f"launch('k'); sys.exit({status})")],
        env=environment(host.env(PATH=path, SLURM_JOB_ID=7)),
        cwd=host.folder,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert job.returncode == status
    assert "2 kernels recorded" in job.stdout and (host.folder / "job-7.html").exists()


def test_the_daemon_set_fits_its_schema_and_its_flags_follow_other_hosts_jobs(host):
    manifest = yaml.safe_load((DEPLOY / "kubernetes.yml").read_text())
    validate(manifest, "1.37", strict=True)
    validate(yaml.safe_load((DEPLOY / "kubernetes-job.yml").read_text()), "1.37", strict=True)
    container, _ = manifest["spec"]["template"]["spec"]["containers"]
    flags = container["command"][2 : container["command"].index("--listen")]
    simulate(host.folder / "pod.warpsight", 4, 1, "none")
    with serving(*flags, host.folder, env=host.watcher_env()) as server:
        eventually(lambda: len(server.values("job_steps")) == 4)
