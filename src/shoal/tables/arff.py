"""Weka's ARFF files."""

import io
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from shoal.errors import ShoalError
from shoal.tables.options import ReadOptions
from shoal.tables.parts import Part
from shoal.tables.streams import survey
from shoal.tables.table import unique_names


def read_arff(path: Path, options: ReadOptions) -> Part:
    """The rows of an ARFF file, with the types that it declares."""
    from scipy.io import arff

    text = survey(path, options.encoding)
    with text.open() as file:
        # SciPy keeps nominal values as ASCII bytes.
        escaped = file.read().encode("ascii", "xmlcharrefreplace").decode()
    escaped, primers = _primed(escaped)
    try:
        rows, about = arff.loadarff(io.StringIO(escaped, newline=None))
    except NotImplementedError:
        raise ShoalError("ARFF string attributes cannot be read; save it as CSV.") from None
    except (ValueError, IndexError, StopIteration, arff.ArffError) as error:
        raise ShoalError(f"It is cut off, sparse or not valid ARFF ({error}).") from None
    notes = list(text.notes)
    names = unique_names((_restored(name) for name in about.names()), notes)
    data = pa.table([_column(rows[name][primers:]) for name in about.names()], names=names)
    return Part(data, notes)


def _primed(text: str) -> tuple[str, int]:
    """SciPy learns the quoting from the first row alone, so put a quoted row of gaps there."""
    start = re.search(r"(?im)^@data\b.*\n", text)
    quoted = start and re.compile(r"""(?m)^(?!%)(?:.*?, *)?(['"])""").search(text, start.end())
    if not start or not quoted:
        return text, 0
    width = len(re.findall(r"(?im)^\s*@attribute\b", text[: start.start()]))
    primer = ", ".join([f"{quoted[1]}?{quoted[1]}"] * width)
    return f"{text[: start.end()]}{primer}\n{text[start.end() :]}", 1


def _column(values: np.ndarray) -> pa.Array:
    if values.dtype.kind != "S":
        values = values.astype("M8[s]") if values.dtype.kind == "M" else values
        return pa.array(np.ascontiguousarray(values), from_pandas=True)
    distinct, places = np.unique(values, return_inverse=True)
    words = [None if word == b"?" else _restored(word.decode()) for word in distinct]
    return pa.array(words, pa.string()).take(places)


def _restored(word: str) -> str:
    return re.sub(r"&#([0-9]{3,6});", lambda found: chr(int(found[1])), word.strip("'\""))
