"""Filling a row's gaps from its other values: the conditional mean of a Gaussian."""

import numpy as np

from shoal.rows import as_rows
from shoal.rows.statistics import moments

MOST_COLUMNS = 1024  # past this, a gap gets its column's mean
_CHUNK_CELLS = 1 << 20


def fill_gaps(X: np.ndarray, mean: np.ndarray, precision: np.ndarray | None) -> None:
    """Replace NaN in place, by μ_g − Λ_gg⁻¹ Λ_gk (x_k − μ_k).

    Λ is the `precision`, the inverse covariance; g are a row's gaps, and k its known values.
    """
    gaps = np.isnan(X)
    np.copyto(X, mean, where=gaps)
    if precision is None:
        return
    counts = gaps.sum(axis=1)
    for count in np.unique(counts[counts > 0]):
        alike = np.flatnonzero(counts == count)
        for rows in np.array_split(alike, len(alike) * count**2 // _CHUNK_CELLS + 1):
            columns = np.nonzero(gaps[rows])[1].reshape(-1, count)
            pull = np.take_along_axis((X[rows] - mean) @ precision, columns, axis=1)
            among = precision[columns[:, :, None], columns[:, None, :]]
            X[rows[:, None], columns] -= np.linalg.solve(among, pull[..., None])[..., 0]


def fit_gaps(sample: np.ndarray, mean: np.ndarray) -> np.ndarray | None:
    """The inverse covariance of rows that may have gaps, by filling and measuring in turn."""
    precision, (n, width) = None, sample.shape
    if width > MOST_COLUMNS or width == 0:
        return None
    for _ in range(4 if np.isnan(sample).any() else 1):
        fill_gaps(filled := sample.astype(np.float32), mean, precision)
        covariance = moments(as_rows(filled)).scatter / n
        # The ridge grows as the rows get few for the columns.
        variances = covariance.diagonal()
        ridge = (1e-3 + width / n) * np.where(variances > 0, variances, variances.max() or 1)
        precision = np.linalg.inv(covariance + np.diag(ridge))
    return precision
