"""--help, completion and doctor."""

import re
import subprocess

import pytest
from harness import as_json, warpsight, words

COMMANDS = re.findall(
    r"^  (\w+) ", warpsight("--help").stdout.split("ubcommands:")[1], re.MULTILINE
)


def test_every_command_has_an_example_that_uses_its_own_options():
    assert len(COMMANDS) == 20
    for command in COMMANDS:
        options, example = warpsight(command, "--help").stdout.split("Example: ")
        assert f"warpsight {command}" in example
        assert all(flag in options for flag in re.findall(r"--[a-z-]+", example.split(" -- ")[0]))


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("d", "diff devices doctor"),
        ("export --t", "--to"),
        ("export x --to pe", "perfetto"),
        ("report --format h", "html"),
        ("completion z", "zsh"),
        ("report tra", ""),
        ("run -- python --s", ""),
    ],
)
def test_bash_completes(line, expected):
    script = warpsight("completion", "bash").stdout
    script += f"COMP_WORDS=(warpsight {line}); COMP_CWORD={len(line.split())}"
    script += '; _warpsight; echo "${COMPREPLY[*]}"'
    assert subprocess.check_output(["bash", "-c", script], text=True).strip() == expected


def test_doctor_says_what_it_finds(host):
    checks = as_json("doctor", env=host.env())["checks"]
    assert [(one["name"], one["ok"]) for one in checks] == [
        (name, True) for name in ("driver", "nvml", "cupti", "recorder")
    ]
    assert [one["version"] for one in checks[:2]] == ["CUDA 13.0", "580.1, 8 GPUs"]
    assert checks[2]["path"].endswith("fakes/cupti/libcupti.so.13")


@pytest.mark.parametrize(
    ("env", "status", "remedy"),
    [
        ({"WARPSIGHT_CUPTI": "/absent"}, 1, "pip install nvidia-cuda-cupti"),
        ({"FAKE_NVML_INIT": 18}, 1, "nvml: "),
        ({"FAKE_HOST": "failing"}, 1, "nvml: GPU 0"),
        ({"CUDA_INJECTION64_PATH": "/other/tool.so"}, 1, "Run one tool at a time"),
        ({"CUDA_VISIBLE_DEVICES": ""}, 3, "Check CUDA_VISIBLE_DEVICES"),
        ({"FAKE_CUDA_VERSION": 11080}, 3, "Upgrade the driver"),
    ],
)
def test_doctor_says_what_to_do(host, env, status, remedy):
    assert remedy in words(warpsight("doctor", env=host.env(**env), status=status).stdout)
