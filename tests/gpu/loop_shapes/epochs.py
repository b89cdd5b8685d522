"""Training on pairs of batches, with one more step for each epoch's odd batch, and evaluation."""

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

EPOCHS = 4
BATCHES = 21
EVALUATION_BATCHES = 8


def train(model, optimizer, x, clock):
    for number in range(1, BATCHES + 1):
        model(x).square().mean().backward()
        if number % 2 == 0:
            optimizer.step()
            optimizer.zero_grad()
            torch.cuda.synchronize()
            clock.tick("train")
    optimizer.step()
    optimizer.zero_grad()
    torch.cuda.synchronize()
    clock.tick("train")


@torch.no_grad()
def evaluate(model, x, clock):
    for _ in range(EVALUATION_BATCHES):
        model(x).square().mean().item()
        clock.tick("evaluate")


def main():
    model, x = Network(), batch()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    clock = Clock()
    for _ in range(EPOCHS):
        train(model, optimizer, x, clock)
        evaluate(model, x, clock)
    clock.print(main="train", loops=[EPOCHS, EPOCHS * BATCHES, EPOCHS * EVALUATION_BATCHES])


if __name__ == "__main__":
    with my_turn():
        main()
