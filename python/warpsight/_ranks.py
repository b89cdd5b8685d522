"""The results about the ranks of a job. `warpsight.results` offers them."""

from typing import Literal

from ._place import Place
from ._row import Row


class RankRow(Row):
    """One rank of a distributed job. Its times are sums over its processes and their GPUs."""

    rank: int | None
    """None for a process that ran NCCL's kernels and has no known rank."""
    host: str | None
    pids: list[int]
    kernel_executions: int
    total_kernel_time_ns: int
    compute_time_ns: int
    """The time during which a kernel that is not NCCL's ran."""
    nccl_time_ns: int
    """The time during which one of NCCL's kernels ran."""
    overlap_time_ns: int
    """The time during which both kinds ran."""
    host_exchange_time_ns: int
    """The time for which data was on the host to be reduced there, as gloo does it."""
    step_time_ns: int | None
    """The mean of its steps."""
    status: Literal["finished", "running", "stopped", "died"]
    straggler: bool
    """Whether this is the rank that holds the others up."""
    stack: list[Place]
    """Where it was last seen, innermost first."""


class CollectiveLine(Place):
    """A line that calls MPI, summed over the ranks."""

    count: int
    time_ns: int
    waited_for_rank: int | None
    """The rank that it waited for the longest."""


class CollectiveRow(Row):
    """One kind of collective in one class of size, on one communicator."""

    name: str
    communicator: str | None
    ranks: int | None
    size_class: int | None
    """Its messages have more than half this many bytes, and at most this many."""
    count: int
    bytes: int | None
    """Of one rank's share."""
    time_ns: int
    """The mean of its ranks'."""
    wait_time_ns: int | None
    """The part of that in which they waited for the last to come."""
    bus_bytes_per_second: float | None
    lines: list[CollectiveLine]


class StoppedProcess(Row):
    """A process that was stopped by a signal, a debugger or a frozen cgroup."""

    pid: int
    rank: int | None
    count: int
    time_ns: int
    """Of the stops that it came out of."""
    still_stopped: bool
    """Whether it is stopped now, or was when it was killed."""
