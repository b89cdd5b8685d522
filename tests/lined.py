"""Records programs whose lines carry tags, such as `# <first>`, by which the tests find them."""

import re
import shutil
import textwrap

from harness import record
from peers import ROOT

TRAINING = """
    def forward():
        launch("gemm", 5000)  # <gemm>
        launch("relu", 1000, times=2)  # <relu>

    def step():
        copy(TO_DEVICE, MIB)  # <load>
        forward()  # <forward>
        launch("relu", 500)  # <update>

    for _ in range(10):
        step()  # <step>
    synchronize()  # <wait>
"""


def installed_fakes(host):
    """A PYTHONPATH under which the fakes' module is no code of the user's."""
    packages = host.folder / "site-packages"
    packages.mkdir(exist_ok=True)
    shutil.copy(ROOT / "tests" / "fakes" / "fake_cuda.py", packages)
    return packages


def tagged_lines(path):
    return {
        tag: number
        for number, text in enumerate(path.read_text().split("\n"), 1)
        for tag in re.findall(r"(?:#|//|!) <(\w+)>", text)
    }


class Lined:
    """A recorded program, for which the fakes' module is an installed package."""

    def __init__(self, host, source, name="train.py", capture="run", flags=(), status=0):
        command = host.program(textwrap.dedent(source), name)
        self.path = command[-1]
        self.capture = host.folder / f"{capture}.warpsight"
        self.lines = tagged_lines(self.path)
        env = host.env(PYTHONPATH=installed_fakes(host))
        self.result = record(self.capture, *command, flags=flags, status=status, env=env)

    def tag_of(self, row):
        """None for a row that is on no tagged line of the program."""
        tags = {number: tag for tag, number in self.lines.items()}
        return tags.get(row["line"]) if row["file"] == str(self.path) else None

    def by_tag(self, rows):
        return {self.tag_of(row): row for row in rows}
