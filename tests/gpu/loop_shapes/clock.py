"""A program's own count and timing of its steps, which a report on it has to match."""

import collections
import json
import statistics
import sys
import time


class Clock:
    """Times the steps of one thread."""

    def __init__(self):
        self.times = collections.defaultdict(list)
        self.waiting_ns = 0
        self.last = time.perf_counter_ns()

    def lap(self):
        before, self.last = self.last, time.perf_counter_ns()
        return self.last - before

    def tick(self, kind, steps=1):
        """Ends a step, or several that share the time. The GPU must have finished them."""
        self.times[kind] += [self.lap() // steps] * steps

    def waited(self):
        self.waiting_ns += self.lap()

    def print(self, main, loops):
        """`main` is the kind that opens a report, and `loops` has the rounds of each loop."""
        kinds = [
            {"name": name, "count": len(times), "median_ns": int(statistics.median(times))}
            for name, times in self.times.items()
        ]
        truth = {"main": main, "kinds": kinds, "loops": loops, "waiting_ns": self.waiting_ns}
        # One write, so that the lines of several ranks do not mix.
        sys.stdout.write(json.dumps(truth) + "\n")
        sys.stdout.flush()
