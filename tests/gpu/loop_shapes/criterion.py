"""Scoring with two ranges a step, whose name holds the letters "iter" and is no step."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

STEPS = 40


def criterion(output, target):
    with torch.profiler.record_function("criterion"):
        return torch.nn.functional.mse_loss(output, target)


@torch.no_grad()
def main():
    model, x, target = Network(), batch(), batch()
    clock = Clock()
    for _ in range(STEPS):
        output = model(x)
        loss = criterion(output, target)
        loss += criterion(output, x)
        loss.item()
        clock.tick("score")
    clock.print(main="score", loops=[STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
