"""How far to trust a map, by two measures that mean the same for every method."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.stats import rankdata

from shoal.errors import ShoalError
from shoal.rows import Rows, as_rows
from shoal.rows.base import sample_numbers
from shoal.rows.statistics import refuse_non_finite

_NEIGHBORS = 10
_MOST_PAIRS = 100_000
_MOST_ROWS = 10_000
_TIE = 1e-9  # squared distances that differ by a smaller share are equal but for rounding


class MapQuality(NamedTuple):
    """The trust measures of a map. Both are 1 for a perfect map, and NaN under three rows."""

    neighbors_kept: float  # the share of a row's nearest on the map that are its nearest in X
    distances_kept: float  # the rank correlation of distances in X with those on the map
    n_neighbors: int
    sample_size: int  # the rows measured; neighbours are sought among these alone
    n_rows: int

    def __str__(self) -> str:
        if not self.n_neighbors:
            return "too few rows to judge the map"
        rows = "all" if self.sample_size == self.n_rows else f"a sample of {self.sample_size:,} of"
        return (
            f"keeps {self.neighbors_kept:.0%} of each row's {self.n_neighbors} nearest neighbours; "
            f"distances agree to {self.distances_kept:.2f} (on {rows} {self.n_rows:,} rows)"
        )


def map_quality(
    X: Any, coordinates: Any, *, sample_size: int = 2000, random_state: Any = 0
) -> MapQuality:
    """Measure how well a map keeps the neighbours and the distances of a table.

    Parameters
    ----------
    X : array, sparse matrix, Stream or Dask collection of shape (n, n_features)
        The numbers that were mapped.
    coordinates : array, Stream or Dask collection of shape (n, n_components)
        Rows with NaN have no place, and are left out.
    sample_size : int, default=2000
        The most rows to measure. Compare maps at one size and seed: they then share the sample.
    random_state : int, Generator or None, default=0

    Examples
    --------
    >>> import numpy as np
    >>> from shoal.scores.maps import map_quality
    >>> X = np.random.default_rng(0).normal(size=(50, 2))
    >>> print(map_quality(X, 3 * X[:, ::-1]))
    keeps 100% of each row's 10 nearest neighbours; distances agree to 1.00 (on all 50 rows)
    """
    rng = np.random.default_rng(random_state)
    in_table, on_map, n_rows = _sampled_squares(X, coordinates, sample_size, rng)
    size = len(in_table)
    if size < 3:
        return MapQuality(np.nan, np.nan, 0, size, n_rows)
    pairs, count = _pairs(size, _MOST_PAIRS, rng), min(_NEIGHBORS, size // 3)
    distances = _rank_correlation(in_table[pairs], on_map[pairs])
    return MapQuality(_neighbors_kept(in_table, on_map, count), distances, count, size, n_rows)


def distance_pairs(
    X: Any, coordinates: Any, count: int, random_state: Any = 0
) -> tuple[np.ndarray, np.ndarray]:
    """The distances of at most `count` pairs of sampled rows: in X, and on the map."""
    rng = np.random.default_rng(random_state)
    in_table, on_map, _ = _sampled_squares(X, coordinates, 2000, rng)
    pairs = _pairs(len(in_table), count, rng)
    return np.sqrt(in_table[pairs]), np.sqrt(on_map[pairs])


def _sampled_squares(
    X: Any, coordinates: Any, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray, int]:
    """A sample's squared distances in X and on the map, and the number of rows in all."""
    if not isinstance(size, int | np.integer) or not 3 <= size <= _MOST_ROWS:
        raise ShoalError(
            f"sample_size must be a whole number from 3 to {_MOST_ROWS:,}, not {size!r}."
        )
    table, places = (part if isinstance(part, Rows) else as_rows(part) for part in (X, coordinates))
    if table.n_rows != places.n_rows:
        raise ShoalError(f"X has {table.n_rows:,} rows, but the map has {places.n_rows:,}.")
    # Shuffled, so that ties on the map are not broken in the table's own order.
    numbers = rng.permutation(sample_numbers(table.n_rows, size, int(rng.integers(2**62))))
    points = places.take(numbers).X
    placed = np.isfinite(points).all(axis=1)
    if not placed.any():
        return np.empty((0, 0)), np.empty((0, 0)), table.n_rows
    sample = table.take(numbers[placed]).X
    if not np.isfinite(sample.data if sparse.issparse(sample) else sample).all():
        refuse_non_finite(table)
    return _squared_distances(sample), _squared_distances(points[placed]), table.n_rows


def _squared_distances(X: Any) -> np.ndarray:
    """Between all rows, in float64. Twins are exactly 0 apart."""
    X = X.astype(np.float64)
    if sparse.issparse(X):
        squares = (X @ X.T).toarray()
    else:
        X -= np.median(X[:31], axis=0)
        squares = X @ X.T
    norms = squares.diagonal().copy()
    squares *= -2
    squares += norms
    squares += norms[:, None]
    squares[squares < 1e-13 * norms] = 0
    return squares


def _pairs(size: int, most: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """Every pair of different rows, or `most` random ones."""
    if size * (size - 1) // 2 <= most:
        return np.triu_indices(size, 1)
    first = rng.integers(size, size=most)
    return first, (first + rng.integers(1, size, size=most)) % size


def _rank_correlation(a: np.ndarray, b: np.ndarray) -> float:
    """Spearman's, with rounding errors counted as ties. Two constants agree."""
    a, b = (rankdata((x / (x.max() or 1)).astype(np.float32)) - (len(x) + 1) / 2 for x in (a, b))
    spread = np.sqrt((a @ a) * (b @ b))
    return float(a @ b / spread) if spread else float(not (a.any() or b.any()))


def _neighbors_kept(in_table: np.ndarray, on_map: np.ndarray, count: int) -> float:
    """A neighbour on the map is kept if, in the table, it is no farther than the count-th."""
    np.fill_diagonal(in_table, np.inf)
    np.fill_diagonal(on_map, np.inf)
    shown = np.take_along_axis(in_table, on_map.argpartition(count - 1, axis=1)[:, :count], axis=1)
    in_table.partition(count - 1, axis=1)
    return float((shown <= in_table[:, count - 1, None] * (1 + _TIE)).mean())
