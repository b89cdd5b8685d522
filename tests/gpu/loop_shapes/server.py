"""A server that waits for each request, and then prefills it and decodes its tokens."""

import queue
import threading
import time

import torch
from clock import Clock
from network import Network, batch
from turns import my_turn

REQUESTS = 12
TOKENS = 8


def client(requests, replies):
    for number in range(REQUESTS):
        if number:
            time.sleep(0.06)
        requests.put(number)
        replies.get()
    requests.put(None)


def prefill(model, prompt):
    state = model(prompt)[-2048:]
    return state, state.argmax().item()


def decode(model, state):
    state = model(state)
    return state, state.argmax().item()


@torch.no_grad()
def main():
    model, prompt = Network(depth=4), batch(8192)
    requests, replies = queue.Queue(), queue.Queue()
    threading.Thread(target=client, args=(requests, replies)).start()
    clock = Clock()
    while requests.get() is not None:
        clock.waited()
        state, token = prefill(model, prompt)
        clock.tick("prefill")
        for _ in range(TOKENS):
            state, token = decode(model, state)
            clock.tick("decode")
        replies.put(token)
    clock.print(main="decode", loops=[REQUESTS, REQUESTS * TOKENS])


if __name__ == "__main__":
    with my_turn():
        main()
