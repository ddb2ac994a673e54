"""Starting centres: rows that are spread over the whole table."""

import math
from typing import Any

import numpy as np

from shoal.cluster.assignment import Centres
from shoal.errors import ShoalError
from shoal.estimators.parameters import new_seed, refuse
from shoal.progress import report
from shoal.rows import Block, MemoryRows, Rows
from shoal.rows.distances import dense, distances_from, unit_rows

_ROUGH_CENTRES = 32
_SMALL_CELLS = 1 << 18


def _as_points(X: np.ndarray, cosine: bool) -> np.ndarray:
    return unit_rows(dense(X)) if cosine else dense(X)


def random_rows(
    rows: Rows, count: int, rng: np.random.Generator, cosine: bool = False
) -> np.ndarray:
    """`count` rows drawn by weight. They repeat only if too few rows have any."""
    points = _as_points(rows.sample(count, new_seed(rng)).X, cosine)
    return np.resize(points, (count, rows.n_columns))


def plus_plus(
    sample: Block, count: int, rng: np.random.Generator, cosine: bool = False
) -> np.ndarray:
    """Greedy k-means++: draw a few rows by w·d² to the centres so far, and keep the best one."""
    X = unit_rows(sample.X) if cosine else sample.X
    parts = MemoryRows(Block(X)).caching()
    gaps = np.full(len(sample), np.inf)
    chances = sample.weighted(np.ones(len(sample)))
    chosen: list[np.ndarray] = []
    for number in range(count):
        report("seeding", number, count)
        reach = np.cumsum(chances)
        draws = rng.random(2 + int(math.log(count)) if chosen else 1)
        if reach[-1] == 0:
            break
        points = dense(X[np.searchsorted(reach, (1 - draws) * reach[-1])])

        def try_out(part: Block, points: np.ndarray = points) -> np.ndarray:
            if not part.cache:
                part.cache["distances"] = distances_from(part.X)
            trial = part.cache["distances"](points)
            np.minimum(
                trial, gaps[part.start : part.start + len(part)].astype(trial.dtype), out=trial
            )
            return trial

        trials = np.hstack(list(parts.each(try_out)))
        best = np.argmin(
            trials.sum(axis=1, dtype=float) if sample.weights is None else trials @ sample.weights
        )
        gaps[:] = trials[best]
        chances = sample.weighted(gaps)
        chosen.append(points[best])
    return np.resize(chosen, (count, X.shape[1]))


def coreset(
    rows: Rows, size: int, count: int, rng: np.random.Generator, cosine: bool = False
) -> Block:
    """A weighted sample that stands in for the table when looking for `count` centres.

    A uniform sample would miss a small, far group. Here half of a row's chance comes from its
    squared distance to some rough centres.
    """
    if size >= rows.n_rows:
        return rows.gather()
    pilot = rows.sample(min(size, 256 + 4 * count), new_seed(rng))
    rough = Centres.at(plus_plus(pilot, min(count, _ROUGH_CENTRES), rng, cosine), rows, cosine)
    typical = np.average(rough.assign(pilot).costs(pilot), weights=pilot.weights) or 1e-300
    return rows.sample(
        size, new_seed(rng), lambda block: rough.assign(block).costs(block) + typical
    )


def seeding_size(rows: Rows, count: int) -> int:
    """How many rows stand in for the table: 200 a centre, but a small share of a large table."""
    affordable = max(rows.n_rows // 10, _SMALL_CELLS // rows.n_columns, 8 * count)
    return min(max(8192, 200 * count), affordable)


def given_centres(init: Any, rows: Rows, count: int) -> np.ndarray:
    """The user's starting centres, checked."""
    try:
        points = dense(init)
    except (TypeError, ValueError):
        refuse("init", init, "a method's name or an array of centres")
    if points.shape != (count, rows.n_columns):
        raise ShoalError(
            f"init has shape {points.shape}, but {count} centres in {rows.n_columns} columns "
            f"need {(count, rows.n_columns)}."
        )
    if not np.isfinite(points).all():
        raise ShoalError("init holds NaN or infinity.")
    return points
