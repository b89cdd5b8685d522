"""kernels.py PAIR: loops whose kernels are slower than they need be."""

import sys
from typing import Any

import torch
from networks import BF16, FEATURES, ROWS, perceptron, sgd, train
from pair_clock import PLAIN, VARIANTS, steps
from torch import nn


def float32_products() -> None:
    model, batch = perceptron(3, 2048, torch.float32), torch.randn(ROWS, FEATURES, device="cuda")
    optimizer = sgd(model)
    for _, variant in steps():
        torch.backends.cuda.matmul.allow_tf32 = variant == "tf32"
        with torch.autocast("cuda", torch.bfloat16, enabled=variant == "autocast"):
            loss = model(batch).square().mean()
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()


def odd_vocabulary() -> None:
    heads = {v: nn.Linear(768, 50257 if v == PLAIN else 50304, False, **BF16) for v in VARIANTS}
    optimizers = {variant: sgd(head) for variant, head in heads.items()}
    states = torch.randn(2048, 768, requires_grad=True, **BF16)
    words = torch.randint(50257, (2048,), device="cuda")
    for _, variant in steps():
        logits = heads[variant](states)
        loss = nn.functional.cross_entropy(logits, words)
        optimizers[variant].zero_grad()
        loss.backward()
        optimizers[variant].step()


def math_attention() -> None:
    batch, length, heads, width = 8, 1024, 16, 1024
    model = nn.ModuleList([nn.Linear(width, 3 * width, **BF16), nn.Linear(width, width, **BF16)])
    optimizer = sgd(model)
    x = torch.randn(batch, length, width, **BF16)
    future = torch.ones(length, length, dtype=torch.bool, device="cuda").triu(1)
    for _, variant in steps():
        query, key, value = model[0](x).view(batch, length, 3, heads, -1).permute(2, 0, 3, 1, 4)
        if variant == PLAIN:
            scores = query @ key.mT / 8
            weights = scores.masked_fill(future, float("-inf")).softmax(-1)
            mixed = weights @ value
        else:
            mixed = nn.functional.scaled_dot_product_attention(query, key, value, is_causal=True)
        train(model[1], optimizer, mixed.transpose(1, 2).reshape(batch, length, width))


def nchw_convolutions() -> None:
    def parts(layout: Any) -> tuple[Any, Any, Any]:
        layers = []
        for _ in range(4):
            layers += [nn.Conv2d(128, 128, 3, padding=1, bias=False, **BF16), nn.ReLU()]
        model = nn.Sequential(*layers).to(memory_format=layout)
        images = torch.randn(96, 128, 56, 56, **BF16).contiguous(memory_format=layout)
        return model, sgd(model), images

    both = {
        v: parts(torch.contiguous_format if v == PLAIN else torch.channels_last) for v in VARIANTS
    }
    for _, variant in steps():
        train(*both[variant])


def unfused_optimizer(foreach: bool = False) -> None:
    model, batch = (
        perceptron(12, 4096 if foreach else 1024),
        torch.randn(2 * ROWS, FEATURES, **BF16),
    )
    options = {PLAIN: {"foreach": foreach}, "fused": {"fused": True}}
    optimizers = {v: torch.optim.AdamW(model.parameters(), 1e-5, **options[v]) for v in VARIANTS}
    for _, variant in steps():
        train(model, optimizers[variant], batch)


def default_optimizer() -> None:
    unfused_optimizer(foreach=True)


def react(u: Any, v: Any) -> tuple[Any, Any]:
    for _ in range(3):
        meeting = u * v * v
        u = u + 0.1 * (0.04 * (1 - u) - meeting)
        v = v + 0.1 * (meeting - 0.1 * v)
    return u, v


def elementwise_chain() -> None:
    u, v = torch.rand(2048, 2048, device="cuda"), torch.rand(2048, 2048, device="cuda")
    left, right = torch.randn(2, 4096, 4096, **BF16)
    compiled = torch.compile(react) if "compiled" in VARIANTS else react
    for _, variant in steps():
        u, v = react(u, v) if variant == PLAIN else compiled(u, v)
        torch.mm(left, right)


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
