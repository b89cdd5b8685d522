#!/bin/bash
# Records each task of a Slurm job into one capture, and reports on it however the job ends.
#   sbatch --nodes=4 --ntasks-per-node=8 --gpus-per-node=8 record.sbatch python train.py
# Submit it from a folder that all nodes share.

# Slurm ends the tasks two minutes before the time limit, which leaves time for the report.
#SBATCH --signal=TERM@120

capture=job-$SLURM_JOB_ID.warpsight
srun --kill-on-bad-exit warpsight run --keep 30m -o "$capture" -- "$@"
status=$?
warpsight report --all "$capture"
warpsight report "$capture" -o "job-$SLURM_JOB_ID.html"
exit "$status"
