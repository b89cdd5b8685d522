"""`warpsight check` beside cuobjdump: check_speed.py CUOBJDUMP FILE...

For each library or wheel it compares the targets that the two find, and for each library also their
time and memory. Needs no GPU.
"""

import json
import re
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

from peers import WARPSIGHT, peak_megabytes, seconds


def our_targets(path: Path) -> dict[str, set[str]]:
    output = subprocess.check_output([WARPSIGHT, "check", path, "--format", "json"])
    files = json.loads(output)["files"]
    # cuobjdump drops the f of family targets.
    return {
        kind: {target.removesuffix("f") for file in files for target in file[key]}
        for kind, key in (("cubin", "cubins"), ("ptx", "ptx"))
    }


def their_targets(cuobjdump: str, files: list[Path]) -> dict[str, set[str]]:
    listing = "".join(
        subprocess.run([cuobjdump, "-lelf", "-lptx", file], capture_output=True, text=True).stdout
        for file in files
    )
    return {kind: set(re.findall(rf"(sm_\d+a?)f?\.{kind}", listing)) for kind in ("cubin", "ptx")}


def compare(cuobjdump: str, path: Path) -> str:
    if path.suffix == ".whl":
        with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(path) as wheel:
            wheel.extractall(folder)
            theirs = their_targets(cuobjdump, list(Path(folder).rglob("*.so*")))
        return "agrees" if our_targets(path) == theirs else f"DIFFERS from {theirs}"
    theirs = their_targets(cuobjdump, [path])
    if our_targets(path) != theirs:
        return f"DIFFERS from {theirs}"
    if not any(theirs.values()):
        return "agrees: no GPU code"
    commands = [(str(WARPSIGHT), "check", str(path)), (cuobjdump, "-lelf", "-lptx", str(path))]
    ours, peer = (sorted(seconds(*command) for _ in range(3))[1] for command in commands)
    memory = " MB against ".join(f"{peak_megabytes(*command):.0f}" for command in commands)
    return (
        f"agrees; {ours:.3f} s against {peer:.2f} s, {peer / ours:.0f} times as fast; {memory} MB"
    )


if __name__ == "__main__":
    for name in sys.argv[2:]:
        print(f"{Path(name).name}: {compare(sys.argv[1], Path(name))}", flush=True)
