"""A weighted graph, its connected components, and the low end of its Laplacian's spectrum."""

import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.exceptions import ConvergenceWarning

from shoal.graph.eigensolver import Eigenpairs, lowest_eigenpairs, thin_eigenpairs
from shoal.maps.eigen import complete_basis, fix_signs

LAPLACIANS = ("symmetric", "random_walk", "unnormalized")
_UNRESOLVED = 1e-5  # of the norm: float32 leaves the eigenvectors of lower values mixed


@dataclass(frozen=True, eq=False)
class Laplacian:
    """I − D^−½·W·D^−½ ("symmetric"), I − D⁻¹W ("random_walk") or D − W ("unnormalized").

    The first two have the same eigenvalues, and eigenvectors that differ by a factor D^½.
    """

    kind: str
    affinity: Any  # W: symmetric float32 CSR, with no empty row
    counts: np.ndarray  # the rows that each node stands for
    points: np.ndarray | None = None  # where the nodes are, if that is known

    @cached_property
    def degrees(self) -> np.ndarray:
        return np.add.reduceat(self.affinity.data, self.affinity.indptr[:-1], dtype=np.float64)

    @cached_property
    def components(self) -> np.ndarray:
        """Each node's connected component. In a symmetric graph strong ones need no transpose."""
        return connected_components(self.affinity, connection="strong")[1]

    @property
    def n_components(self) -> int:
        return int(self.components.max()) + 1

    @property
    def _masses(self) -> np.ndarray:
        """M in (D − W)·u = λ·M·u. The solver works on the symmetric form, v = M^½·u."""
        return self.counts.astype(np.float64) if self.kind == "unnormalized" else self.degrees

    @cached_property
    def null(self) -> Any:
        """The eigenvectors of eigenvalue 0, one for each component, as sparse columns."""
        shares = self._masses / np.bincount(self.components, self._masses)[self.components]
        return sparse.csr_array((np.sqrt(shares), self.components, np.arange(len(shares) + 1)))

    def _matrix(self, dtype: Any) -> Any:
        """The symmetric form, M^−½·(D − W)·M^−½."""
        W, stretch = self.affinity, self._masses**-0.5
        cells = W.data * np.repeat(-stretch, np.diff(W.indptr)) * stretch[W.indices]
        matrix = sparse.csr_array((cells.astype(dtype), W.indices, W.indptr), W.shape)
        return matrix + sparse.diags_array((self.degrees / self._masses).astype(dtype))

    def eigenpairs(
        self, count: int, tol: float, rng: np.random.Generator, warn: bool = True
    ) -> Eigenpairs:
        """Up to `count` of the lowest pairs past those of `null`, in the symmetric form."""
        count = max(0, min(count, len(self.counts) - self.n_components))
        ceiling = 2 * (self.degrees / self._masses).max()
        pairs = lowest_eigenpairs(
            self._matrix(np.float32), self.null, count, rng, ceiling=ceiling, tol=tol
        )
        if count and (pairs.values[-1] < _UNRESOLVED * ceiling or not pairs.converged):
            pairs = thin_eigenpairs(self._matrix(np.float64), self.null, count, rng) or pairs
        if warn and not pairs.converged:
            warnings.warn(
                f"The eigenvectors did not converge: a residual is {pairs.residuals.max():.1e} "
                f"where the eigenvalues reach {pairs.values[-1]:.1e}. "
                "Raise eigen_tol or n_neighbors.",
                ConvergenceWarning,
                stacklevel=2,
            )
        return pairs

    def own_vectors(self, vectors: np.ndarray) -> np.ndarray:
        """This Laplacian's eigenvectors, from those of the symmetric form."""
        return vectors if self.kind == "symmetric" else vectors / np.sqrt(self._masses)[:, None]

    def eigenmap(
        self, count: int, tol: float, rng: np.random.Generator, warn: bool = True
    ) -> tuple[np.ndarray, Eigenpairs]:
        """The `count` eigenvectors after the constant one, each with mean square 1 over the rows.

        Columns that a tiny graph cannot supply are zero.
        """
        contrasts = self._contrasts(min(count, self.n_components - 1))
        pairs = self.eigenpairs(count - contrasts.shape[1], tol, rng, warn)
        places = self.own_vectors(np.hstack([contrasts, pairs.vectors]))
        if places.size:
            places = fix_signs(places.T).T / np.sqrt(np.average(places**2, 0, self.counts))
        return np.pad(places, [(0, 0), (0, count - places.shape[1])]), pairs

    def _contrasts(self, count: int) -> np.ndarray:
        """Null vectors other than the constant one. Any will do, so they follow the components'
        principal axes, which keeps near components near."""
        if count == 0:
            return np.empty((len(self.counts), 0))
        roots = np.sqrt(self._masses)
        basis = (self.null.T @ roots)[:, None] / np.linalg.norm(roots)
        if self.points is not None:
            centres = self.null.T @ (self.points * roots[:, None])
            axes, spreads, _ = np.linalg.svd(centres - basis @ (basis.T @ centres), False)
            basis = np.hstack([basis, axes[:, spreads > 1e-9 * np.abs(centres).max()][:, :count]])
        return self.null @ complete_basis(basis, count + 1)[:, 1:]
