"""The kernels k(x, y) of kernel PCA, and sums of them: Σⱼ weightⱼ · k(x, landmarkⱼ)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from shoal.errors import ShoalError
from shoal.kernels.gaussians import mix_gaussians
from shoal.kernels.panels import STRIP
from shoal.kernels.vectors import aligned_zeros, lane_count
from shoal.rows import Block
from shoal.rows.distances import unit_rows
from shoal.rows.statistics import check_block, fail_on_values

NAMES = ("rbf", "poly", "linear", "sigmoid", "cosine", "precomputed")
_CHUNK_CELLS = 1 << 18


@dataclass(frozen=True)
class Similarity:
    """A kernel. For "precomputed", a row is its kernel values and a landmark is a column number."""

    kind: Any  # one of NAMES, or a function of two blocks of rows
    gamma: float
    degree: float
    coef0: float
    origin: np.ndarray  # centring makes "rbf" and "linear" blind to a shift, so they start here

    @property
    def is_definite(self) -> bool:
        """Whether every matrix of this kernel is known to be positive semi-definite."""
        is_plain_poly = self.kind == "poly" and self.coef0 >= 0 and self.degree % 1 == 0
        return is_plain_poly or self.kind in ("rbf", "linear", "cosine")

    def prepare(self, X: np.ndarray) -> np.ndarray:
        """Rows as `between` and `own` take them, in float64."""
        if self.kind in ("rbf", "linear"):
            return X - self.origin
        X = np.asarray(X, np.float64)
        return unit_rows(X) if self.kind == "cosine" else X

    def own(self, A: np.ndarray) -> np.ndarray:
        """k(a, a) for each prepared row, of a definite kernel."""
        return np.ones(len(A)) if self.kind == "rbf" else self._finish(_squares(A))

    def between(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """k(a, b) for prepared rows: (len(A), len(B))."""
        if self.kind == "precomputed":
            return A[:, B]
        if callable(self.kind):
            values = np.array(self.kind(A, B), np.float64)
            if values.shape != (len(A), len(B)):
                raise ShoalError(
                    f"Given blocks of {len(A):,} and {len(B):,} rows, the kernel must return a "
                    f"value for each pair, but its result has the shape {values.shape}."
                )
            return _finite(values)
        values = A @ B.T
        if self.kind == "rbf":
            values -= _squares(A)[:, None] / 2
            values -= _squares(B) / 2
        return self._finish(values)

    @np.errstate(over="ignore", invalid="ignore")
    def _finish(self, values: np.ndarray) -> np.ndarray:
        """From dot products (for "rbf", less half of both squared lengths) to kernel values."""
        if self.kind == "rbf":
            values *= 2 * self.gamma
            np.exp(values.clip(-100, 0, out=values), out=values)
        elif self.kind == "poly":
            values = (self.gamma * values + self.coef0) ** self.degree
        elif self.kind == "sigmoid":
            np.tanh(self.gamma * values + self.coef0, out=values)
        return _finite(values)

    def mixer(self, landmarks: np.ndarray, weights: np.ndarray) -> Callable[[Block], np.ndarray]:
        """The function from a block to k(rows, landmarks) · weightsᵀ. It refuses NaN."""
        if self.kind == "rbf":
            return self._gaussian_mixer(landmarks, weights)
        size = max(64, _CHUNK_CELLS // len(landmarks))

        def mix(block: Block) -> np.ndarray:
            check_block(block)
            parts = (self.prepare(block.X[i : i + size]) for i in range(0, len(block), size))
            return np.vstack([self.between(part, landmarks) @ weights.T for part in parts])

        return mix

    def rounding(self, landmarks: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """About how far off each sum would be, were it computed in float32."""
        reach = self.gamma * _squares(landmarks).max() if self.kind == "rbf" else np.inf
        return np.finfo(np.float32).eps * (1 + reach) * (np.linalg.norm(weights, axis=1) + 1e-300)

    def _gaussian_mixer(
        self, landmarks: np.ndarray, weights: np.ndarray
    ) -> Callable[[Block], np.ndarray]:
        """It works in the number type of the weights."""
        dtype, count, width = weights.dtype, len(weights), landmarks.shape[1]
        scale = np.full(width, math.sqrt(2 * self.gamma / math.log(2)))
        spare = -len(landmarks) % STRIP
        points = np.pad(landmarks * scale, ((0, spare), (0, 0))).astype(dtype, order="C")
        weights = np.ascontiguousarray(np.pad(weights, ((0, -count % STRIP), (0, spare))))
        fixed = self.origin, scale, points, (_squares(points) / 2).astype(dtype), weights

        def mix(block: Block) -> np.ndarray:
            panels = aligned_zeros((1, width, lane_count(dtype)), dtype)
            values = aligned_zeros((len(points) + STRIP, lane_count(dtype)), dtype)
            mix_gaussians(block.X, *fixed, panels, values, out := np.empty((len(block), count)))
            if not np.isfinite(out[:, 0]).all():
                fail_on_values(block)
            return out

        return mix


def _squares(A: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", A, A, dtype=np.float64)


def _finite(values: np.ndarray) -> np.ndarray:
    if not np.isfinite(values).all():
        raise ShoalError(
            "The kernel gave NaN or infinity on these rows. Rescale them, or change its parameters."
        )
    return values
