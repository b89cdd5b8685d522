"""The results about steps and their time. `warpsight.results` offers them."""

from typing import Literal

from ._modules import Inside
from ._place import Place
from ._row import Row

Cause = Literal[
    "compute", "communication", "copy", "data_loading", "synchronization", "launch", "allocation",
    "garbage_collection", "compilation", "checkpoint", "host", "recording", "gil", "lock", "io",
    "migration",
    "unknown",
]  # fmt: skip


class BudgetRow(Place):
    """The part of a GPU's time that went to one cause, on one line."""

    cause: Cause
    time_ns: int
    """Over all measured steps."""
    device_id: int | None
    rank: int | None
    untimed_work: bool
    """The GPU was not idle, but busy with work that sampling did not time."""
    inside: list[Inside]
    """Where in the line the time went, if the line holds most of its cause."""


class SlowStep(Place):
    """A step that took over one and a half times the median, and the line that delayed it."""

    step: int
    """The first is 1."""
    duration_ns: int
    cause: Cause
    extra_ns: int
    """How much more that cause took than in the other steps."""
    untimed_work: bool


class StepSize(Row):
    """How much a step worked on. Each is None where it is not known."""

    batch_size: int | None
    tokens: int | None
    length: int | None


class SizeRow(StepSize):
    """The steps up to these sizes, and over half of them."""

    count: int
    median_ns: int


class TailRow(Place, StepSize):
    """What the slowest steps of a kind have more of. It has a size only where theirs is larger."""

    cause: Cause
    extra_ns: int
    """In the mean of those steps."""
    untimed_work: bool
    other_kind: str | None
    """The kind of step that ran in between, if that is what they waited for."""


class StartupRow(Place):
    """The part of the time before the first steady step that went to one cause, on one line."""

    cause: Literal[
        "import", "loading", "compilation", "autotuning", "initialization", "host", "unknown"
    ]
    time_ns: int
    package: str | None
    """Of an import: the installed package that the line asked for."""


class Steps(Row):
    """The main kind of step on the busiest GPU. The times are of the measured steps."""

    scope: Literal["run", "windows"]
    """On standby, whether these are all of the run's steps or only the traced ones."""
    source: Literal["optimizer", "range", "launches", "loop"]
    """What told one step from the next."""
    range: str | None
    """The range that ends each step, if one does."""
    count: int
    warmup_count: int
    measured_count: int
    """Those after the warm-up."""
    startup_ns: int
    """From the start of the run to the end of the warm-up."""
    total_ns: int
    mean_ns: int
    median_ns: int
    p99_ns: int
    max_ns: int
    unrecorded_ns: int | None
    """The mean step with no recorder, as a replay predicts it for an exact trace."""
    mended_ns: int | None
    """The same with all the findings' remedies."""
    waiting_ns: int
    """How long their thread waited for work over the whole run. That is in no step."""
    flops_per_step: float | None
    """Of the matrix products, convolutions and attention whose shapes are known."""
    flops_utilization: float | None
    """Their FLOP/s as a part of the GPU's peak in half precision: the MFU."""
    flops_kernel_share: float | None
    """The part of the kernel time that they take."""
    uncounted_kernel_share: float | None
    """The part that such kernels take whose FLOPs are not known."""
    flops_inferred_share: float | None
    """The part of the counted time whose shapes were seen only in other calls, under sampling."""
    slow: list[SlowStep]
    """Slowest first."""


class TokenTimes(Row):
    """The percentiles of a time that requests waited for a token."""

    count: int
    median_ns: int
    p99_ns: int


class StepKind(Place, Steps):
    """One thread's steps of one sort, such as training, evaluation, prefill or decoding."""

    name: str
    """That of its range, or else of its function. Kinds at different places can share it."""
    pid: int
    thread_id: int | None
    budget: list[BudgetRow]
    """The most time first. It adds up to `total_ns`."""
    tail: list[TailRow]
    """The most time first. Empty unless several slow steps agree on a cause."""
    sizes: list[SizeRow]
    """Smallest first."""
    first_token: TokenTimes | None
    between_tokens: TokenTimes | None


class WorkOverlap(Row):
    """How one sort of work overlaps. The shares are of the replayed steps' time."""

    work: Literal["kernels", "collectives", "copies"]
    running_share: float
    overlapped_share: float
    """While it ran beside other work."""


class QueueWait(Row):
    """Why work that was launched stood at the front of its stream."""

    reason: Literal["event", "null_stream", "other_work", "unknown"]
    share: float
    """Of the replayed steps' time, summed over the streams."""


class Replay(Row):
    """The few steps that predictions rest on."""

    measured_ns: int
    replayed_ns: int
    """Their time in a replay with no change."""
    overlap: list[WorkOverlap]
    queue_waits: list[QueueWait]


class Loop(Place):
    """A loop of the program, as the stacks of one thread's CUDA calls show it."""

    pid: int
    thread_id: int
    depth: int
    """How many loops are around it."""
    rounds: int
    """Over all the times that it ran."""
    total_ns: int
    """On the host."""
    median_ns: int
    """Of one round, on the host."""
