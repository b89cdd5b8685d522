"""compiling.py PAIR: loops that compile too often, or too little."""

import itertools
import sys
from importlib import import_module
from typing import Any

import torch
from networks import BF16, FEATURES, ROWS, perceptron, sgd, train
from pair_clock import PLAIN, VARIANTS, steps
from torch.nn.attention import SDPBackend, sdpa_kernel


def new_lengths() -> None:
    """cuDNN builds its attention anew for each length."""
    model, batch = perceptron(), torch.randn(ROWS, FEATURES, **BF16)
    optimizer, lengths = sgd(model), itertools.count(520, 8)
    for step, variant in steps():
        length = next(lengths) if variant == PLAIN and step % 10 == 8 else 512
        heads = torch.randn(1, 8, length, 64, **BF16)
        with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
            torch.nn.functional.scaled_dot_product_attention(heads, heads, heads)
        train(model, optimizer, batch)


def graph_breaks() -> None:
    def branching(x: Any, weights: Any) -> Any:
        x = (x @ weights).tanh()
        if x[0, 0] > 2:
            x = x * 0.5
        return (x @ weights).tanh()

    def whole(x: Any, weights: Any) -> Any:
        x = (x @ weights).tanh()
        x = torch.where(x[0, 0] > 2, x * 0.5, x)
        return (x @ weights).tanh()

    compiled = {v: torch.compile(branching if v == PLAIN else whole) for v in VARIANTS}
    x, weights = torch.randn(2, 4096, 4096, **BF16)
    for _, variant in steps():
        compiled[variant](x, weights)


def eager_jax() -> None:
    jax = import_module("jax")

    def advance(x: Any) -> Any:
        y = x * 0.5 + 1
        y = (y - x) * y + x * x
        return jax.lax.tanh(y * 0.1 - x) + y / 9

    jitted, x = jax.jit(advance), jax.numpy.ones((4096, 4096))
    for step, variant in steps():
        x = advance(x) if variant == PLAIN else jitted(x)
        if step % 10 == 2:
            x.block_until_ready()


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
