"""Which reader a file needs, told from its first bytes and then its name."""

import lzma
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from shoal.errors import ShoalError
from shoal.tables.arff import read_arff
from shoal.tables.delimited import read_delimited
from shoal.tables.limits import check_columns, check_unpacked
from shoal.tables.options import ReadOptions
from shoal.tables.parts import Part
from shoal.tables.records import read_json
from shoal.tables.streams import PACKED_SUFFIXES, open_bytes
from shoal.tables.table import unique_names
from shoal.tables.workbooks import read_workbook

_SUFFIXES = {
    "text": ".csv .tsv .tab .psv .txt .dat .data",
    "parquet": ".parquet .parq .pq",
    "arrow": ".arrow .arrows .feather .ipc",
    "json": ".json .jsonl .ndjson",
    "workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "arff": ".arff",
    "npy": ".npy",
    "npz": ".npz",
}
_BY_SUFFIX = {suffix: kind for kind, suffixes in _SUFFIXES.items() for suffix in suffixes.split()}
_BY_FIRST_BYTES = {
    rb"PAR1[\x00-\x1f]": "parquet",
    rb"ARROW1\0|\xff{4}": "arrow",
    rb"\x93NUMPY": "npy",
    rb"\xd0\xcf\x11\xe0": "workbook",
}
_NOT_TABLES = {
    rb"\x80[\x02-\x05]": "a Python pickle, which is never loaded",
    rb"\x89HDF": "an HDF5 file",
    rb"SQLite format": "an SQLite database",
    rb"%PDF": "a PDF document",
    rb"\x89PNG|\xff\xd8\xff|GIF8": "a picture",
    rb"MATLAB [57]": "a MATLAB file",
    rb"RD[XA][23]\n|X\n\0\0": "an R data file",
}
_TEXT_OPTIONS = ("separator", "decimal", "encoding", "header", "skip", "skip_broken")
_OPTIONS_OF = {
    "text": _TEXT_OPTIONS,
    "json": ("decimal", "encoding", "header", "skip", "sheet", "skip_broken"),
    "workbook": ("decimal", "header", "skip", "sheet"),
    "arff": ("encoding",),
    "npz": ("sheet",),
}


def format_by_name(path: Path) -> str | None:
    """The format that a file's name suggests, looking through .gz and the like."""
    suffix = path.suffix.lower()
    return _BY_SUFFIX.get(Path(path.stem).suffix.lower() if suffix in PACKED_SUFFIXES else suffix)


def format_of(path: Path) -> str:
    """The format of a file. Content outranks the name: many an .xls file is really text."""
    with path.open("rb") as file:
        start = file.read(16)
    if not start:
        raise ShoalError("It is empty.")
    for magic, kind in _BY_FIRST_BYTES.items():
        if re.match(magic, start):
            return kind
    if start.startswith(b"PK\x03\x04") and (zipped := _zipped_format(path)):
        return zipped
    return _text_format(path)


def _zipped_format(path: Path) -> str | None:
    with zipfile.ZipFile(path) as archive:
        names = archive.namelist()
        check_unpacked(sum(member.file_size for member in archive.infolist()), path.stat().st_size)
    if "[Content_Types].xml" in names or "content.xml" in names:
        return "workbook"
    return "npz" if any(name.endswith(".npy") for name in names) else None


def _text_format(path: Path) -> str:
    with open_bytes(path) as file:
        start = file.read(1 << 16)
    for magic, what in _NOT_TABLES.items():
        if re.match(magic, start):
            raise ShoalError(f"It is {what}. Save the table as CSV or Parquet.")
    if any(re.match(magic, start) for magic in (*_BY_FIRST_BYTES, rb"PK\x03\x04")):
        raise ShoalError("Only text files are read while compressed. Unpack it first.")
    named = format_by_name(path)
    if named == "json" or re.match(rb'(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', start):
        return "json"
    if named == "arff" or re.search(rb"(?im)^@relation\s", start):
        return "arff"
    if named not in (None, "text") and path.suffix.lower() != ".xls":
        raise ShoalError(f"It is damaged, or is not the {path.suffix} file that its name suggests.")
    return "text"


def read_part(path: Path, kind: str, options: ReadOptions) -> Part:
    """The rows of a file in any format but NumPy's."""
    if kind in ("parquet", "arrow"):
        return _read_columnar(path, kind)
    readers = {
        "text": read_delimited, "json": read_json, "workbook": read_workbook, "arff": read_arff,
    }  # fmt: skip
    return readers[kind](path, options)


def idle_options(kind: str, options: ReadOptions) -> list[str]:
    """The flags of the options that were given but mean nothing for this format."""
    given = [name for name, value in vars(options).items() if value is not None]
    used = ("missing", *_OPTIONS_OF.get(kind, ()))
    return [f"--{n.replace('_', '-')}" for n in given if n not in used]


def _read_columnar(path: Path, kind: str) -> Part:
    with pa.OSFile(str(path)) as file:
        data = _read_parquet(file) if kind == "parquet" else _read_arrow(file)
    index = (data.schema.pandas_metadata or {}).get("index_columns", [])
    notes: list[str] = []
    names = ["row" if name == "__index_level_0__" else name for name in data.column_names]
    names = unique_names(names, notes)
    row_names = {new for old, new in zip(data.column_names, names, strict=True) if old in index}
    return Part(data.rename_columns(names), notes, row_names)


def _read_parquet(file: pa.NativeFile) -> pa.Table:
    import pyarrow.parquet as pq

    reader = pq.ParquetFile(file)
    about = reader.metadata
    check_columns(about.num_columns)
    unpacked = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
    check_unpacked(max(unpacked, about.num_rows * about.num_columns), file.size())
    return reader.read()


def _read_arrow(file: pa.NativeFile) -> pa.Table:
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    return (pa.ipc.open_stream if is_stream else pa.ipc.open_file)(file).read_all()


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Turn whatever goes wrong in reading into one line that starts with the source's name."""
    damage = (EOFError, OSError, ValueError, zipfile.BadZipFile, zlib.error, lzma.LZMAError)
    try:
        yield
    except ShoalError as error:
        cause = str(error)
    except UnicodeError:
        cause = "Some of its text does not fit the encoding. Name the right one with --encoding."
    except PermissionError:
        cause = "Permission is denied."
    except MemoryError:
        cause = "It does not fit in memory."
    except (*damage, pa.ArrowException) as error:
        cause = f"It is cut off or damaged ({str(error)[:160].rstrip('. ')})."
    else:
        return
    raise ShoalError(" ".join(f"Cannot read {name}. {cause}".splitlines())) from None
