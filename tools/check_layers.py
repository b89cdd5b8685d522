"""Fails where a file includes what its folder may not use.

Each folder of src/ names the folders that it uses in its CMakeLists.txt, and may include those
and what they use. Public headers may include only each other and the standard library.
"""

import graphlib
import re
import sys
from collections.abc import Iterator
from pathlib import Path

INCLUDE = re.compile(r'^\s*#\s*include\s*([<"])([^>"]+)', re.MULTILINE)


def reachable_folders(src: Path) -> dict[str, set[str]]:
    uses = {}
    for listing in src.glob("*/CMakeLists.txt"):
        named = re.search(r"\bUSES((?:\s+[a-z]+\b)+)", listing.read_text())
        uses[listing.parent.name] = named.group(1).split() if named else []
    reachable: dict[str, set[str]] = {}
    for folder in graphlib.TopologicalSorter(uses).static_order():  # Refuses a cycle.
        reachable[folder] = {folder}.union(*(reachable[used] for used in uses[folder]))
    return reachable


def violations(root: Path) -> Iterator[str]:
    reachable = reachable_folders(root / "src")
    for source in sorted((root / "src").glob("*/*.[ch]pp")):
        for _, header in INCLUDE.findall(source.read_text()):
            folder = header.partition("/")[0]
            if folder in reachable and folder not in reachable[source.parent.name]:
                yield f"{source.relative_to(root)} may not include {header}"
    for source in sorted((root / "include" / "warpsight").iterdir()):
        for opening, header in INCLUDE.findall(source.read_text()):
            if not header.startswith("warpsight/") and (opening == '"' or "." in header):
                yield f"{source.relative_to(root)} is public and may not include {header}"


if __name__ == "__main__":
    sys.exit("\n".join(violations(Path(__file__).resolve().parent.parent)) or 0)
