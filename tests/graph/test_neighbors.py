import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

import shoal
from shoal.graph import space

X = np.random.default_rng(0).normal(size=(200, 12))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("width", [3, 12])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_graph_matches_sorting_all_distances(metric, width, form):
    graph = shoal.neighbor_graph(form(X[:, :width]), 6, metric=metric)
    every = cdist(X[:, :width], X[:, :width], metric)
    np.testing.assert_array_equal(
        graph.neighbors[graph.nodes], graph.nodes[np.argsort(every)[:, 1:7]]
    )
    np.testing.assert_allclose(graph.distances[graph.nodes], np.sort(every)[:, 1:7], rtol=1e-3)
    assert (graph.recall, graph.variance_kept, graph.n_landmarks) == (1, 1, 200)


@pytest.mark.parametrize(
    "moved", [X + 1e9, X * 1e-200, X * 1e200, np.vstack([X, np.full(12, 1e300)])]
)
def test_shifts_scales_and_far_rows_change_no_neighbour(moved):
    def by_row(graph):
        return np.argsort(graph.nodes)[graph.neighbors[graph.nodes[:200]]]

    np.testing.assert_array_equal(
        by_row(shoal.neighbor_graph(moved, 4)), by_row(shoal.neighbor_graph(X, 4))
    )


def test_equal_rows_share_a_node():
    graph = shoal.neighbor_graph([[0.0], [-0.0], [3.0], [0.0], [4.0]])
    assert graph.counts[graph.nodes].tolist() == [3, 3, 1, 3, 1]
    assert graph.distances[graph.nodes[0]].tolist() == [3, 4]


def test_a_wide_table_is_searched_in_its_principal_components(monkeypatch):
    monkeypatch.setattr(space, "EXACT_WORK", 0)
    graph = shoal.neighbor_graph(X, 5, max_dimensions=4)
    pca = shoal.PCA(4).fit(X)
    expected = np.sort(cdist(pca.transform(X), pca.transform(X)))[:, 1:6]
    np.testing.assert_allclose(graph.distances[graph.nodes], expected, rtol=1e-4)
    assert graph.variance_kept == pytest.approx(pca.explained_variance_ratio_.sum())
    assert shoal.neighbor_graph(X, 5, max_dimensions=None).variance_kept == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_neighbors": 0}, "n_neighbors must be"),
        ({"metric": "manhattan"}, "metric must be"),
        ({"max_landmarks": "all"}, "max_landmarks must be"),
        ({"max_dimensions": 0}, "max_dimensions must be"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(shoal.ShoalError, match=message):
        shoal.neighbor_graph(X, **parameters)


def test_a_graph_too_large_for_memory_is_refused():
    with pytest.raises(shoal.ShoalError, match="Lower max_landmarks"):
        shoal.neighbor_graph(np.zeros((10**6, 1)), 10**6, max_landmarks=10**6)
