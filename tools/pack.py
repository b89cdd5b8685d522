"""Copies the product, its GPU tests and its benchmarks into a folder for an offline GPU host.

The folder has the layout of a checkout, so the tests need no settings. It carries pytest, and so
needs only Python 3.11 or later there.
"""

import importlib.util
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES = [
    "pyproject.toml",
    "bench/*.py",
    "examples/*.py",
    "include/warpsight/*",
    "tests/*.py",
    "tests/gpu/*.py",
]
BINARIES = ["bin/*", "lib/*", "bench/*", "examples/*", "tests/gpu/*", "tests/fakes/slow_disk/*"]
PYTEST = ["pytest", "_pytest", "py", "iniconfig", "packaging", "pluggy", "pygments"]
RUN_TESTS = """#!/bin/sh
cd "$(dirname "$0")" && PYTHONPATH="$PWD/site" PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 \\
  exec python3 -m pytest tests/gpu "$@"
"""


def copy(source: Path, pack: Path) -> Path:
    target = pack / source.relative_to(ROOT)
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target, follow_symlinks=False)
    return target


def copy_package(name: str, site: Path) -> None:
    spec = importlib.util.find_spec(name)
    if not spec or not spec.origin:
        sys.exit(f"{name} is not installed. Run this through ./dev pack.")
    origin = Path(spec.origin)
    if spec.submodule_search_locations:
        shutil.copytree(origin.parent, site / name, ignore=shutil.ignore_patterns("__pycache__"))
    else:
        shutil.copy(origin, site)


def main(pack: Path) -> None:
    if (pack / "run-tests").exists():
        shutil.rmtree(pack)
    pack.mkdir()
    (pack / "run-tests").write_text(RUN_TESTS)
    (pack / "run-tests").chmod(0o755)
    for pattern in [*SOURCES, "dist/*.whl", "build/cupti12/**/libcupti.so.12"]:
        for source in ROOT.glob(pattern):
            copy(source, pack)
    for pattern in BINARIES:
        for built in (ROOT / "build").glob(pattern):
            if built.is_file() and os.access(built, os.X_OK):
                packed = copy(built, pack)
                if not packed.is_symlink():
                    subprocess.run(["strip", packed], check=True)
    for name in PYTEST:
        copy_package(name, pack / "site")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
