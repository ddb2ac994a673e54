"""Spectral clustering."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.cluster
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import shoal
from benchmarks.data import Labelled, mnist, small_shapes
from benchmarks.harness import Case, Contender

Fit = Callable[[int, np.ndarray], np.ndarray]


def ours(count: int, X: np.ndarray) -> np.ndarray:
    return shoal.SpectralClustering(count, random_state=0).fit(X).labels_


def peer(solver: str, count: int, X: np.ndarray) -> np.ndarray:
    model = sklearn.cluster.SpectralClustering(
        count, affinity="nearest_neighbors", eigen_solver=solver, n_jobs=-1, random_state=0
    )
    return model.fit(X).labels_


def on_table(fit: Fit, count: int, table: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    return fit(count, table[0])


def on_shapes(fit: Fit, shapes: list[Labelled]) -> list[np.ndarray]:
    return [fit(shape.n_clusters, shape.X) for shape in shapes]


def mean_ari(shapes: list[Labelled], answers: list[np.ndarray]) -> float:
    pairs = zip(shapes, answers, strict=True)
    return np.mean([adjusted_rand_score(s.y[s.y > 0], labels[s.y > 0]) for s, labels in pairs])


def table_case(name: str, load: Callable[[], Any], count: int, alone: bool = False) -> Case:
    contenders = [
        Contender("Shoal", partial(on_table, ours, count)),
        Contender("scikit-learn, amg", partial(on_table, partial(peer, "amg"), count), "pyamg"),
    ]
    return Case(
        name,
        load,
        contenders[:1] if alone else contenders,
        "ARI",
        lambda table, labels: adjusted_rand_score(table[1], labels),
        higher_is_better=True,
        slack=0.005,
    )


def cases(data: Path | None) -> Iterator[Case]:
    moons = partial(make_moons, noise=0.08, random_state=0)
    rings = partial(make_circles, noise=0.06, factor=0.5, random_state=0)
    yield table_case("1,000,000 moons, noise 0.08", partial(moons, 1_000_000), 2)
    yield table_case("1,000,000 rings, noise 0.06", partial(rings, 1_000_000), 2)
    yield table_case("10,000,000 moons, noise 0.08", partial(moons, 10_000_000), 2, alone=True)
    if data:
        yield table_case("MNIST, K = 10", partial(mnist, data), 10)
        contenders = [
            Contender("Shoal", partial(on_shapes, ours)),
            Contender("scikit-learn", partial(on_shapes, partial(peer, "arpack"))),
        ]
        load = partial(small_shapes, data)
        yield Case("41 small shapes", load, contenders, "mean ARI", mean_ari, higher_is_better=True)
