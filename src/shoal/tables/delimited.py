"""CSV and its relatives: first a plan from the top of the file, then one parse that follows it."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.csv

from shoal.errors import ShoalError
from shoal.tables.dialect import Dialect, find_dialect
from shoal.tables.layout import Layout, find_layout
from shoal.tables.limits import MAX_CELL_BYTES, cell_too_large
from shoal.tables.options import ReadOptions
from shoal.tables.parts import Part, from_grid, is_remark
from shoal.tables.streams import Text, open_bytes, survey
from shoal.tables.table import counted, listed

_HEAD_LINES, _HEAD_BYTES, _FEWEST_HEAD_LINES = 1_000, 1 << 20, 8
_MOST_BROKEN_LINES = 1_000
_SEPARATOR_WORDS = {";": "semicolons", "\t": "tabs", " ": "blanks", "|": "vertical bars"}


@dataclass(frozen=True)
class Plan:
    """All that is needed to parse a text file, whole or in blocks."""

    text: Text
    dialect: Dialect
    layout: Layout
    quotes: int  # below the header; with none, the file can be split at any line end


def read_delimited(path: Path, options: ReadOptions) -> Part:
    """The cells of a text file."""
    plan = plan_delimited(path, options)
    notes, separator = list(plan.text.notes), plan.dialect.separator
    if options.separator is None and separator in _SEPARATOR_WORDS:
        notes.append(f"The cells are separated by {_SEPARATOR_WORDS[separator]}.")
    if plan.quotes % 2:
        _refuse_open_quote(plan)
    cells, odd_lines = _parse(plan, bool(options.skip_broken))
    if plan.quotes and not plan.quotes % 2 and _has_line_breaks(cells):
        _refuse_open_quote(plan)  # two open quotes would join the rows between them
    notes += plan.layout.notes + _account_for(odd_lines, plan, bool(options.skip_broken))
    # Commas separate cells where points mark decimals; semicolons are no guide either way.
    likely = {",": ".", ";": None}.get(separator, "point")
    return from_grid(cells, plan.layout, notes, likely)


def plan_delimited(path: Path, options: ReadOptions) -> Plan:
    """Work out how to read a text file, holding only its first lines in memory."""
    text = survey(path, options.encoding)
    skip, separator = options.skip or 0, options.separator
    lines = _head(text, skip)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\s*', lines[0], re.IGNORECASE)):
        lines, skip, separator = lines[1:], skip + 1, separator or declared[1]
    dialect = find_dialect(lines, separator)
    rows = list(dialect.rows(lines, first_line=skip + 1))
    layout = find_layout(rows, options)
    quotes_above = sum(line.count('"') for line in lines[: layout.skip - skip])
    return Plan(text, dialect, layout, text.quotes - quotes_above)


def _head(text: Text, skip: int) -> list[str]:
    lines, size = [], 0
    with text.open() as file:
        for line in islice(iter(lambda: file.readline(MAX_CELL_BYTES), ""), skip, None):
            if len(line) == MAX_CELL_BYTES:
                raise cell_too_large()
            lines.append(line)
            size += len(line)
            is_enough = size > _HEAD_BYTES and len(lines) >= _FEWEST_HEAD_LINES
            if is_enough or len(lines) == _HEAD_LINES:
                break
    if lines and re.match(r"\s*<(!doctype|html|\?xml)", lines[0], re.IGNORECASE):
        raise ShoalError("It is a web page or XML, not a table.")
    start = "".join(lines)[:4096]
    if len(re.findall(r"[\0-\x08\x0e-\x19]", start)) > max(4, len(start) // 50):
        raise ShoalError("It is not text, nor any other format that Shoal reads.")
    return lines


def _parse(plan: Plan, skip_broken: bool) -> tuple[pa.Table, list[str]]:
    """Every cell as text, and the lines with the wrong number of cells."""
    usual_block = min(max(1 << 20, len(plan.layout.names) << 14), 2 * MAX_CELL_BYTES)
    for block_size in (usual_block, 2 * MAX_CELL_BYTES):
        odd_lines: list[str] = []
        try:
            return _parse_blocks(plan, block_size, odd_lines, skip_broken), odd_lines
        except pa.ArrowInvalid as error:
            if len(odd_lines) > _MOST_BROKEN_LINES:
                _account_for(odd_lines, plan, skip_broken)
            if "UTF8" in str(error):
                raise UnicodeError from None
            if "Empty CSV" in str(error) or "file is too short" in str(error):
                raise ShoalError("It has a header but no rows.") from None
            if "straddl" not in str(error) and "Could not skip" not in str(error):
                raise
    raise cell_too_large()


def _parse_blocks(plan: Plan, block_size: int, odd_lines: list[str], skip_broken: bool) -> pa.Table:
    def set_aside(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.strip(" \t\xa0\x1a-=_+`" + plan.dialect.separator):
            odd_lines.append(row.text)
        is_hopeless = len(odd_lines) > _MOST_BROKEN_LINES and not _is_comment(row.text, plan)
        return "error" if is_hopeless and not skip_broken else "skip"

    places = [str(place) for place in range(len(plan.layout.names))]
    with _open_body(plan) as body:
        return pyarrow.csv.read_csv(
            body,
            pyarrow.csv.ReadOptions(column_names=places, block_size=block_size),
            pyarrow.csv.ParseOptions(
                delimiter=plan.dialect.separator,
                newlines_in_values=plan.quotes > 0,
                invalid_row_handler=set_aside,
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(places, pa.string()),
                check_utf8=not plan.text.is_ascii,
                null_values=[""],
                strings_can_be_null=True,
            ),
        )


@contextmanager
def _open_body(plan: Plan) -> Iterator[IO[bytes]]:
    """The lines below the header, as UTF-8 that a CSV parser can split."""
    text, skip = plan.text, plan.layout.skip
    with text.open() as lines:
        above = "".join(islice(lines, skip))
        if text.encoding == "utf-8" and not plan.dialect.needs_tidying:
            with open_bytes(text.path) as file:
                # Three bytes more where a byte-order mark was hidden by the decoder.
                if above and file.read(len(above.encode())).startswith(b"\xef\xbb\xbf"):
                    file.read(3)
                yield file
        else:
            body = io.BytesIO()
            body.writelines(line.encode() for line in plan.dialect.tidy(lines))
            body.seek(0)
            yield body


def _account_for(odd_lines: list[str], plan: Plan, skip_broken: bool) -> list[str]:
    """Notes on the comments and footers among the odd lines; an error if any is a broken row."""
    comments = [line for line in odd_lines if _is_comment(line, plan)]
    others = [line for line in odd_lines if not _is_comment(line, plan)]
    notes = [f"Passed over {counted(len(comments), 'comment line')}."] if comments else []
    if not others:
        return notes
    number, lines = _from_first_of(others, plan)
    rows = [row.cells for row in plan.dialect.rows(lines) if any(row.cells)]
    width = len(plan.layout.names)
    texts = [[" ".join(cells)] if plan.dialect.separator == " " else cells for cells in rows]
    is_last = len(rows) <= len(odd_lines) and all(len(cells) != width for cells in rows)
    if is_last and all(2 * len(cells) <= width + 1 and is_remark(cells) for cells in texts):
        return [*notes, f"Passed over the text below the table, from line {number:,}."]
    if skip_broken:
        return [*notes, f"Left out {counted(len(others), 'broken line')}, from line {number:,}."]
    found = len(rows[0]) if rows else 0
    raise ShoalError(_broken_line(number, found, width, len(rows) == 1, lines[0]))


def _is_comment(line: str, plan: Plan) -> bool:
    """A row may start with # too, as in #fff,3; a comment has a blank next, or is one cell."""
    line = line.lstrip()
    is_one_cell = plan.dialect.separator not in line
    return line.startswith(("# ", "##")) or (line.startswith("#") and is_one_cell)


def _broken_line(number: int, found: int, width: int, is_last: bool, line: str) -> str:
    problem = f"Line {number:,} has {counted(found, 'cell')} where the others have {width:,}"
    advice = "Mend it, check --separator, or leave such lines out with --skip-broken."
    if is_last and found < width:
        advice = "The file looks cut off; --skip-broken reads the rest."
    return f"{problem}: {listed([line.strip()])}. {advice}"


def _from_first_of(odd_lines: list[str], plan: Plan) -> tuple[int, list[str]]:
    """The number of the first odd line, which the parallel parser cannot give, and some more."""
    wanted = {re.split(r"[\r\n]", line, maxsplit=1)[0] for line in odd_lines}
    with plan.text.open() as file:
        lines = iter(plan.dialect.tidy(islice(file, plan.layout.skip, None)))
        for number, line in enumerate(lines, plan.layout.skip + 1):
            if line.rstrip("\r\n") in wanted:
                return number, [line, *islice(lines, _HEAD_LINES)]
    return plan.layout.skip + 1, odd_lines


def _has_line_breaks(cells: pa.Table) -> bool:
    letters = (chunk.buffers()[2] for column in cells.columns for chunk in column.chunks)
    return any(b"\n" in buffer.to_pybytes() for buffer in letters if buffer is not None)


def _refuse_open_quote(plan: Plan) -> None:
    """An open quote would swallow the rows after it; one inside a cell, as in 5", is harmless."""
    with plan.text.open() as file:
        lines = plan.dialect.tidy(islice(file, plan.layout.skip, None))
        reader = csv.reader(lines, delimiter=plan.dialect.separator, strict=True)
        while True:
            start = reader.line_num + 1
            try:
                if next(reader, None) is None:
                    return
            except csv.Error as error:
                if "expected after" not in str(error) or reader.line_num > start:
                    raise ShoalError(
                        f"A quote opened on line {plan.layout.skip + start:,} is never closed, "
                        "or the file is cut off."
                    ) from None
