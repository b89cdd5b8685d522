"""Writes the trace of tests/fixtures/with_stack.json.gz, less the details of its host."""

import gzip
import json
import re
import sys
from pathlib import Path

import torch
from torch.utils.checkpoint import checkpoint


def wave(x):
    return x.sin()


def grow(x):
    return x.exp()


def region(x):
    return x.exp()


def step(x, ones):
    y = checkpoint(region, grow(wave(x)), use_reentrant=False, preserve_rng_state=False)
    y.backward(ones)


def main(path):
    x, ones = torch.ones(8, device="cuda", requires_grad=True), torch.ones(8, device="cuda")
    step(x, ones)
    with torch.profiler.profile(with_stack=True) as profile:
        step(x, ones)
        torch.cuda.synchronize()
    profile.export_chrome_trace(f"{path}.json")
    text = Path(f"{path}.json").read_text().replace(f"{Path(__file__).parent}/", "")
    trace = json.loads(re.sub(r"0x[0-9a-f]{8,}", "0x0", text))
    kept = {key: trace[key] for key in ("schemaVersion", "traceEvents")}
    Path(path).write_bytes(gzip.compress(json.dumps(kept).encode()))


main(sys.argv[1])
