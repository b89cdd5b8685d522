"""host.py PAIR: loops in which the host holds the GPU up."""

import gc
import json
import sys
import tempfile
from collections.abc import Callable
from typing import Any

import torch
from models import LOOPS
from networks import BF16, FEATURES, ROWS, perceptron, sgd, train
from pair_clock import PLAIN, VARIANTS, steps
from torch import nn


def item_logging() -> None:
    model, batch = perceptron(), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    for step, variant in steps():
        loss = train(model, optimizer, batch)
        if variant == PLAIN or step % 20 == 19:
            loss.item()
        json.dumps([{"step": past, "rate": 0.1 / (1 + past)} for past in range(600)])


def emptying_cache() -> None:
    model, batch = perceptron(), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    for _, variant in steps():
        train(model, optimizer, batch)
        if variant == PLAIN:
            torch.cuda.empty_cache()


def collecting() -> None:
    model, batch = perceptron(), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    gc.collect()
    for step, variant in steps():
        train(model, optimizer, batch)
        if variant == PLAIN and step % 20 == 18:
            gc.collect()


def saving() -> None:
    model, batch = perceptron(width=2048), torch.randn(4 * ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    with tempfile.TemporaryDirectory() as folder:
        torch.save(model.state_dict(), f"{folder}/model.pt")
        for step, variant in steps():
            train(model, optimizer, batch)
            if (step + 2) % (10 if variant == PLAIN else 1000) == 0:
                torch.save(model.state_dict(), f"{folder}/model.pt")


def small_encoder() -> tuple[Any, Any, Any]:
    layer = nn.TransformerEncoderLayer(256, 8, 1024, batch_first=True, **BF16)
    model = nn.TransformerEncoder(layer, 3)
    return model, sgd(model), torch.randn(8, 64, 256, **BF16)


def captured_training() -> Callable[[], Any]:
    """Replays a step of a model of its own, and gives the loss."""
    parts = small_encoder()
    side, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        for _ in range(3):
            train(*parts)
    parts[1].zero_grad()
    with torch.cuda.graph(graph, stream=side):
        kept = train(*parts), parts

    def replay() -> Any:
        graph.replay()
        return kept[0]

    return replay


def many_launches() -> None:
    model, optimizer, batch = small_encoder()
    replay = captured_training() if "graph" in VARIANTS else None
    for _, variant in steps():
        if replay and variant != PLAIN:
            replay()
        else:
            train(model, optimizer, batch)


def item_and_launches() -> None:
    """Small layers that the host launches too slowly, and large ones that it then waits for."""
    model, optimizer, batch = small_encoder()
    replay = captured_training() if "both" in VARIANTS else None
    left, right = torch.randn(2, 8192, 8192, **BF16)
    for step, variant in steps():
        loss = replay() if replay and variant != PLAIN else train(model, optimizer, batch)
        score = (left @ right).mean()
        if variant == PLAIN or step % 20 == 19:
            (loss + score).item()
        json.dumps([{"step": past, "rate": 0.1 / (1 + past)} for past in range(600)])


def cpu_sampler() -> None:
    width = 8192
    embedding = torch.randn(32000, width, **BF16) / 100
    weights = torch.randn(2, width, width, **BF16) / 100
    layers = list(weights) * 12
    tokens = torch.zeros(2, dtype=torch.long, device="cuda")
    for _, variant in steps():
        x = embedding[tokens]
        for layer in layers:
            x = torch.tanh(x @ layer)
        chances = (x @ embedding.T).float().softmax(-1)
        if variant == PLAIN:
            chances = chances.cpu()
            drawn = torch.multinomial(chances, 1)
            tokens = drawn.view(-1).cuda()
        else:
            tokens = torch.multinomial(chances, 1).view(-1)


def expert_loop() -> None:
    """One layer of a mixture of experts, whose shapes depend on the data."""
    experts, width, hidden, tokens = 32, 1024, 2048, 8192
    router = torch.randn(width, experts, **BF16)
    up = torch.randn(experts, hidden, width, **BF16) / 32
    down = torch.randn(experts, width, hidden, **BF16) / 32
    numbers = torch.arange(experts, device="cuda")
    for _, variant in steps():
        x = torch.randn(tokens, width, **BF16)
        choices = (x @ router).argmax(-1)
        mixed = torch.zeros_like(x)
        if variant == PLAIN:
            for expert in range(experts):
                (rows,) = torch.where(choices == expert)
                inner = nn.functional.silu(x[rows] @ up[expert].T)
                mixed.index_add_(0, rows, inner @ down[expert].T)
        else:
            ordered, rows = choices.sort()
            ends = torch.searchsorted(ordered, numbers, right=True, out_int32=True)
            inner = nn.functional.silu(torch._grouped_mm(x[rows], up.mT, offs=ends))
            mixed.index_add_(0, rows, torch._grouped_mm(inner, down.mT, offs=ends))


def medium_kernels() -> None:
    model, batch = perceptron(8, 2048), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    for _ in steps():
        train(model, optimizer, batch)


def ragged_items() -> None:
    """The number of items keeps changing, so no graph could hold them."""
    weights, items = torch.randn(256, 256, **BF16), torch.randn(160, 8, 256, **BF16)
    for step, variant in steps():
        for part in items[: 100 + 2 * (step * 7 % 20)].split(1 if variant == PLAIN else 2):
            (part @ weights).relu_()
        weights.mul_(0.5)


class Gated(nn.Module):  # type: ignore[misc, unused-ignore]
    def __init__(self) -> None:
        super().__init__()
        self.layers = nn.ModuleList([nn.Linear(2048, 2048, **BF16) for _ in range(12)])

    def forward(self, x: Any, branches: bool) -> Any:
        for layer in self.layers:
            x = layer(x)
            too_large = x[0, 0] > 1e4
            if not branches:
                x[0].mul_(torch.where(too_large, 0.5, 1.0))
            elif too_large:
                x[0].mul_(0.5)
        return x


@torch.no_grad()  # type: ignore[untyped-decorator, unused-ignore]
def branching_model() -> None:
    model, x = Gated(), torch.randn(2 * ROWS, 2048, **BF16)
    for _, variant in steps():
        model(x * 0.5, variant == PLAIN)


def repeat(loop: str, warm_up: bool = True) -> None:
    step = LOOPS[loop]()
    for _ in steps(warm_up):
        step()


def small_training() -> None:
    repeat("launch-bound")


def eager_decoding() -> None:
    repeat("eager-decoding")


def graph_decoding() -> None:
    repeat("graph-decoding", warm_up=False)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
