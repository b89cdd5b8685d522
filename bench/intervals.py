"""What a tool adds to a time, with a 95% interval.

Each of its processes has a twin with no tool, whose bursts ran just before or beside its own. A
pair gives one ratio. Pairs are independent, so their spread takes in all the noise, of bursts and
of processes alike.
"""

import math
import statistics
from collections.abc import Callable

# By process, and then by round.
Bursts = list[list[float]]
Ratio = Callable[[list[float], list[float]], float]

# Student's t, for 2 pairs and more.
T_OF_FEW = [12.71, 4.30, 3.18, 2.78, 2.57, 2.45, 2.36, 2.31, 2.26]


def mean_ratio(own: list[float], bare: list[float]) -> float:
    return statistics.geometric_mean(own) / statistics.geometric_mean(bare)


def median_ratio(own: list[float], bare: list[float]) -> float:
    """It stands up to a host whose speed jumps, but leaves out any cost that is rare."""
    return statistics.median(time / twin for time, twin in zip(own, bare, strict=True))


def added(ratio: Ratio, tool: Bursts, alone: Bursts) -> tuple[float, float, float]:
    """The share that the tool adds, and its bounds."""
    logs = [math.log(ratio(own, bare)) for own, bare in zip(tool, alone, strict=True)]
    freedom = len(logs) - 1
    t = T_OF_FEW[freedom - 1] if freedom <= len(T_OF_FEW) else 1.96 + 2.7 / freedom
    middle, reach = statistics.fmean(logs), t * statistics.stdev(logs) / math.sqrt(len(logs))
    return math.expm1(middle), math.expm1(middle - reach), math.expm1(middle + reach)
