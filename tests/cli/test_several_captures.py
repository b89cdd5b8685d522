"""Captures are read as one run only if they are parts of one job."""

import shutil

import pytest
from harness import kernel_counts, report, warpsight

WORK = "launch('k', times=3); synchronize()"


def captures_of(host, *environments):
    paths = [host.folder / "runs" / f"{number}.warpsight" for number in range(len(environments))]
    paths[0].parent.mkdir()
    for path, extra in zip(paths, environments, strict=True):
        warpsight("run", "-o", path, "--", *host.program(WORK), env=host.env(**extra))
    return paths


def rank(number, job="job"):
    return {"RANK": number, "WORLD_SIZE": 2, "TORCHELASTIC_RUN_ID": job}


@pytest.mark.parametrize(
    ("environments", "why"),
    [
        (({}, {}), "neither ranks nor a job id"),
        ((rank(0), rank(0)), "both have rank 0"),
        ((rank(0, "a"), rank(1, "b")), "their job ids are a and b"),
        (({"SLURM_JOB_ID": 7}, {"SLURM_JOB_ID": 7}), "one ended before the other began"),
    ],
)
def test_different_jobs_are_refused(host, environments, why):
    paths = captures_of(host, *environments)
    for inputs in (paths, [paths[0].parent]):
        refused = warpsight("report", *inputs, status=2)
        assert why in refused.stderr and "warpsight diff" in refused.stderr
        assert refused.stdout == ""


@pytest.mark.parametrize("job", ["job", "none"])
def test_the_ranks_of_one_job_are_joined(host, job):
    result = report(*captures_of(host, rank(0, job), rank(1, job)))
    assert [row["rank"] for row in result["ranks"]] == [0, 1]
    assert kernel_counts(result) == {"k": 6}


def test_files_in_one_folder_are_one_job(host):
    first, second = captures_of(host, {}, {})
    shutil.copytree(second, first, dirs_exist_ok=True)
    assert kernel_counts(report(first)) == {"k": 6}
