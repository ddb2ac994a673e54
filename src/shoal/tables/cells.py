"""What each column of text cells is: numbers in some spelling, dates, booleans or words."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import pyarrow as pa
import pyarrow.compute as pc

from shoal import progress
from shoal.errors import ShoalError
from shoal.rows.threads import in_order
from shoal.tables import numerals, spelling
from shoal.tables.gaps import code_of
from shoal.tables.options import ReadOptions
from shoal.tables.parts import Part
from shoal.tables.table import ColumnType, Precedent, Table, counted, folded, listed
from shoal.tables.typed import from_arrow

_SAMPLE, _CELLS_OF_EVIDENCE, _COLUMNS_OF_EVIDENCE = 200, 10_000, 500
_ROWS_FOR_THREADS = 10_000
# Past these, the words in a column of numbers are its own values and not slips of the hand.
_MOST_STRAY_SHARE, _MOST_STRAY_SPELLINGS = 0.05, 5
_DECIMAL_COMMAS = "Commas are read as decimal marks in {}."


@dataclass(frozen=True)
class Habits:
    """How a file writes its cells: its decimal mark (see `Part`) and the user's own gap marks."""

    decimal: str | None
    missing: tuple[str, ...]


@dataclass
class Reading:
    """One column: what is written back, and the values to use if they differ."""

    type: ColumnType
    stored: pa.ChunkedArray
    parsed: pa.ChunkedArray | None = None
    marks: list[str] = field(default_factory=list)
    # Said of it in the notes; "{}" stands for its name, with all others that share the remark.
    remarks: list[str] = field(default_factory=list)


def from_cells(part: Part, options: ReadOptions, precedent: Precedent) -> Table:
    """Type the text columns of `part`, which is emptied so that each can be freed once read."""
    columns = dict(zip(part.data.column_names, part.data.columns, strict=True))
    names = list(columns)
    cells = {name: columns.pop(name) for name in names if pa.types.is_string(columns[name].type)}
    part.data = part.data.select([])
    shown = _decimal_seen([cells[name] for name in cells if name not in part.typed_fractions])
    likely = "." if part.likely_decimal == "." else precedent.decimal or part.likely_decimal
    readings = _read_columns(cells, part, options, options.decimal or shown or likely, precedent)
    seen = {mark for reading in readings.values() for mark in reading.marks}
    for name, reading in readings.items():
        if pa.types.is_string(reading.stored.type) and reading.type == "text":
            if folded(name) not in precedent.columns:
                _mark_gaps_among_words(reading, seen)
            _trim_words(reading)
        elif reading.type == "number" and name in part.typed_text:
            reading.remarks.append("Read as numbers, though saved as text: {}.")
        columns[name] = reading.stored
    table = _table(pa.table({name: columns[name] for name in names}), readings, part)
    return replace(table, decimal=shown)


def _read_columns(
    cells: dict[str, pa.ChunkedArray],
    part: Part,
    options: ReadOptions,
    decimal: str | None,
    precedent: Precedent,
) -> dict[str, Reading]:
    names = list(cells)
    words = tuple(mark for mark in options.missing or () if code_of(mark) is None)

    def read(name: str) -> Reading:
        kind, marks = precedent.columns.get(folded(name), (None, ()))
        known = tuple(mark for mark in marks if mark and code_of(mark) is None)
        habits = Habits("." if name in part.typed_fractions else decimal, words + known)
        return _read_column(name, cells.pop(name), habits, is_text=kind == "text")

    readings: dict[str, Reading] = {}
    # On short columns, threads would only queue for the interpreter.
    results = (in_order if len(part.data) >= _ROWS_FOR_THREADS else map)(read, names)
    for name, reading in zip(names, results, strict=True):
        progress.report("reading", len(readings), len(names))
        readings[name] = reading
    return readings


def _table(data: pa.Table, readings: dict[str, Reading], part: Part) -> Table:
    table = from_arrow(data, part.notes + _notes(readings), part.row_names)
    for place, column in enumerate(table.columns):
        if reading := readings.get(column.name):
            marks = tuple(sorted(set(reading.marks)))
            table.columns[place] = replace(column, type=reading.type, missing_marks=marks)
    parsed = {name: r.parsed for name, r in readings.items() if r.parsed is not None}
    return replace(table, parsed={**table.parsed, **parsed})


def _notes(readings: dict[str, Reading]) -> list[str]:
    names: dict[str, list[str]] = {}
    for name, reading in readings.items():
        gaps = [f"{mark!r} is read as missing in {{}}." for mark in reading.marks if mark]
        for remark in gaps + reading.remarks:
            names.setdefault(remark, []).append(name)
    return [listed(shared).join(remark.split("{}", 1)) for remark, shared in names.items()]


def _decimal_seen(columns: Sequence[pa.ChunkedArray]) -> str | None:
    """The decimal mark of most of the cells that can only be read one way."""
    votes: Counter[str] = Counter()
    columns = columns[:: 1 + len(columns) // _COLUMNS_OF_EVIDENCE]
    size = min(_SAMPLE, _CELLS_OF_EVIDENCE // max(1, len(columns)))
    for cells in columns:
        sample = [cell for cell in _sample(cells, size) if not spelling.is_mark(cell)]
        fits = [spelling.decimals_that_fit(cell) for cell in sample]
        if 2 * sum(map(bool, fits)) > len(fits):
            votes.update(decimal for fit in fits if len(fit) == 1 for decimal in fit)
    return votes.most_common(1)[0][0] if votes else None


def _sample(cells: pa.ChunkedArray, size: int = _SAMPLE) -> list[str]:
    """Runs of cells from the start, middle and end of a column."""
    run = max(1, size // 4)
    starts = range(0, len(cells), max(run, len(cells) // 4))
    found = [cell for start in starts for cell in cells.slice(start, run).to_pylist()]
    return [cell.strip() for cell in found if cell is not None]


def _read_column(name: str, cells: pa.ChunkedArray, habits: Habits, is_text: bool) -> Reading:
    marks = [""] if cells.null_count else []
    if habits.missing:
        cells = _blanked(cells, habits.missing, marks)
    if is_text:
        return Reading("text", cells, marks=marks)
    reading = _read_plain(cells, habits) or _read_days(cells) or _read_untidy(name, cells, habits)
    reading.marks += marks
    return reading


def _read_plain(cells: pa.ChunkedArray, habits: Habits) -> Reading | None:
    """The quick way, for numbers with nothing but a decimal mark in them."""
    digits, remarks = cells, []
    if habits.decimal in (",", None) and pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    if habits.decimal == "," and pc.any(pc.match_substring(cells, ",")).as_py():
        digits, remarks = pc.replace_substring(cells, ",", "."), [_DECIMAL_COMMAS]
    numbers = numerals.plain_numbers(digits)
    if numbers is None or pc.any(pc.is_nan(numbers)).as_py():
        return None
    if not numerals.is_fragile(cells, numbers):
        return Reading("number", numbers, remarks=remarks)
    if numerals.is_identifier(cells):
        remark = "Kept as text, since leading zeros or very many digits suggest codes: {}."
        return Reading("text", cells, remarks=[remark])
    return Reading("number", cells, numbers, remarks=remarks)


def _read_days(cells: pa.ChunkedArray) -> Reading | None:
    """Dates, if all are written as 2024-03-01."""
    try:
        cells.slice(0, _SAMPLE).cast(pa.date32())  # failing is slow, so fail on a few cells
        return Reading("date", cells.cast(pa.date32()))
    except pa.ArrowInvalid:
        return None


def _read_untidy(name: str, cells: pa.ChunkedArray, habits: Habits) -> Reading:
    sample = [cell for cell in _sample(cells.drop_null()) if not spelling.is_mark(cell)]
    alike = sum(spelling.is_value(cell) or cell.lower() in ("true", "false") for cell in sample)
    if 2 * alike < len(sample):
        return Reading("text", cells)
    trimmed, marks = pc.utf8_trim_whitespace(cells), list[str]()
    # Only a cell that does not end in a digit can be a mark, and there are few of those.
    endings = pc.utf8_is_digit(pc.utf8_slice_codeunits(trimmed, -1))
    suspects = pc.unique(trimmed.filter(pc.invert(endings)))
    found = suspects.filter(pc.match_substring_regex(suspects, spelling.MARK)).to_pylist()
    trimmed = _blanked(trimmed, found, marks)
    if trimmed.null_count == len(trimmed) and not set(marks) <= spelling.SURE_MARKS | {"NA"}:
        return Reading("text", cells)
    reading = (
        _read_plain(trimmed, habits)
        or _read_days(trimmed)
        or _read_other_kinds(trimmed, sample)
        or _read_amounts(name, trimmed, cells, habits)
    )
    if reading.stored is not cells or reading.type != "text":
        reading.marks += marks
    return reading


def _read_other_kinds(cells: pa.ChunkedArray, sample: list[str]) -> Reading | None:
    def all_match(pattern: str, share: float = 1.0) -> bool:
        if sum(bool(re.match(pattern, cell)) for cell in sample) < len(sample) / 2:
            return False
        return numerals.count_matches(cells, pattern) >= share * (len(cells) - cells.null_count)

    try:
        if all_match("(?i)^(true|false)$"):
            return Reading("boolean", pc.equal(pc.utf8_lower(cells), "true"))
        if all_match(spelling.NUMBER_LIST):
            inner = pc.utf8_trim(pc.replace_substring(cells, ",", " "), "[] \t\r\n")
            return Reading("text", pc.ascii_split_whitespace(inner).cast(pa.list_(pa.float64())))
    except pa.ArrowInvalid:
        pass  # such as [1.2.3, 4]
    # Other dates stay as they were written, so 01/02/2024 never needs a guess.
    return Reading("date", cells) if all_match(spelling.DATE, 1 - _MOST_STRAY_SHARE) else None


def _read_amounts(
    name: str, cells: pa.ChunkedArray, original: pa.ChunkedArray, habits: Habits
) -> Reading:
    """Numbers with thousands marks, units, unusual signs or a few slips among them."""
    digits, units = numerals.split_amounts(cells)
    if len(units) > 1:
        return Reading("text", original, remarks=[f"Kept as text: {{}} mixes {listed(units)}."])
    decimal, numbers = _under_best_decimal(name, digits, habits)
    reading = Reading("number", numbers)
    if numerals.count_matches(digits, ",") and decimal == ",":
        reading.remarks.append(_DECIMAL_COMMAS)
    if numerals.count_matches(digits, "[, '’]" if decimal == "." else "[. '’]"):
        reading.remarks.append("Marks between thousands are dropped in {}; see --decimal.")
    if units:
        reading.remarks.append(f"The numbers in {{}} are read without their {units[0]!r}.")
    if numbers.null_count > cells.null_count:
        return _with_strays(reading, cells, original)
    if units or numerals.is_fragile(digits, numbers):
        reading.stored, reading.parsed = cells, numbers
    return reading


def _under_best_decimal(
    name: str, digits: pa.ChunkedArray, habits: Habits
) -> tuple[str, pa.ChunkedArray]:
    point, comma = (numerals.read_digits(digits, decimal) for decimal in ".,")
    if point.null_count != comma.null_count:
        return (".", point) if point.null_count < comma.null_count else (",", comma)
    differing = digits.filter(pc.not_equal(point, comma))
    if habits.decimal == ",":
        return ",", comma
    is_settled = habits.decimal == "point" and not numerals.count_matches(differing, ",")
    if habits.decimal == "." or is_settled or not len(differing):
        return ".", point
    raise ShoalError(
        f"{differing[0].as_py()!r} in column {name!r} may be a fraction or have a mark between "
        "thousands. Name the decimal mark with --decimal . or --decimal ,"
    )


def _with_strays(reading: Reading, cells: pa.ChunkedArray, original: pa.ChunkedArray) -> Reading:
    """A few words among numbers count as gaps, and stay in the output. Many make it text."""
    numbers, filled = reading.stored, len(cells) - cells.null_count
    is_stray = pc.and_(numbers.is_null(), cells.is_valid())
    strays, row = cells.filter(is_stray), pc.index(is_stray, True).as_py() + 1
    spellings = pc.unique(strays)
    examples = f"{listed(spellings[:3].to_pylist())}, first in row {row:,}"
    found = f"{{}} has {counted(len(strays), 'cell')} with no number ({examples})"
    is_few = len(strays) <= max(_MOST_STRAY_SHARE * filled, filled >= 4)
    is_rare = len(spellings) <= max(_MOST_STRAY_SPELLINGS, filled // 1_000)
    if is_few and is_rare and not numerals.count_matches(cells, "^0[0-9]{2,}$|^[0-9]{19,}$"):
        remark = f"{found}; such cells count as missing, and are written back as they came."
        return Reading("number", original, numbers, remarks=[*reading.remarks, remark])
    remark = f"{found}, so it is kept as text. If they mean 'no value', list them with --missing."
    return Reading("text", original, remarks=[remark] if 2 * len(strays) <= filled else [])


def _mark_gaps_among_words(reading: Reading, seen_elsewhere: set[str]) -> None:
    """NA among words is a gap only if it is one elsewhere in the file, and not a code like EU."""
    marks = spelling.SURE_MARKS | {mark for mark in seen_elsewhere if mark.lower() != "none"}
    marks -= {mark for mark in marks if mark.lower() in ("unknown", "missing", "nil")}
    if "NA" in marks:
        words = {cell for cell in _sample(reading.stored) if cell not in marks}
        if 2 * sum(bool(re.fullmatch("[A-Z]{2,5}", word)) for word in words) > len(words):
            marks -= {"NA"}
    reading.stored = _blanked(reading.stored, sorted(marks), reading.marks)


def _trim_words(reading: Reading) -> None:
    """Blanks around a word do not make another category. One after each separator is layout."""
    trimmed = pc.utf8_trim_whitespace(reading.stored)
    if pc.all(pc.starts_with(reading.stored, " ")).as_py():
        reading.stored = trimmed
    elif not trimmed.equals(reading.stored):
        reading.parsed = trimmed


def _blanked(cells: pa.ChunkedArray, marks: Sequence[str], seen: list[str]) -> pa.ChunkedArray:
    """The cells with nulls in place of `marks`. Those that occur are added to `seen`."""
    trimmed = pc.utf8_trim_whitespace(cells)
    is_gap = pc.is_in(trimmed, pa.array(marks, pa.string()))
    found = pc.unique(trimmed.filter(is_gap)).to_pylist()
    seen += sorted(found)
    return pc.if_else(is_gap, None, cells) if found else cells
