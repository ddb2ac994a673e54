"""From what the user passed to the right kind of `Rows`."""

from typing import Any

import numpy as np

from shoal.errors import ShoalError
from shoal.rows.base import Block, Rows, kernel_ready
from shoal.rows.memory import MemoryRows
from shoal.rows.stream import Stream, StreamRows


def _is_dask(X: Any) -> bool:
    return hasattr(X, "__dask_graph__")


def is_lazy(X: Any) -> bool:
    """Whether X is a stream or a Dask collection, which must not be gathered."""
    return isinstance(X, Stream) or _is_dask(X)


def _checked_weights(weights: Any) -> Any:
    weights = weights.astype(np.float64)
    lightest, heaviest = float(weights.min()), float(weights.max())
    if not 0 <= lightest <= heaviest < np.inf:
        bad = heaviest if lightest >= 0 else lightest
        raise ShoalError(f"sample_weight must be finite and not negative, but it holds {bad}.")
    if heaviest == 0:
        raise ShoalError("Every sample_weight is zero: at least one row needs a positive weight.")
    return weights


def _per_row(values: Any, name: str, n_rows: int, stay_lazy: bool) -> Any:
    if values is None:
        return None
    if stay_lazy and _is_dask(values):
        from shoal.rows.distributed import as_dask_array

        values = as_dask_array(values)
    else:
        values = np.asarray(values)
        values = np.full(n_rows, values) if values.ndim == 0 else values
    if values.shape != (n_rows,):
        raise ShoalError(f"{name} has shape {values.shape}, but there are {n_rows:,} rows.")
    return values


def as_rows(X: Any, weights: Any = None, labels: Any = None) -> Rows:
    """`Rows` over an array, a sparse matrix, a `Stream` or a Dask collection."""
    if on_dask := _is_dask(X):
        from shoal.rows.distributed import DaskRows, as_dask_array

        X = as_dask_array(X)
    elif not isinstance(X, Stream):
        X = kernel_ready(X)
    if len(X.shape) != 2 or 0 in X.shape:
        raise ShoalError(f"Expected a table with rows and columns, but its shape is {X.shape}.")
    labels = _per_row(labels, "y", X.shape[0], on_dask)
    if weights is not None:
        weights = _checked_weights(_per_row(weights, "sample_weight", X.shape[0], on_dask))
    if on_dask:
        return DaskRows(X, weights, labels)
    if isinstance(X, Stream):
        return StreamRows(X, weights, labels)
    return MemoryRows(Block(X, 0, weights, labels))
