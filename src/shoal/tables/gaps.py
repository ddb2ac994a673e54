"""The user's own marks for "no value", in columns that already have a type."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shoal.tables.table import Table, listed, to_numbers


def code_of(mark: str) -> float | None:
    """The number that a mark such as -999 stands for; None for a word."""
    try:
        return float(mark.replace(",", "."))
    except ValueError:
        return None


def with_gaps(table: Table, missing: Sequence[str]) -> Table:
    """The table with gaps for the values in `missing`. What is written back keeps them."""
    parsed, columns, notes = dict(table.parsed), list(table.columns), list(table.notes)
    for mark in missing:
        found = []
        for key, stored in table.stored.items():
            if (blanked := _blanked(parsed.get(key, stored), mark)) is not None:
                parsed[key] = blanked
                found.append(key)
        if found:
            notes.append(f"{mark!r} is read as missing in {listed(found)}.")
        keys = set(found)
        columns = [
            replace(c, missing_marks=(*c.missing_marks, mark)) if (c.group or c.name) in keys else c
            for c in columns
        ]
    return replace(table, parsed=parsed, columns=columns, notes=notes)


def _blanked(
    values: pa.ChunkedArray | np.ndarray, mark: str
) -> pa.ChunkedArray | np.ndarray | None:
    """`values` with gaps for `mark`; None if it does not occur."""
    code = code_of(mark)
    if isinstance(values, np.ndarray):
        hits = np.asarray(code is not None and values == code)
        return np.where(hits, np.float32("nan"), values) if hits.any() else None
    if pa.types.is_dictionary(values.type) or pa.types.is_string_view(values.type):
        values = values.cast(getattr(values.type, "value_type", pa.large_string()))
    kind = values.type
    if kind in (pa.string(), pa.large_string()):
        hits = pc.equal(values, mark).fill_null(False).to_numpy()
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind):
        hits = np.asarray(code is not None and to_numbers(values) == code)
    else:
        return None
    return pc.if_else(hits, None, values) if hits.any() else None
