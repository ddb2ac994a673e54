"""Writing a table as Parquet or CSV."""

import json
import re
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from shoal import progress
from shoal.errors import ShoalError

# Spreadsheets run a cell that starts with one of these, unless it is simply a number or a dash.
_FORMULA = r"^(?:[\t\r]|\s*[=+\-@＝＋－＠])"
_HARMLESS = r"^ *(?:[+\-][$€£¥]?[0-9.,][0-9., ]*(?:[eE][+\-]?[0-9]+)? ?[%$€£¥]?|-+) *$"
_ROWS_AT_ONCE = 65_536


def write_table(data: pa.Table, path: str | Path) -> None:
    """Write `data` as Parquet or CSV, by the suffix of `path`.

    In CSV, text that a spreadsheet would run as a formula gets a leading apostrophe.

    Parameters
    ----------
    data : pyarrow.Table
    path : str or Path
        Ends in .parquet or .csv. A file that is there is replaced.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "rows.csv")
    ...     write_table(pa.table({"id": ["007"], "note": ["=1+1"], "change": [-2.5]}), path)
    ...     print(path.read_text(encoding="utf-8"), end="")
    "id","note","change"
    "007","'=1+1",-2.5
    """
    path = Path(path)
    writers = {".parquet": _write_parquet, ".csv": _write_csv}
    if path.suffix.lower() not in writers:
        raise ShoalError(f"Cannot write {path.name}: the name must end in .parquet or .csv.")
    with path.open("wb") as file:
        writers[path.suffix.lower()](data, file)


def _write_parquet(data: pa.Table, file: object) -> None:
    import pyarrow.parquet as pq

    # A dictionary of floats seldom pays, and trying for one doubles the time.
    repeats = [field.name for field in data.schema if not pa.types.is_floating(field.type)]
    pq.write_table(data, file, use_dictionary=repeats)


def _write_csv(data: pa.Table, file: object) -> None:
    import pyarrow.csv as csv

    names = [_inert_name(name) for name in data.column_names]
    for start in range(0, max(1, len(data)), _ROWS_AT_ONCE):
        progress.report("writing", start, len(data))
        part = data.slice(start, _ROWS_AT_ONCE)
        cells = pa.table([_cells(values) for values in part.columns], names=names)
        csv.write_csv(cells, file, csv.WriteOptions(include_header=start == 0))


def _inert_name(name: str) -> str:
    return f"'{name}" if re.match(_FORMULA, name) and not re.match(_HARMLESS, name) else name


def _cells(values: pa.ChunkedArray) -> pa.ChunkedArray:
    """Numbers, dates and booleans as they are; everything else as text that cannot run."""
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    kind = values.type
    if pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return values
    if kind in (pa.string(), pa.large_string(), pa.string_view()):
        text = values.cast(pa.large_string())
    else:
        text = pa.chunked_array([[_as_text(v) for v in values.to_pylist()]], pa.large_string())
    runs = pc.match_substring_regex(text, _FORMULA)
    if not pc.any(runs).as_py():
        return text
    runs = pc.and_not(runs, pc.match_substring_regex(text, _HARMLESS))
    return pc.if_else(runs, pc.utf8_replace_slice(text, 0, 0, "'"), text)


def _as_text(value: object) -> str | None:
    if isinstance(value, list | dict):
        return json.dumps(value, default=_as_text, ensure_ascii=False)
    if isinstance(value, bytes):
        return value.hex()
    return None if value is None else str(value)
