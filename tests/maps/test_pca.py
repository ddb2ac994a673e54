import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.datasets import load_iris

from shoal import PCA, ShoalError
from shoal.maps import pca
from shoal.maps.eigen import krylov_eigenpairs
from shoal.rows import as_rows


def plain_pca(X, weights=None):
    X = X.astype(float)
    variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(X.T, aweights=weights)))
    return variances[::-1], axes.T[::-1], X - np.average(X, axis=0, weights=weights)


@given(st.integers(0, 999), st.integers(4, 90), st.integers(1, 70), st.booleans(), st.booleans())
def test_matches_the_covariance_s_eigenvectors(seed, n, width, weighted, as_sparse):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, width)) @ rng.normal(size=(width, width)) + 5
    weights, count = (
        rng.uniform(0.1, 2, n) if weighted else None,
        rng.integers(1, min(n - 1, width) + 1),
    )
    model = PCA(count)
    scores = model.fit_transform(sparse.csr_array(X) if as_sparse else X, sample_weight=weights)
    variances, axes, centred = plain_pca(X, weights)
    np.testing.assert_allclose(model.explained_variance_, variances[:count], rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(
        model.explained_variance_ratio_, variances[:count] / variances.sum(), atol=1e-9
    )
    np.testing.assert_allclose(np.abs(np.vecdot(model.components_, axes[:count])), 1, atol=1e-6)
    np.testing.assert_allclose(scores, centred @ model.components_.T, atol=1e-9)
    assert (model.components_.max(axis=1) == np.abs(model.components_).max(axis=1)).all()


@pytest.mark.parametrize(("dtype", "tolerance"), [(np.float32, 1e-4), (np.float64, 1e-9)])
def test_dense_products_match_the_scatter_matrix(blobs, dtype, tolerance):
    X, weights = blobs(3000, 150, 6, dtype=dtype) + 1000, np.arange(3000) % 3
    found = pca._by_products(as_rows(X, weights), 4, np.random.default_rng(0))
    exact = pca._by_scatter(as_rows(X, weights), 4)
    np.testing.assert_allclose(found.squares, exact.squares, rtol=tolerance)
    np.testing.assert_allclose(np.abs(np.vecdot(found.axes, exact.axes)), 1, rtol=tolerance)


def test_krylov_finds_repeated_and_crowded_eigenvalues():
    values = np.r_[5, 5, 5, np.linspace(4.9, 0, 400)]
    found, _ = krylov_eigenpairs(
        lambda v: values[:, None] * v, 403, 5, np.random.default_rng(0), 1e-16
    )
    np.testing.assert_allclose(found, values[:5])


def test_iris_matches_r():
    variances = PCA().fit(load_iris().data).explained_variance_
    np.testing.assert_allclose(variances, [4.2282417, 0.2426707, 0.0782095, 0.0238351], atol=1e-7)


def test_two_float32_rows_far_from_the_origin():
    model = PCA(1).fit(np.array([[30000, 30002], [30002, 30000]], np.float32))
    assert model.explained_variance_[0] == pytest.approx(4)
    np.testing.assert_allclose(model.components_, [[0.7071, -0.7071]], atol=1e-4)


def test_many_float32_rows_far_from_the_origin(blobs):
    X = blobs(200_000, 20, dtype=np.float32) + 1e4
    model, (variances, _, centred) = PCA(3), plain_pca(X)
    scores = model.fit_transform(X)
    assert scores.dtype == np.float32
    np.testing.assert_allclose(model.explained_variance_, variances[:3], rtol=1e-5)
    np.testing.assert_allclose(scores, centred @ model.components_.T, atol=1e-4)


def test_a_tiny_column_beside_a_huge_one_keeps_its_component():
    X = np.random.default_rng(0).normal(size=(500, 3)) * [1e8, 1, 0]
    model = PCA().fit(X)
    np.testing.assert_allclose(model.explained_variance_, [1e16, 1, 0], rtol=0.2)
    np.testing.assert_allclose(model.components_, np.eye(3), atol=1e-6)


def test_every_place_gives_the_in_memory_answer(placed, blobs):
    X, model = blobs(), PCA(2)
    scores = model.fit_transform(placed(X))
    np.testing.assert_allclose(np.asarray(scores), PCA(2).fit_transform(X), atol=1e-9)
    np.testing.assert_allclose(
        np.asarray(model.inverse_transform(scores)), model.inverse_transform(np.asarray(scores))
    )


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("share", [0.3, 0.999])
def test_a_share_of_variance_picks_the_fewest_components(blobs, convert, share):
    X = blobs(width=40)
    ratios = PCA(share).fit(convert(X)).explained_variance_ratio_
    assert ratios[:-1].sum() <= share < ratios.sum()


@pytest.mark.parametrize("shape", [(50, 4), (4, 50)])
def test_whitened_scores_restore_the_rows(shape):
    X = np.random.default_rng(0).normal(size=shape)
    model = PCA(whiten=True)
    scores = model.fit_transform(X)
    np.testing.assert_allclose(scores.var(axis=0, ddof=1), [1, 1, 1, shape[0] > 4], atol=1e-9)
    np.testing.assert_allclose(model.components_ @ model.components_.T, np.eye(4), atol=1e-9)
    np.testing.assert_allclose(model.inverse_transform(scores), X, atol=1e-9)


def test_constant_rows_give_zeros():
    model = PCA(2, whiten=True)
    assert not model.fit_transform(np.full((500, 3), 7.3)).any()
    assert not model.explained_variance_ratio_.any()


@pytest.mark.parametrize("count", [0, 5, 1.5, "mle", True])
def test_impossible_counts_are_refused(count):
    with pytest.raises(ShoalError, match="n_components"):
        PCA(count).fit(load_iris().data)
