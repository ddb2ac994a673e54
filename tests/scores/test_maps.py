import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import pdist, squareform
from scipy.stats import spearmanr

import shoal
from shoal.scores.maps import distance_pairs, map_quality

X = np.random.default_rng(0).normal(size=(300, 5)) * [5, 3, 2, 1, 1]


def test_measures_equal_their_definitions():
    near = [squareform(pdist(A)).argsort(axis=1)[:, 1:11] for A in (X, X[:, :2])]
    shared = np.mean([len(set(a) & set(b)) for a, b in zip(*near, strict=True)]) / 10
    quality = map_quality(X, X[:, :2])
    assert quality.neighbors_kept == pytest.approx(shared)
    assert quality.distances_kept == pytest.approx(spearmanr(pdist(X), pdist(X[:, :2]))[0])
    assert quality[2:] == (10, 300, 300)


def test_ties_and_twins_do_not_count_against_a_perfect_map():
    grid = np.random.default_rng(0).integers(6, size=(400, 2)) * 0.1
    quality = map_quality(grid, 7 * grid[:, ::-1] + 3)
    assert quality.neighbors_kept == 1
    assert quality.distances_kept > 0.999


def test_a_collapsed_map_of_a_sorted_table_scores_as_chance():
    quality = map_quality(np.sort(X[:, :1], axis=0), np.zeros((300, 2)))
    assert quality.neighbors_kept < 0.06
    assert quality.distances_kept == 0


def test_a_large_table_is_sampled_and_says_so():
    big = np.random.default_rng(0).normal(size=(100_000, 3))
    quality = map_quality(big, big[:, :2], sample_size=500)
    assert "a sample of 500 of 100,000 rows" in str(quality)
    assert quality == map_quality(big, big[:, :2], sample_size=500)
    assert quality != map_quality(big, big[:, :2], sample_size=500, random_state=1)


@pytest.mark.parametrize(
    "form",
    [sparse.csr_array, lambda A: shoal.Stream(lambda: np.array_split(A, 7)), lambda A: A + 1e7],
)
def test_the_form_of_the_table_does_not_matter(form):
    assert map_quality(form(X), X[:, :2]) == pytest.approx(map_quality(X, X[:, :2]))


def test_rows_without_a_place_are_left_out():
    places = X[:, :2].copy()
    places[100:] = np.nan
    assert map_quality(X, places)[:4] == pytest.approx(map_quality(X[:100], X[:100, :2])[:4])
    assert "too few" in str(map_quality(X, places * np.nan))


def test_pairs_match_up():
    in_table, on_map = distance_pairs(X, 2 * X, 1000)
    assert len(in_table) == 1000
    np.testing.assert_allclose(on_map, 2 * in_table)


def test_bad_input_is_refused():
    with pytest.raises(shoal.ShoalError, match="300 rows, but the map has 10"):
        map_quality(X, X[:10])
    with pytest.raises(shoal.ShoalError, match="NaN in row 1"):
        map_quality([[0.0], [np.nan], [1.0]], np.eye(3))
    with pytest.raises(shoal.ShoalError, match="sample_size"):
        map_quality(X, X, sample_size=10**6)
