"""What the columns of a source with types of its own are: Parquet, Arrow and data frames."""

from collections.abc import Collection

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shoal.tables.limits import check_columns
from shoal.tables.table import Column, ColumnType, Table, listed, to_numbers, unique_names


def from_arrow(data: pa.Table, notes: list[str], row_names: Collection[str] = ()) -> Table:
    """Describe the columns of `data`, whose values stay as they are."""
    names = unique_names(data.column_names, notes)
    stored = dict(zip(names, data.columns, strict=True))
    columns, parsed = [], {}
    for name, values in stored.items():
        if (block := _block_of_lists(name, values, notes)) is not None:
            parts = [f"{name}[{place}]" for place in range(block.shape[1])]
            parts = unique_names(parts, notes, taken=names)
            columns += [Column(part, "number", group=name) for part in parts]
            parsed[name] = block
        else:
            columns.append(Column(name, _type_of(values.type), name in row_names))
    check_columns(len(columns))
    return Table("", columns, notes, stored=stored, parsed=parsed)


def is_list(kind: pa.DataType) -> bool:
    """Whether `kind` is any of Arrow's list types."""
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.FixedSizeListType)


def _type_of(kind: pa.DataType) -> ColumnType:
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        return "number"
    if pa.types.is_boolean(kind):
        return "boolean"
    return "date" if pa.types.is_temporal(kind) else "text"


def _block_of_lists(name: str, values: pa.ChunkedArray, notes: list[str]) -> np.ndarray | None:
    """The (rows, length) numbers of a column of equally long lists; NaN where one is missing."""
    if not is_list(values.type) or _type_of(values.type.value_type) != "number":
        return None
    lengths = to_numbers(pc.list_value_length(values))
    present = lengths > 0
    distinct = np.unique(lengths[present]).astype(int).tolist()
    if len(distinct) != 1:
        if distinct:
            notes.append(
                f"The lists in {name!r} differ in length ({listed(distinct)}), so they are "
                "carried along and not used as numbers."
            )
        return None
    check_columns(distinct[0])
    notes.append(f"The lists in {name!r} are read as {distinct[0]:,} number columns.")
    filled = to_numbers(pc.list_flatten(values)).reshape(-1, distinct[0])
    if present.all():
        return filled
    block = np.full((len(values), distinct[0]), np.nan, np.result_type(filled, np.float32))
    block[present] = filled
    return block
