"""Trains a small Llama from random weights. With a path, torch.profiler writes a trace there."""

import contextlib
import sys

import torch
from transformers import LlamaConfig, LlamaForCausalLM


def batches(count):
    for _ in range(count):
        yield torch.randint(8000, (4, 256)).cuda()


def train(model, optimizer):
    for tokens in batches(4):
        with torch.autocast("cuda", torch.bfloat16):
            loss = model(input_ids=tokens, labels=tokens).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        print(loss.item())


def main(trace=None):
    config = LlamaConfig(
        vocab_size=8000,
        hidden_size=512,
        intermediate_size=1408,
        num_hidden_layers=3,
        num_attention_heads=8,
        use_cache=False,
    )
    model = LlamaForCausalLM(config).cuda()
    optimizer = torch.optim.AdamW(model.parameters())
    with torch.profiler.profile(with_stack=True) if trace else contextlib.nullcontext() as profile:
        train(model, optimizer)
    if trace:
        profile.export_chrome_trace(trace)


main(*sys.argv[1:])
