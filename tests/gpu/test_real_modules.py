"""Each module of a stock model has the kernel time of a range that hooks put around it."""

import sys
import textwrap

import pytest
from harness import record, require

MODELS = {
    "llama": "T.LlamaForCausalLM(T.LlamaConfig(**SIZES)), TOKENS",
    "experts": "T.MixtralForCausalLM(T.MixtralConfig(**SIZES)), TOKENS",
    "resnet": "T.ResNetModel(T.ResNetConfig()), torch.ones(16, 3, 224, 224)",
}
PROGRAM = """
    import torch, transformers as T
    SIZES = dict(vocab_size=8000, hidden_size=1024, intermediate_size=2816, num_hidden_layers=4)
    TOKENS = torch.randint(8000, (4, 256))
    model, batch = {}
    model, batch = model.cuda(), batch.cuda()
    for name, module in model.named_modules():
        def push(*_, name=name): torch.cuda.nvtx.range_push(f"module {{name}}")
        def pop(*_): torch.cuda.nvtx.range_pop()
        module.register_forward_pre_hook(push)
        module.register_forward_hook(pop)
    for _ in range(5):
        model(batch)[0].sum().backward()
    torch.cuda.synchronize()
"""


@pytest.mark.parametrize("model", MODELS)
def test_forward_time_is_that_of_a_range_around_the_module(model, tmp_path):
    require("transformers")
    script = tmp_path / "train.py"
    script.write_text(textwrap.dedent(PROGRAM).format(MODELS[model]))
    result = record(tmp_path / "c", sys.executable, script, flags=["--all-range-names"])
    modules = {row["name"]: row for row in result["modules"]}
    marked = [
        row
        for row in result["ranges"]
        if row["name"].startswith("module ") and row["kernel_executions"] > 0
    ]
    assert len(marked) > 30
    for row in marked:
        module = modules[row["name"].removeprefix("module ")]
        forward = module["total_kernel_time_ns"] - module["backward_time_ns"]
        assert forward == pytest.approx(row["total_kernel_time_ns"], rel=0.03), row["name"]
    backward = sum(line["backward_time_ns"] for line in result["lines"])
    assert modules[""]["backward_time_ns"] > 0.8 * backward


SHARDED = """
    import torch
    from torch.distributed.fsdp import fully_shard
    from torch.utils.checkpoint import checkpoint
    torch.distributed.init_process_group(
        "nccl", rank=0, world_size=1, store=torch.distributed.HashStore()
    )
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.small = torch.nn.Linear(4096, 4096, bias=False)
            self.large = torch.nn.Linear(4096, 16384, bias=False)
        def forward(self, x):
            return checkpoint(self.large, self.small(x), use_reentrant=False)
    model = Model().cuda()
    for part in model.small, model.large, model: fully_shard(part)
    for _ in range(5):
        model(torch.ones(4096, 4096, device="cuda", requires_grad=True)).sum().backward()
    torch.cuda.synchronize()
    torch.distributed.destroy_process_group()
"""
FLAX = """
    import flax.linen as nn, jax
    class Model(nn.Module):
        @nn.compact
        def __call__(self, x):
            x = nn.relu(nn.Dense(4096, name="small")(x))
            return nn.Dense(16384, name="large")(x)
    model, x = Model(), jax.numpy.ones((4096, 4096))
    weights = model.init(jax.random.key(0), x)
    step = jax.jit(jax.grad(lambda weights, x: (model.apply(weights, x) ** 2).sum(), (0, 1)))
    for _ in range(30):
        jax.block_until_ready(step(weights, x))
"""


@pytest.mark.parametrize(
    ("package", "source"), [("torch", SHARDED), ("flax", FLAX)], ids=["FSDP", "Flax"]
)
def test_a_layer_with_four_times_the_work_has_more_time_both_ways(package, source, tmp_path):
    require(package)
    script = tmp_path / "train.py"
    script.write_text(textwrap.dedent(source))
    # XLA names no product of cuBLAS's within its graphs, and its own fuse across layers.
    flags = "--xla_gpu_enable_command_buffer= --xla_gpu_enable_triton_gemm=false"
    env = {"XLA_PYTHON_CLIENT_PREALLOCATE": "false", "XLA_FLAGS": flags}
    result = record(tmp_path / "c", sys.executable, script, env=env)
    modules = {row["name"].rpartition(".")[2]: row for row in result["modules"]}
    for key in "total_kernel_time_ns", "backward_time_ns":
        assert 2.5 < modules["large"][key] / modules["small"][key] < 6, key
