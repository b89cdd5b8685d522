"""What a tool adds to a time, with a 95% interval, from bursts that were taken in turns."""

import random
import statistics
from collections.abc import Callable

# By process, and then by round.
Bursts = list[list[float]]
Estimate = Callable[[Bursts, Bursts], float]


def added_by_round(tool: Bursts, alone: Bursts) -> float:
    """Each round is compared with itself, which takes the host's drift out."""
    rounds = zip(zip(*tool, strict=True), zip(*alone, strict=True), strict=True)
    return (
        statistics.median(statistics.fmean(own) / statistics.fmean(bare) for own, bare in rounds)
        - 1
    )


def quiet_time(bursts: Bursts) -> float:
    """The mean of the fastest tenth. A shared host's other tenants only ever add time."""
    times = sorted(time for process in bursts for time in process)
    return statistics.fmean(times[: max(len(times) // 10, 1)])


def added_when_quiet(tool: Bursts, alone: Bursts) -> float:
    return quiet_time(tool) / quiet_time(alone) - 1


def with_interval(estimate: Estimate, tool: Bursts, alone: Bursts) -> tuple[float, float, float]:
    """The estimate and its bounds. Both processes and rounds are drawn again, since both differ."""
    draw = random.Random(0).choices

    def once_more() -> float:
        rounds = draw(range(len(tool[0])), k=len(tool[0]))
        own, bare = (
            [[times[turn] for turn in rounds] for times in draw(side, k=len(side))]
            for side in (tool, alone)
        )
        return estimate(own, bare)

    low, *_, high = statistics.quantiles((once_more() for _ in range(1000)), n=40)
    return estimate(tool, alone), low, high
