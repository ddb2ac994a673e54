"""Fuzzy c-means, from the same start for 10 iterations."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist

import shoal
from benchmarks.data import groups
from benchmarks.harness import Case, Contender

COUNT, ITERATIONS = 10, 10


def memberships(X: np.ndarray, centres: np.ndarray, m: float) -> tuple[np.ndarray, np.ndarray]:
    squared = cdist(centres, X, "sqeuclidean")
    u = squared ** (-1 / (m - 1))
    return u / u.sum(axis=0), squared


def load(m: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, and one start as centres (for Shoal) and as memberships (for scikit-fuzzy)."""
    X = groups(1_000_000, 16, COUNT, apart=16)
    start = (X[:COUNT] + X[COUNT : 2 * COUNT]) / 2
    return X, start, memberships(X, start, m)[0]


def ours(m: float, data: tuple) -> np.ndarray:
    model = shoal.FuzzyCMeans(COUNT, m=m, init=data[1], max_iter=ITERATIONS, tol=0)
    return model.fit(data[0]).cluster_centers_


def scikit_fuzzy(m: float, data: tuple) -> np.ndarray:
    import skfuzzy

    return skfuzzy.cmeans(data[0].T, COUNT, m, error=0, maxiter=ITERATIONS, init=data[2])[0]


def cost(m: float, data: tuple, centres: np.ndarray) -> float:
    u, squared = memberships(data[0], centres, m)
    return (u**m * squared).sum()


def cases(_: Path | None) -> Iterator[Case]:
    for m in (2.0, 1.4):
        contenders = [
            Contender("Shoal", partial(ours, m)),
            Contender("scikit-fuzzy", partial(scikit_fuzzy, m), "skfuzzy"),
        ]
        name = f"1,000,000 × 16 float64, K = {COUNT}, m = {m:g}"
        yield Case(name, partial(load, m), contenders, "cost", partial(cost, m), slack=1e-9)
