import shutil

import pytest
from harness import as_json, kernel_counts, reasons, warpsight, words
from peers import BUILD

WORK = 'launch("k", times=3); synchronize()'


def copy_of_cupti(folder):
    shutil.copytree(BUILD / "tests" / "fakes" / "cupti", folder)
    return folder


@pytest.mark.parametrize("api", ["default", "all"])
def test_a_cupti_newer_than_the_driver_records_everything(host, api):
    result = host.record(WORK, flags=["--api", api], FAKE_CUPTI_VERSION=130501)
    assert kernel_counts(result) == {"k": 3}
    assert result["completeness"]["complete"]


def test_a_refused_runtime_call_that_is_newer_than_the_driver_is_no_gap(host):
    settings = {"FAKE_CUPTI_VERSION": 130501, "FAKE_CUPTI_REFUSES": "cudaMemcpyWithAttributes"}
    assert host.record(WORK, **settings)["completeness"]["complete"]


@pytest.mark.parametrize(
    ("settings", "unwatched"),
    [
        ({"FAKE_CUPTI_REFUSES": "cuLaunchKernel"}, "cuLaunchKernel"),
        ({"FAKE_CUPTI_REFUSES": "cudaMallocHost"}, "cudaMallocHost"),
        ({"FAKE_CUPTI_REFUSES": "cuda"}, " more"),
        ({"FAKE_CUPTI_REFUSES": "resource"}, "the ends of streams"),
        ({"FAKE_CUPTI_NAMELESS": 1}, "any call of the driver, any call of the runtime"),
    ],
)
def test_calls_that_cannot_be_watched_are_a_gap_and_cost_no_kernel(host, settings, unwatched):
    result = host.record(WORK, **settings)
    assert kernel_counts(result) == {"k": 3}
    assert not result["completeness"]["complete"]
    assert "CUPTI would not report" in reasons(result)
    assert f"{unwatched}, so " in reasons(result)


def test_a_cupti_that_does_not_start_is_passed_over_for_one_that_does(host):
    env = host.env(["cupti"])
    unfit = f"{copy_of_cupti(host.folder / 'unfit')}:{env['LD_LIBRARY_PATH']}"
    good = copy_of_cupti(host.folder / "toolkit" / "lib64")
    settings = {"LD_LIBRARY_PATH": unfit, "VIRTUAL_ENV": good.parent}
    assert kernel_counts(host.record(WORK, **settings)) == {"k": 3}
    checks = as_json("doctor", env=host.env(**settings))["checks"]
    assert checks[2]["path"] == str(good / "libcupti.so.13")


@pytest.mark.parametrize(
    ("folder", "settings", "cause", "package"),
    [
        ("unfit", {}, "does not start here", "nvidia-cuda-cupti~=13.0"),
        ("old", {"FAKE_CUPTI_VERSION": 17}, "is older than CUDA 12", "nvidia-cuda-cupti~=13.0"),
        (
            "new",
            {"FAKE_CUDA_VERSION": 12080},
            "needs a driver for CUDA 13",
            "nvidia-cuda-cupti-cu12",
        ),
    ],
)
def test_an_unusable_cupti_is_named_with_the_line_that_installs_another(
    host, folder, settings, cause, package
):
    library = copy_of_cupti(host.folder / folder) / "libcupti.so.13"
    said = reasons(host.record(WORK, WARPSIGHT_CUPTI=library, **settings))
    assert f"{library} {cause}" in said
    assert f"`pip install {package}`" in said


def test_doctor_records_a_kernel_and_leaves_nothing_behind(host):
    env = host.env(FAKE_CUPTI_VERSION=130501, TMPDIR=host.folder)
    assert "Ready to record. A trial kernel was recorded." in warpsight("doctor", env=env).stdout
    assert list(host.folder.iterdir()) == []


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"FAKE_CUPTI_BLIND": 1}, "a trial kernel ran, but CUPTI did not record it"),
        ({"FAKE_CUPTI_HOLDER": "Kineto"}, "Kineto had it first"),
        ({"FAKE_CUPTI_REFUSES": "cuLaunchKernel"}, "CUPTI will not report cuLaunchKernel"),
        ({"FAKE_CUDA_KERNEL": "fault"}, "cuCtxSynchronize failed with error 700"),
        ({"TMPDIR": "/dev/null"}, "Set TMPDIR"),
    ],
)
def test_doctor_is_not_ready_unless_the_kernel_is_recorded(host, settings, problem):
    said = words(warpsight("doctor", env=host.env(**settings), status=1).stdout)
    assert problem in said
    assert "Ready" not in said
