"""Squared Euclidean distances between rows and points."""

import numpy as np

from shoal.kernels.jit import kernel, step
from shoal.kernels.panels import distances_to_four
from shoal.kernels.vectors import lanes, store


@kernel
def _fill_distances(panels: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    for p in range(len(panels)):
        for first in range(0, len(points), 4):
            four = distances_to_four(panels, p, points, first)
            for j in range(min(4, len(points) - first)):
                store(out, (first + j) * out.shape[1] + p * lanes(out), four[j])


def panel_distances(panels: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Squared distances, (points, rows in the panels), padding lanes included."""
    out = np.empty((len(points), len(panels) * panels.shape[2]), panels.dtype)
    _fill_distances(panels, np.array(points, panels.dtype, order="C"), out)
    return out


@step
def squared_distance(
    X: np.ndarray, i: int, stretch: np.ndarray, points: np.ndarray, j: int
) -> float:
    """From X[i] (times stretch[i], unless that is empty) to points[j], in float64."""
    factor, squared = stretch[i] if len(stretch) else 1.0, 0.0
    for f in range(X.shape[1]):
        gap = X[i, f] * factor - points[j, f]
        squared += gap * gap
    return squared


@kernel
def own_distances(
    X: np.ndarray, stretch: np.ndarray, points: np.ndarray, labels: np.ndarray, out: np.ndarray
) -> None:
    """Each row's `squared_distance` to the point that its label names."""
    for i in range(len(X)):
        out[i] = squared_distance(X, i, stretch, points, np.uint32(labels[i]))
