"""Rows in a Dask collection. Only this module imports Dask, and it holds no mathematics."""

import operator
from collections.abc import Callable, Iterator
from typing import Any, Self, TypeVar

import dask
import dask.array as da
import numpy as np

from shoal.rows.base import Block, Rows, float_type, kernel_ready
from shoal.rows.threads import own_threads

T = TypeVar("T")


def as_dask_array(collection: Any) -> Any:
    """A Dask array with known lengths and whole rows in each chunk."""
    if hasattr(collection, "to_dask_array"):
        collection = collection.to_dask_array(lengths=True)
    elif np.isnan(collection.shape).any():
        collection = collection.copy().compute_chunk_sizes()
    return collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))


def _run(function: Callable[[Block], T], X: Any, start: int, weights: Any, labels: Any) -> T:
    with own_threads():
        return function(Block(kernel_ready(X), start, weights, labels))


class DaskRows(Rows):
    """One block for each partition. Blocks keep no cache between passes."""

    def __init__(self, X: Any, weights: Any, labels: Any) -> None:
        self.n_rows, self.n_columns = X.shape
        self.dtype = float_type(X.dtype)
        self.is_sparse = False
        self.is_weighted = weights is not None
        self._lengths = tuple(length for length in X.chunks[0] if length)
        starts = np.cumsum((0, *self._lengths[:-1])).tolist()
        parts = self._split(X), starts, self._split(weights), self._split(labels)
        self._parts = list(zip(*parts, strict=True))

    def _split(self, values: Any) -> list[Any]:
        if values is None:
            return [None] * len(self._lengths)
        return list(da.asarray(values).rechunk({0: self._lengths}).to_delayed().ravel())

    def _tasks(self, function: Callable[[Block], Any]) -> list[Any]:
        return [dask.delayed(_run)(function, *part) for part in self._parts]

    def each(self, function: Callable[[Block], T]) -> Iterator[T]:
        return iter(dask.compute(*self._tasks(function)))

    def reduce(
        self, function: Callable[[Block], T], merge: Callable[[T, T], T] = operator.add
    ) -> T:
        level = self._tasks(function)
        while len(level) > 1:
            pairs = [level[i : i + 2] for i in range(0, len(level), 2)]
            level = [dask.delayed(merge)(*pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return level[0].compute()

    def map(self, function: Callable[[Block], np.ndarray], dtype: Any, *shape: int) -> Any:
        tasks = self._tasks(lambda block: function(block).astype(dtype, copy=False))
        sized = zip(tasks, self._lengths, strict=True)
        return da.concatenate([da.from_delayed(task, (n, *shape), dtype) for task, n in sized])

    def caching(self) -> Self:
        return self
