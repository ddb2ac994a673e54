"""JSON and JSON Lines."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from shoal import progress
from shoal.errors import ShoalError
from shoal.tables.limits import MAX_NESTING, check_columns, check_density
from shoal.tables.options import ReadOptions
from shoal.tables.parts import Part
from shoal.tables.streams import Text, survey
from shoal.tables.table import listed, unique_names
from shoal.tables.workbooks import from_rows

_TOO_DEEP = f"Its objects are nested deeper than the limit of {MAX_NESTING}."


def read_json(path: Path, options: ReadOptions) -> Part:
    """The records of a JSON file, with nested keys joined by dots."""
    text = survey(path, options.encoding)
    notes = list(text.notes)
    try:
        if _is_one_a_line(text):
            rows = list(_lines(text, bool(options.skip_broken), notes))
        else:
            with text.open() as file:
                rows = _rows_in(_parsed(file.read(), 0), options.sheet, notes)
    except RecursionError:
        raise ShoalError(_TOO_DEEP) from None
    if rows and all(isinstance(row, list) for row in rows):
        if len({len(row) for row in rows}) > 1:
            raise ShoalError("Its rows are not all equally long.")
        return from_rows(rows, options, notes)
    return _from_records(rows, notes)


def _is_one_a_line(text: Text) -> bool:
    with text.open() as file:
        lines = filter(str.strip, file)
        first, second = next(lines, ""), next(lines, "")
    try:
        return bool(second) and isinstance(json.loads(first), dict | list)
    except ValueError:
        return text.path.suffix.lower() in (".jsonl", ".ndjson") and len(first.strip()) > 1


def _lines(text: Text, skip_broken: bool, notes: list[str]) -> Iterator[Any]:
    broken = []
    with text.open() as file:
        for place, line in enumerate(file):
            if place % 10_000 == 0:
                progress.report("reading")
            try:
                if line.strip():
                    row = _parsed(line.rstrip(), place)
                    yield _flattened(row) if isinstance(row, dict) else row
            except ShoalError:
                if not skip_broken:
                    raise
                broken.append(place + 1)
    if broken:
        notes.append(f"Left out the broken lines {listed(broken)}.")


def _parsed(text: str, lines_above: int) -> Any:
    if not text.strip():
        raise ShoalError("It has no rows.")
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        raise ShoalError(
            f"Line {lines_above + error.lineno:,} is cut off or is not valid JSON: "
            f"{error.msg.removesuffix(' at').lower()} at character {error.colno:,}."
        ) from None


def _rows_in(document: Any, key: str | None, notes: list[str]) -> list[Any]:
    """The rows of a whole document: a list, a list under a key, or one of pandas' layouts."""
    if not isinstance(document, dict):
        return document if isinstance(document, list) else []
    if key is not None:
        if key not in document:
            raise ShoalError(f"It has no key {key!r}, only {listed(document, 8)}.")
        return _rows_in(document[key], None, notes)
    values = list(document.values())
    if all(isinstance(document.get(name), list) for name in ("columns", "data")) and all(
        isinstance(row, list) for row in document["data"]
    ):
        return _zipped(map(str, document["columns"]), document["data"])
    tables = [k for k, v in document.items() if v and isinstance(v, list) and type(v[0]) is dict]
    if len(tables) > 1:
        raise ShoalError(f"It has rows under {listed(tables, 8)}. Choose one with --sheet.")
    if tables:
        notes.append(f"The rows are those under the key {tables[0]!r}.")
        return document[tables[0]]
    if values and all(isinstance(value, list) for value in values):
        if len({len(value) for value in values}) > 1:
            raise ShoalError(f"Its lists ({listed(document)}) differ in length; see --sheet.")
        return _zipped(document, zip(*values, strict=True))
    if values and all(isinstance(value, dict) for value in values):
        return _keyed_rows(document, notes)
    return [document] if document else []


def _zipped(names: Iterable[str], rows: Iterable[Any]) -> list[dict[str, Any]]:
    names = unique_names(names, [])
    return [dict(zip(names, row, strict=True)) for row in rows]


def _keyed_rows(document: dict[str, dict[str, Any]], notes: list[str]) -> list[Any]:
    """An object of objects: the rows are its digit keys, or else its longer side."""
    inner = list(dict.fromkeys(key for value in document.values() for key in value))
    if len(document) == 1 and not all(map(str.isdigit, inner)):
        return _rows_in(next(iter(document.values())), None, notes)
    if not all(map(str.isdigit, document)) and (
        all(map(str.isdigit, inner)) or len(inner) > len(document)
    ):
        document = {key: {name: v.get(key) for name, v in document.items()} for key in inner}
    if list(document) == [str(place) for place in range(len(document))]:
        return list(document.values())
    return [{"": key, **row} for key, row in document.items()]


def _lone(value: Any) -> dict[str, Any]:
    return {} if value is None else {"x0": value}


def _flattened(record: dict[str, Any]) -> dict[str, Any]:
    if {dict, list}.isdisjoint(map(type, record.values())):
        return record
    pairs = list(_flat(record))
    if len(flat := dict(pairs)) == len(pairs):
        return flat
    keys, values = zip(*pairs, strict=True)  # "a.b" beside {"a": {"b": ...}}
    return dict(zip(unique_names(keys, []), values, strict=True))


def _flat(record: dict[str, Any], prefix: str = "", depth: int = 0) -> Iterator[tuple[str, Any]]:
    if depth > MAX_NESTING:
        raise ShoalError(_TOO_DEEP)
    for key, value in record.items():
        if isinstance(value, dict):
            yield from _flat(value, f"{prefix}{key}.", depth + 1)
        elif type(value) is list and len(value) > 8 and set(map(type, value)) == {float}:
            yield prefix + key, np.array(value)  # a quarter of the memory of Python's floats
        else:
            yield prefix + key, value


def _from_records(rows: list[Any], notes: list[str]) -> Part:
    records = [_flattened(row) if isinstance(row, dict) else _lone(row) for row in rows]
    keys = list(dict.fromkeys(key for record in records for key in record))
    check_columns(len(keys))
    check_density(len(records) * len(keys), sum(map(len, records)))
    names = unique_names([key.strip() or "row" for key in keys], notes)
    part = Part(pa.table({}), notes, is_spelled=True)
    columns = {}
    for key, name in zip(keys, names, strict=True):
        values = [record.get(key) for record in records]
        columns[name] = _column(values)
        part.record_types(name, values)
        if not key:
            part.row_names.add(name)
    part.data = pa.table(columns)
    return part


def _column(values: list[Any]) -> pa.Array:
    """Flat lists of one type as lists; anything else as text cells."""
    if any(isinstance(value, list | np.ndarray) for value in values):
        with suppress(pa.ArrowException, OverflowError):
            if not pa.types.is_nested((lists := pa.array(values)).type.value_type):
                return lists
        values = [v.tolist() if isinstance(v, np.ndarray) else v for v in values]
        values = [json.dumps(v, ensure_ascii=False) if isinstance(v, list) else v for v in values]
    return pa.array([None if value is None else str(value) for value in values], pa.string())
