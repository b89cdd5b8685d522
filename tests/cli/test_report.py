import csv
import gzip
import io
import json
import shutil
import subprocess
import tarfile

import pytest
from harness import FIXTURES, reasons, report, warpsight
from peers import BUILD, ROOT

DEMO = ROOT / "tests" / "fixtures" / "heat.warpsight"
HOSTILE = r"""
    with nvtx(b"=cmd|'/c calc'!A1 <b>\x1b[2J\xff\n"):
        launch(b'@k"e,r|n\x1b]0;x\x07\xfe' + "名".encode() * 200)
    synchronize()
"""


@pytest.fixture
def copy(tmp_path):
    return shutil.copytree(DEMO, tmp_path / "copy")


def largest_segment(capture):
    return max(capture.iterdir(), key=lambda path: path.stat().st_size)


def test_the_demo_capture_has_the_examples_figures():
    result = report(DEMO)
    (device,) = result["devices"]
    assert (device["kernel_executions"], device["bytes_to_device"]) == (2010, 16 << 20)
    assert device["peak_memory_usage"] == (32 << 20) + 4
    assert result["completeness"]["complete"]


@pytest.mark.parametrize(
    "name", ["format-1", "format-1-fault", "format-1-ranks", "format-1-window", "format-1-jax"]
)
def test_every_released_format_still_gives_its_figures(name):
    capture = FIXTURES / f"{name}.warpsight"

    def assert_holds(now, then):
        if isinstance(then, dict):
            for key, value in then.items():
                assert_holds(now[key], value)
        elif isinstance(then, list):
            for item_now, item_then in zip(now, then, strict=True):
                assert_holds(item_now, item_then)
        else:
            assert now == then

    released = json.loads(capture.with_suffix(".json").read_text())
    short_names = [row["short_name"] for row in released["kernels"]]
    for row in released["kernels"]:
        if short_names.count(row["short_name"]) > 1:  # Such kernels are now told apart.
            del row["short_name"]
    assert_holds(report(capture), released)


def test_the_public_api_reads_a_capture():
    output = subprocess.check_output([BUILD / "examples" / "print_metrics", DEMO], text=True)
    (device,) = report(DEMO)["devices"]
    assert output == f"{device['name']}: 2010 kernels in {device['total_kernel_time_ns']} ns\n"


def test_text_is_safe_and_fits_100_columns(host):
    host.record(HOSTILE)
    text = warpsight("report", "--all", host.capture).stdout
    assert "=cmd" in text and "名" in text
    assert all(character == "\n" or character.isprintable() for character in text)
    assert max(len(line) + line.count("名") for line in text.splitlines()) <= 100


def test_names_stay_text_in_json_csv_and_markdown(host):
    assert host.record(HOSTILE)["ranges"][0]["name"] == "=cmd|'/c calc'!A1 <b>\x1b[2J\ufffd\n"
    table = warpsight("report", "--all", host.capture, "--format", "csv").stdout
    rows = {row["section"]: row for row in csv.DictReader(io.StringIO(table))}
    assert rows["ranges"]["name"].startswith("'=cmd")
    assert rows["kernels"]["name"].startswith("'@k\"e,r|n")
    assert rows["devices"]["kernel_executions"] == rows["completeness"]["recorded"] == "1"
    markdown = warpsight("report", "--all", host.capture, "--format", "markdown").stdout
    assert r"| =cmd\|'/c calc'\!A1 \<b\>" in markdown


def test_output_files_are_never_replaced_unasked(copy, tmp_path):
    output = tmp_path / "report.JSON"
    warpsight("report", copy, "-o", output)
    assert json.loads(output.read_text()) == report(DEMO)
    assert "already exists" in warpsight("report", copy, "-o", output, status=2).stderr
    warpsight("report", copy, "-o", output, "--force", "--format", "TEXT")
    assert output.read_text().startswith("heat: ")
    warpsight("report", copy, "-o", largest_segment(copy), "--force", status=2)
    assert report(copy) == report(DEMO)
    assert "No space left" in warpsight("report", copy, "-o", "/dev/full", status=2).stderr


def test_a_capture_as_people_keep_it_reads_the_same(copy):
    for number, segment in enumerate(list(copy.iterdir())):
        (copy / f"renamed {number}.GZ").write_bytes(gzip.compress(segment.read_bytes()))
        segment.rename(copy / f"second copy {number}")
    (copy / ".DS_Store").write_text("other")
    assert report(copy) == report(copy, DEMO) == report(DEMO)


def test_a_cut_capture_keeps_its_prefix_and_says_so(copy):
    segment = largest_segment(copy)
    segment.write_bytes(segment.read_bytes()[:-1])
    result = report(copy)
    assert result["completeness"]["recorded"] == 2010
    assert not result["completeness"]["complete"]
    assert "has no end" in reasons(result)


def test_a_segment_with_a_ruined_header_is_named(copy):
    segment = largest_segment(copy)
    segment.write_bytes(segment.read_bytes().replace(b"\r\n", b"\n"))
    assert f"{segment.name} is damaged" in reasons(report(copy, status=1))


def test_a_later_format_asks_for_an_upgrade(copy):
    with largest_segment(copy).open("r+b") as segment:
        segment.seek(8)
        segment.write(b"\x09")
    assert "Upgrade Warpsight" in warpsight("report", copy, status=2).stderr


def test_each_kind_of_non_capture_has_its_message(tmp_path):
    (tmp_path / "folder").mkdir()
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("hello")
    with tarfile.open(tmp_path / "archive", "w:gz") as archive:
        archive.add(DEMO, "heat")
    for name, message in {
        "absent": "No such file",
        "folder": "holds no segment files",
        "empty": "the file is empty",
        "text": "is not a capture",
        "archive": "Unpack it",
        "/dev/zero": "a device or a socket",
    }.items():
        result = warpsight("report", tmp_path / name, status=2)
        assert message in result.stderr
        assert result.stdout == ""
