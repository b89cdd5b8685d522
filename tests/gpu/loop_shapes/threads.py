"""Four threads that share a model, each with a stream and steps of its own."""

import threading

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

THREADS = 4
STEPS = 100


@torch.no_grad()
def work(model, start):
    with torch.cuda.stream(torch.cuda.Stream()):
        x = batch()
        start.wait()
        clock = Clock()
        for _ in range(STEPS):
            model(x)[0, 0].item()
            clock.tick("infer")
    clock.print(main="infer", loops=[STEPS])


def main():
    model, start = Network(depth=2), threading.Barrier(THREADS)
    torch.cuda.synchronize()
    threads = [threading.Thread(target=work, args=(model, start)) for _ in range(THREADS)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


if __name__ == "__main__":
    with my_turn():
        main()
