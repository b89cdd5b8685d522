"""Training a compiled model, whose forward and backward passes are replayed as CUDA graphs."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

STEPS = 50


def main():
    model, x = torch.compile(Network(), mode="reduce-overhead"), batch()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    clock = Clock()
    for _ in range(STEPS):
        optimizer.zero_grad()
        loss = model(x).square().mean()
        loss.backward()
        optimizer.step()
        loss.item()
        clock.tick("train")
    clock.print(main="train", loops=[STEPS])


if __name__ == "__main__":
    with my_turn():
        main()
