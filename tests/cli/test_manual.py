"""Runs the commands of the README and docs/, and follows their links."""

import re
import shlex
import subprocess

import pytest
from harness import warpsight
from peers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
# A synopsis, a program that runs until stopped, or one that needs what only a cluster or nsys has.
NOT_RUN = re.compile(
    r"\[|[A-Z]{3,} |DIR$|PID$| serve|/shared/|/var/|run\.sqlite|sweep| (pause|resume) "
)


def commands_in(page):
    text = page.read_text()
    blocks = "\n".join(re.findall(r"```(?:sh|console)\n(.*?)```", text, re.DOTALL))
    lines = [line.removeprefix("$ ") for line in blocks.splitlines()]
    lines += re.findall(r"`(warpsight \w+ [^`]+)`", text) if page.name == "README.md" else []
    return [line for line in lines if line.startswith("warpsight ")]


@every_page
def test_its_commands_use_options_that_exist(page):
    for line in commands_in(page):
        options = warpsight(line.split()[1], "--help").stdout
        assert all(flag in options for flag in re.findall(r"--[a-z-]+", line.split(" -- ")[0])), (
            line
        )


def test_the_commands_run(host):
    """Every program that they record is replaced by one for the fakes."""
    program = host.program("launch('k'); print_stamp(1); synchronize()")
    ran = 0
    for page in PAGES:
        folder = host.folder / page.stem
        (folder / ".venv").mkdir(parents=True)
        (folder / "examples").symlink_to(ROOT / "examples")
        for name in ("main", "branch", "train") if page.name == "README.md" else ():
            recorded = warpsight(
                "run", "-o", f"{name}.warpsight", "--", *program, env=host.env(), cwd=folder
            )
            (folder / "train.log").write_text(recorded.stdout)
        for line in commands_in(page):
            if NOT_RUN.search(line.split(" #")[0].replace("RTX", "")):
                continue
            words = shlex.split(line, comments=True)[1:]
            if "--" in words:
                words = [*words[: words.index("--") + 1], *program]
            warpsight(*words, env=host.env(), cwd=folder)
            ran += 1
    assert ran > 15


def test_the_whole_cpp_snippets_compile():
    blocks = [
        block
        for page in PAGES
        for block in re.findall(r"```cpp\n(.*?)```", page.read_text(), re.DOTALL)
        if "..." not in block and "cudaDevice" not in block
    ]
    includes = re.findall(r"#include.*\n", "#include <iostream>\n" + "".join(blocks))
    bodies = ["{" + re.sub(r"#include.*", "", block) + "}" for block in blocks]
    source = f"{''.join(includes)}int main() {{{''.join(bodies)}}}"
    command = ["c++", "-std=c++20", "-fsyntax-only", f"-I{ROOT / 'include'}", "-xc++", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    assert len(blocks) >= 4


RECORDINGS = {
    "README.md": "examples/wasteful.warpsight",
    "docs/findings.md": "examples/wasteful.warpsight",
    "docs/lines.md": "examples/wasteful.warpsight",
    "docs/cuda-cpp.md": "tests/fixtures/managed.warpsight",
}


@pytest.mark.parametrize("page", RECORDINGS)
def test_its_output_is_that_of_a_recording(page):
    blocks = re.findall(
        r"```(?:console\n\$ .*?|report)\n(.*?)```", (ROOT / page).read_text(), re.DOTALL
    )
    output = "".join(
        warpsight("report", RECORDINGS[page], *flags, cwd=ROOT).stdout for flags in ([], ["--all"])
    )
    assert blocks and all(block in output for block in blocks)


@every_page
def test_its_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text().lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", one).replace(" ", "-") for one in headings]
