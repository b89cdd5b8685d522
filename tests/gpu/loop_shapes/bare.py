"""Nothing but calls of a model, with the host far ahead of the GPU."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

STEPS = 60


@torch.no_grad()
def main():
    model, x = Network(depth=4), batch()
    model(x)
    torch.cuda.synchronize()
    clock = Clock()
    for _ in range(STEPS):
        model(x)
    torch.cuda.synchronize()
    clock.tick("infer", STEPS)
    clock.print(main="infer", loops=[STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
