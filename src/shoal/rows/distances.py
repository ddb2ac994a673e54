"""Distances from dense or sparse rows to a set of points, a bounded chunk at a time."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import sparse

from shoal.kernels.distances import own_distances, panel_distances
from shoal.kernels.panels import pack
from shoal.rows.base import float_type, kernel_ready

_CHUNK_CELLS = 1 << 17


def dense(X: Any) -> np.ndarray:
    """A few rows, sparse or not, as a float64 array of their own."""
    return np.array(X.toarray() if sparse.issparse(X) else X, np.float64)


def row_norms(X: Any, origin: Any = 0.0) -> np.ndarray:
    """The length of each row, in float64. Dense rows can be measured from another `origin`."""
    if sparse.issparse(X):
        X = X.astype(np.float64)
        return np.sqrt(X.multiply(X).sum(axis=1))
    out, origin = np.empty(len(X)), np.full((1, X.shape[1]), origin, np.float64)
    own_distances(kernel_ready(X), np.empty(0), origin, np.zeros(len(X), np.int32), out)
    return np.sqrt(out)


def unit_rows(X: Any) -> Any:
    """The rows scaled to length 1. A row of zeros stays as it is."""
    norms = row_norms(X)
    stretch = (1 / np.where(norms > 0, norms, 1)).astype(float_type(X.dtype))
    return sparse.diags_array(stretch) @ X if sparse.issparse(X) else X * stretch[:, None]


def distances_from(
    X: Any, dtype: Any = None, scale: float = 1.0
) -> Callable[[np.ndarray], np.ndarray]:
    """A function from points to their squared distances to X's rows: (points, rows).

    It holds a copy of dense rows as `dtype`, laid out for speed, and measures them times `scale`.
    """
    if sparse.issparse(X):
        norms = row_norms(X) ** 2
        return lambda points: np.maximum(
            (points**2).sum(1)[:, None] - 2 * (X @ points.T).T + norms, 0
        )
    panels = pack(X, dtype or float_type(X.dtype), scale=scale)
    return lambda points: panel_distances(panels, points if scale == 1 else points * scale)[
        :, : len(X)
    ]


def distance_chunks(X: Any, points: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
    """For each run of rows, its span and its squared distances: (rows, points)."""
    cells_a_row = len(points) / 16 if sparse.issparse(X) else len(points) + X.shape[1]
    size = max(64, int(_CHUNK_CELLS / cells_a_row))
    for start in range(0, X.shape[0], size):
        span = slice(start, start + size)
        yield span, distances_from(X if size >= X.shape[0] else X[span])(points).T
