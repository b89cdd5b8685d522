"""The programs in pairs/, each with its mended twins and the rules that should find their cause."""

import sys
from dataclasses import dataclass, field
from pathlib import Path

from peers import BUILD

PROGRAMS = Path(__file__).resolve().parent / "pairs"


@dataclass
class Twin:
    rules: list[str]  # Any one will do, unless it mends them all `together`.
    together: bool = False
    command: list[str] | None = None  # If it is not a variant within the plain program.


@dataclass
class Pair:
    name: str
    command: list[str]
    steps: int
    twins: dict[str, Twin] = field(default_factory=dict)
    sampled: bool = False
    repeats: int = 1
    weight: float = 1  # What a process costs in time and memory, where one with PyTorch is 1.
    cwd: Path | None = None
    first_step: int | None = None  # Earlier ones are not steady, as when a loader has read ahead.


def twins(rules: dict[str, str]) -> dict[str, Twin]:
    """From "a|b" for either rule, "a+b" for both, and "" for none."""
    return {
        name: Twin(text.replace("+", " ").replace("|", " ").split(), "+" in text)
        for name, text in rules.items()
    }


def python(program: str, steps: int, sampled: bool = False, **rules: str) -> Pair:
    file, name = program.split(":")
    command = [sys.executable, str(PROGRAMS / f"{file}.py"), name]
    return Pair(name, command, steps, twins(rules), sampled, 1 if rules else 2)


def native(name: str, steps: int, sampled: bool = False, **rules: str) -> Pair:
    command = [str(BUILD / "bench" / "paired_loops"), name]
    return Pair(name, command, steps, twins(rules), sampled, 1 if rules else 3, weight=0.4)


def blocking(pair: Pair) -> Pair:
    pair.twins = {"unset": Twin(["blocking_launches"], command=pair.command)}
    pair.command, pair.repeats = ["env", "CUDA_LAUNCH_BLOCKING=1", *pair.command], 1
    return pair


# Those with no twin only check the step without the recorder.
PAIRS = [
    python("host:small_training", 45, True),
    python("host:eager_decoding", 120, True),
    python("host:graph_decoding", 300),
    native("empty_kernels", 600, True),
    native("graph_replays", 900),
    python("host:many_launches", 60, True, graph="launch_bound"),
    python("host:item_logging", 60, True, rarely="blocking_synchronization"),
    python("kernels:float32_products", 42, True, tf32="float32_matmul", autocast="float32_matmul"),
    native("null_stream", 90, True, own_streams="serialized_streams"),
    native("collectives", 60, True, overlapped="exposed_communication"),
    python("kernels:elementwise_chain", 150, compiled="elementwise_chains"),
    python("loading:no_workers", 60, True, workers="data_loading"),
    python("host:expert_loop", 42, grouped="launch_bound"),
    python("loading:copies_in_line", 60, prefetched="exposed_copies"),
    python("arrays:numba_arguments", 42, resident="round_trips"),
    python("loading:float32_and_loader", 42, both="float32_matmul+data_loading"),
    python("host:item_and_launches", 60, both="blocking_synchronization+launch_bound"),
    native("hidden_kernel", 60, deleted=""),
    native("solver", 3000, True, rarely="blocking_synchronization"),
    native("pageable_copies", 60, True, pinned="pageable_copies"),
    native("launch_loop", 300, graph="launch_bound"),
    python("host:cpu_sampler", 60, on_gpu="blocking_synchronization|low_utilization"),
    python("loading:slow_storage", 60, threads="data_loading|low_utilization"),
    python("loading:python_work", 60, processes="low_utilization"),
    python("kernels:nchw_convolutions", 42, channels_last="layout_conversions"),
    python("host:collecting", 60, never="garbage_collection"),
    python("host:saving", 60, rarely="checkpoint"),
    native("synchronous_copies", 60, asynchronous="synchronous_copies"),
    native("synchronous_memsets", 60, asynchronous="synchronous_memsets"),
    native("tiny_copies", 90, one_copy="tiny_copies"),
    native("allocations", 90, reused="allocation_in_loop"),
    native("small_grid", 60, True, more_blocks="small_grids"),
    python("kernels:unfused_optimizer", 60, fused="elementwise_chains"),
    python("kernels:odd_vocabulary", 42, padded="misaligned_matmul"),
    python("kernels:math_attention", 42, True, fused="math_attention"),
    python("host:emptying_cache", 42, never="allocation_in_loop"),
    python("arrays:cupy_round_trips", 42, resident="round_trips"),
    blocking(python("host:medium_kernels", 60)),
    python("host:ragged_items", 60, halved="launch_bound"),
    python("host:branching_model", 60, masks="blocking_synchronization"),
    python("compiling:new_lengths", 30, padded="recompilation"),
    python("compiling:graph_breaks", 300, whole="graph_break"),
    python("compiling:eager_jax", 300, jitted="launch_bound"),
    python("loading:one_worker", 90, two="data_loading"),
    python("loading:slow_upload", 30, threads="gpu_gaps"),
    python("loading:tokenizer_thread", 60, process="gil_contention"),
    python("loading:only_copies", 60, halved="exposed_copies"),
    python("kernels:default_optimizer", 42, fused="unfused_optimizer"),
    native("long_collectives", 60, halved="exposed_communication"),
]
