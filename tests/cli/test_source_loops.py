"""A capture says where the loops of the program's Python files are."""

import json
import time

import pytest
from harness import warpsight
from lined import installed_fakes
from test_python_stacks import OWN_VERSION, interpreter

FILES = {
    "train.py": """\
import sys, time
import flat
for step in range(int(sys.argv[1])):
    [flat.work()
     for _ in range(2)]
    time.sleep(0.1)
else:
    flat.synchronize()
""",
    "flat.py": """\
from fake_cuda import *
def work():
    launch("work", 5000)  # for
""",
}
# The last is a statement of two lines.
LOOPS = [
    ("flat.py", 0, 0, False),
    ("train.py", 3, 6, False),
    ("train.py", 4, 5, False),
    ("train.py", 4, 5, True),
]


def record_loops(host, *arguments, flags=()):
    for name, text in FILES.items():
        (host.folder / name).write_text(text)
    time.sleep(0.05)  # A file as new as its process is not trusted.
    env = host.env(PYTHONPATH=installed_fakes(host))
    command = ["run", "-o", host.capture, *flags, "--", interpreter(host, OWN_VERSION), *arguments]
    warpsight(*command, env=env, cwd=host.folder)


def exported_loops(source, export):
    warpsight("export", source, "--to", "chrome", "-o", export)
    events = json.loads(export.read_text())["traceEvents"]
    rows = (event["args"] for event in events if event["name"] == "warpsight_loop")
    loops = (
        (row["file"].rpartition("/")[2], row["first"], row["last"], row["statement"])
        for row in rows
    )
    return sorted(loop for loop in loops if loop[0] in FILES)


@pytest.mark.parametrize("start", [[], ["-m", "cProfile", "-o", "/dev/null"]])
def test_loops_are_recorded_and_survive_an_export(host, start):
    record_loops(host, *start, "train.py", 2)
    assert exported_loops(host.capture, host.folder / "first.json") == LOOPS
    assert exported_loops(host.folder / "first.json", host.folder / "second.json") == LOOPS


def test_loops_outlive_the_segment_that_held_them(host):
    record_loops(host, "train.py", 25, flags=["--keep", "1s"])
    assert "--keep deleted" in warpsight("report", host.capture).stdout
    assert exported_loops(host.capture, host.folder / "kept.json") == LOOPS
