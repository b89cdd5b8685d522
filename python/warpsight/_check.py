from __future__ import annotations

import json
import os
from collections.abc import Iterable
from typing import Any

from . import _core
from ._architecture import ComputeCapability, NVIDIAArch
from ._errors import InputError
from .results import CheckResult

_Target = str | int | ComputeCapability | NVIDIAArch


def check(
    *paths: str | os.PathLike[str],
    targets: _Target | Iterable[_Target] = (),
    driver: str | None = None,
) -> dict[str, Any]:
    """Whether binaries, wheels or folders will run on some GPUs, as `warpsight check` says.

    The default is this machine's GPUs and driver. What cannot be read is listed under `problems`,
    and the verdict does not cover it.
    """
    if not paths:
        raise InputError("name a file or a folder to check.")
    each = [targets] if isinstance(targets, _Target) else targets
    result: dict[str, Any] = json.loads(_core.check(paths, [str(one) for one in each], driver))
    return result


def compatibility(
    *paths: str | os.PathLike[str],
    targets: _Target | Iterable[_Target] = (),
    driver: str | None = None,
) -> CheckResult:
    """What `check` gives, with typed attributes."""
    return CheckResult.from_dict(check(*paths, targets=targets, driver=driver))
