import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.datasets import load_digits, make_blobs, make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score as agreement

import shoal
from shoal.graph.laplacian import LAPLACIANS


def fit(X, count, seed=0, **parameters):
    return shoal.SpectralClustering(count, random_state=seed, **parameters).fit(X)


@pytest.mark.parametrize("scale", [1, 1000, 0.001])
@pytest.mark.parametrize("laplacian", LAPLACIANS)
@pytest.mark.parametrize("n", [100, 600])
def test_rings_of_radius_2_and_5(scale, laplacian, n):
    X, y = make_circles(n, factor=0.4, noise=0.02, random_state=0)
    assert agreement(y, fit(5 * X * scale, 2, laplacian=laplacian).labels_) == 1


@pytest.mark.parametrize("weights", ["local", "binary"])
def test_two_groups_of_four_with_any_seed(weights):
    square = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    for seed in range(50):
        labels = fit(np.vstack([square, square + 20]), 2, seed, weights=weights).labels_
        assert agreement([0] * 4 + [1] * 4, labels) == 1


def test_binary_unnormalized_is_the_textbook_algorithm():
    X = make_blobs(400, centers=[[0, 0], [4, 0], [2, 4]], random_state=0)[0]
    W = np.zeros((400, 400))
    np.put_along_axis(W, np.argsort(cdist(X, X))[:, 1:11], 1, axis=1)
    W = np.maximum(W, W.T)
    values, vectors = np.linalg.eigh(np.diag(W.sum(axis=1)) - W)
    model = fit(X, 3, n_neighbors=10, weights="binary", laplacian="unnormalized", eigen_tol=1e-4)
    np.testing.assert_allclose(model.eigenvalues_, values[:9], atol=1e-4)
    assert agreement(KMeans(3, random_state=0).fit_predict(vectors[:, :3]), model.labels_) == 1


def test_refining_finds_a_cut_that_the_first_eigenvectors_miss():
    X, y = load_digits(return_X_y=True)
    rings, ring = make_circles(6000, noise=0.09, factor=0.5, random_state=1)
    assert agreement(y, fit(X, 10).labels_) > 0.75
    assert agreement(ring, fit(rings, 2).labels_) > 0.95
    assert agreement(ring, fit(rings, 2, assign_labels="kmeans").labels_) < 0.5


def test_many_noisy_moons_go_through_landmarks():
    X, y = make_moons(200_000, noise=0.08, random_state=0)
    model = fit(X, 2)
    assert model.n_landmarks_ < 31_000
    assert agreement(y, model.labels_) > 0.99
    assert model.cluster_sizes_.tolist() == sorted(np.bincount(model.labels_), reverse=True)


def test_a_rare_group_at_the_end_survives_sampling():
    X, y = make_blobs(
        [60_000, 40_000, 60], centers=[[0, 0], [7, 0], [0, 60]], shuffle=False, random_state=0
    )
    labels = fit(X, 3, max_landmarks=5000).labels_
    np.testing.assert_array_equal(labels == 2, y == 2)
    assert agreement(y, labels) > 0.99


@pytest.mark.parametrize("laplacian", ["symmetric", "random_walk"])
@pytest.mark.parametrize("far", [[[50, 50]], [[1e12, 0], [-80, 3]], [[9, 9], [9, 9.1], [9.1, 9]]])
def test_far_outliers_take_no_cluster(far, laplacian):
    X, y = make_moons(1000, noise=0.09, random_state=0)
    assert agreement(y, fit(np.vstack([X, far]), 2, laplacian=laplacian).labels_[:1000]) > 0.97


def test_surplus_components_join_the_nearest():
    centres = [[0, 0], [30, 0], [500, 0], [530, 0], [600, 0]]
    X, y = make_blobs([900, 700, 500, 300, 17], centers=centres, random_state=0)
    model = fit(X, 2)
    assert model.n_connected_components_ == 5
    np.testing.assert_array_equal(model.labels_, y > 1)


def test_repeated_rows_change_nothing():
    X, y = make_moons(300, noise=0.05, random_state=0)
    copies = np.random.default_rng(0).integers(1, 40, 300)
    assert agreement(y.repeat(copies), fit(X.repeat(copies, axis=0), 2).labels_) == 1


def test_rounded_rows_keep_their_density():
    X, y = make_blobs([9000, 3000], centers=[[0, 0], [6, 0]], random_state=0)
    assert agreement(y, fit(X.round(), 2).labels_) > 0.95


def test_few_distinct_rows():
    assert fit([[1.0]] * 199 + [[2.0]], 2).cluster_sizes_.tolist() == [199, 1]
    assert fit([[1.0]] * 5, "auto").labels_.tolist() == [0] * 5
    with pytest.warns(ConvergenceWarning, match="Found 2 clusters, not 3"):
        assert fit([[4], [4], [4], [9], [9], [9]], 3).cluster_sizes_.tolist() == [3, 3]
    with pytest.raises(shoal.ShoalError, match=r"n_clusters=9 .*n_samples=5"):
        fit(np.eye(5), 9)


@pytest.mark.parametrize("n", range(1, 9))
def test_tiny_tables_give_every_count(n):
    X = np.random.default_rng(n).normal(size=(n, 2))
    assert [fit(X, count).n_clusters_ for count in range(1, n + 1)] == list(range(1, n + 1))


@pytest.mark.parametrize("count", [2, 5, 12])
@pytest.mark.parametrize("apart", [6, 30])
def test_the_eigengap_counts_the_clusters(count, apart):
    centres = [[apart * (i % 4), apart * (i // 4)] for i in range(count)]
    X, y = make_blobs(150 * count, centers=centres, random_state=0)
    model = fit(X, "auto")
    assert model.n_clusters_ == count
    assert agreement(y, model.labels_) > 0.97


def test_one_spectrum_serves_every_count():
    X = make_blobs(600, centers=[[0, 0], [6, 0], [0, 9], [6, 9]], random_state=0)[0]
    graph = shoal.neighbor_graph(X, random_state=0)
    spectrum = shoal.cluster_spectrum(graph, 6, random_state=0)
    for count in 1, 2, 4:
        assert agreement(spectrum.labels(count)[graph.nodes], fit(X, count).labels_) == 1
    with pytest.raises(shoal.ShoalError, match="up to 6 clusters"):
        spectrum.labels(7)


def test_a_precomputed_graph_with_isolated_nodes():
    W = sparse.block_diag([np.ones((60, 60)), np.ones((40, 40)), np.zeros((2, 2))]).tolil()
    W[0, 60] = 1
    model = fit(W.tocsr() * 1e-60, 2, affinity="precomputed")
    assert model.labels_.tolist() == [0] * 60 + [1] * 40 + [0] * 2
    assert model.predict([[0] * 58 + [1] * 10 + [0] * 34]).tolist() == [1]


@pytest.mark.parametrize(
    ("W", "message"), [(np.ones((3, 4)), "must be square"), (-np.ones((3, 3)), "holds -1")]
)
def test_a_bad_precomputed_graph_is_refused(W, message):
    with pytest.raises(shoal.ShoalError, match=message):
        fit(W, 2, affinity="precomputed")
