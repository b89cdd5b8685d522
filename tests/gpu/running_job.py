"""running_job.py KIND: repeats a step whose result never changes, for as long as it is told to.

It prints "ready" and waits for a line. Each later line is answered with the median and the longest
step since the one before. It ends with its input.
"""

import json
import os
import queue
import select
import statistics
import sys
import threading
import time


def perceptron(torch, width=2048):
    layers = [torch.nn.Linear(width, width, device="cuda", dtype=torch.bfloat16) for _ in range(6)]
    return torch.nn.Sequential(*layers), torch.randn(8192, width).bfloat16()


def eager(wrap=lambda model: model):
    import torch

    model, batch = perceptron(torch)
    model = wrap(model)
    optimizer = torch.optim.SGD(model.parameters(), 0.0)

    def step():
        loss = model(batch.cuda()).float().square().mean()  # <pageable>
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def ranks():
    import torch

    torch.distributed.init_process_group("gloo")
    return eager(torch.nn.parallel.DistributedDataParallel)


def compiled():
    import torch

    model, batch = perceptron(torch)
    model, batch = torch.compile(model, mode="reduce-overhead"), batch.cuda()

    @torch.no_grad()
    def step():
        result = model(batch).float().sum().item()
        time.sleep(0.002)  # <sleep>
        return result

    return step


def threaded():
    import torch

    model, batch = perceptron(torch)
    batch, requests, answers = batch.cuda(), queue.Queue(), queue.Queue()

    @torch.no_grad()
    def serve():
        while requests.get():
            answers.put(model(batch).float().sum().item())
            time.sleep(0.002)  # <serve>

    threading.Thread(target=serve, daemon=True).start()
    return lambda: requests.put(True) or answers.get()


def with_jax():
    import jax

    weights = jax.random.normal(jax.random.key(0), (4096, 4096)) / 64
    function = jax.jit(lambda x: jax.numpy.tanh(jax.numpy.tanh(x @ x) @ x).sum())

    def step():
        result = float(function(weights))
        time.sleep(0.002)  # <jax>
        return result

    return step


def main(kind):
    step = globals()[kind]()
    leads = os.environ.get("RANK", "0") == "0"
    expected = [step(), step(), step(), step()][-1]
    if leads:
        print("ready", flush=True)
        os.read(0, 1)
    times = []
    while True:
        start = time.perf_counter()
        assert step() == expected
        times.append(time.perf_counter() - start)
        if leads and select.select([0], [], [], 0)[0]:
            if not os.read(0, 1):
                return
            print(json.dumps([statistics.median(times), max(times)]), flush=True)
            times = []


main(sys.argv[1])
