import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

from shoal import MountainClustering, ShoalError


def direct(X, count, grid, sigma=0.1, beta=0.1, kernel="gaussian"):
    def bump(d, width):
        return np.exp(-(d**2) / (2 * width**2) if kernel == "gaussian" else -d / width)

    def winners(chosen):
        return [chosen[i] for i in np.unique(cdist(Z, nodes[chosen]).argmin(axis=1))]

    low, span = X.min(axis=0), np.ptp(X, axis=0)
    Z = (X - low) / span
    nodes = np.array(list(itertools.product(np.linspace(0, 1, grid), repeat=X.shape[1])))
    surfaces = [bump(cdist(nodes, Z), sigma).sum(axis=1)]
    chosen = []
    free = np.ones(len(nodes), bool)
    while len(chosen) != count and free.any():
        best = np.where(free, surfaces[-1], -np.inf).argmax()
        if count is None and surfaces[-1][best] < 0.15 * surfaces[0].max():
            break
        free[best] = False
        surfaces.append(
            surfaces[-1] - surfaces[-1][best] * bump(cdist(nodes, nodes[[best]])[:, 0], beta)
        )
        chosen = winners([*chosen, best]) if len(chosen) + 1 == count else [*chosen, best]
    chosen = winners(chosen)
    return low + nodes[chosen] * span, cdist(Z, nodes[chosen]).argmin(axis=1), np.array(surfaces)


@given(
    st.integers(0, 999),
    st.sampled_from([40, 3000]),
    st.sampled_from([(1, 50), (2, 7), (2, 45), (3, 12), (5, 4)]),
    st.sampled_from([None, 4]),
    st.sampled_from([(0.1, 0.1), (0.05, 0.12), (0.3, 0.2)]),
    st.sampled_from(["gaussian", "exponential"]),
)
def test_the_centres_are_those_of_the_direct_sum(seed, n, shape, count, widths, kernel):
    rng, (width, grid) = np.random.default_rng(seed), shape
    X = rng.normal(size=(5, width))[rng.integers(5, size=n)] * 3 + rng.normal(size=(n, width))
    model = MountainClustering(
        count, sigma=widths[0], beta=widths[1], grid=grid, kernel=kernel, record_steps=True
    ).fit(X)
    centres, labels, surfaces = direct(X, count, grid, *widths, kernel)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-9)
    np.testing.assert_array_equal(model.labels_, labels)
    np.testing.assert_allclose(
        model.steps_["surface"], surfaces.reshape(-1, *[grid] * width), atol=1e-5 * surfaces.max()
    )
    assert model.is_exact_


def test_many_columns_use_the_occupied_nodes(blobs):
    X = blobs(3000, 30, 4, apart=10)
    model = MountainClustering(4, sigma=0.3, beta=0.5).fit(X)
    assert model.n_landmarks_ <= 3000
    assert not model.is_exact_
    assert adjusted_rand_score(model.labels_, cdist(X, X[[0, 1100, 1900, -1]]).argmin(axis=1)) == 1


def test_a_very_fine_grid_is_never_built(blobs):
    model = MountainClustering(2, grid=10**6).fit(blobs(300, 2, 2, apart=20))
    assert model.n_landmarks_ == 300
    assert np.bincount(model.labels_).min() > 100


def test_a_constant_column_changes_nothing(blobs):
    X = blobs(3000, 2)
    plain, other = (MountainClustering().fit(a) for a in (X, np.insert(X, 1, 7.3, axis=1)))
    np.testing.assert_allclose(
        other.cluster_centers_, np.insert(plain.cluster_centers_, 1, 7.3, axis=1)
    )
    assert other.grid_.tolist() == [41, 1, 41]


def test_too_few_distinct_rows_give_fewer_clusters():
    with pytest.warns(ConvergenceWarning, match="Found 2 clusters, not 3"):
        model = MountainClustering(3).fit([[4, 4, 4]] * 3 + [[9, 9, 9]] * 2)
    assert model.labels_.tolist() == [0, 0, 0, 1, 1]
    assert MountainClustering().fit(np.ones((5, 2))).cluster_centers_.tolist() == [[1, 1]]


def test_every_place_gives_the_in_memory_answer(placed, blobs):
    X = blobs(width=2)
    model = MountainClustering(grid=100).fit(placed(X))
    np.testing.assert_array_equal(np.asarray(model.labels_), direct(X, None, 100)[1])


@pytest.mark.parametrize(
    ("name", "value"), [("sigma", 0), ("beta", -1), ("grid", 1), ("grid", 2.5), ("kernel", "box")]
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises(ShoalError, match=f"{name} must be .*, not '?{value}"):
        MountainClustering(**{name: value}).fit([[0], [1]])
