"""Kernels for Sammon's stress, in float32. A panel of rows is pulled on by one anchor at a time.

`deltas[p, j, lane]` is the distance in the table from row p·lanes + lane to anchor j, and a layout
has the shape (dimensions, rows), padded to whole panels. Lanes never mix, so a row's result does
not depend on the rows beside it.
"""

from typing import Any

import numpy as np

from shoal.kernels.jit import kernel, step
from shoal.kernels.panels import distances_to_four
from shoal.kernels.vectors import (
    broadcast,
    filled,
    fma,
    lanes,
    load,
    maximum,
    sqrt,
    store,
    where_less,
)

BATCH = 32  # the most anchors that `_pull` takes
_TINY = 1e-30


@kernel
def fill_deltas(panels: np.ndarray, anchors: np.ndarray, skip: int, deltas: np.ndarray) -> None:
    """The distances from the panels' rows to the anchors, but for the first `skip` of those."""
    for start in range(skip, len(anchors), 60):  # so few stay in the cache as the panels pass
        for p in range(len(panels)):
            for first in range(start, min(start + 60, len(anchors)), 4):
                four = distances_to_four(panels, p, anchors, first)
                for j in range(min(4, len(anchors) - first)):
                    at = (p * len(anchors) + first + j) * lanes(deltas)
                    store(deltas, at, sqrt(four[j]))


@kernel
def mirror_deltas(deltas: np.ndarray, start: int, stop: int) -> None:
    """Where rows and anchors are the same, copy the distances of these panels to later panels."""
    width, n = lanes(deltas), deltas.shape[1]
    for p in range(start, stop):
        for j in range(stop * width, n):
            q, lane = np.uintp(j // width), np.uintp(j % width)
            for i in range(width):
                deltas[q, np.uintp(p * width + i), lane] = deltas[np.uintp(p), np.uintp(j), i]


@step
def _pull(
    deltas: np.ndarray,
    p: int,
    layout: np.ndarray,
    anchors: np.ndarray,
    masses: np.ndarray,
    first: int,
    count: int,
    work: np.ndarray,
) -> Any:
    """Over `count` anchors from `first` on, Σ m(d − δ)²/δ and Σ m/δ for panel p of the layout.

    Half the stress's gradient, Σ m(1/δ − 1/d)(y − anchor), is added to the rows of `work` past
    BATCH; those before are scratch. A pair with δ = 0 counts for nothing.
    """
    width, dimensions = lanes(deltas), len(layout)
    row, at = p * width, (p * deltas.shape[1] + first) * width
    stress = weight = zero = filled(deltas, 0)
    for k in range(dimensions):
        y, column = load(layout, k * layout.shape[1] + row), k * anchors.shape[1] + first
        for j in range(count):
            gap = y - broadcast(anchors, column + j)
            before = load(work, j * width) if k else filled(deltas, _TINY)
            store(work, j * width, fma(gap, gap, before))
    for j in range(count):
        delta, d = load(deltas, at + j * width), sqrt(load(work, j * width))
        inverse = where_less(zero, delta, broadcast(masses, first + j) / (delta * d), zero)
        miss, share = d - delta, inverse * d
        stress, weight = fma(miss * miss, share, stress), weight + share
        store(work, j * width, miss * inverse)
    for k in range(dimensions):
        y, column = load(layout, k * layout.shape[1] + row), k * anchors.shape[1] + first
        slope = load(work, (BATCH + k) * width)
        for j in range(count):
            slope = fma(load(work, j * width), y - broadcast(anchors, column + j), slope)
        store(work, (BATCH + k) * width, slope)
    return stress, weight


@kernel
def relax(
    deltas: np.ndarray,
    layout: np.ndarray,
    anchors: np.ndarray,
    masses: np.ndarray,
    moves: np.ndarray,
    rates: np.ndarray,
    work: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each move (p, first, size), pull panel p by so many anchors from `first` on, wrapping.

    A rate of 1 is the majorising step, which cannot raise the stress against those anchors. The
    rows of `sums` receive what the panel met last: half the gradient, the stress, and Σ m/δ.
    """
    width, dimensions, n = lanes(deltas), len(layout), deltas.shape[1]
    for move in range(len(moves)):
        p, first, left = moves[move, 0], moves[move, 1] % n, min(moves[move, 2], n)
        stress = weight = filled(deltas, 0)
        for k in range(dimensions):
            store(work, (BATCH + k) * width, stress)
        while left > 0:
            count = min(left, BATCH, n - first)
            more = _pull(deltas, p, layout, anchors, masses, first, count, work)
            stress, weight = stress + more[0], weight + more[1]
            first, left = (first + count if first + count < n else 0), left - count
        stride = broadcast(rates, move) / maximum(weight, _TINY)
        for k in range(dimensions):
            at, slope = k * layout.shape[1] + p * width, load(work, (BATCH + k) * width)
            store(layout, at, load(layout, at) - stride * slope)
            store(sums, at, slope)
        store(sums, dimensions * layout.shape[1] + p * width, stress)
        store(sums, (dimensions + 1) * layout.shape[1] + p * width, weight)


@kernel
def start_at_nearest(deltas: np.ndarray, anchors: np.ndarray, layout: np.ndarray) -> None:
    """Put each row beside its nearest anchor. Right on it, or in line, it would feel no push."""
    width = lanes(deltas)
    for p in range(len(deltas)):
        for k in range(len(layout)):
            least, place = filled(deltas, np.inf), filled(deltas, np.nan)
            for j in range(deltas.shape[1]):
                delta = load(deltas, (p * deltas.shape[1] + j) * width)
                there = broadcast(anchors, k * anchors.shape[1] + j)
                place = where_less(delta, least, there, place)
                least = where_less(delta, least, delta, least)
            store(layout, k * layout.shape[1] + p * width, fma(least, 0.05 / (k + 1), place))
