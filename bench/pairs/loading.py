"""loading.py PAIR: training loops that wait for their batches."""

import multiprocessing
import sys
import time
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from typing import Any, TypeVar

import numpy as np  # type: ignore[import-not-found, unused-ignore]
import torch
from networks import BF16, FEATURES, ROWS, perceptron, sgd, train
from pair_clock import PLAIN, VARIANTS, steps

T = TypeVar("T")


class Noise:
    """Its items take about 0.15 ms each to make."""

    def __len__(self) -> int:
        return 1 << 20

    def __getitem__(self, index: int) -> Any:
        return np.random.default_rng(index).standard_normal((128, FEATURES), np.float32)


def loaders(plain: int = 0, mended: int = 6) -> dict[str, Iterator[Any]]:
    def loader(workers: int) -> Any:
        return torch.utils.data.DataLoader(Noise(), 32, num_workers=workers, pin_memory=True)

    return {variant: iter(loader(plain if variant == PLAIN else mended)) for variant in VARIANTS}


def no_workers(*workers: int) -> None:
    model, batches = perceptron(), loaders(*workers)
    optimizer = sgd(model)
    for _, variant in steps():
        batch = next(batches[variant])
        batch = batch.to("cuda", non_blocking=True)
        train(model, optimizer, batch.view(ROWS, FEATURES).bfloat16())


def one_worker() -> None:
    no_workers(1, 2)


def float32_and_loader() -> None:
    model, batches = perceptron(3, 2048, torch.float32), loaders()
    optimizer = sgd(model)
    for _, variant in steps():
        torch.backends.cuda.matmul.allow_tf32 = variant != PLAIN
        batch = next(batches[variant])
        batch = batch.to("cuda", non_blocking=True)
        train(model, optimizer, batch.view(ROWS, FEATURES))


def ahead(pool: Executor, make: Callable[[], T], depth: int = 3) -> Iterator[T]:
    coming = deque(pool.submit(make) for _ in range(depth))
    while True:
        yield coming.popleft().result()
        coming.append(pool.submit(make))


def read_batch() -> int:
    time.sleep(0.005)
    return 1


def slow_storage() -> None:
    model, batch = perceptron(6), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    with ThreadPoolExecutor(2) as pool:
        prefetched = ahead(pool, read_batch)
        for _, variant in steps():
            scale = read_batch() if variant == PLAIN else next(prefetched)
            train(model, optimizer, batch * scale)


def tokenize() -> int:
    state = 1
    for letter in range(80_000):
        state = (state * 31 + letter) % 65521
    return 1 + state % 2


def python_work() -> None:
    model, batch = perceptron(6), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    with ProcessPoolExecutor(4, multiprocessing.get_context("fork")) as pool:
        prefetched = ahead(pool, tokenize, 4)
        for _, variant in steps():
            scale = tokenize() if variant == PLAIN else next(prefetched)
            train(model, optimizer, batch * scale)


def slow_upload() -> None:
    model, batch = perceptron(6), torch.randn(8 * ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    with ThreadPoolExecutor(4) as pool:
        for step, variant in steps():
            train(model, optimizer, batch)
            if step % 10 == 7:
                time.sleep(0.9) if variant == PLAIN else pool.submit(time.sleep, 0.9)


def tokenizer_thread() -> None:
    model, batch = perceptron(6), torch.randn(ROWS, FEATURES, **BF16)
    optimizer = sgd(model)
    with (
        ProcessPoolExecutor(2, multiprocessing.get_context("fork")) as processes,
        ThreadPoolExecutor(1) as thread,
    ):
        processes.submit(tokenize).result()
        for _, variant in steps():
            (thread if variant == PLAIN else processes).submit(tokenize)
            train(model, optimizer, batch).item()


def only_copies() -> None:
    types = {v: torch.float32 if v == PLAIN else torch.bfloat16 for v in VARIANTS}
    pinned = {v: torch.ones(1 << 25, dtype=dtype).pin_memory() for v, dtype in types.items()}
    for _, variant in steps():
        pinned[variant].to("cuda", non_blocking=True).sum()


def copies_in_line() -> None:
    model = perceptron()
    optimizer = sgd(model)
    pinned = torch.ones(ROWS, 96 * FEATURES, dtype=torch.bfloat16).pin_memory()
    side, main = torch.cuda.Stream(), torch.cuda.current_stream()
    buffers = [torch.randn(pinned.shape, **BF16) for _ in range(2)]
    for step, variant in steps():
        batch = buffers[step % 2]
        if variant == PLAIN:
            batch.copy_(pinned, non_blocking=True)
        else:
            main.wait_stream(side)
            side.wait_stream(main)
            with torch.cuda.stream(side):
                buffers[1 - step % 2].copy_(pinned, non_blocking=True)
        train(model, optimizer, batch[:, :FEATURES] + torch.randn(ROWS, FEATURES, **BF16))


if __name__ == "__main__":
    torch.manual_seed(0)
    globals()[sys.argv[1]]()
