"""tests/gpu/server.py, as it was recorded on an H200."""

import tarfile

import pytest
from harness import FIXTURES, report, warpsight, words


@pytest.fixture(scope="module")
def servers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("servers")
    with tarfile.open(FIXTURES / "servers.tar.gz") as archive:
        archive.extractall(folder)
    return folder


def test_a_healthy_server_has_no_finding_and_the_times_of_its_own_clock(servers):
    result = report(servers / "healthy")
    decode = result["step_kinds"][0]
    assert not result["findings"]
    assert decode["between_tokens"]["median_ns"] == pytest.approx(3.467e6, rel=0.02)
    assert decode["first_token"]["median_ns"] == pytest.approx(4.481e6, rel=0.03)
    # Its context was made in synchronize(), after the call that started CUDA.
    starting = sum(row["time_ns"] for row in result["startup"] if row["cause"] == "initialization")
    assert starting == pytest.approx(2.360e9, rel=0.05)


def test_long_prefills_are_named_with_their_size(servers):
    prefill = report(servers / "long_prefills")["step_kinds"][1]
    sizes = [(row["batch_size"], row["tokens"], row["length"]) for row in prefill["sizes"]]
    assert sizes == [(1, 64, 64), (1, 4096, 4096)]
    assert "with 4,096 tokens" in words(warpsight("report", servers / "long_prefills").stdout)
