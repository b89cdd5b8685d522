"""What NVIDIA GPU you have, what your code did on it, and whether a binary will run there.

Importing this touches no driver.
"""

from pathlib import Path

from . import _core, results
from ._architecture import CUDA_SUPPORT, ComputeCapability, NVIDIAArch, NVIDIAFamily, ToolkitSupport
from ._check import check, compatibility
from ._device import BAR1MemoryInfo, CudaMemoryInfo, Device, DeviceArchitecture, MemoryInfo, PciInfo
from ._errors import Error, FileError, GpuError, InputError
from ._notebook import load_ipython_extension as load_ipython_extension
from ._recording import Recording, range, record
from ._trace import DeviceMetrics, Events, Trace, load

__version__ = _core.version
__all__ = [
    "CUDA_SUPPORT", "BAR1MemoryInfo", "ComputeCapability", "CudaMemoryInfo", "Device",
    "DeviceArchitecture", "DeviceMetrics", "Error", "Events", "FileError", "GpuError", "InputError",
    "MemoryInfo", "NVIDIAArch", "NVIDIAFamily", "PciInfo", "Recording", "ToolkitSupport", "Trace",
    "check", "compatibility", "get_include", "load", "range", "record", "results",
]  # fmt: skip


def get_include() -> str:
    """The folder to give nvcc or NVRTC with -I, for `#include <warpsight/stamp.cuh>`."""
    return str(Path(__file__).parent / "include")


# So that tracebacks and pickles name the public place, and the private modules can move.
for _public in map(globals().__getitem__, __all__):
    if isinstance(_public, type):
        _public.__module__ = __name__
