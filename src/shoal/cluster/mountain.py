"""Mountain clustering (Yager and Filev, 1994).

On a grid over the unit box, a node's height is m(v) = Σ exp(−‖v − x‖² / 2σ²). The highest node c
becomes a centre, m(c)·exp(−‖v − c‖² / 2β²) is subtracted from all, and so on.
"""

import math
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from shoal.cluster.density import AFFORDABLE, Bumps, work
from shoal.cluster.peaks import PeakClusterer, Surface, inverse_ranges, nearest_scaled
from shoal.estimators import parameters as check
from shoal.estimators.base import threaded
from shoal.progress import report
from shoal.rows import Block, MemoryRows, Rows
from shoal.rows.base import largest
from shoal.rows.budget import require_memory
from shoal.rows.statistics import finite_columns

_STOP = 0.15  # of the first peak
_MOST_COORDINATES = 1 << 25  # of a grid that was asked for; the default grid keeps well below
_MOST_DEFAULT_NODES = 1 << 18


@dataclass(frozen=True)
class Grid:
    """Evenly spaced nodes from each column's least value to its greatest."""

    low: np.ndarray
    high: np.ndarray
    counts: np.ndarray  # nodes an axis; 1 for a constant column

    @property
    def size(self) -> int:
        return math.prod(self.counts.tolist())

    def in_box(self, nodes: np.ndarray) -> np.ndarray:
        """Nodes, given by their number on each axis, as points of the unit box."""
        return nodes / np.maximum(self.counts - 1, 1)

    def all_nodes(self) -> np.ndarray:
        nodes, after = np.empty((self.size, len(self.counts))), self.size
        for axis, count in enumerate(self.counts):
            after //= count
            nodes.reshape(-1, count, after, len(self.counts))[..., axis] = np.arange(count)[:, None]
        return nodes

    def occupied_nodes(self, rows: Rows, most: int, seed: int) -> np.ndarray:
        """The nodes nearest to the rows of a sample: all of them, or the `most` crowded."""
        X = rows.sample(max(most, (1 << 22) // rows.n_columns), seed).X
        nearest = np.rint((X - self.low) * inverse_ranges(self.low, self.high) * (self.counts - 1))
        keys = np.ascontiguousarray(nearest.clip(0, self.counts - 1), ">u4").view(
            f"V{4 * rows.n_columns}"
        )
        keys, crowds = np.unique(keys, return_counts=True)
        lots = crowds + np.random.default_rng(seed).random(len(keys))
        return (
            keys[np.sort(largest(lots, most))]
            .view(">u4")
            .reshape(-1, rows.n_columns)
            .astype(np.float64)
        )


class Mountains(NamedTuple):
    """The centres found, and the surface they were cut from."""

    centres: np.ndarray
    heights: np.ndarray
    surface: Surface
    steps: list[np.ndarray]
    is_whole_grid: bool


def default_grid(sigma: float, n_axes: int) -> int:
    """Nodes σ/4 apart. In three or four columns, fewer if that lets the whole grid be searched."""
    fine = math.ceil(4 / sigma) + 1
    whole = int(_MOST_DEFAULT_NODES ** (1 / max(n_axes, 1)) + 1e-9)
    return min(fine, whole) if 2 * whole >= fine else fine


def _surface(
    rows: Rows, grid: Grid, bumps: Bumps, weight: float, seed: int
) -> tuple[Surface, bool]:
    """The heights of the whole grid if it can be held and summed, else of its occupied nodes."""
    n, width = rows.n_rows, rows.n_columns
    if grid.size * width <= _MOST_COORDINATES:
        lattice = bumps.lattice(grid.size, n)
        if lattice or work(grid.size, n, width) <= AFFORDABLE:
            points = grid.all_nodes()
            points *= grid.in_box(bumps.extent)
            if not lattice:
                return Surface(rows, bumps, points, bumps.at_points(rows, points, weight)), True
            axes = [
                np.linspace(0, e, c)
                for e, c in zip(bumps.extent, grid.counts, strict=True)
                if c > 1
            ]
            return Surface(rows, bumps, points, lattice.at_grid(rows, axes, weight)), True
    most = max(500, int(AFFORDABLE / 16 / work(1, n, width)))
    points = grid.in_box(grid.occupied_nodes(rows, most, seed)) * bumps.extent
    return Surface(rows, bumps, points, bumps.at_points(rows, points, weight)), False


def mountains(
    rows: Rows,
    count: int | None,
    *,
    sigma: float = 0.1,
    beta: float = 0.1,
    nodes: np.ndarray | None = None,
    exponential: bool = False,
    record: bool = False,
    seed: int = 0,
) -> tuple[Mountains, Grid]:
    """Take peaks until `count` of them win rows or, with None, until they fall low."""
    columns = finite_columns(rows)
    varies, to_box = columns.high > columns.low, inverse_ranges(columns.low, columns.high)
    grid = Grid(
        columns.low,
        columns.high,
        np.where(varies, default_grid(sigma, varies.sum()) if nodes is None else nodes, 1),
    )
    side = (math.log2(math.e) if exponential else math.sqrt(math.log2(math.e) / 2)) / sigma
    bumps = Bumps(columns.low, to_box * side, varies * side, exponential)
    surface, is_whole_grid = _surface(rows, grid, bumps, columns.table_weight, seed)

    def place(peaks: list[tuple[int, float]]) -> np.ndarray:
        return grid.low + surface.points[[index for index, _ in peaks]] / side * (
            grid.high - grid.low
        )

    def winners(peaks: list[tuple[int, float]]) -> list[tuple[int, float]]:
        labels = nearest_scaled(rows, place(peaks).astype(rows.dtype), to_box)
        sizes = rows.reduce(lambda block: np.bincount(labels(block), block.weights, len(peaks)))
        return [peak for peak, size in zip(peaks, sizes, strict=True) if size]

    bar, kept, taken = np.full(len(surface.points), -np.inf), [], 0
    steps = [surface.heights()] if record else []
    while len(kept) != count and (peak := surface.peak(bar)):
        report("centres", len(kept), count)
        surface.cut_down(*peak, beta / sigma)
        if count is None and not kept:
            bar[:] = _STOP * peak[1]
        bar[peak[0]], taken = np.inf, taken + 1
        kept.append(peak)
        if record:
            require_memory(
                16 * len(bar) * len(steps), "The recorded steps", "Turn record_steps off."
            )
            steps.append(surface.heights())
        if len(kept) == count:
            kept = winners(kept)
        if count and taken == 2 * count + 100 and is_whole_grid:
            # The peaks left are far from any row. An occupied node is sure to win some.
            occupied = grid.occupied_nodes(rows, len(bar), seed) @ np.append(
                np.cumprod(grid.counts[:0:-1])[::-1], 1
            )
            bar[np.setdiff1d(np.arange(len(bar)), occupied)] = np.inf
            surface.is_exact = False
    kept = kept if len(kept) == count else winners(kept)
    heights = np.array([height for _, height in kept])
    return Mountains(place(kept), heights, surface, steps, is_whole_grid), grid


def mountain_start(sample: Block, count: int) -> np.ndarray:
    """Up to `count` grid nodes to start another method from."""
    return mountains(MemoryRows(sample), count)[0].centres


class MountainClustering(PeakClusterer):
    """Mountain clustering: the centres are the peaks of the rows' density on a grid.

    Parameters
    ----------
    n_clusters : int or None, default=None
        None stops once a peak falls below 0.15 of the first. One that wins no row is passed over.
    sigma : float, default=0.1
        The width of a row's bump, as a share of each column's range.
    beta : float, default=0.1
        The width of a centre's cut.
    grid : int, array of shape (n_features,) or None, default=None
        Nodes an axis. None spaces them about sigma/4 apart.
    kernel : {"gaussian", "exponential"}, default="gaussian"
        "exponential" is the paper's exp(−d/sigma).
    record_steps : bool, default=False
        Keep the surface before each cut, and after the last, in `steps_`.
    random_state : int, Generator, RandomState or None, default=0
        Draws the occupied nodes, where there are too many.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters_, n_features)
        In the order found, in the data's units.
    heights_ : ndarray of shape (n_clusters_,)
        Each centre's height when it was taken.
    labels_ : array of shape (n_samples,)
        The nearest centre in the unit box. Lazy if the input was.
    n_clusters_ : int
    grid_ : ndarray of shape (n_features,)
        The nodes on each axis.
    n_landmarks_ : int or None
        If the whole grid was too large: how many occupied nodes were the candidates.
    is_exact_ : bool
        Whether the centres are surely those of the direct sum on the whole grid.
    steps_ : dict
        If recorded: "nodes", in the data's units, and "surface" of shape (cuts + 1, *grid_), or
        (cuts + 1, n_landmarks_).

    Examples
    --------
    >>> from shoal import MountainClustering
    >>> X = [[0.0], [0.0], [1.0], [9.0], [10.0]]
    >>> MountainClustering(grid=11).fit(X).labels_.tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        n_clusters: int | None = None,
        *,
        sigma: float = 0.1,
        beta: float = 0.1,
        grid: Any = None,
        kernel: str = "gaussian",
        record_steps: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.sigma = sigma
        self.beta = beta
        self.grid = grid
        self.kernel = kernel
        self.record_steps = record_steps
        self.random_state = random_state

    @threaded
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the centres. X is an array, a `Stream` or a Dask collection."""
        rows = self._training_rows(X)
        node_count = partial(check.whole_number, least=2, most=10**9)
        found, grid = mountains(
            rows,
            None if self.n_clusters is None else check.cluster_count(self.n_clusters, rows.n_rows),
            sigma=check.number("sigma", self.sigma, 1e-8),
            beta=check.number("beta", self.beta, 1e-8),
            nodes=None
            if self.grid is None
            else check.per_column("grid", self.grid, rows.n_columns, node_count),
            exponential=check.choice("kernel", self.kernel, "gaussian", "exponential")
            != "gaussian",
            record=check.flag("record_steps", self.record_steps),
            seed=check.new_seed(check.generator(self.random_state)),
        )
        surface, shortage = found.surface, "no other node of the grid wins a row"
        self._keep_centres(rows, found.centres, inverse_ranges(grid.low, grid.high), shortage)
        self.heights_, self.grid_ = found.heights, grid.counts
        self.n_landmarks_ = None if found.is_whole_grid else len(surface.points)
        self.is_exact_ = found.is_whole_grid and surface.is_exact
        if self.record_steps:
            shape = tuple(grid.counts) if found.is_whole_grid and rows.n_columns < 32 else (-1,)
            nodes = grid.low + surface.points * inverse_ranges(0 * grid.low, surface.bumps.scale)
            self.steps_ = {
                "nodes": nodes,
                "surface": np.reshape(found.steps, (len(found.steps), *shape)),
            }
        return self
