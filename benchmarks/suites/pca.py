"""PCA, `fit_transform`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sklearn.decomposition
from scipy import sparse

import shoal
from benchmarks.data import groups, mnist, shape_name
from benchmarks.harness import Case, Contender

SHAPES = [
    (1_000_000, 20, 2, np.float64),
    (1_000_000, 20, 2, np.float32),
    (500_000, 100, 10, np.float32),
    (200_000, 100, 2, np.float64),
    (100_000, 300, 50, np.float32),
    (50_000, 784, 2, np.float64),
    (500, 20_000, 10, np.float64),
]


def fit_transform(kind: Any, count: int, X: Any) -> Any:
    model = kind(count, random_state=0)
    model.fit_transform(X)
    return model


def share_kept(X: Any, model: Any) -> float:
    """The variance along the axes found, less any error in the variance reported, as a share."""
    axes, mean = model.components_.astype(np.float64).T, X.mean(axis=0, dtype=np.float64)
    parts = [X[start : start + 2000] for start in range(0, X.shape[0], 2000)]
    if sparse.issparse(X):
        total = (X.multiply(X).mean(axis=0) - mean**2).sum()
    else:
        total = sum(((part - mean) ** 2).sum() for part in parts) / (len(X) - 1)
    along = np.vstack([part @ axes for part in parts]).var(axis=0, ddof=1)
    return (along.sum() - np.abs(along - model.explained_variance_).sum()) / total


def word_counts() -> Any:
    rng, n, length = np.random.default_rng(0), 100_000, 60
    words = (rng.zipf(1.2, (n, length)) + 500 * rng.integers(20, size=(n, 1))) % 30_000
    cells = (np.arange(n).repeat(length), words.ravel())
    return sparse.csr_array((np.ones(n * length), cells), shape=(n, 30_000))


def case(name: str, load: Any, count: int, group: str = "") -> Case:
    kinds = {"Shoal": shoal.PCA, "scikit-learn": sklearn.decomposition.PCA}
    contenders = [
        Contender(who, partial(fit_transform, kind, count)) for who, kind in kinds.items()
    ]
    return Case(
        f"{name}, {count} components", load, contenders, "share kept", share_kept, True, group=group
    )


def cases(data: Path | None) -> Iterator[Case]:
    for n, width, count, dtype in SHAPES:
        load = partial(groups, n, width, 12, dtype, 12)
        yield case(shape_name(n, width, dtype), load, count, "20 to 784 columns" * (width <= 784))
    if data:
        yield case("MNIST float32", lambda: mnist(data)[0], 50, "20 to 784 columns")
    yield case(
        "500,000 × 100 float32, moved by 10,000",
        lambda: groups(500_000, 100, 12, np.float32, 12) + 1e4,
        2,
    )
    yield case("Sparse, 100,000 × 30,000", word_counts, 20)
