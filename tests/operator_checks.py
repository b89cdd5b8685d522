"""Holds a report against what PyTorch made of the same steps of tests/gpu/shaped_models.py."""

import gzip
import json
from collections import Counter

import pytest
from harness import report

# FlopCounterMode leaves the groups out of a grouped convolution's weight gradient, and so counts
# that of the CNN's depthwise layer 128 times.
OVERCOUNT = {"transformer": 0, "cnn": 127 * 2 * 32 * 54 * 54 * 128 * 3 * 3}


def microseconds_beside_kernels(trace):
    """Of memsets and copies, by operator and shapes. PyTorch's figures include them."""
    events = json.loads(gzip.decompress(trace.read_bytes()))["traceEvents"]
    operators = {e["args"]["External id"]: e for e in events if e.get("cat") == "cpu_op"}
    times = Counter()
    for event in events:
        if event.get("cat") in ("gpu_memset", "gpu_memcpy"):
            operator = operators[event["args"]["External id"]]
            times[operator["name"], str(operator["args"]["Input Dims"])] += event["dur"]
    return times


def check_against_pytorch(folder, model):
    result = report(folder / f"{model}.json.gz")
    own = json.loads((folder / f"{model}.own.json").read_text())
    flops = sum(row["flops"] or 0 for row in result["operators"])
    assert flops == 2 * (own["flops"] - OVERCOUNT[model])
    assert result["steps"]["flops_per_step"] == flops / 2
    beside = microseconds_beside_kernels(folder / f"{model}.json.gz")
    for name, shapes, microseconds in sorted(own["microseconds"], key=lambda row: -row[2])[:10]:
        rows = [r for r in result["operators"] if (r["name"], r["shapes"]) == (name, shapes)]
        time = sum(row["total_kernel_time_ns"] for row in rows) / 1000
        assert time + beside[name, str(shapes)] == pytest.approx(microseconds, rel=0.05), name
    return result
