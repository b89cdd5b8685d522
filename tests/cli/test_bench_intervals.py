"""The statistics behind the figures of docs/performance.md, on made-up times."""

import random
import subprocess
import sys

import pytest
from intervals import added, mean_ratio, median_ratio
from peers import ROOT
from pool import Pool

COST = 0.02


def measured(rng, processes, rounds=8):
    """The host's speed meets twins alike, while each process and burst has noise of its own."""
    speeds = [[rng.uniform(1, 2) for _ in range(rounds)] for _ in range(processes)]

    def times(factor, of_host):
        own = factor * rng.lognormvariate(0, 0.02)
        return [own * speed * rng.lognormvariate(0, 0.03) for speed in of_host]

    return {
        tool: [times(factor, of_host) for of_host in speeds]
        for tool, factor in (("none", 1), ("standby", 1 + COST))
    }


@pytest.mark.parametrize("ratio", [mean_ratio, median_ratio])
@pytest.mark.parametrize("processes", [2, 4, 10, 11, 30])
def test_an_interval_holds_the_true_cost_95_times_in_100(ratio, processes):
    rng = random.Random(processes)
    held = 0
    for _ in range(1000):
        bursts = measured(rng, processes)
        _, low, high = added(ratio, bursts["standby"], bursts["none"])
        held += low < COST < high
    assert 930 <= held <= 970


def test_pooled_runs_keep_their_twins_and_narrow_the_interval(tmp_path):
    rng = random.Random(1)
    widths = []
    for run in range(9):
        bursts = Pool(tmp_path / "pool").add("cnn", measured(rng, 10, rounds=4 + run))
        _, low, high = added(median_ratio, bursts["standby"], bursts["none"])
        widths.append(high - low)
    assert len(bursts["none"]) == 90
    assert low < COST < high and widths[-1] < widths[0] / 2


def test_other_designs_and_tools_are_not_pooled(tmp_path):
    pool = Pool(tmp_path / "pool")
    pool.add("cnn", {"none": [[1]], "standby": [[2]]})
    pool.add("graph", {"none": [[3]], "standby": [[4]]})
    pool.add("cnn", {"none": [[5]], "standby": [[6]], "control": [[7]]})
    pooled = pool.add("cnn", {"standby": [[9]], "none": [[8]]})
    assert pooled == {"none": [[1], [8]], "standby": [[2], [9]]}


@pytest.mark.parametrize("content", [b"notes\n", b"{}\n", b"[1]\n", b"\xff\n"])
def test_a_file_that_is_no_pool_is_refused_and_left_alone(tmp_path, content):
    file = tmp_path / "file"
    file.write_bytes(content)
    command = [sys.executable, ROOT / "bench" / "overhead.py", "--pool", file]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2 and "Name a new file" in done.stderr
    assert file.read_bytes() == content
