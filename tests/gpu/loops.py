"""Loops that have no optimizer to mark their steps. Each prints when its steps ended, in ms."""

import json
import sys
import time

from turns import my_turn


def decoding():
    import torch
    import transformers

    config = transformers.LlamaConfig(
        hidden_size=1024, intermediate_size=2816, num_hidden_layers=8, num_attention_heads=16
    )
    with torch.device("cuda"):
        model = transformers.LlamaForCausalLM(config).bfloat16().eval()
    tokens, cache = torch.ones(1, 32, dtype=torch.long, device="cuda"), None
    with my_turn(), torch.no_grad():
        for _ in range(100):
            result = model(tokens, past_key_values=cache, use_cache=True)
            tokens, cache = result.logits[:, -1:].argmax(-1), result.past_key_values
            tokens.item()
            yield


def graph():
    import torch

    layers = [torch.nn.Linear(4096, 4096) for _ in range(4)]
    model, x = torch.nn.Sequential(*layers).cuda(), torch.ones(1024, 4096, device="cuda")
    optimizer = torch.optim.SGD(model.parameters(), 1e-6)

    def step():
        optimizer.zero_grad()
        model(x).square().mean().backward()
        optimizer.step()

    with my_turn():
        with torch.cuda.stream(torch.cuda.Stream()):
            for _ in range(3):
                step()
        torch.cuda.synchronize()
        with torch.cuda.graph(captured := torch.cuda.CUDAGraph()):
            step()
        for _ in range(100):
            captured.replay()
            torch.cuda.synchronize()
            yield


def varying_lengths():
    import torch
    from torch.nn.attention import SDPBackend, sdpa_kernel

    query = torch.randn(16, 16, 2048, 128, device="cuda", dtype=torch.bfloat16, requires_grad=True)
    with my_turn(), sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        for step in range(100):
            part = query[:, :, step // 10 :]
            loss = torch.nn.functional.scaled_dot_product_attention(part, part, part).mean()
            torch.autograd.grad(loss, query)
            loss.item()
            yield


def jax_training(rows=lambda step: 8192, averaged=False):
    import jax
    import jax.numpy as jnp
    import numpy as np

    def loss_of(weights, x):
        for weight in weights:
            x = jnp.tanh(x @ weight)
        return jnp.mean(x**2)

    @jax.jit
    def update(weights, x):
        loss, gradients = jax.value_and_grad(loss_of)(weights, x)
        return [w - 0.01 * g for w, g in zip(weights, gradients, strict=True)], loss

    weights = [jnp.asarray(np.full((4096, 4096), 1e-4, np.float32)) for _ in range(4)]
    sizes = {rows(step) for step in range(100)}
    inputs = {size: jnp.asarray(np.ones((size, 4096), np.float32)) for size in sizes}
    average = weights
    with my_turn():
        for step in range(100):
            weights, loss = update(weights, inputs[rows(step)])
            if averaged:
                average = jax.tree.map(lambda old, new: 0.9 * old + 0.1 * new, average, weights)
            float(loss)
            yield


def jax_averaging():
    return jax_training(averaged=True)


def jax_recompiling():
    return jax_training(lambda step: 8192 - 128 * (step // 40))


if __name__ == "__main__":
    print(json.dumps([time.perf_counter() * 1e3 for _ in globals()[sys.argv[1]]()]))
