import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_digits
from sklearn.manifold import trustworthiness
from sklearn.neighbors import KNeighborsClassifier

import shoal
from shoal.graph.affinity import fuzzy_affinity
from shoal.graph.neighbor_map import _padded_edges
from shoal.kernels.layout import move_places

X, y = load_digits(return_X_y=True)


@pytest.mark.parametrize("dimensions", [2, 3, 7])
def test_digits_stay_with_their_kind_and_new_ones_join_them(dimensions):
    model = shoal.NeighborMap(dimensions, random_state=0).fit(X[::2])
    judge = KNeighborsClassifier(10).fit(model.embedding_, y[::2])
    assert trustworthiness(X[::2], model.embedding_) > 0.98
    assert judge.score(model.transform(X[1::2]), y[1::2]) > 0.95


def test_min_dist_loosens_the_packing():
    def spacing(min_dist):
        places = shoal.NeighborMap(min_dist=min_dist, random_state=0).fit_transform(X[:400])
        return np.median(KDTree(places).query(places, 2)[0][:, 1])

    assert spacing(0.8) > 2 * spacing(0)


def test_equal_rows_coincide_and_a_far_row_spoils_nothing():
    rows = np.vstack([X[:400], X[:5], np.full(64, 1e12)])
    places = shoal.NeighborMap(random_state=0).fit_transform(rows)
    np.testing.assert_array_equal(places[400:405], places[:5])
    assert np.abs(places).max() < 30
    assert trustworthiness(X[:400], places[:400]) > 0.98


@pytest.mark.parametrize("dimensions", [1, 3])
def test_one_step_follows_the_forces_pair_by_pair(dimensions):
    rng, n, a, b = np.random.default_rng(0), 60, np.float32(1.5), np.float32(0.9)
    W = fuzzy_affinity(shoal.neighbor_graph(X[:n]), 15)
    places, pushes = rng.normal(size=(n, dimensions)).astype("f"), rng.random(n).astype("f")
    shuffle, draws = np.resize(rng.permutation(n), n + 16), rng.integers(n, size=n, dtype=np.int32)
    moments, out = np.zeros((n, dimensions, 2), "f"), np.empty_like(places)
    state = pushes, places, places[shuffle].T.copy(), draws, a, b, np.float32(0.1), moments
    move_places(*_padded_edges(W), 0, n, *state, *np.empty((2, dimensions, 16), "f"), out)

    gaps = places[None].astype(float) - places[:, None]
    squared = (gaps**2).sum(axis=2, keepdims=True) + 1e-12
    pull = np.clip(2 * a * b * squared ** (b - 1) / (1 + a * squared**b) * gaps, -4, 4)
    push = np.clip(2 * b / (squared + 1e-3) / (1 + a * squared**b) * gaps, -4, 4)
    drawn = [push[i, shuffle[draw : draw + 16]].mean(axis=0) for i, draw in enumerate(draws)]
    forces = 2 * (W.toarray()[:, :, None] * pull).sum(axis=1) - 5 * pushes[:, None] * drawn
    np.testing.assert_allclose(moments[:, :, 0], forces / 2, atol=1e-3)
    np.testing.assert_array_equal(np.sign(out - places), np.sign(forces))
