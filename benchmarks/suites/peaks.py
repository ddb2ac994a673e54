"""Subtractive and mountain clustering.

The peer is the direct sum in blocked NumPy. It is timed on a slice of the points and scaled up. A
subtractive answer is scored by the true potential of its first centre, and a mountain answer by
its centres' distance from the direct sum's.
"""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np

import shoal
from benchmarks.data import groups, shape_name
from benchmarks.harness import Case, Contender

SLICE_PAIRS, BLOCK_PAIRS = 1e8, 1 << 18
COUNT, GRID, SIGMA = 5, 60, 0.1


def unit_box(n: int, width: int) -> np.ndarray:
    X = groups(n, width, COUNT, apart=6 + np.sqrt(width))
    return (X - X.min(axis=0)) / np.ptp(X, axis=0)


def gaussian_sums(points: np.ndarray, X: np.ndarray, sharpness: float) -> np.ndarray:
    """Σ exp(−sharpness·d²) at each point, by matrix products on blocks that fit the cache."""
    sums, side = np.zeros(len(points)), int(BLOCK_PAIRS**0.5)
    for start in range(0, len(X), side):
        rows = X[start : start + side]
        row_terms = sharpness * np.vecdot(rows, rows)
        for first in range(0, len(points), side):
            part = points[first : first + side]
            exponent = (2 * sharpness * part) @ rows.T
            exponent -= row_terms
            exponent -= sharpness * np.vecdot(part, part)[:, None]
            sums[first : first + side] += np.exp(exponent, out=exponent).sum(axis=1)
    return sums


def subtractive_slice(size: int, X: np.ndarray) -> np.ndarray:
    return X[gaussian_sums(X[:size], X, 16).argmax()]


def subtractive(X: np.ndarray) -> np.ndarray:
    return shoal.SubtractiveClustering(COUNT).fit(X).cluster_centers_[0]


def direct_mountain(X: np.ndarray) -> np.ndarray:
    axis, sharpness, centres = np.linspace(0, 1, GRID), 1 / (2 * SIGMA**2), []
    nodes = np.stack(np.meshgrid(axis, axis, indexing="ij"), axis=-1).reshape(-1, 2)
    heights = gaussian_sums(nodes, X, sharpness)
    for _ in range(COUNT):
        centres.append(nodes[heights.argmax()])
        heights -= heights.max() * gaussian_sums(nodes, centres[-1][None], sharpness)
    return np.array(centres)


def mountain(X: np.ndarray) -> np.ndarray:
    return shoal.MountainClustering(COUNT, grid=GRID).fit(X).cluster_centers_


def cases(_: Path | None) -> Iterator[Case]:
    for n, width in [(10**6, 2), (10**6, 3), (10**6, 4), (30_000, 8), (30_000, 50), (30_000, 300)]:
        size = int(SLICE_PAIRS / n) * (1 + (n > 10**5))
        yield Case(
            f"Subtractive, {shape_name(n, width, np.float64)}",
            partial(unit_box, n, width),
            [
                Contender("Shoal", subtractive),
                Contender("NumPy", partial(subtractive_slice, size), factor=n / size),
            ],
            "first potential",
            lambda X, centre: gaussian_sums(centre[None], X, 16)[0],
            higher_is_better=True,
            slack=1e-9,
        )
    yield Case(
        f"Mountain, 300,000 × 2, a {GRID} × {GRID} grid",
        partial(unit_box, 300_000, 2),
        [Contender("Shoal", mountain), Contender("NumPy", direct_mountain)],
        "centres off by",
        lambda X, centres: np.abs(centres - direct_mountain(X)).max().round(9),
    )
