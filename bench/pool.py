"""Keeps the bursts of several runs, since a narrow interval needs more processes than fit at once.

The file has a line of JSON for each run of a workload.
"""

import json
from pathlib import Path

from intervals import Bursts


class Pool:
    def __init__(self, file: Path) -> None:
        """Raises before anything is measured, if the file cannot be added to."""
        self.file = file
        with file.open("a+") as text:
            text.seek(0)
            self.runs = [(run["design"], run["bursts"]) for run in map(json.loads, text)]

    def add(self, design: str, bursts: dict[str, Bursts]) -> dict[str, Bursts]:
        """Gives the processes of all runs of this design and these tools, twins in like places."""
        with self.file.open("a") as text:
            print(json.dumps({"design": design, "bursts": bursts}), file=text)
        self.runs.append((design, bursts))
        alike = [run for own, run in self.runs if own == design and run.keys() == bursts.keys()]
        return {tool: [times for run in alike for times in run[tool]] for tool in bursts}
