"""Checks shared by the maps that take a matrix of distances or of kernel values."""

import numpy as np

from shoal.errors import ShoalError
from shoal.rows import Block, Rows
from shoal.rows.statistics import check_block


def require_square(rows: Rows, what: str) -> None:
    """Refuse a precomputed matrix that does not pair every row with every row."""
    if rows.n_rows != rows.n_columns:
        raise ShoalError(
            f"A matrix of precomputed {what} must be square, "
            f"not {rows.n_rows:,} by {rows.n_columns:,}."
        )


def require_symmetric(matrix: np.ndarray, what: str) -> None:
    """Refuse a square matrix that differs from its transpose by more than rounding."""
    allowed = 1e-4 * max(matrix.max(), -matrix.min())
    for start in range(0, len(matrix), 256):
        span = slice(start, start + 256)
        if np.abs(matrix[span] - matrix[:, span].T).max() > allowed:
            raise ShoalError(f"A matrix of precomputed {what} must be symmetric, and X is not.")


def check_distances(block: Block) -> None:
    """Refuse NaN, infinity and negative distances."""
    check_block(block)
    if (least := block.X.min()) < 0:
        raise ShoalError(f"Negative values in data: a distance cannot be {least:g}.")
