"""Networks from files: edge lists as people publish them, and Matrix Market."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shoal import progress
from shoal.errors import ShoalError
from shoal.graph import edge_layout, node_ids
from shoal.graph.edge_layout import BLANKS, Layout
from shoal.graph.network import Graph, directed_matrix, first_bad_weight
from shoal.rows.threads import in_order
from shoal.tables import limits
from shoal.tables.formats import blaming, format_of
from shoal.tables.numerals import read_digits
from shoal.tables.options import ReadOptions
from shoal.tables.sources import find_files
from shoal.tables.streams import survey
from shoal.tables.table import counted

_BLOCK_CHARACTERS = 1 << 21
_SAMPLE_LINES = 1000
_OTHER_FORMATS = {
    "GML": r"(?m)^\s*graph\s*\[",
    "GraphML or GEXF": r"^\s*<(?:\?xml|graphml|gexf)",
    "Pajek": r"(?im)^\*vertices\b",
    "DOT": r"(?m)^\s*(?:strict\s+)?(?:di)?graph\b.*\{",
}


class _Edges(NamedTuple):
    """The edges of one block. Ids are in NumPy if they are whole numbers, and Arrow if text."""

    sources: np.ndarray | pa.Array
    targets: np.ndarray | pa.Array
    weights: np.ndarray | None


def read_graph(
    path: str | Path,
    *,
    weights: bool | str | None = None,
    separator: str | None = None,
    header: bool | None = None,
    skip: int | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Graph:
    """Read a network from an edge list or a Matrix Market file, compressed or not.

    An edge list has two node ids a line, and perhaps a weight. Comments, a title, a header and the
    separator are recognised; the other parameters are for a file that is ambiguous.

    Parameters
    ----------
    path : str or Path
    weights : bool or str, optional
        The name of the column of weights (its number, from "1", if there is no header), or False
        to ignore weights.
    separator, header, skip, decimal, encoding : optional
        As in `shoal.tables.ReadOptions`.

    Returns
    -------
    Graph
        Ids that are whole numbers are ints; any other, such as 007, is text as it was written. In
        Matrix Market they are the file's own row numbers, which start at 1.

    Examples
    --------
    >>> import pathlib, shoal, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     path = pathlib.Path(folder, "calls.csv")
    ...     _ = path.write_text("from,to,weight\\n007,12,2.5\\n12,ann,1\\n")
    ...     graph = shoal.read_graph(path)
    >>> graph, graph.ids.tolist()
    (Graph(3 nodes, 2 weighted edges), ['007', 12, 'ann'])
    """
    options = ReadOptions(separator, decimal, encoding, header, skip)
    files, _ = find_files(path)
    if len(files) > 1:
        raise ShoalError(f"{path} holds {len(files):,} files; name the one with the edges.")
    with blaming(files[0].name):
        if (kind := format_of(files[0])) != "text":
            raise _other_format(kind)
        with survey(files[0], options.encoding).open() as file:
            file.reconfigure(newline=None)
            return _read(_blocks(file), weights, options)


def _other_format(name: str) -> ShoalError:
    return ShoalError(
        f"Its format is {name}, not an edge list. Save the edges as CSV, or load them with "
        "NetworkX or as a data frame and pass that to shoal.Graph."
    )


def _blocks(file: TextIO) -> Iterator[tuple[int, str]]:
    """Runs of whole lines, each with the number of its first line."""
    number = 1
    while text := file.read(_BLOCK_CHARACTERS):
        rest = file.readline(limits.MAX_CELL_BYTES)
        if len(rest) == limits.MAX_CELL_BYTES:
            raise limits.cell_too_large()
        text += rest
        yield number, text
        number += text.count("\n")
        progress.report("reading edges", number - 1)


def _read(
    blocks: Iterator[tuple[int, str]], weights: bool | str | None, options: ReadOptions
) -> Graph:
    first = next(blocks, (1, ""))
    head = first[1]
    if head.lstrip()[:14].lower() == "%%matrixmarket":
        if isinstance(weights, str) or options != ReadOptions(encoding=options.encoding):
            raise ShoalError("Matrix Market has a fixed layout, so options for one do not apply.")
        return _read_matrix_market(chain([first], blocks), weights)
    for name, pattern in _OTHER_FORMATS.items():
        if re.search(pattern, head[:2000]):
            raise _other_format(name)
    layout = edge_layout.find_layout(_sample(head, options.skip or 0), weights, options)
    parts = list(in_order(lambda block: _parse(*block, layout), chain([first], blocks)))
    return _assemble(parts)


def _sample(text: str, skip: int) -> list[str]:
    """The leading lines, however long the comments above the edges are."""
    preamble = re.match(r"(?:[ \t]*(?:[#%].*)?\n)*+", text)
    count = skip + _SAMPLE_LINES + (preamble[0].count("\n") if preamble else 0)
    return text.split("\n", count)[:count]


def _read_matrix_market(blocks: Iterator[tuple[int, str]], weights: bool | str | None) -> Graph:
    import scipy.io
    import scipy.sparse as sp

    data = io.BytesIO()
    data.writelines(text.encode() for _, text in blocks)
    data.write(b"\n")
    try:
        data.seek(0)
        rows, _, entries, _, field, _ = scipy.io.mminfo(data)
        # SciPy allocates what the size line promises, and a Graph has a place for every row.
        if entries > 2 * data.getbuffer().nbytes or rows > max(10**7, 100 * entries):
            raise ValueError("Its size line promises far more than the file holds")
        data.seek(0)
        matrix = sp.coo_array(scipy.io.mmread(data, spmatrix=False))
    except (ValueError, OverflowError) as error:
        raise ShoalError(f"{str(error).rstrip('.')}.") from error
    del data
    if weights and field == "pattern":
        raise ShoalError("It has no weights.")
    if weights is False or field == "pattern":
        matrix = matrix.astype(bool)
    return Graph.from_matrix(matrix, first_id=1)


def _parse(number: int, text: str, layout: Layout) -> _Edges:
    """The edges in a block of text whose first line has this number."""
    numbers, lines = _edge_lines(number, text, layout)
    rows = _split(lines, text, layout.separator)
    _check_widths(rows, numbers, lines, layout)
    ends = [node_ids.compact(_field(rows, index, layout)) for index in layout.ends]
    for end in ends:
        if (bad := node_ids.first_missing(end, layout.is_numbered)) is not None:
            raise _malformed(numbers, lines, bad, "a node is missing")
    weights = None
    if layout.weight is not None:
        written = _field(rows, layout.weight, layout)
        weights = _as_weights(written, layout.decimal)
        if (bad := first_bad_weight(weights)) is not None:
            cause = f"the weight {written[bad].as_py()[:30]!r} is not a number of 0 or more"
            raise _malformed(numbers, lines, bad, cause, " To ignore weights, give --no-weights.")
    return _Edges(ends[0], ends[1], weights)


def _edge_lines(number: int, text: str, layout: Layout) -> tuple[np.ndarray, pa.Array]:
    """The lines that should hold edges, without comments or trailing separators; their numbers."""
    lines = pc.split_pattern(pa.array([text.removesuffix("\n")]), "\n").flatten()
    above = max(0, layout.first_line - number)
    numbers, lines = np.arange(number + above, number + len(lines)), lines[above:]
    if any(mark in text for mark in "#%/"):
        lines = pc.replace_substring_regex(lines, rf"^\s*{layout.comment}.*", "")
        lines = pc.replace_substring_regex(lines, edge_layout.TRAILING_COMMENT, "")
    lines = pc.ascii_rtrim(lines, " \t" + layout.separator * (len(layout.separator) == 1))
    if layout.separator == BLANKS:
        lines = pc.ascii_ltrim_whitespace(lines)
    if layout.has_attributes:
        lines = pc.replace_substring_regex(lines, edge_layout.ATTRIBUTES, r"{\1}")
        lines = pc.replace_substring(lines, "{}", "{1}")
        lines = pc.replace_substring_regex(lines, r"\{(.*)\}$", r"\1")
    if '""' in text:
        lines = pc.replace_substring_regex(lines, r'^(?:""[,;\t|]?)+$', "")
    is_edge = pc.binary_length(lines).to_numpy() > 0
    return (numbers, lines) if is_edge.all() else (numbers[is_edge], lines.filter(is_edge))


def _split(lines: pa.Array, text: str, separator: str) -> pa.ListArray:
    if '"' in text:
        rows = [edge_layout.split_line(line, separator) for line in lines.to_pylist()]
        return pa.array(rows, pa.list_(pa.string()))
    if separator == BLANKS:
        return pc.ascii_split_whitespace(lines)
    return pc.split_pattern(lines, separator)


def _check_widths(rows: pa.ListArray, numbers: np.ndarray, lines: pa.Array, layout: Layout) -> None:
    """A line may stop short only of columns that are not used."""
    widths = pc.list_value_length(rows).to_numpy()
    needed = max(*layout.ends, layout.weight or 0) + 1
    is_bad = (widths < needed) | (widths > layout.width)
    if is_bad.any():
        bad = int(is_bad.argmax())
        cause = f"it has {counted(int(widths[bad]), 'field')}, not {layout.width}"
        may_be_title = numbers[bad] == layout.first_line and widths[bad] == 1
        advice = " If it is a title, give --skip." if may_be_title else ""
        raise _malformed(numbers, lines, bad, cause, advice)


def _malformed(
    numbers: np.ndarray, lines: pa.Array, index: int, cause: str, advice: str = ""
) -> ShoalError:
    line = lines[index].as_py()
    shown = line if len(line) <= 60 else line[:60] + "…"
    return ShoalError(f"Line {numbers[index]} ({shown!r}) is not an edge: {cause}.{advice}")


def _field(rows: pa.ListArray, index: int, layout: Layout) -> pa.Array:
    field = pc.list_element(rows, index)
    return field if layout.separator == BLANKS else pc.utf8_trim_whitespace(field)


def _as_weights(written: pa.Array, decimal: str) -> np.ndarray:
    """The numbers, with NaN for whatever is not one."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):
            return written.cast(pa.float64()).to_numpy()
    return read_digits(pa.chunked_array([written]), decimal).to_numpy().astype(np.float64)


def _assemble(parts: list[_Edges]) -> Graph:
    """Join the blocks, which it empties as it goes: a large network has no room for two copies."""
    parts[:] = [part for part in parts if len(part.sources)]
    ends = [part.sources for part in parts] + [part.targets for part in parts]
    weights = None if parts[0].weights is None else np.concatenate([p.weights for p in parts])
    parts.clear()
    progress.report("indexing edges")
    ids = node_ids.number_written(ends)
    ends = np.split(np.concatenate(ends), 2)
    pa.default_memory_pool().release_unused()
    matrix = directed_matrix(ends, weights, len(ids))
    del ends, weights
    return Graph.from_directed(ids, matrix)
