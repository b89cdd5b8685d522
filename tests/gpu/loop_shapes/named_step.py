"""Inference with a range named "step" around each round."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

STEPS = 60


@torch.no_grad()
def main():
    model, x = Network(), batch()
    clock = Clock()
    for _ in range(STEPS):
        with torch.profiler.record_function("step"):
            model(x).mean().item()
        clock.tick("step")
    clock.print(main="step", loops=[STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
