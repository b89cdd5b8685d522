"""Launches tiny kernels from Python, below a stack as deep as a large model's.

python_launches.py LAUNCHES REQUESTS REPLIES times LAUNCHES for each line of one pipe, and replies
on the other with the nanoseconds of each.
"""

import sys
import time

import torch
from pinning import pinned_to, read_request

DEPTH = 30


def launch(tensor: torch.Tensor, launches: int, depth: int) -> None:
    if depth > 0:
        return launch(tensor, launches, depth - 1)
    # Two lines, so that no launch has the stack of the one before.
    for _ in range(launches // 2):
        tensor.neg_()
        tensor.abs_()


def main() -> None:
    launches, tensor = int(sys.argv[1]), torch.ones(8, device="cuda")
    with open(sys.argv[2]) as requests, open(sys.argv[3], "w") as replies:
        for cpu, _ in map(read_request, requests):
            with pinned_to(cpu):
                start = time.perf_counter_ns()
                launch(tensor, launches, DEPTH)
                torch.cuda.synchronize()
                print((time.perf_counter_ns() - start) / launches, file=replies, flush=True)


if __name__ == "__main__":
    main()
