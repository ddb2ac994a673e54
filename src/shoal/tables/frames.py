"""Data frames of any library."""

from typing import Any

import narwhals as nw
import pyarrow as pa

from shoal.tables.arrays import column_to_arrow
from shoal.tables.table import Table, listed, unique_names
from shoal.tables.typed import from_arrow


def from_frame(source: Any) -> Table | None:
    """The table of a pandas, Polars or Arrow frame; None if `source` is not a frame."""
    if isinstance(source, pa.Table | pa.RecordBatch):
        return from_arrow(pa.table(source), [])
    if nw.dependencies.is_pandas_dataframe(source):
        return _from_pandas(source)
    frame = nw.from_native(source, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        frame = frame.collect()
    return from_arrow(frame.to_arrow(), []) if isinstance(frame, nw.DataFrame) else None


def _from_pandas(frame: Any) -> Table:
    """Column by column, as pandas allows repeated names and mixed objects, and Arrow does not."""
    notes: list[str] = []
    names = unique_names(map(_flat_name, frame.columns), notes)
    columns = [column_to_arrow(values) for _, values in frame.items()]
    index = frame.index
    if (
        index.names == [None]
        and index.dtype.kind in "iu"
        and list(index) == list(range(len(index)))
    ):
        return from_arrow(pa.table(columns, names=names), notes)
    levels = [column_to_arrow(index.get_level_values(level)) for level in range(index.nlevels)]
    row_names = unique_names([_flat_name(name) or "row" for name in index.names], notes, names)
    notes.append(f"The frame's index is kept as {listed(row_names)}.")
    return from_arrow(pa.table(levels + columns, names=row_names + names), notes, row_names)


def _flat_name(label: Any) -> str:
    parts = label if isinstance(label, tuple) else (label,)
    return " ".join(str(part) for part in parts if part is not None and str(part))
