"""Compute capabilities, families and the toolkits that support them. None of it needs a GPU."""

from __future__ import annotations

import enum
import functools
from collections.abc import Mapping
from dataclasses import dataclass
from types import MappingProxyType
from typing import Final, Protocol

from . import _core


class _Version(Protocol):
    @property
    def major(self) -> int: ...
    @property
    def minor(self) -> int: ...


@functools.total_ordering
@dataclass(frozen=True, eq=False)
class ComputeCapability:
    """Such as 8.6. It equals, orders and hashes as the integer 86 does."""

    major: int
    minor: int

    @property
    def as_int(self) -> int:
        """86 for 8.6."""
        return 10 * self.major + self.minor

    @staticmethod
    def from_int(value: int) -> ComputeCapability:
        """8.6 for 86."""
        return ComputeCapability(*divmod(value, 10))

    def supported(self, version: str | _Version) -> bool:
        """Whether a CUDA toolkit can compile for it: "12.8", or any object with major and minor."""
        text = version if isinstance(version, str) else f"{version.major}.{version.minor}"
        return _core.is_supported(self.as_int, text)

    def __int__(self) -> int:
        return self.as_int

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, int | ComputeCapability):
            return NotImplemented
        return self.as_int == int(other)

    def __lt__(self, other: int | ComputeCapability) -> bool:
        if not isinstance(other, int | ComputeCapability):
            return NotImplemented
        return self.as_int < int(other)

    def __hash__(self) -> int:
        return hash(self.as_int)

    def __str__(self) -> str:
        return f"{self.major}.{self.minor}"


@dataclass(frozen=True)
class ToolkitSupport:
    """The CUDA toolkits that compile for one capability. Ask with `"12.8" in support`."""

    compute_capability: ComputeCapability
    first: str
    last: str | None

    def __contains__(self, version: str | _Version) -> bool:
        return self.compute_capability.supported(version)

    def __str__(self) -> str:
        return f">={self.first}" + (f",<={self.last}" if self.last else "")


CUDA_SUPPORT: Final[Mapping[int, ToolkitSupport]] = MappingProxyType(
    {
        number: ToolkitSupport(ComputeCapability.from_int(number), first, last)
        for number, first, last in _core.toolkit_support()
    }
)


class NVIDIAFamily(str, enum.Enum):
    """A generation of GPUs. Each is also its own name as a string."""

    MAXWELL = "MAXWELL"
    PASCAL = "PASCAL"
    VOLTA = "VOLTA"
    TURING = "TURING"
    AMPERE = "AMPERE"
    ADA = "ADA"
    HOPPER = "HOPPER"
    BLACKWELL = "BLACKWELL"
    RUBIN = "RUBIN"

    @staticmethod
    def from_compute_capability(cc: ComputeCapability | int) -> NVIDIAFamily:
        """Raises InputError for a capability that is not in CUDA_SUPPORT."""
        return NVIDIAFamily(_core.family_of(int(cc)))

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True)
class NVIDIAArch:
    """A family and a compute capability, written as AMPERE86."""

    family: NVIDIAFamily
    compute_capability: ComputeCapability

    @staticmethod
    def from_compute_capability(cc: str | int | ComputeCapability) -> NVIDIAArch:
        """Takes "86", "8.6", 86 or a ComputeCapability."""
        number = _core.parse_capability(cc) if isinstance(cc, str) else int(cc)
        family = NVIDIAFamily.from_compute_capability(number)
        return NVIDIAArch(family, ComputeCapability.from_int(number))

    @staticmethod
    def from_str(arch: str) -> NVIDIAArch:
        """Takes what `str` gives, in any letter case."""
        return NVIDIAArch.from_compute_capability(_core.parse_architecture(arch))

    @property
    def as_sm(self) -> str:
        """Such as sm_86."""
        return f"sm_{self.compute_capability.as_int}"

    @property
    def as_compute(self) -> str:
        """Such as compute_86."""
        return f"compute_{self.compute_capability.as_int}"

    def __str__(self) -> str:
        return f"{self.family.name}{self.compute_capability.as_int}"
