"""Kernels for the statistics of columns: extents, centring and projection."""

import numpy as np

from shoal.kernels.jit import kernel, step
from shoal.kernels.panels import STRIP, dot_strip
from shoal.kernels.vectors import lanes, store


@kernel
def summarise_columns(
    X: np.ndarray, weights: np.ndarray, shift: np.ndarray, out: np.ndarray
) -> None:
    """Add to `out`'s rows Σw, Σw(x − shift), Σw(x − shift)², and update the least and greatest x.

    NaN is passed over. Empty `weights` mean ones; a row of weight 0 counts for nothing.
    """
    for i in range(len(X)):
        weight = weights[i] if len(weights) else 1.0
        if weight == 0:
            continue
        for f in range(X.shape[1]):
            value = np.float64(X[i, f])
            gap = value - shift[f] if value == value else 0.0
            out[0, f] += weight if value == value else 0.0
            out[1, f] += weight * gap
            out[2, f] += weight * gap * gap
            out[3, f] = value if value < out[3, f] else out[3, f]
            out[4, f] = value if value > out[4, f] else out[4, f]


@step
def _centre_rows(
    X: np.ndarray, start: int, count: int, roots: np.ndarray, shift: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = (X[start + i] − shift) · roots[start + i], in the type of `out`."""
    for i in range(count):
        row = np.uintp(start + i)
        root = roots[row] if len(roots) else out.dtype.type(1)
        for f in range(X.shape[1]):
            out[i, f] = (X[row, f] - shift[f]) * root


@kernel
def centre_rows(
    X: np.ndarray, start: int, count: int, roots: np.ndarray, shift: np.ndarray, out: np.ndarray
) -> None:
    """Fill the first columns of `out` with shifted rows, times `roots` unless that is empty."""
    _centre_rows(X, start, count, roots, shift, out)


@kernel
def project_rows(
    X: np.ndarray,
    shift: np.ndarray,
    axes: np.ndarray,
    offset: np.ndarray,
    chunk: np.ndarray,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = (X − shift) · axesᵀ + offset, the axes being panels. `chunk` holds whole strips."""
    width, lane_count = X.shape[1], lanes(chunk)
    for start in range(0, len(X), len(chunk)):
        count = min(len(chunk), len(X) - start)
        _centre_rows(X, start, count, shift[:0], shift, chunk)
        for p in range(len(axes)):
            first, at = p * lane_count, p * lane_count * width
            for row in range(0, count, STRIP):
                six = row, row + 1, row + 2, row + 3, row + 4, row + 5
                sums = dot_strip(chunk, six, axes, at, width)
                for r in range(STRIP):
                    store(tile, r * lane_count, sums[r])
                for r in range(min(STRIP, count - row)):
                    for lane in range(min(lane_count, out.shape[1] - first)):
                        axis = np.uintp(first + lane)
                        out[np.uintp(start + row + r), axis] = tile[r, lane] + offset[axis]
