"""Compares a report's lines with what the comments of a program such as known_lines.py promise."""

import re


def promised(path):
    """Kernels forward and backward by line, or None where they may be any."""
    lines = enumerate(path.read_text().splitlines(), 1)
    marks = ((number, re.search(r"  # (?:(\d+)\+(\d+)|any)$", text)) for number, text in lines)
    return {number: mark[1] and (int(mark[1]), int(mark[2])) for number, mark in marks if mark}


def assert_lines_as_promised(result, path, kernel_ns=None):
    """Backward kernels can be counted only where each takes `kernel_ns`."""
    marks = promised(path)
    found = {}
    for row in result["lines"]:
        line = row["line"] if row["file"] == str(path) else (row["file"], row["line"])
        if row["kernel_executions"] and marks.get(line, True):
            count, total, backward = found.get(line, (0, 0, 0))
            found[line] = (
                count + row["kernel_executions"],
                total + row["total_kernel_time_ns"],
                backward + row["backward_time_ns"],
            )
    wanted = {line: mark for line, mark in marks.items() if mark}
    if kernel_ns:
        assert found == {
            line: (forward + backward, (forward + backward) * kernel_ns, backward * kernel_ns)
            for line, (forward, backward) in wanted.items()
        }
    assert {
        line: (count, total > backward, backward > 0)
        for line, (count, total, backward) in found.items()
    } == {
        line: (forward + backward, forward > 0, backward > 0)
        for line, (forward, backward) in wanted.items()
    }
