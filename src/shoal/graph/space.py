"""The space in which neighbours are found: float32, centred, scaled and, if wide, projected."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from shoal.graph.search import EXACT_WORK
from shoal.maps.pca import principal_components
from shoal.maps.projection import project
from shoal.rows import Block, MemoryRows, as_rows
from shoal.rows.base import float_type
from shoal.rows.budget import require_memory
from shoal.rows.distances import dense, unit_rows
from shoal.rows.statistics import check_block

_SAMPLE_ROWS = 6000
_FARTHEST = 1e15  # in spreads; squares of it still sum in float32


@dataclass(frozen=True, eq=False)
class Space:
    """x ↦ ((x − mean) · axesᵀ − origin) · scale, after scaling x to length 1 for cosines."""

    cosine: bool
    mean: np.ndarray | None = None
    axes: np.ndarray | None = None  # None keeps the columns
    origin: Any = 0.0
    scale: float = 1.0

    def place(self, block: Block) -> np.ndarray:
        """The rows as points. Refuses NaN and infinity."""
        with np.errstate(over="ignore"):
            points = self._coordinates(block)
            points -= self.origin
            points *= self.scale
        # Adding zero turns −0 into 0, so that equal points have equal bytes.
        return np.clip(points, -_FARTHEST, _FARTHEST).astype(np.float32) + np.float32(0)

    def _coordinates(self, block: Block) -> np.ndarray:
        check_block(block)
        X = unit_rows(block.X) if self.cosine else block.X
        if self.mean is None or self.axes is None:
            return dense(X)
        return dense(project(as_rows(X), self.mean, self.axes))

    def place_all(self, block: Block) -> np.ndarray:
        """`place` on all threads."""
        width = block.X.shape[1] if self.axes is None else len(self.axes)
        return MemoryRows(block).map(self.place, np.float32, width)


def fit_space(
    table: Block, cosine: bool, most_columns: int | None, rng: np.random.Generator
) -> tuple[Space, float]:
    """The space for these rows, and the share of their variance that it keeps."""
    (n, width), space, kept = table.X.shape, Space(cosine), 1.0
    sample = table.pick(np.sort(rng.permutation(n)[:_SAMPLE_ROWS]))
    if most_columns and most_columns < min(n, width) and n * n * width > EXACT_WORK:
        X = unit_rows(sample.X) if cosine else sample.X
        found = principal_components(as_rows(X.astype(float_type(X.dtype))), most_columns, rng)
        space = Space(cosine, found.mean, found.axes)
        total = found.column_squares.sum()
        kept = min(float(found.squares.sum() / total), 1.0) if total else 1.0
    else:
        advice = "Lower max_dimensions or max_landmarks."
        require_memory(24 * n * width, f"Searching {n:,} rows of {width:,} columns", advice)
    # Medians, because one far row must not cost the others their precision.
    coordinates = space._coordinates(sample.pick(slice(0, None, max(1, len(sample) // 1000))))
    origin = np.quantile(coordinates, 0.5, axis=0, method="lower")
    reach = np.abs(coordinates / 2 - origin / 2).max(axis=1)
    spread = np.median(reach[reach > 0]) if reach.any() else 1.0
    scale = 2.0 ** -np.clip(math.frexp(spread)[1], -1000, 1000)
    return replace(space, origin=origin, scale=float(scale)), kept
