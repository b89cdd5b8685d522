"""The results that say what kernels were doing. `warpsight.results` offers them."""

from ._row import Row


class Variant(Row):
    """A kernel's executions with one shape and arguments. The one with no grid holds the rest."""

    grid: list[int] | None
    block: list[int] | None
    shared_bytes: int | None
    registers: int | None
    local_bytes: int | None
    """Of each thread, for spilled registers and arrays on the stack."""
    spill_share: float | None
    """The part of its instructions that spill registers or fetch them back, from 0 to 1."""
    occupancy: float | None
    """The part of a multiprocessor's warps that such blocks can fill, from 0 to 1."""
    occupancy_limit: str | None
    """What keeps more blocks off it: "warps", "registers", "shared_memory" or "blocks"."""
    waves: float | None
    """How many times over the grid would fill the GPU."""
    arguments: list[int | float | str | None] | None
    """From `run --arguments`. Pointers, structs and counters are None."""
    count: int
    total_ns: int
    error_ns: int | None
    """How far that total can be off, where it is an estimate."""
    untimed_kernels: int
    median_ns: int | None


class CategoryRow(Row):
    """The kernels that do one kind of work, such as "matrix_product"."""

    name: str
    kernel_executions: int
    total_kernel_time_ns: int
    error_ns: int | None
    """How far that total can be off, where it is an estimate."""
    untimed_kernels: int


class OperatorRow(Row):
    """The kernels of one of PyTorch's operators, with one set of shapes and dtypes."""

    name: str
    shapes: list[list[int]] | None
    """One for each argument. What is no tensor has an empty one."""
    dtypes: list[str] | None
    kernel_executions: int
    total_kernel_time_ns: int
    error_ns: int | None
    """How far that total can be off, where it is an estimate."""
    untimed_kernels: int
    inferred_executions: int
    """Those whose operator was not seen, but is that of launches that looked the same."""
    flops: float | None
    """Of all its calls, for matrix products, convolutions and attention."""
    flops_per_second: float | None
    peak_flops_per_second: float | None
    bytes: float | None
    """What all its calls have to read and write."""
    bytes_per_second: float | None
    peak_bytes_per_second: float | None
    bound: str | None
    """What keeps it from running faster: "compute", "memory" or "launch"."""
    roofline_share: float | None
    """Its time at the GPU's peaks as a part of its real time, from 0 to 1."""
    headroom_ns: int | None
    """The most that faster kernels could save."""


class OperatorTotal(OperatorRow):
    """An operator over all its shapes. It has no shapes, dtypes or peaks of its own."""

    shape_count: int
    judged_time_ns: int
    """The part of its time that `roofline_share` and `headroom_ns` are about."""
