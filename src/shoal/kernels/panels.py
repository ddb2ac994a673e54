"""Panels: the layout in which rows meet vector registers, and the two inner loops over it.

A panel holds one vector's worth of rows, transposed: `panels[p, f, lane]` is column f of row
p·lanes + lane. One load then gives the same column of 16 (or 8) rows.
"""

from typing import Any

import numpy as np

from shoal.kernels.jit import kernel, step
from shoal.kernels.vectors import (
    aligned_zeros,
    broadcast,
    fence,
    filled,
    fma,
    lane_count,
    lanes,
    load,
    load_column,
    opaque,
    store,
)

# Six rows by one vector fill the 16 registers of AVX2 with no spill.
STRIP = 6


@step
def dot_strip(rows: np.ndarray, six: Any, panels: np.ndarray, at: int, depth: int) -> Any:
    """The dot products of the `six` numbered rows with the panel that begins at `at`."""
    s0, s1, s2 = six[0] * depth, six[1] * depth, six[2] * depth
    s3, s4, s5 = six[3] * depth, six[4] * depth, six[5] * depth
    a0 = a1 = a2 = a3 = a4 = a5 = filled(panels, 0)
    for t in range(depth):
        column = load(panels, at + t * lanes(panels))
        a0 = fma(broadcast(rows, s0 + t), column, a0)
        a1 = fma(broadcast(rows, s1 + t), column, a1)
        a2 = fma(broadcast(rows, s2 + t), column, a2)
        a3 = fma(broadcast(rows, s3 + t), column, a3)
        a4 = fma(broadcast(rows, s4 + t), column, a4)
        a5 = fma(broadcast(rows, s5 + t), column, a5)
    return a0, a1, a2, a3, a4, a5


@step
def distances_to_four(panels: np.ndarray, p: int, points: np.ndarray, first: int) -> Any:
    """Squared distances from panel p to four points from `first` on (the last one repeats).

    They are sums of squared differences, so they are accurate however far from the origin.
    """
    width, last = panels.shape[1], len(points) - 1
    s0, s1 = first * width, min(first + 1, last) * width
    s2, s3 = min(first + 2, last) * width, min(first + 3, last) * width
    a0 = a1 = a2 = a3 = filled(panels, 0)
    f = 0
    while f < width:
        column = load(panels, (p * width + f) * lanes(panels))
        d0, d1 = column - broadcast(points, s0 + f), column - broadcast(points, s1 + f)
        a0, a1 = fma(d0, d0, a0), fma(d1, d1, a1)
        fence()  # all four at once, or an unrolled loop, would not fit AVX2's registers
        d2, d3 = column - broadcast(points, s2 + f), column - broadcast(points, s3 + f)
        a2, a3 = fma(d2, d2, a2), fma(d3, d3, a3)
        f = opaque(f + 1)
    return a0, a1, a2, a3


@step
def fill_panels(
    X: np.ndarray, start: int, count: int, origin: np.ndarray, scale: np.ndarray, panels: np.ndarray
) -> None:
    """Write (X[start : start + count] − origin) · scale into the first panels."""
    lane_count = lanes(panels)
    for p in range(count // lane_count):
        for f in range(X.shape[1]):
            column = load_column(panels, X, start + p * lane_count, f, origin[f], scale[f])
            store(panels, (p * panels.shape[1] + f) * lane_count, column)
    for lane in range(count % lane_count):
        row = start + count - count % lane_count + lane
        for f in range(X.shape[1]):
            panels[count // lane_count, f, lane] = (X[row, f] - origin[f]) * scale[f]


@step
def fill_weights(weights: np.ndarray, start: int, count: int, out: np.ndarray) -> None:
    """The weights of a chunk's rows (ones, if there are none), and zeros after them."""
    for i in range(len(out)):
        out[i] = 0 if i >= count else weights[np.uintp(start + i)] if len(weights) else 1


def empty_panels(width: int, dtype: Any) -> np.ndarray:
    """Room for a chunk of rows that stays in the cache."""
    return aligned_zeros((min(32, max(4, 400 // width)), width, lane_count(dtype)), dtype)


@kernel
def _pack(X: np.ndarray, origin: np.ndarray, scale: np.ndarray, panels: np.ndarray) -> None:
    fill_panels(X, np.intp(0), len(X), origin, scale, panels)


def pack(X: np.ndarray, dtype: Any, origin: Any = 0.0, scale: Any = 1.0) -> np.ndarray:
    """(X − origin) · scale as panels of `dtype`. The lanes past the last row are zero."""
    count, width = lane_count(dtype), X.shape[1]
    panels = aligned_zeros((-(-len(X) // count), width, count), dtype)
    _pack(read_only(X), np.full(width, origin, float), np.full(width, scale, float), panels)
    return panels


def read_only(X: np.ndarray) -> np.ndarray:
    """A read-only view. Numba compiles writable and read-only arrays apart; this picks one."""
    view = X.view()
    view.flags.writeable = False
    return view
