"""The rows of one file before their columns are typed, and the rows that are not data."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shoal.tables.layout import Layout
from shoal.tables.spelling import is_mark, is_value
from shoal.tables.table import counted, listed, unique_names

_BLANKS = " \t\xa0-=_"
_TOTAL = re.compile(r"(?i)(grand |sub)?(totals?|sum|summe|gesamt|totale|totaal):?")
_REMARK = re.compile(r"(?i)[#*©(]|(sources?|notes?|generated|exported|copyright)\b")
_MOST_FOOTER_ROWS = 20


@dataclass
class Part:
    """The rows of one file.

    Attributes
    ----------
    is_spelled : bool
        Whether the text columns may hold numbers, dates and marks for gaps.
    likely_decimal : {".", "point", None}
        What the format suggests where the cells do not tell. With ".", 1,234 has a thousands
        mark; "point" only vouches for 1.234 being a fraction.
    typed_fractions : set of str
        The columns with fractions that the file stores as numbers, so their cells have a point.
    typed_text : set of str
        The columns that the file itself calls text.
    places : list of int
        Where each column stood in the grid that it came from.
    """

    data: pa.Table
    notes: list[str] = field(default_factory=list)
    row_names: set[str] = field(default_factory=set)
    is_spelled: bool = False
    likely_decimal: str | None = "."
    typed_fractions: set[str] = field(default_factory=set)
    typed_text: set[str] = field(default_factory=set)
    places: list[int] = field(default_factory=list)

    def record_types(self, name: str, values: Sequence[object]) -> None:
        """Remember what the Python values of a column were before they became text cells."""
        if any(isinstance(value, float) and not value.is_integer() for value in values):
            self.typed_fractions.add(name)
        elif all(isinstance(value, str | None) for value in values) and any(values):
            self.typed_text.add(name)


def from_grid(cells: pa.Table, layout: Layout, notes: list[str], likely: str | None) -> Part:
    """Name a grid of text cells, and take away the rows and columns that are not data."""
    cells = _without(cells, _rows_equal_to(cells, [""] * cells.num_columns), "empty row", notes)
    if layout.has_header and cells.num_columns > 1:
        cells = _without(cells, _rows_equal_to(cells, layout.names), "repeated header", notes)
    cells = _without_footer(cells, notes)
    kept = [at for at, name in enumerate(layout.names) if name or not _is_empty(cells.column(at))]
    if len(cells) and (dropped := cells.num_columns - len(kept)):
        notes.append(f"Left out {counted(dropped, 'column')} with no name and no values.")
    cells, names = cells.select(kept), [layout.names[at] for at in kept]
    if not layout.has_header:
        names = [f"x{place}" for place in range(len(names))]
    has_row_names = len(names) > 1 and names[0] in ("", "Unnamed: 0") and _is_unique(cells[0])
    if has_row_names:
        names[0] = names[0] or unique_names(["row"], [], taken=names)[0]
        notes.append(f"The first column holds row names; it is called {names[0]!r}.")
    names = unique_names(names, notes)
    row_names = set(names[:has_row_names])
    return Part(cells.rename_columns(names), notes, row_names, True, likely, places=kept)


def is_remark(cells: Sequence[str]) -> bool:
    """Whether a short row reads as a sentence, not as the start of a row that was cut off."""
    words = " ".join(cells).split()
    return bool(_REMARK.match(cells[0])) or sum(word.isalpha() for word in words) > 2 * len(cells)


def _rows_equal_to(cells: pa.Table, wanted: Sequence[str]) -> np.ndarray:
    """The places of the rows that match `wanted`. After one column, few are left to check."""
    places = None
    for values, cell in zip(cells.columns, wanted, strict=True):
        values = values if places is None else values.take(places)
        same = pc.equal(pc.utf8_trim(values, _BLANKS + "\ufeff"), cell.strip(_BLANKS))
        hits = np.flatnonzero(same.fill_null(not cell).to_numpy(zero_copy_only=False))
        places = hits if places is None else places[hits]
        if not len(places):
            break
    return np.empty(0, int) if places is None else places


def _without(cells: pa.Table, places: np.ndarray, noun: str, notes: list[str]) -> pa.Table:
    if not len(places):
        return cells
    notes.append(f"Left out {counted(len(places), noun)}.")
    keep = np.ones(len(cells), bool)
    keep[places] = False
    return cells.filter(keep)


def _without_footer(cells: pa.Table, notes: list[str]) -> pa.Table:
    """Take remarks and a row of totals off the end."""
    for _ in range(_MOST_FOOTER_ROWS):
        if len(cells) < 3 or cells.num_columns < 2:
            break
        first, last = _cell(cells[0], 0), _cell(cells[0], -1)
        if last and not any(_cell(values, -1) for values in cells.columns[1:]):
            if not (_REMARK.match(last) or (is_value(first) and is_remark([last]))):
                break
            notes.append(f"Passed over the text below the table ({listed([last])}).")
        elif label := _total_label(cells):
            notes.append(f"Left out the last row, which holds totals ({label!r}).")
        else:
            break
        cells = cells.slice(0, len(cells) - 1)
    return cells


def _total_label(cells: pa.Table) -> str | None:
    """The word "Total", if it is the last row's only word and occurs in no other row."""
    for values in cells.columns[:30]:
        if _TOTAL.fullmatch(label := _cell(values, -1)):
            others = [_cell(column, -1) for column in cells.columns]
            is_alone = all(cell == label or is_mark(cell) or is_value(cell) for cell in others)
            if is_alone and pc.sum(pc.equal(values, values[-1])).as_py() == 1:
                return label
    return None


def _cell(values: pa.ChunkedArray, place: int) -> str:
    return (values[place].as_py() or "").strip()


def _is_empty(values: pa.ChunkedArray) -> bool:
    if len(values) and _cell(values, 0):
        return False
    return not pc.max(pc.binary_length(pc.utf8_trim_whitespace(values))).as_py()


def _is_unique(values: pa.ChunkedArray) -> bool:
    return pc.count_distinct(values).as_py() == len(values)
