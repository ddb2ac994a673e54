import numpy as np
import pytest
from scipy.spatial.distance import cdist

from shoal.errors import ShoalError
from shoal.graph import search
from shoal.graph.search import Index, build_index


def cloud(n, width, seed=0):
    """Points near a 5-dimensional plane."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 5)) @ rng.normal(size=(5, width)) + 0.1 * rng.normal(size=(n, width))
    return X.astype(np.float32)


@pytest.mark.parametrize(
    ("n", "width", "count"), [(1, 9, 1), (17, 7, 17), (500, 2, 9), (500, 1, 1), (333, 40, 20)]
)
def test_exact_search_matches_sorting_all_distances(n, width, count):
    points, queries = np.split(cloud(n + 200, width), [n])
    numbers, distances = Index(points).nearest(queries, count)
    every = cdist(queries, points)
    np.testing.assert_allclose(distances, np.sort(every)[:, :count], rtol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(every, numbers, 1), rtol=1e-5)


def test_ties_go_to_the_lower_number():
    numbers, _ = Index(np.eye(40, dtype=np.float32)).nearest(np.zeros((1, 40), np.float32), 5)
    assert numbers.tolist() == [[0, 1, 2, 3, 4]]


def test_queries_of_another_width_are_refused():
    with pytest.raises(ShoalError, match="has 9 columns, not 8"):
        Index(cloud(20, 9)).nearest(cloud(2, 8), 1)


@pytest.fixture
def approximate(monkeypatch):
    monkeypatch.setattr(search, "EXACT_WORK", 0)
    points = cloud(3000, 20)
    return points, *build_index(points, 11, np.random.default_rng(0))


def test_reported_recall_is_the_true_one(approximate):
    points, index, order, recall = approximate
    assert 0 < index.probes < len(index.centres) / 4
    np.testing.assert_array_equal(index.points, points[order])
    truth = np.argsort(cdist(index.points, index.points))[:, 1:11]
    found = index.nearest(index.points, 11)[0]
    actual = (truth[:, :, None] == found[:, None]).any(axis=2).mean()
    assert 0.93 < actual < 1
    assert recall == pytest.approx(actual, abs=0.02)
    np.testing.assert_array_equal(found[:, 0], np.arange(3000))


def test_a_query_does_not_depend_on_its_batch(approximate):
    index, queries = approximate[1], cloud(50, 20, seed=1)
    alone = [index.nearest(query[None], 8)[0][0] for query in queries]
    np.testing.assert_array_equal(alone, index.nearest(queries, 8)[0])


def test_cells_with_too_few_points_fall_back_on_all(approximate):
    index = approximate[1]
    distances = index.nearest(index.points[:5], 2000)[1]
    expected = np.sort(cdist(index.points[:5], index.points))[:, :2000]
    np.testing.assert_allclose(distances, expected, rtol=1e-5)
