"""A PyTorch program whose lines say what they launch: `# 1+2` is one kernel forward, two backward.

Lines with no comment launch nothing. With the argument "fake" it runs on the CPU, and each of
PyTorch's operators launches one kernel on the fake GPU.
"""

import sys
import threading

import torch
from torch.utils.checkpoint import checkpoint

if sys.argv[1:] == ["fake"]:
    from fake_torch import DEVICE, Graph, kernels
else:
    from contextlib import nullcontext as kernels

    DEVICE = "cuda"

    class Graph(torch.cuda.CUDAGraph):
        def __enter__(self):
            self.capture = torch.cuda.graph(self)
            self.capture.__enter__()  # any
            return self

        def __exit__(self, *error):
            self.capture.__exit__(*error)


def leaf():
    tensor = torch.ones(8).to(DEVICE).requires_grad_()  # any
    tensor.grad = torch.ones(8).to(DEVICE)  # any
    return tensor


ONES = leaf().detach()


def eager():
    first = leaf().sin()  # 1+2
    second = first.exp()  # 1+1
    second.backward(ONES)  # 0+1


def view():
    wide = leaf().expand(4, 8)  # 0+1
    ONES.cos()  # 1+0
    result = wide.exp()  # 1+1
    result.backward(ONES.expand(4, 8))  # 0+1


def several_nodes():
    first = leaf().exp()  # 1+1
    result = torch.nn.functional.tanhshrink(first)  # 2+3
    result.backward(ONES)  # 0+1


class Twice(torch.autograd.Function):
    @staticmethod
    def forward(_, tensor):
        return tensor + tensor  # 1+0

    @staticmethod
    def backward(_, gradient):
        return gradient + gradient  # 0+1


def custom():
    first = leaf().exp()  # 1+1
    result = Twice.apply(first)
    result.backward(ONES)  # 0+1


def reentrant_region(tensor):
    first = tensor.sin()  # 1+3
    return first.exp()  # 1+2


def plain_region(tensor):
    first = tensor.sin()  # 1+3
    return first.exp()  # 1+2


def checkpoints():
    first = checkpoint(reentrant_region, leaf(), use_reentrant=True)
    second = checkpoint(plain_region, first, use_reentrant=False)
    second.backward(ONES)  # 0+1


def double_backward():
    start = leaf()
    result = start.exp()  # 1+3
    (slope,) = torch.autograd.grad(result, start, ONES, create_graph=True)
    slope.backward(ONES)  # 0+1


def threads():
    """New threads give their nodes the same numbers."""
    results = []

    def one():
        with kernels():
            results.append(leaf().sin())  # 1+2

    def other():
        with kernels():
            results.append(leaf().exp())  # 1+1

    for work in one, other:
        thread = threading.Thread(target=work)
        thread.start()
        thread.join()
    results[0].backward(ONES)  # 0+1
    results[1].backward(ONES)  # 0+1


def graph():
    start = leaf()
    with Graph() as captured:
        first = start.sin()  # 3+6
        second = first.exp()  # 3+3
        torch.autograd.grad(second, start, ONES)
    for _ in range(3):
        captured.replay()


with kernels():
    for case in eager, view, several_nodes, custom, checkpoints, double_backward, threads, graph:
        case()
