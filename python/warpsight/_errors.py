class Error(Exception):
    """Any failure of Warpsight's. The message names the cause and the remedy."""


class InputError(Error, ValueError):
    """An argument or a file is not what it must be."""


class FileError(Error, OSError):
    """A file could not be read or written."""


class GpuError(Error, RuntimeError):
    """The driver, the GPU or CUPTI is missing, lost or in use."""
