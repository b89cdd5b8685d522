"""GPUs through NVML, and memory as CUDA sees it. Sizes are bytes."""

from __future__ import annotations

import enum
from collections.abc import Iterator
from dataclasses import dataclass
from uuid import UUID

from . import _core
from ._errors import InputError


class DeviceArchitecture(enum.Enum):
    """Unknown is one that NVML does not know, and Unlisted one that this release does not."""

    Unknown = "Unknown"
    Unlisted = "Unlisted"
    Kepler = "Kepler"
    Maxwell = "Maxwell"
    Pascal = "Pascal"
    Volta = "Volta"
    Turing = "Turing"
    Ampere = "Ampere"
    Ada = "Ada"
    Hopper = "Hopper"
    Blackwell = "Blackwell"
    Rubin = "Rubin"


@dataclass(frozen=True)
class PciInfo:
    """Where a GPU sits on the bus, and its PCI ids."""

    bus_id: str
    domain: int
    bus: int
    device: int
    vendor_id: int
    device_id: int
    subsystem_id: int


@dataclass(frozen=True)
class MemoryInfo:
    """A GPU's memory. Before driver 510, `reserved` is None and `used` includes it."""

    total: int
    free: int
    used: int
    reserved: int | None


@dataclass(frozen=True)
class BAR1MemoryInfo:
    """The window through which the host and other devices reach a GPU's memory."""

    total: int
    free: int
    used: int


class Device:
    """A physical GPU, by its index in nvidia-smi or by its UUID.

    Each attribute asks the driver anew, and is None where the GPU does not give it. The index is
    not the CUDA ordinal, which CUDA_VISIBLE_DEVICES changes.
    """

    def __init__(self, index: int | None = None, uuid: bytes | str | None = None) -> None:
        if index is not None and uuid is None:
            if not 0 <= index < 1 << 32:
                raise InputError(f"there is no GPU {index}. Indices count from 0.")
            self._gpu = _core.Device.by_index(index)
        elif uuid is not None and index is None:
            if isinstance(uuid, bytes):
                uuid = str(UUID(bytes=uuid)) if len(uuid) == 16 else uuid.decode(errors="replace")
            self._gpu = _core.Device.by_uuid(uuid)
        else:
            raise InputError("give one of index and uuid, as in Device(index=0).")

    @classmethod
    def get_all_devices(cls) -> Iterator[Device]:
        """Leaves out GPUs that are lost or forbidden."""
        return iter([cls(gpu.index()) for gpu in _core.Device.all()])

    @property
    def index(self) -> int:
        """Its number in NVML and nvidia-smi."""
        return self._gpu.index()

    @property
    def handle(self) -> int:
        """The nvmlDevice_t."""
        return self._gpu.handle()

    @property
    def uuid(self) -> str:
        """Five groups of hexadecimal digits, without GPU- before them."""
        return self._gpu.uuid()

    @property
    def name(self) -> str | None:
        """The product's name."""
        return self._gpu.name()

    @property
    def serial(self) -> str | None:
        """The board's serial number, which GeForce cards lack."""
        return self._gpu.serial()

    @property
    def architecture(self) -> DeviceArchitecture:
        """Its generation, whose `name` is such as "Hopper"."""
        return DeviceArchitecture(self._gpu.architecture())

    @property
    def cuda_compute_capability(self) -> tuple[int, int] | None:
        """Major and minor."""
        return self._gpu.capability()

    @property
    def cpu_affinity(self) -> list[int] | None:
        """The CPUs nearest to it."""
        return self._gpu.cpu_affinity()

    @property
    def pci_info(self) -> PciInfo | None:
        """Its place on the bus."""
        return PciInfo(*fields) if (fields := self._gpu.pci()) else None

    @property
    def memory_info(self) -> MemoryInfo | None:
        """Its memory, over all processes."""
        return MemoryInfo(*fields) if (fields := self._gpu.memory()) else None

    @property
    def bar1_memory_info(self) -> BAR1MemoryInfo | None:
        """Its BAR1 window."""
        return BAR1MemoryInfo(*fields) if (fields := self._gpu.bar1()) else None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Device) and self.uuid == other.uuid

    def __hash__(self) -> int:
        return hash(self.uuid)

    def __repr__(self) -> str:
        return f"Device(uuid={self.uuid!r})"


@dataclass(frozen=True)
class CudaMemoryInfo:
    """Device memory as CUDA sees it, without what the driver reserves. An _mb is 2^20 bytes."""

    free: int = 0
    total: int = 0

    @staticmethod
    def query() -> CudaMemoryInfo:
        """Raises GpuError if this thread has no current context. It never creates one."""
        return CudaMemoryInfo(*_core.cuda_memory())

    def used(self) -> int:
        """Never below 0."""
        return max(self.total - self.free, 0)

    def free_mb(self) -> int:
        """Rounded down."""
        return self.free >> 20

    def total_mb(self) -> int:
        """Rounded down."""
        return self.total >> 20

    def used_mb(self) -> int:
        """Rounded down."""
        return self.used() >> 20

    def usage_percent(self) -> float:
        """0 where the total is."""
        return 100 * self.used() / self.total if self.total else 0.0

    def __str__(self) -> str:
        return f"{self.used_mb()} / {self.total_mb()} MiB used ({self.usage_percent():.1f}%)"
