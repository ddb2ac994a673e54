"""The plain facts about each column, from which its role is decided."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import groupby

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shoal.rows import as_rows
from shoal.rows.base import sample_numbers
from shoal.rows.statistics import describe_columns
from shoal.tables import Column, Table

_SAMPLE_ROWS, _FEW = 20_000, 200
_NINES, _NEGATIVE_ROUND = re.compile(r"-?99+(\.9+)?"), re.compile(r"-([1-9])(00+|\1\1+)")


@dataclass
class Profile:
    """One column. Its figures leave out gaps, and the `code` that stands for one."""

    column: Column
    present: int
    distinct: int = 0  # exact if few, else counted on a sample; not counted in a matrix
    distinct_share: float = 0.0
    mean: float = np.nan
    low: float = np.nan
    high: float = np.nan
    code: float | None = None
    is_integer: bool = False  # stored as integers
    whole: np.ndarray | None = None  # a sample of the values in order, if all are whole numbers


def without_code(values: np.ndarray, code: float | None) -> np.ndarray:
    """The values that are neither NaN nor the code."""
    known = ~np.isnan(values) if code is None else ~np.isnan(values) & (values != code)
    return values if known.all() else values[known]


def _looks_like_code(value: float) -> bool:
    text = f"{value:.7g}" if abs(value) < 1e7 else f"{value:.0f}"
    return bool(_NINES.fullmatch(text) or _NEGATIVE_ROUND.fullmatch(text))


def _find_code(table: Table, profile: Profile) -> float | None:
    """A value such as −999 at one end of a column, and cut off from the real values."""
    for end in (profile.low, profile.high):
        if not _looks_like_code(end):
            continue
        rest = without_code(table.numbers(profile.column.name), end)
        if len(np.unique(rest[:: max(1, len(rest) // 1000)])) < 4:
            continue
        low, high = float(rest.min()), float(rest.max())
        is_cut_off = max(low - end, end - high) > high - low or end < 0 <= low
        if is_cut_off and (profile.present - len(rest) > 1 or abs(end) >= 999):
            return end
    return None


def _number_profiles(table: Table, columns: list[Column]) -> list[Profile]:
    """Columns of one matrix share a pass."""
    stats = describe_columns(as_rows(table.matrix([column.name for column in columns])))
    figures = zip(columns, stats.weight, stats.mean, stats.low, stats.high, strict=True)
    return [
        Profile(column, int(n), mean=float(mean), low=float(low), high=float(high))
        if n
        else Profile(column, 0)
        for column, n, mean, low, high in figures
    ]


def _apply_codes(table: Table, profiles: list[Profile]) -> None:
    """Find each column's code. One that several columns use is a code in all of them."""
    found = [_find_code(table, profile) for profile in profiles]
    shared = [code for code, count in Counter(found).items() if code is not None and count > 1]
    for profile, code in zip(profiles, found, strict=True):
        profile.code = next((c for c in [code, *shared] if c in (profile.low, profile.high)), None)
        if profile.code is not None:
            rest = without_code(table.numbers(profile.column.name), profile.code)
            figures = (
                (rest.mean(dtype=float), rest.min(), rest.max()) if len(rest) else [np.nan] * 3
            )
            profile.present = len(rest)
            (profile.mean, profile.low, profile.high) = map(float, figures)


def _count_values(table: Table, profile: Profile, sample: np.ndarray) -> None:
    name = profile.column.name
    if profile.column.type == "number":
        few = without_code(table.numbers(name)[sample], profile.code)
        profile.distinct, size = len(np.unique(few)), len(few)
        if profile.distinct <= _FEW and len(sample) < table.n_rows:
            profile.distinct = len(pc.unique(without_code(table.numbers(name), profile.code)))
        if size and np.isfinite(few).all() and (few % 1 == 0).all():
            profile.whole = few
        profile.is_integer = pa.types.is_integer(table.values(name).type)
    else:
        few = plain_values(table, name, sample).drop_null()
        profile.distinct, size = pc.count_distinct(few).as_py(), len(few)
        if profile.distinct <= _FEW:
            profile.distinct = pc.count_distinct(plain_values(table, name)).as_py()
    profile.distinct_share = profile.distinct / max(size, 1)


def plain_values(table: Table, name: str, rows: np.ndarray | None = None) -> pa.ChunkedArray:
    """A column, or some rows of it, as text with nulls for gaps."""
    values = table.values(name) if rows is None else table.values(name).take(rows)
    try:
        return values.cast(pa.large_string())
    except pa.ArrowException:  # lists, records and bytes
        return pa.chunked_array(
            [[v if v is None else str(v) for v in values.to_pylist()]], pa.large_string()
        )


def category_codes(table: Table, name: str) -> tuple[np.ndarray, list[str]]:
    """Each row's place in the column's list of values (−1 for a gap), and that list."""
    encoded = plain_values(table, name).combine_chunks().dictionary_encode()
    return encoded.indices.fill_null(-1).to_numpy(), encoded.dictionary.to_pylist()


def profile_columns(table: Table, find_codes: bool) -> list[Profile]:
    """A profile of every column, in the table's order."""
    profiles: list[Profile] = []
    for _, together in groupby(table.columns, lambda column: column.group or (column.name,)):
        first, *others = together
        if first.type in ("number", "boolean"):
            profiles += _number_profiles(table, [first, *others])
        else:
            profiles.append(Profile(first, table.n_rows - table.values(first.name).null_count))
    if find_codes:
        _apply_codes(table, [p for p in profiles if p.column.type == "number" and p.present])
    sample = sample_numbers(table.n_rows, _SAMPLE_ROWS, 0)
    for profile in profiles:
        if profile.column.group is None:
            _count_values(table, profile, sample)
    return profiles
