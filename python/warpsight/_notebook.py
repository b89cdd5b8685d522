from __future__ import annotations

from typing import Any

from ._errors import InputError
from ._recording import Recording, record


def load_ipython_extension(shell: Any) -> None:
    """`%load_ext warpsight` calls this, which adds the cell magic `%%warpsight`."""

    def warpsight(line: str, cell: str) -> Recording:
        """Records the cell, and shows the report. `%%warpsight NAME` also keeps it as NAME."""
        name = line.strip()
        if name and not name.isidentifier():
            raise InputError(f"%%warpsight takes only a variable's name, and {name!r} is none.")
        source = shell.transform_cell(cell)
        # Under the name that IPython has for it, tracebacks can quote the cell.
        code = shell.compile(source, shell.compile.cache(source, shell.execution_count), "exec")
        with record() as recording:
            if name:
                shell.user_ns[name] = recording
            exec(code, shell.user_global_ns, shell.user_ns)
        return recording

    shell.register_magic_function(warpsight, "cell")
