"""Every estimate of the heights lies within the error that it claims."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from shoal.cluster.density import Bumps, near
from shoal.rows import as_rows


@pytest.fixture(params=[1, 2, 3, 4])
def case(request):
    rng, width = np.random.default_rng(0), request.param
    X = np.vstack([rng.random((1500, width)), 0.5 + rng.normal(size=(900, width)) / 300])
    X[:2], weights = np.arange(2)[:, None], rng.uniform(0, 2, len(X))
    bumps = Bumps(np.zeros(width), np.full(width, 4.0), np.full(width, 4.0))
    truth = np.exp2(-cdist(4 * X, 4 * X, "sqeuclidean")) @ weights
    return as_rows(X, weights), bumps, 4 * X, truth, weights.sum()


def assert_bounded(estimate, truth, useful):
    assert (np.abs(estimate.heights - truth) <= estimate.error + 1e-13 * truth).all()
    assert np.median(estimate.error) < useful * truth.max()


def test_direct_sums(case):
    rows, bumps, points, truth, weight = case
    np.testing.assert_allclose(bumps.exact(rows, points[:7]), truth[:7], rtol=1e-13)
    assert_bounded(bumps.at_points(rows, points, weight), truth, 1e-3)
    assert_bounded(bumps.at_own_rows(rows.gather()), truth, 1e-3)


def test_the_lattice(case):
    rows, bumps, _, truth, weight = case
    assert_bounded(bumps.lattice(1e6, 10**6).at_own_rows(rows, weight), truth, 1e-4)


def test_the_local_expansion(case):
    rows, bumps, points, truth, _ = case
    estimate = near(rows, bumps, points[-1], points)
    assert (np.abs(estimate.heights - truth) <= estimate.error).all()
    assert np.median(estimate.error[1500:]) < 1e-4 * truth.max()
