"""Two ranks that train on one GPU."""

import os
import tempfile

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

RANKS = 2
STEPS = 40


def train(rank, folder):
    os.environ.update(RANK=str(rank), WORLD_SIZE=str(RANKS), GLOO_SOCKET_IFNAME="lo")
    torch.distributed.init_process_group(
        "gloo", init_method=f"file://{folder}/store", rank=rank, world_size=RANKS
    )
    model, x = torch.nn.parallel.DistributedDataParallel(Network(depth=1)), batch()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    clock = Clock()
    for _ in range(STEPS):
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()
        torch.cuda.synchronize()
        clock.tick("train")
    clock.print(main="train", loops=[STEPS])
    torch.distributed.destroy_process_group()


def main():
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(train, (folder,), RANKS)


if __name__ == "__main__":
    with my_turn():
        main()
