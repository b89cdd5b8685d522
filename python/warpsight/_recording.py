from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from types import TracebackType

from . import _core
from ._trace import Trace


class Recording(Trace):
    """What this process does on its GPUs, from `record()` until `stop()` or the end of `with`.

    Before that, its figures cover the work that has finished.
    """

    def __init__(self) -> None:
        # Inside another recording, work that is still queued would otherwise count here too.
        _core.synchronize()
        self._recorder = _core.Recorder.start()
        self._pid = os.getpid()
        super().__init__(self._recorder.source(), None)

    def stop(self, *, wait: bool = True) -> None:
        """Without `wait`, kernels that are still queued are counted, but have no times."""
        if self._final_report or os.getpid() != self._pid:
            return
        try:
            if wait:
                _core.synchronize()
        finally:
            self._recorder.stop()
        self._final_report = self._source.analyse()

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes a new capture, which every command reads."""
        self._recorder.save(folder)

    def _report(self) -> _core.Report:
        return self._final_report or self._recorder.analyse()

    def _figures(self) -> _core.Report:
        return self._final_report or self._recorder.figures()

    def _own_pid(self) -> int:
        return self._pid

    def __enter__(self) -> Recording:
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        # Someone who interrupts a hung kernel must not be made to wait for it again.
        self.stop(wait=not isinstance(error, KeyboardInterrupt))


def record() -> Recording:
    """Starts recording this whole process: `with warpsight.record() as r:`.

    Recordings can nest, repeat, and run under `warpsight run`. Raises GpuError where there is no
    driver or no CUPTI, or another profiler holds CUPTI.
    """
    return Recording()


@contextlib.contextmanager
def range(name: str) -> Iterator[None]:
    """An NVTX range on this thread, as a context manager or a decorator."""
    opened = _core.Range(name)
    try:
        yield
    finally:
        opened.close()
