"""server.py [FAULT] [SECONDS]: serves a small decoder with continuous batching, at part load.

It ends by printing its own timers and percentiles as JSON.
"""

import time

BEGAN = time.perf_counter()

import gc  # noqa: E402
import json  # noqa: E402
import logging  # noqa: E402
import os  # noqa: E402
import queue  # noqa: E402
import random  # noqa: E402
import statistics  # noqa: E402
import sys  # noqa: E402
import threading  # noqa: E402

import torch  # noqa: E402
from torch import nn  # noqa: E402
from turns import my_turn  # noqa: E402

IMPORTED = time.perf_counter()
FAULT = sys.argv[1] if len(sys.argv) > 1 else "none"
SECONDS = float(sys.argv[2]) if len(sys.argv) > 2 else 4
SLOTS, WIDTH, HEADS, LAYERS, WORDS, TOKENS = 8, 8192, 64, 8, 8192, 20
BF16 = {"device": "cuda", "dtype": torch.bfloat16}
log = logging.getLogger("server")
scheduler_lock, cache_lock = threading.Lock(), threading.Lock()


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv = nn.Linear(WIDTH, 3 * WIDTH, False, **BF16)
        self.up = nn.Linear(WIDTH, 4 * WIDTH, False, **BF16)
        self.down = nn.Linear(4 * WIDTH, WIDTH, False, **BF16)

    def forward(self, x):
        q, k, v = self.qkv(x).view(*x.shape[:2], 3, HEADS, -1).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(q, k, v)
        x = x + mixed.transpose(1, 2).reshape(x.shape)
        return x + self.down(self.up(x).relu_())


class Decoder(nn.Module):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(WORDS, WIDTH, **BF16)
        self.blocks = nn.Sequential(*[Block()] * LAYERS)  # Shared, so that many servers fit.

    def forward(self, tokens):
        return self.blocks(self.embedding(tokens))[:, -1] @ self.embedding.weight.T


class Request:
    def __init__(self, number, length):
        self.length, self.arrived, self.times = length, time.perf_counter(), []
        self.range = torch.cuda.nvtx.range_start(f"request {number}")


class SlowDisk(logging.Handler):
    def emit(self, record):
        if record.levelno > logging.INFO:
            time.sleep(0.03)


def load_model():
    time.sleep(1)  # As if it read its weights.
    model = Decoder()
    torch.cuda.synchronize()
    return model


def penalize(logits):
    return logits * 0.9 + 0.1


def tokenize():
    while True:
        time.sleep(0.15)
        sum(range(2_500_000))  # <gil>


def audit():
    while True:
        time.sleep(0.3)
        log.warning("audit")


def evict():
    time.sleep(SECONDS / 2)
    with cache_lock:
        time.sleep(0.05)
        with scheduler_lock:  # <evict>
            pass


def clients(inbox):
    chance, end, number = random.Random(0), time.perf_counter() + SECONDS, 0
    while time.perf_counter() < end:
        time.sleep(chance.uniform(0.015, 0.15))
        number += 1
        inbox.put(Request(number, 4096 if FAULT == "long_prefills" and number % 8 == 0 else 64))
    inbox.put(None)


class Engine:
    def __init__(self, model):
        self.model, self.running, self.done, self.rounds = model, [], [], 0
        self.tokens = torch.zeros(SLOTS, 1, dtype=torch.long, device="cuda")
        self.prompt = torch.zeros(1, 4096, dtype=torch.long, device="cuda")
        self.penalize = torch.compile(penalize, dynamic=False) if FAULT == "recompile" else penalize
        self.history = [[] for _ in range(1_000_000 if FAULT == "collection" else 0)]

    def prefill(self, request):
        self.model(self.prompt[:, : request.length]).argmax(-1).tolist()  # <long_prefills>
        request.times.append(time.perf_counter())
        self.running.append(request)

    def decode(self):
        self.rounds += 1
        self.misbehave()
        logits = self.model(self.tokens)
        words = WORDS - 8 * min(self.rounds // 100, 4) * (FAULT == "recompile")
        self.penalize(logits[:, :words]).argmax(-1).tolist()  # <recompile>
        now = time.perf_counter()
        for request in self.running:
            request.times.append(now)
        while self.running and len(self.running[0].times) >= TOKENS:
            self.done.append(self.running.pop(0))
            torch.cuda.nvtx.range_end(self.done[-1].range)

    def misbehave(self):
        if FAULT == "collection" and self.rounds % 40 == 0:
            gc.collect()  # <collection>
        elif FAULT == "retries" and self.rounds % 40 == 0:
            size = (4096 + self.rounds // 10) << 20
            torch.empty(size, dtype=torch.uint8, device="cuda")  # <retries>
        elif FAULT == "logging":
            log.info("step")  # <logging>
        elif FAULT == "deadlock":
            with scheduler_lock, cache_lock:  # <deadlock>
                pass

    def serve(self, inbox):
        while True:
            if not self.running or (len(self.running) < SLOTS and not inbox.empty()):
                request = inbox.get()
                if request is None:
                    return
                self.prefill(request)
            self.decode()


def percentiles(seconds):
    cuts = statistics.quantiles(seconds, n=100, method="inclusive")
    return {"median_ns": cuts[49] * 1e9, "p99_ns": cuts[98] * 1e9}


@torch.no_grad()
def main():
    torch.backends.cuda.enable_cudnn_sdp(False)
    torch.cuda.init()
    torch.cuda.synchronize()
    initialized = time.perf_counter()
    engine = Engine(load_model())
    loaded = time.perf_counter()
    engine.model(engine.prompt[:, : 4096 if FAULT == "long_prefills" else 64])
    engine.penalize(engine.model(engine.tokens)).argmax(-1).tolist()
    if FAULT == "retries":
        room = torch.cuda.memory_reserved() + (6 << 30)
        torch.cuda.set_per_process_memory_fraction(room / torch.cuda.mem_get_info()[1])
    log.addHandler(SlowDisk())
    log.setLevel(logging.INFO)
    inbox = queue.Queue()
    with my_turn():
        threading.Thread(target=clients, args=[inbox], daemon=True).start()
        if helper := {"gil": tokenize, "logging": audit, "deadlock": evict}.get(FAULT):
            threading.Thread(target=helper, daemon=True).start()
        if FAULT == "deadlock":
            threading.Timer(SECONDS / 2 + 8, os.kill, [os.getpid(), 15]).start()
        engine.serve(inbox)
    served = engine.done
    gaps = [b - a for one in served for a, b in zip(one.times[1:], one.times[2:], strict=False)]
    own = {
        "import": (IMPORTED - BEGAN) * 1e9,
        "initialization": (initialized - IMPORTED) * 1e9,
        "loading": (loaded - initialized) * 1e9,
        "between_tokens": percentiles(sorted(set(gaps))),
        "first_token": percentiles([one.times[0] - one.arrived for one in served[1:]]),
    }
    print(json.dumps(own))


main()
