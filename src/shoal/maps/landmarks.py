"""The leading directions of a kernel's feature space, as weights on a few landmark rows."""

from typing import NamedTuple

import numpy as np
import scipy.linalg

from shoal.maps.eigen import krylov_eigenpairs, leading_eigenpairs
from shoal.maps.similarity import Similarity
from shoal.progress import report
from shoal.rows.threads import in_order

_BLOCK, _MANY = 128, 512
_SLICE_ROWS = 512
_EPSILON = float(np.finfo(np.float64).eps)


class Directions(NamedTuple):
    """Orthonormal directions in feature space. A row's scores are k(row, landmarks) · weightsᵀ."""

    chosen: np.ndarray  # (m,): which rows of the sample are the landmarks
    weights: np.ndarray  # (count, m)
    variances: np.ndarray  # (count,): of the sample's scores, descending; 0 past the kernel's rank
    means: np.ndarray  # (count,): of the sample's scores
    total: float  # the sample's variance along all directions
    missed: float  # the part of it that a row outside the sample would lose


def _slices(n: int) -> list[slice]:
    return [slice(start, start + _SLICE_ROWS) for start in range(0, n, _SLICE_ROWS)]


def kernel_matrix(similarity: Similarity, sample: np.ndarray, points: np.ndarray) -> np.ndarray:
    """k(sample, points), computed on the pool."""
    matrix = np.empty((len(sample), len(points)))

    def fill(span: slice) -> None:
        matrix[span] = similarity.between(sample[span], points)

    for done, _ in enumerate(in_order(fill, _slices(len(sample)))):
        report("kernel matrix", done * _SLICE_ROWS, len(sample))
    return matrix


def exact_directions(matrix: np.ndarray, count: int, rng: np.random.Generator) -> Directions:
    """The eigenvectors of the centred kernel matrix, which is overwritten. Any kernel will do."""
    n, means = len(matrix), matrix.mean(axis=0)
    noise = 1000 * n * _EPSILON * max(matrix.max(), -matrix.min())
    matrix -= means
    matrix -= (means - means.mean())[:, None]

    def multiply(vectors: np.ndarray) -> np.ndarray:
        return np.vstack(list(in_order(lambda span: matrix[span] @ vectors, _slices(n))))

    if n > 400 + 30 * count:
        values, vectors = krylov_eigenpairs(multiply, n, count, rng, _EPSILON)
    else:
        values, vectors = leading_eigenpairs(matrix, min(count, n))
    values = np.where(values > noise, values, 0)
    # Weights that sum to 0 centre the landmarks, so a new row needs only a constant taken off.
    weights = ((vectors - vectors.mean(axis=0)) / np.sqrt(np.where(values > 0, values, np.inf))).T
    total = max(matrix.trace(), values.sum()) / n
    return Directions(
        np.arange(n), weights, values / n, weights @ means, total, total - values.sum() / n
    )


class _Cholesky:
    """K ≈ FFᵀ over a sample, grown a block of pivots at a time. `left` is the diagonal of the rest.

    Pivots are drawn with chances in proportion to `left` (randomly pivoted Cholesky: Chen, Epperly,
    Tropp and Webber, 2022), so small groups get landmarks and repeated rows do not.
    """

    def __init__(self, similarity: Similarity, sample: np.ndarray, most: int) -> None:
        self.similarity, self.sample = similarity, sample
        self.left = similarity.own(sample)
        self.noise = 1e-11 * self.left
        self.factor, self.chosen = np.empty((most, len(sample))).T, np.empty(0, np.intp)

    def grow(self, rng: np.random.Generator) -> bool:
        """Add pivots. False if there is no room, or nothing is left but rounding."""
        m, is_open = len(self.chosen), self.left > self.noise
        if not (count := min(_BLOCK, self.factor.shape[1] - m, np.count_nonzero(is_open))):
            return False
        drawn = np.argsort(-self.left * is_open / rng.exponential(size=len(self.left)))[:count]
        known, points = self.factor[drawn, :m], self.sample[drawn]
        rest = self.similarity.between(points, points) - known @ known.T
        least = max(self.noise[drawn].min(), 1e-6 * rest.diagonal().max())
        root, order, rank, _ = scipy.linalg.lapack.dpstrf(rest, tol=least, lower=True)
        if not rank:
            return False
        kept = order[:rank] - 1
        inverse = scipy.linalg.solve_triangular(root[:rank, :rank], np.eye(rank), lower=True).T
        known, points = known[kept], points[kept]

        def extend(span: slice) -> None:
            values = self.similarity.between(self.sample[span], points)
            columns = (values - self.factor[span, :m] @ known.T) @ inverse
            self.factor[span, m : m + rank] = columns
            self.left[span] -= np.einsum("ij,ij->i", columns, columns)

        list(in_order(extend, _slices(len(self.sample))))
        self.left[drawn[kept]] = 0
        self.chosen = np.append(self.chosen, drawn[kept])
        return True

    def principal_axes(self, width: int) -> tuple[np.ndarray, np.ndarray]:
        """The leading variances and axes (columns) of F's rows, by subspace iteration.

        F's first columns already hold most of its variance, so they are a start that needs few
        steps. Only the last few axes are left rough.
        """
        factor = self.factor[:, : len(self.chosen)]
        mean, basis = factor.mean(axis=0), np.eye(factor.shape[1], min(width, factor.shape[1]))

        def covariance_times(vectors: np.ndarray) -> np.ndarray:
            def part(span: slice) -> np.ndarray:
                return (centred := factor[span] - mean).T @ (centred @ vectors)

            return sum(in_order(part, _slices(len(factor))), 0 * vectors) / len(factor)

        for _ in range(2 if width < factor.shape[1] else 0):
            basis = scipy.linalg.qr(covariance_times(basis), mode="economic")[0]
        variances, turn = leading_eigenpairs(basis.T @ covariance_times(basis), basis.shape[1])
        return variances, basis @ turn

    def missed(self) -> float:
        """The mean of `left` over the rows that are no pivots, which stand for unseen ones."""
        return float(self.left.clip(0).sum() / max(len(self.left) - len(self.chosen), 1))


def pivoted_directions(
    similarity: Similarity,
    sample: np.ndarray,
    count: int,
    most: int,
    tol: float,
    rng: np.random.Generator,
) -> Directions:
    """The first `count` directions and their rivals, from as few of `most` landmarks as are enough.

    What m landmarks miss acts like a ridge of missed/m, which shrinks a variance v by about the
    share missed/(m·v). They are enough once that is under `tol` for the count-th direction,
    or well under it while they are still few and cheap.
    """
    cholesky, weakest, checked = _Cholesky(similarity, sample, most), 0.0, 0
    while cholesky.grow(rng):
        report("landmarks", m := len(cholesky.chosen), most)
        if m >= max(count, 2 * checked):  # variances only grow, so an old one errs on the safe side
            weakest, checked = cholesky.principal_axes(count + 13)[0][count - 1], m
        if cholesky.missed() < tol * min(1, m / _MANY) ** 2 * m * weakest:
            break
    if not (m := len(cholesky.chosen)):
        return Directions(np.zeros(1, np.intp), np.zeros((1, 1)), np.zeros(1), np.zeros(1), 0, 0)
    for extra in (45, 200):
        variances, axes = cholesky.principal_axes(count + extra)
        if rivals(variances, count) < count + extra:
            break
    factor = cholesky.factor[:, :m]
    mean = factor.mean(axis=0)
    is_real = variances > 100 * _EPSILON * (mean @ mean + variances[0])
    variances, axes = variances * is_real, axes * is_real
    weights = scipy.linalg.solve_triangular(factor[cholesky.chosen], axes, lower=True, trans="T").T
    total = similarity.own(sample).mean() - mean @ mean
    return Directions(cholesky.chosen, weights, variances, mean @ axes, total, cholesky.missed())


def rivals(variances: np.ndarray, count: int) -> int:
    """How many leading directions of a sample could make up the whole table's first `count`.

    A sample may mix up directions of like variance, but hardly ones of far less.
    """
    close = int(np.count_nonzero(variances > variances[:count][-1] / 6))
    return min(max(close, count + 9), len(variances))
