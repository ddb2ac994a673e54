"""From any source to a `Table`."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from shoal.errors import ShoalError
from shoal.tables.arrays import from_array, read_npy, read_npz
from shoal.tables.cells import from_cells
from shoal.tables.demos import read_demo
from shoal.tables.formats import blaming, format_of, idle_options, read_part
from shoal.tables.gaps import with_gaps
from shoal.tables.options import ReadOptions
from shoal.tables.sources import find_files, stack
from shoal.tables.table import Precedent, Table
from shoal.tables.typed import from_arrow


def read_table(
    source: Any, options: ReadOptions | None = None, precedent: Precedent | None = None
) -> Table:
    """Read a table from wherever it is, working out what each column holds.

    Parameters
    ----------
    source : str, Path, array-like or data frame
        A file, a folder or a glob; "demo:NAME"; a 2-D array or nested list; or a pandas, Polars
        or Arrow frame.
    options : ReadOptions, optional
        Settles what a file leaves ambiguous.
    precedent : Precedent, optional
        How an earlier table of the same kind was read.

    Returns
    -------
    Table
        With at least one row and one column.

    Raises
    ------
    ShoalError
        If the source is missing, damaged, ambiguous, empty or past a limit.

    Examples
    --------
    >>> table = read_table("demo:iris")
    >>> table.n_rows, table.columns[-1].name, table.columns[-1].type
    (150, 'species', 'text')
    """
    options, kind = options or ReadOptions(), "memory"
    if isinstance(source, str) and source.startswith("demo:"):
        table = read_demo(source.removeprefix("demo:").lower())
        table.name = source
    elif isinstance(source, str | os.PathLike):
        table, kind = _read_files(os.fspath(source), options, precedent or Precedent())
    else:
        table = _read_object(source)
        table.name = "data"
    if not table.n_rows or not table.columns:
        lacking = "columns" if table.n_rows else "rows"
        raise ShoalError(f"Cannot read {table.name}. It has no {lacking}.")
    if idle := idle_options(kind, options):
        raise ShoalError(f"{' and '.join(idle)} cannot be used with a source like {table.name}.")
    return with_gaps(table, options.missing) if options.missing else table


def _read_object(source: Any) -> Table:
    if isinstance(source, np.ndarray | list | tuple):
        return from_array(source)
    from shoal.tables.frames import from_frame

    return from_frame(source) or from_array(source)


def _read_files(source: str, options: ReadOptions, precedent: Precedent) -> tuple[Table, str]:
    files, notes = find_files(source)
    name, kinds = Path(os.path.abspath(source)).name, []
    for file in files:
        with blaming(file.name):
            kinds.append(format_of(file))
    if len(set(kinds)) > 1:
        raise ShoalError(f"{name} mixes formats ({', '.join(sorted(set(kinds)))}); name just one.")
    if kinds[0] in ("npy", "npz"):
        with blaming(name):
            table = _read_arrays(files, kinds[0], options)
    else:
        parts = []
        for file in files:
            with blaming(file.name):
                parts.append(read_part(file, kinds[0], options))
        with blaming(name):
            part = stack(parts, files)
            parts.clear()
            if part.is_spelled and len(part.data):
                table = from_cells(part, options, precedent)
            else:
                table = from_arrow(part.data, part.notes, part.row_names)
    pa.default_memory_pool().release_unused()  # the text of the cells, which Arrow would keep
    table.name, table.files, table.notes = name, files, notes + table.notes
    return table, kinds[0]


def _read_arrays(files: list[Path], kind: str, options: ReadOptions) -> Table:
    if len(files) == 1:
        return (
            read_npz(files[0], options.sheet) if kind == "npz" else from_array(read_npy(files[0]))
        )
    if kind == "npz":
        raise ShoalError("It holds several .npz files; name just one.")
    arrays = [read_npy(file) for file in files]
    for file, array in zip(files, arrays, strict=True):
        if array.shape[1:] != arrays[0].shape[1:]:
            raise ShoalError(f"{file.name} and {files[0].name} have different numbers of columns.")
    table = from_array(np.concatenate(arrays))
    table.notes.append(f"The rows of {len(files):,} files follow one another, by file name.")
    return table
