"""Installs the packages as a user would, and uses them from outside the checkout."""

import json
import os
import shutil
import subprocess
import tarfile
import zipfile

import pytest
from harness import environment, report
from loader_lock import launch_under_loader_lock
from peers import BUILD, ROOT

DEMO = ROOT / "tests" / "fixtures" / "heat.warpsight"
PYTHON_3_12 = ROOT / "build" / "pythons" / "3.12" / "bin" / "python"


def run(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def wheel():
    """The one that users get. CI builds it, since one that is lying in dist/ may be stale."""
    if "WARPSIGHT_WHEEL_BUILD" not in os.environ:
        pytest.skip("needs ./dev wheel, and WARPSIGHT_WHEEL_BUILD=$PWD/build-wheel/build3.12")
    return next(ROOT.glob("dist/warpsight-*-cp312-abi3-manylinux_2_28_*.whl"))


@pytest.fixture
def project(tmp_path):
    shutil.copytree(ROOT / "tests" / "consumer", tmp_path / "project")
    shutil.copy(ROOT / "examples" / "print_metrics.cpp", tmp_path / "project")
    return tmp_path / "project"


def test_the_cpack_archive_serves_find_package_from_anywhere(tmp_path, project, host):
    run("cpack", "-B", tmp_path, cwd=BUILD)
    with tarfile.open(next(tmp_path.glob("warpsight-*.tar.gz"))) as archive:
        archive.extractall(tmp_path / "unpacked")
    tree = next((tmp_path / "unpacked").iterdir()).rename(tmp_path / "moved here")
    assert not any(
        str(ROOT).encode() in path.read_bytes() for path in tree.rglob("*") if path.is_file()
    )
    run("cmake", "-G", "Ninja", "-B", "build", f"-DCMAKE_PREFIX_PATH={tree}", cwd=project)
    run("cmake", "--build", "build", cwd=project)
    assert "2010 kernels" in run(project / "build" / "print_metrics", DEMO)
    program = host.program("launch('k'); synchronize()")
    run(
        tree / "bin" / "warpsight",
        "run",
        "-o",
        host.capture,
        "--",
        *program,
        env=environment(host.env()),
    )
    assert report(host.capture)["completeness"]["recorded"] == 1


# Linking it would build the library a second time, which find_package's test has covered.
def test_add_subdirectory_configures_and_compiles_a_users_code(project):
    run("cmake", "-G", "Ninja", "-B", "build", f"-DWARPSIGHT_SOURCE={ROOT}", cwd=project)
    run("ninja", "-C", "build", "CMakeFiles/print_metrics.dir/print_metrics.cpp.o", cwd=project)
    plan = run("ninja", "-C", "build", "-t", "commands", cwd=project)
    assert "libwarpsight.so" in plan and "libwarpsight_recorder.so" in plan
    assert f"{ROOT}/tests" not in plan


def test_each_public_header_compiles_alone():
    headers = sorted((ROOT / "include" / "warpsight").iterdir())
    assert len(headers) > 10
    for header in headers:
        flags = [
            "-std=c++20",
            "-Wall",
            "-Wextra",
            "-Werror",
            "-fsyntax-only",
            f"-I{ROOT / 'include'}",
        ]
        run("c++", *flags, "-xc++", "-", input=f"#include <warpsight/{header.name}>\n")


def test_a_wheel_from_the_sdist_works_in_a_clean_environment(wheel, tmp_path, host):
    with tarfile.open(next(wheel.parent.glob("*.tar.gz"))) as sdist:
        packed = {name.partition("/")[2] for name in sdist.getnames()}
    assert {str(path.relative_to(ROOT)) for path in ROOT.glob("src/**/*.*")} <= packed
    names = zipfile.ZipFile(wheel).namelist()
    assert {
        "warpsight/py.typed",
        "warpsight/_core.pyi",
        "warpsight/include/warpsight/stamp.cuh",
    } <= set(names)
    notices = {name.split("/")[-1] for name in names if "/licenses/third-party/" in name}
    assert {"nanobind.txt", "libzstd.txt"} <= notices
    run(PYTHON_3_12, "-m", "venv", "--without-pip", tmp_path / "env")
    tools = tmp_path / "env" / "bin"
    run(PYTHON_3_12, "-m", "pip", "--python", tools / "python", "install", "--no-index", wheel)
    capture = shutil.copytree(DEMO, tmp_path / "heat")
    clean = {"env": {}, "cwd": tmp_path}
    assert json.loads(
        run(tools / "warpsight", "report", capture, "--format", "json", **clean)
    ) == report(DEMO)
    source = "import warpsight; print(warpsight.load('heat').metrics()[0].kernel_executions)"
    assert run(tools / "python", "-c", source, **clean) == "2010\n"

    source = """
        import warpsight
        with warpsight.record() as recording:
            launch("k", times=5)
        print(recording.metrics()[0].kernel_executions)
    """
    program = [tools / "python", host.program(source)[1]]
    fakes = {"env": {name: str(value) for name, value in host.env().items()}}
    assert (
        run(*program, **fakes)
        == run(tools / "warpsight", "run", "-o", host.capture, "--", *program, **fakes)
        == "5\n"
    )
    assert report(host.capture)["completeness"]["recorded"] == 5


def test_the_command_finds_its_recorder_after_pip_install_target(wheel, tmp_path, host):
    run(PYTHON_3_12, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", wheel)
    assert "Ready" in run(
        tmp_path / "site" / "bin" / "warpsight", "doctor", env=environment(host.env())
    )
    # The wheel's libgcc was built for a glibc that has only the loader's lock to find a binary by.
    launch_under_loader_lock(host, tmp_path / "site" / "bin" / "warpsight")
