"""A model of few, large kernels, so that steps are steady and captures small."""

import torch

WIDTH = 2048


class Network(torch.nn.Module):
    def __init__(self, depth=3):
        super().__init__()
        self.layers = torch.nn.ModuleList(
            torch.nn.Linear(WIDTH, WIDTH, bias=False, device="cuda") for _ in range(depth)
        )

    def forward(self, x):
        for layer in self.layers:
            x = torch.tanh(layer(x))
        return x


def batch(rows=2048):
    return torch.randn(rows, WIDTH, device="cuda")
