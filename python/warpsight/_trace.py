from __future__ import annotations

import html
import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from . import _core, results
from ._errors import InputError


@dataclass(frozen=True)
class DeviceMetrics:
    """What a program did on one GPU. A figure that was not recorded is None, never 0."""

    device_id: int | None
    kernel_executions: int
    total_kernel_time_ns: int
    avg_kernel_time_ns: int | None
    memory_transfers_to_device: int
    memory_transfers_from_device: int
    bytes_to_device: int | None
    bytes_from_device: int | None
    current_utilization: float | None
    peak_memory_usage: int | None
    error_count: int | None
    error_ns: int | None = None
    """How far the total kernel time can be off, where it is an estimate."""

    @property
    def total_kernel_time(self) -> float:
        """In seconds."""
        return self.total_kernel_time_ns / 1e9

    @property
    def avg_kernel_time(self) -> float | None:
        """In seconds."""
        return None if self.avg_kernel_time_ns is None else self.avg_kernel_time_ns / 1e9


class Events:
    """A table of events, which pyarrow, Polars or DuckDB can stream any number of times."""

    def __init__(self, source: _core.Source, table: int) -> None:
        self._source = source
        self._table = table

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._source.stream(self._table)


class Trace:
    """A recorded run, from `load` or `record`. Printed, it is the report's tables."""

    def __init__(self, source: _core.Source, report: _core.Report | None) -> None:
        self._source = source
        self._final_report = report
        self._final_results: results.Report | None = None

    def _report(self) -> _core.Report:
        return self._final_report or self._source.analyse()

    def _figures(self) -> _core.Report:
        return self._report()

    def report(self) -> dict[str, Any]:
        """Everything that `warpsight report --format json` gives, as plain dictionaries."""
        report: dict[str, Any] = json.loads(self._report().json())
        return report

    def _results(self) -> results.Report:
        if self._final_results:
            return self._final_results
        final = self._final_report is not None
        typed = results.Report.from_dict(self.report())
        if final:
            self._final_results = typed
        return typed

    @property
    def devices(self) -> list[results.DeviceRow]:
        """What the program did on each GPU that it used."""
        return self._results().devices

    @property
    def steps(self) -> results.Steps | None:
        """How many steps the program took, and how long. None if nothing repeats."""
        return self._results().steps

    @property
    def step_kinds(self) -> list[results.StepKind]:
        """Each kind of step with its own times and budget. The first is that of `steps`."""
        return self._results().step_kinds

    @property
    def startup(self) -> list[results.StartupRow]:
        """Where the time before the first steady step went. It adds up to `steps.startup_ns`."""
        return self._results().startup

    @property
    def threads(self) -> list[results.ThreadRow]:
        """The job's Python threads, the busiest first."""
        return self._results().threads

    @property
    def modules(self) -> list[results.ModuleRow]:
        """The modules of the program's models, each followed by those inside it."""
        return self._results().modules

    @property
    def loops(self) -> list[results.Loop]:
        """The program's loops, each followed by those inside it."""
        return self._results().loops

    @property
    def compilations(self) -> list[results.Compilation] | None:
        """What torch.compile did, in order. None where that was not recorded."""
        return self._results().compilations

    @property
    def generated_kernels(self) -> list[results.GeneratedKernel]:
        """Inductor's kernels with their lines and fused operators, the longest first."""
        return self._results().generated_kernels

    @property
    def graph_nodes(self) -> list[results.GraphNodes]:
        """The kernels of CUDA graphs, by where they were captured and replayed."""
        return self._results().graph_nodes

    @property
    def migrations(self) -> list[results.MigrationRow]:
        """The moves of managed memory, by the line that allocated it, the longest first."""
        return self._results().migrations

    @property
    def sampling(self) -> results.Sampling | None:
        """None unless the run was sampled. Then the GPU's times are estimates."""
        return self._results().sampling

    @property
    def standby(self) -> results.Standby | None:
        """The windows of a sampled run, and its slowdowns. None for any other run."""
        return self._results().standby

    @property
    def budget(self) -> list[results.BudgetRow]:
        """Where each GPU's time went. A GPU's rows add up to the time of its steps."""
        return self._results().budget

    @property
    def lines(self) -> list[results.LineRow]:
        """What each line of the program asked of the GPUs, the most kernel time first."""
        return self._results().lines

    @property
    def kernels(self) -> list[results.KernelRow]:
        """The longest total time first."""
        return self._results().kernels

    @property
    def categories(self) -> list[results.CategoryRow]:
        """The most kernel time first."""
        return self._results().categories

    @property
    def operators(self) -> list[results.OperatorRow]:
        """The most kernel time first."""
        return self._results().operators

    @property
    def operator_totals(self) -> list[results.OperatorTotal]:
        """Each operator over all its shapes, the most kernel time first."""
        return self._results().operator_totals

    @property
    def tensors(self) -> list[results.TensorRow]:
        """Who held the memory, for each process and GPU."""
        return self._results().tensors

    @property
    def collectives(self) -> list[results.CollectiveRow]:
        """The most time first."""
        return self._results().collectives

    @property
    def ranges(self) -> list[results.RangeRow]:
        """The NVTX ranges, each followed by those inside it."""
        return self._results().ranges

    @property
    def ranks(self) -> list[results.RankRow]:
        """The ranks of a distributed job."""
        return self._results().ranks

    @property
    def errors(self) -> list[results.ErrorRow]:
        """The CUDA calls that failed."""
        return self._results().errors

    @property
    def unfinished(self) -> list[results.UnfinishedRow]:
        """The launches that are not known to have finished, oldest first."""
        return self._results().unfinished

    @property
    def findings(self) -> list[results.Finding]:
        """Faults first, and then the most time at stake first."""
        return self._results().findings

    @property
    def run(self) -> results.Run:
        """The program, and how it ended."""
        return self._results().run

    @property
    def completeness(self) -> results.Completeness:
        """How much of what happened the figures cover."""
        return self._results().completeness

    def metrics(self) -> list[DeviceMetrics]:
        """One for each GPU that was used."""
        return [
            DeviceMetrics(
                device_id=gpu.device_id,
                kernel_executions=gpu.kernel_executions,
                total_kernel_time_ns=gpu.total_kernel_time_ns,
                avg_kernel_time_ns=gpu.avg_kernel_time_ns,
                memory_transfers_to_device=gpu.memory_transfers_to_device,
                memory_transfers_from_device=gpu.memory_transfers_from_device,
                bytes_to_device=gpu.bytes_to_device,
                bytes_from_device=gpu.bytes_from_device,
                current_utilization=gpu.current_utilization,
                peak_memory_usage=gpu.peak_memory_usage,
                error_count=gpu.error_count,
                error_ns=gpu.error_ns,
            )
            for gpu in results.Report.from_dict(json.loads(self._figures().json())).devices
        ]

    def which(
        self,
        *,
        grid_id: int | None = None,
        correlation_id: int | None = None,
        stamps: str | os.PathLike[str] | Iterable[Sequence[int]] | None = None,
        pid: int | None = None,
    ) -> dict[str, Any]:
        """Finds launches, as `warpsight which` does.

        `stamps` is a file of a program's output, or rows of (grid_id, time_ns) or (grid_id,
        time_ns, tag), such as an array of the header's Stamps. A row's `line` counts from 1.
        """
        if [grid_id, correlation_id].count(None) + (stamps is None) != 2:
            raise InputError("give one of grid_id, correlation_id and stamps.")
        if stamps is None:
            number = grid_id or correlation_id or 0
            answer = self._source.which_id(number, grid_id is None, pid)
        elif isinstance(stamps, str | os.PathLike):
            answer = self._source.which_file(stamps, pid)
        else:
            rows = [
                (int(row[0]), int(row[1]), int(row[2]) if len(row) > 2 else None) for row in stamps
            ]
            answer = self._source.which_stamps(rows, self._own_pid() if pid is None else pid)
        result: dict[str, Any] = json.loads(answer)
        return result

    def find_launches(
        self,
        *,
        grid_id: int | None = None,
        correlation_id: int | None = None,
        stamps: str | os.PathLike[str] | Iterable[Sequence[int]] | None = None,
        pid: int | None = None,
    ) -> results.Answer:
        """What `which` gives, with typed attributes."""
        return results.Answer.from_dict(
            self.which(grid_id=grid_id, correlation_id=correlation_id, stamps=stamps, pid=pid)
        )

    def _own_pid(self) -> int | None:
        return None

    def events(self, table: str = "kernels") -> Events:
        """One of the tables that `export --to sqlite` has, such as kernels or copies, by time."""
        names = _core.table_names()
        if table not in names:
            raise InputError(
                f"there is no table {table!r}. Choose from {', '.join(sorted(names))}."
            )
        return Events(self._source, names.index(table))

    def __repr__(self) -> str:
        return self._report().page(False).rstrip()

    def _repr_html_(self) -> str:
        # In a frame, the report's styles and scripts cannot reach the notebook's.
        return (
            '<iframe title="Warpsight report" sandbox="allow-scripts" '
            'style="width: 100%; height: 720px; border: 0" '
            f'srcdoc="{html.escape(self._source.html())}"></iframe>'
        )

    def _repr_markdown_(self) -> str:
        return self._report().page(True)


def _path_texts(paths: Iterable[str | os.PathLike[str]]) -> list[str]:
    return [
        os.fspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)
    ]


def load(
    *paths: str | os.PathLike[str],
    own: Iterable[str | os.PathLike[str]] = (),
    skip: Iterable[str | os.PathLike[str]] = (),
) -> Trace:
    """Reads captures, Nsight Systems exports and PyTorch traces as one run. It needs no GPU.

    `which` and `events` read them again, so they must still be there. `own` names installed
    packages, folders or files whose lines count as yours, and `skip` those whose lines do not.
    """
    if not paths:
        raise InputError("name a capture, an Nsight Systems export or a PyTorch trace.")
    source = _core.Source.open(
        [os.path.abspath(path) for path in paths], _path_texts(own), _path_texts(skip)
    )
    return Trace(source, source.analyse())
