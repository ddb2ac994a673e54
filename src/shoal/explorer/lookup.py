"""Finding rows: by value, by nearness to a row, and by how badly a map places them."""

from contextlib import suppress

import numpy as np
import pyarrow.compute as pc
from scipy.spatial import KDTree

from shoal.analysis.profiles import plain_values
from shoal.explorer.columns import Columns
from shoal.progress import report
from shoal.rows import as_rows
from shoal.rows.base import largest, sample_numbers
from shoal.rows.distances import distances_from, row_norms
from shoal.rows.threads import in_order

_REFERENCES, _NEAREST, _CHUNK = 256, 3, 4096


def search(columns: Columns, text: str, only: str | None) -> np.ndarray:
    """The rows with a number equal to `text`, or with text that holds it in any letter case.

    In `only` one column, the whole cell must match.
    """
    table, number = columns.table, np.nan
    with suppress(ValueError):
        number = float(text)
    found = np.zeros(table.n_rows, bool)
    for name in columns.about if only is None else [only]:
        if columns.about[name]["type"] == "number":
            if number == number:
                values = table.numbers(name)
                found |= values == (int(text) if text.isdecimal() and len(text) < 19 else number)
            continue
        cells = pc.utf8_lower(plain_values(table, name))
        is_whole = only is not None and columns.kind(name) == "category"
        hits = (pc.equal if is_whole else pc.match_substring)(cells, text.lower())
        found |= hits.fill_null(False).to_numpy()
    return found


def nearest_rows(X: np.ndarray, row: int, count: int) -> np.ndarray:
    """`row`, and then the `count` rows nearest to it, from the nearest on."""
    distances = as_rows(X).map(lambda block: row_norms(block.X, X[row]), np.float64)
    distances[row] = -1
    near = largest(-distances, count + 1)
    return near[np.lexsort((near, distances[near]))]


def misplacement(X: np.ndarray, places: np.ndarray, seed: int) -> np.ndarray:
    """For each row, the share of the table that is really nearer than its neighbours on the map.

    It is 0 for a faithful map and about 0.5 for a random one. The table is represented by a sample
    of reference rows, of which the nearest three on the map count as the row's neighbours.
    """
    references = sample_numbers(len(X), _REFERENCES, seed)
    tree, count = KDTree(places[references]), min(_NEAREST, len(references))

    def measure(start: int) -> np.ndarray:
        span = slice(start, start + _CHUNK)
        squares = distances_from(X[span])(X[references])
        shown = tree.query(places[span], range(1, count + 1))[1].T
        limits = np.take_along_axis(squares, shown, axis=0) * np.float32(1 - 1e-4)
        nearer = sum((squares < limit).sum(axis=0, dtype=np.int32) for limit in limits)
        return np.maximum(nearer / count - (count - 1) / 2, 0) / len(references)

    parts = []
    for part in in_order(measure, range(0, len(X), _CHUNK)):
        parts.append(part.astype(np.float32))
        report("measuring the map", len(parts) * _CHUNK, len(X))
    return np.concatenate(parts)
