"""The tables behind `demo:NAME`."""

import numpy as np
import pyarrow as pa

from shoal.errors import ShoalError
from shoal.tables.arrays import from_array, with_columns
from shoal.tables.table import Table
from shoal.tables.typed import from_arrow

DEMOS = ("iris", "wine", "digits", "blobs", "rings")


def read_demo(name: str) -> Table:
    """One of `DEMOS`. Its known class is a text column, so it stays out of the distance."""
    if name not in DEMOS:
        raise ShoalError(f"There is no demo {name!r}; the demos are {', '.join(DEMOS)}.")
    if name == "blobs":
        return _generated(*_blobs(), "blob")
    if name == "rings":
        return _generated(*_rings(), "ring")
    from sklearn import datasets

    bunch = getattr(datasets, f"load_{name}")()
    classes = np.asarray(bunch.target_names).astype(str)[bunch.target]
    if name == "digits":
        return with_columns(from_array(np.ascontiguousarray(bunch.data)), {"digit": classes})
    columns = dict(zip(bunch.feature_names, bunch.data.T, strict=True))
    columns["species" if name == "iris" else "cultivar"] = classes
    return from_arrow(pa.table(columns), [])


def _generated(X: np.ndarray, groups: np.ndarray, noun: str) -> Table:
    return with_columns(from_array(X), {noun: np.array(list("ABCDEF"))[groups]})


def _blobs() -> tuple[np.ndarray, np.ndarray]:
    """Six Gaussian groups of unequal size in eight columns."""
    rng = np.random.default_rng(0)
    groups = rng.choice(6, size=10_000, p=[0.3, 0.22, 0.18, 0.14, 0.1, 0.06])
    centres = rng.normal(scale=4.0, size=(6, 8))
    return centres[groups] + rng.normal(size=(len(groups), 8)), groups


def _rings() -> tuple[np.ndarray, np.ndarray]:
    """Two noisy rings of radius 2 and 5 about one centre."""
    rng = np.random.default_rng(0)
    groups = rng.choice(2, size=3_000, p=[0.35, 0.65])
    radius = np.array([2.0, 5.0])[groups] + rng.normal(scale=0.2, size=len(groups))
    angle = rng.uniform(0, 2 * np.pi, len(groups))
    return np.column_stack([radius * np.cos(angle), radius * np.sin(angle)]), groups
