import numpy as np
import pytest
import scipy.linalg
from scipy import sparse
from sklearn.datasets import make_blobs
from sklearn.exceptions import ConvergenceWarning

import shoal
from shoal.graph import eigensolver
from shoal.graph.laplacian import LAPLACIANS, Laplacian
from shoal.graph.spectrum import graph_laplacian


def cycle(n):
    step = sparse.eye_array(n, k=1) + sparse.eye_array(n, k=1 - n)
    return Laplacian("symmetric", (step + step.T).astype(np.float32).tocsr(), np.ones(n))


@pytest.mark.parametrize("kind", LAPLACIANS)
@pytest.mark.parametrize(("n", "count"), [(90, 5), (600, 5), (600, 30)])
def test_pairs_match_a_dense_solver(kind, n, count):
    X = make_blobs(n, centers=[[0, 0], [4, 0], [90, 0]], random_state=0)[0]
    laplacian = graph_laplacian(shoal.neighbor_graph(X), 15, "local", kind)
    W = laplacian.affinity.toarray().astype(float)
    L, D = np.diag(W.sum(axis=1)) - W, np.diag(W.sum(axis=1))
    if kind == "symmetric":
        L = L / np.sqrt(np.outer(D.diagonal(), D.diagonal()))
    masses = D if kind == "random_walk" else np.eye(n)
    expected = scipy.linalg.eigvalsh(L, masses)[2 : 2 + count]
    pairs = laplacian.eigenpairs(count, 1e-4, np.random.default_rng(0))
    vectors = laplacian.own_vectors(pairs.vectors)
    assert pairs.converged
    assert laplacian.n_components == 2
    np.testing.assert_allclose(pairs.values, expected, rtol=1e-3, atol=1e-6)
    np.testing.assert_allclose(L @ vectors, masses @ vectors * pairs.values, atol=1e-3)
    np.testing.assert_allclose(vectors.T @ masses @ vectors, np.eye(count), atol=1e-4)


def test_repeated_eigenvalues_are_all_found(monkeypatch):
    monkeypatch.setattr(eigensolver, "_SPAN_EDGES", 100)
    pairs = cycle(1000).eigenpairs(6, 1e-3, np.random.default_rng(0))
    expected = 1 - np.cos(2 * np.pi * np.array([1, 1, 2, 2, 3, 3]) / 1000)
    np.testing.assert_allclose(pairs.values, expected, rtol=1e-2)


def test_eigenvalues_below_float32_rounding_are_resolved():
    pairs = cycle(20_000).eigenpairs(4, 1e-3, np.random.default_rng(0))
    expected = 1 - np.cos(2 * np.pi * np.array([1, 1, 2, 2]) / 20_000)
    np.testing.assert_allclose(pairs.values, expected, rtol=1e-5)


def test_failure_to_converge_is_reported_with_true_residuals(monkeypatch):
    monkeypatch.setattr(eigensolver, "_HIGHEST_DEGREE", 1)
    monkeypatch.setattr(eigensolver, "_WIDEST_BAND", 0)
    laplacian = cycle(2000)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        pairs = laplacian.eigenpairs(3, 1e-3, np.random.default_rng(0))
    misses = pairs.vectors * (1 - pairs.values) - laplacian.affinity @ pairs.vectors / 2
    assert not pairs.converged
    np.testing.assert_allclose(pairs.residuals, np.linalg.norm(misses, axis=0), rtol=1e-3)
