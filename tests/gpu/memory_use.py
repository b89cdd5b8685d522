"""Trains a small model and misuses memory in the way that is named. It prints PyTorch's own peaks.

A comment with a mode's name marks the line that a finding should have.
"""

import sys

import torch

mode = sys.argv[1]
if mode in ("list", "batch", "holes"):
    total = torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction((1 << 30) / total)
with torch.device("cuda"):
    first, second = torch.nn.Linear(1024, 2048), torch.nn.Linear(2048, 2048)
optimizer = torch.optim.AdamW([*first.parameters(), *second.parameters()])


def forward(rows):
    batch = torch.ones(rows, 1024, device="cuda")
    hidden = first(batch).relu_()  # batch graph
    return second(hidden)  # list


kept, losses, cache = [], 0, torch.ones(1, 1 << 18, device="cuda")
for step in range(200):
    output = forward(100_000 if mode == "batch" and step == 50 else 1024)
    output.mean().backward()
    optimizer.step()
    optimizer.zero_grad()
    if mode == "list":
        kept.append(output.detach())
    if mode == "graph":
        losses = losses + forward(256).mean()
    if mode == "cache" and step < 100:
        cache = torch.cat([cache, cache[:1]])
if mode == "captured":
    with torch.no_grad(), torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        output = forward(30_000)
    graph.replay()
    for batch in torch.utils.data.DataLoader(torch.ones(64, 1024), 8, num_workers=2):
        kept.append(batch.cuda())
if mode == "holes":
    kept = [torch.empty(1 << 20, device="cuda") for _ in range(200)][::2]
    torch.empty(1 << 26, device="cuda")  # holes
torch.cuda.synchronize()
print(torch.cuda.max_memory_allocated(), torch.cuda.max_memory_reserved())
