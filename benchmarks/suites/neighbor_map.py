"""Neighbour map."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree
from scipy.stats import mode
from sklearn.datasets import load_digits

import shoal
from benchmarks.data import mnist
from benchmarks.harness import Case, Contender

Table = tuple[np.ndarray, np.ndarray]
WARMING_ROWS = 5000  # umap-learn turns to its approximate search at 4,096


def ours(table: Table) -> np.ndarray:
    return shoal.NeighborMap(random_state=0).fit_transform(table[0])


def umap_learn(table: Table, rows: int | None = None, epochs: int | None = None) -> np.ndarray:
    """Without a seed, because with one it keeps to a single thread."""
    import umap

    return umap.UMAP(n_epochs=epochs).fit_transform(table[0][:rows])


def label_accuracy(table: Table, places: np.ndarray) -> float:
    """How often the commonest label among a row's 10 nearest others on the map is its own."""
    labels = table[1]
    others = KDTree(places).query(places, 11)[1][:, 1:]
    return (mode(labels[others], axis=1).mode == labels).mean()


def cases(data: Path | None) -> Iterator[Case]:
    contenders = [
        Contender("Shoal", ours),
        Contender(
            "umap-learn", umap_learn, "umap", partial(umap_learn, rows=WARMING_ROWS, epochs=20)
        ),
    ]
    name, load = (
        ("MNIST", partial(mnist, data))
        if data
        else ("Digits, 1,797 × 64", partial(load_digits, return_X_y=True))
    )
    measure = "10-neighbour accuracy"
    yield Case(name, load, contenders, measure, label_accuracy, higher_is_better=True, slack=0.01)
