import contextlib
import gzip
import json
import os
import pty
import subprocess

import pytest
from harness import (
    SHARED,
    as_json,
    kernel_counts,
    needs_samples,
    range_counts,
    reasons,
    report,
    warpsight,
)
from peers import WARPSIGHT
from traces import Trace, training

PUBLISHED = {
    "2021_v100_resnet50": (8772, 591532000, 12, 115607040, 0, 0),
    "2023_a100_alexnet": (79, 10692000, 16, 244403360, 0, 0),
    "2023_event_sync_multi_stream": (3, 369000, 0, 0, 0, 0),
    "2024_a100_nccl": (2700, 162532340, 0, 0, 0, 0),
    "2025_h100_bert": (60, 307197, 0, 0, 1, 1),
}
FIGURES = [
    "kernel_executions",
    "total_kernel_time_ns",
    "memory_transfers_to_device",
    "bytes_to_device",
    "memory_transfers_from_device",
    "bytes_from_device",
]


@pytest.fixture
def clean(tmp_path):
    return training().save(tmp_path / "clean.json")


@needs_samples
@pytest.mark.parametrize("name", PUBLISHED)
def test_public_traces_give_their_published_figures(name):
    result = report(SHARED / "kineto" / f"{name}.json.gz")
    (device,) = result["devices"]
    assert tuple(device[key] for key in FIGURES) == PUBLISHED[name]
    assert result["completeness"]["complete"]


def test_a_trace_gives_its_figures_and_leaves_the_rest_unknown(clean):
    result = report(clean)
    (device,) = result["devices"]
    assert [device[key] for key in FIGURES] == [6, 9_000_000, 3, 3 << 20, 0, 0]
    assert device["name"] == "Test GPU"
    assert device["peak_memory_usage"] is device["error_count"] is device["uuid"] is None
    assert range_counts(result) == {"step": 6, "step/forward": 3}
    assert result["ranges"][0]["inherited_kernels"] == 3
    (match,) = as_json("which", clean, "--correlation-id", 2)["matches"]
    assert (match["name"], match["ranges"], match["grid_id"]) == (
        "forward",
        ["step", "forward"],
        None,
    )


def test_times_are_exact_where_a_double_is_not(tmp_path):
    event = '{"ph":"X","cat":"kernel","name":"k","ts":%s,"dur":%s,"args":{"correlation":%d}}'
    first, second = ("1712867402348700.001", 0.001, 1), ("1712867402348700.124", "1e1", 2)
    path = tmp_path / "trace"
    path.write_text(f"[{event % first},{event % second}]")
    (match,) = as_json("which", path, "--correlation-id", 2)["matches"]
    assert (match["start_ns"], match["duration_ns"]) == (123, 10_000)


def test_a_trace_saved_another_way_reads_the_same(clean, tmp_path):
    document = json.loads(clean.read_text())
    backwards = {**document, "traceEvents": document["traceEvents"][::-1]}
    ways = {
        "bom": b"\xef\xbb\xbf" + clean.read_bytes(),
        "crlf": json.dumps(document, indent=1).replace("\n", "\r\n").encode() + b"\r\n",
        "keys": json.dumps(document, sort_keys=True, separators=(",", ":")).encode(),
        "backwards": json.dumps(dict(reversed(backwards.items()))).encode(),
        "gzip": gzip.compress(clean.read_bytes()),
        "case": clean.read_bytes()
        .replace(b'"kernel"', b'"Kernel"')
        .replace(b'"cuda_runtime"', b'"Runtime"'),
    }
    for way, content in ways.items():
        (tmp_path / way).write_bytes(content)
        assert report(tmp_path / way) == report(clean), way
    (tmp_path / "bare").write_text(json.dumps(document["traceEvents"]))
    expected = report(clean)
    expected["devices"][0]["name"] = None
    assert report(tmp_path / "bare") == expected


def test_the_invalid_json_that_pytorch_writes_is_read(tmp_path):
    trace = training()
    trace.event("python_function", "QUOTES", 1000, 5)
    trace.event("cpu_op", "op", 1000, 5, description="NOTHING")
    trace.header["note"] = "USER"
    trace.launch("BYTES")
    trace.copy(8)
    trace.events[-2]["args"]["bandwidth"] = float("inf")
    path = trace.save(tmp_path / "trace.json")
    content = path.read_bytes()
    for word, raw in {
        b"QUOTES": b'{"device": "cpu", "dtype": "f}(12): run',
        b'"NOTHING"': b"",
        b'"USER"': b"{'a': 1}",
        b"BYTES": b'a "b" c:\\d\x01\xff',
    }.items():
        content = content.replace(word, raw)
    path.write_bytes(content)
    result = report(path)
    assert result["completeness"] == {**result["completeness"], "complete": True, "recorded": 7}
    assert 'a "b" c:\\d\x01\ufffd' in [kernel["name"] for kernel in result["kernels"]]
    assert result["devices"][0]["memory_transfers_to_device"] == 4


def test_an_unreadable_kernel_is_counted_as_missing(clean):
    clean.write_text(clean.read_text().replace('"block": [256', '"block": [[256', 1))
    result = report(clean)
    assert result["completeness"]["recorded"] == 5
    assert "1 event of clean.json could not be read" in reasons(result)


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_cut_trace_gives_what_it_holds(tmp_path, pack):
    path = training(3000).save(tmp_path / "trace.json")
    content = pack(path.read_bytes())
    path.write_bytes(content[: len(content) // 2])
    result = report(path)
    assert 2700 < result["completeness"]["recorded"] < 3300
    assert not result["completeness"]["complete"]
    assert "cut short" in reasons(result)


def test_a_folder_of_ranks_counts_each_once(tmp_path):
    for rank in range(3):
        training(rank=rank).save(tmp_path / f"rank{rank}.pt.trace.json")
    (tmp_path / "copy.gz").write_bytes(
        gzip.compress((tmp_path / "rank0.pt.trace.json").read_bytes())
    )
    (tmp_path / "config.json").write_text('{"lr": 0.1}')
    (tmp_path / "train.log").write_text("[rank0]: loss 0.1")
    result = report(tmp_path)
    assert kernel_counts(result) == {"forward": 9, "backward": 9}
    assert len(result["devices"]) == 3
    assert result["completeness"]["complete"]
    (tmp_path / "rank3.pt.trace.json").touch()
    assert "rank3.pt.trace.json is empty" in reasons(report(tmp_path))


def test_what_is_no_gpu_trace_has_its_message(tmp_path):
    cpu = Trace()
    cpu.event("cpu_op", "aten::add", 1, 1)
    path = tmp_path / "input.json"
    for content, message in {
        b'{"lr": 0.1}': "no trace events",
        b"[1, 2]": "no trace events",
        b"[]": "no trace events",
        b'{"traceEvents": [{"args": ' + b"[" * 100_000: "over 256 levels",
        b'{"a": "' + b"x" * (130 << 20): "a value of over 64",
        json.dumps(cpu.document()).encode(): "CPU-only",
        json.dumps(cpu.document()).encode("utf-16"): "save it as UTF-8",
    }.items():
        path.write_bytes(content)
        result = warpsight("report", path, status=2)
        assert message in result.stderr
        assert result.stdout == ""


def test_a_long_read_shows_progress_only_on_a_terminal(tmp_path):
    event = json.dumps(training().events[0]).encode() + b","
    path = tmp_path / "long.json.gz"
    path.write_bytes(
        gzip.compress(b"[") + gzip.compress(event * 100_000) * 12 + gzip.compress(b"]")
    )
    leader, follower = pty.openpty()
    reading = subprocess.Popen(
        [WARPSIGHT, "report", path], stderr=follower, stdout=subprocess.DEVNULL
    )
    os.close(follower)
    shown = b""
    with contextlib.suppress(OSError):  # How a terminal says that its other end has closed.
        while chunk := os.read(leader, 4096):
            shown += chunk
    assert reading.wait() == 0
    assert b"\r\x1b[KReading [" in shown and shown.endswith(b"\r\x1b[K")
    piped = warpsight("report", path, "--format", "json")
    assert piped.stderr == ""
    assert json.loads(piped.stdout)["devices"][0]["memory_transfers_to_device"] == 1_200_000
