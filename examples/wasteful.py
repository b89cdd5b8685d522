"""A training loop with two common faults. --mended does the same work without them."""

import argparse

import torch

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--mended", action="store_true")
mended = parser.parse_args().mended

STEPS = 400
torch.manual_seed(0)
torch.set_float32_matmul_precision("high")
model = torch.nn.Sequential(
    torch.nn.Linear(4096, 4096), torch.nn.ReLU(), torch.nn.Linear(4096, 4096)
).cuda()
optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
batch = torch.randn(4096, 4096).half()
if mended:
    batch = batch.pin_memory()
total = torch.zeros((), device="cuda")

for _ in range(STEPS):
    with torch.cuda.nvtx.range("load"):
        # Fault 1: from pageable memory, a copy blocks, whatever non_blocking says.
        inputs = batch.to("cuda", non_blocking=True).float()
    with torch.cuda.nvtx.range("train"):
        loss = model(inputs).square().mean()
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
    total += loss.detach()
    if not mended:
        # Fault 2: each step gives its memory back, so the next must allocate it again.
        del inputs, loss
        torch.cuda.empty_cache()

print(f"mean loss {total.item() / STEPS:.4f}")
