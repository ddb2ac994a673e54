import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from shoal import ShoalError
from shoal.scores import calinski_harabasz, davies_bouldin, silhouette


@given(
    st.integers(0, 999),
    st.integers(30, 600),
    st.integers(1, 9),
    st.integers(2, 12),
    st.sampled_from([1, 1000]),
)
def test_scores_match_scikit_learn_on_the_assigned_rows(seed, n, width, count, stride):
    rng = np.random.default_rng(seed)
    labels = np.maximum(rng.integers(-1, count, size=n) * stride, -1)
    X, kept = rng.normal(size=(n, width)) + labels[:, None] / stride, labels >= 0
    assert silhouette(X, labels).value == pytest.approx(
        metrics.silhouette_score(X[kept], labels[kept]), abs=1e-7
    )
    assert calinski_harabasz(X, labels) == pytest.approx(
        metrics.calinski_harabasz_score(X[kept], labels[kept])
    )
    assert davies_bouldin(X, labels) == pytest.approx(
        metrics.davies_bouldin_score(X[kept], labels[kept]), 1e-5
    )


def test_a_large_silhouette_is_sampled_and_says_so():
    labels = np.repeat(["a", "b", "rare"], [50_000, 49_990, 10])
    X = (
        np.random.default_rng(0).normal(size=(100_000, 2))
        + np.repeat([0, 4, 90], [50_000, 49_990, 10])[:, None]
    )
    exact = silhouette(X[::20], labels[::20])
    tracemalloc.start()
    found = silhouette(X, labels)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (exact.sample_size, found.sample_size) == (None, 10_009)
    assert found.value == pytest.approx(exact.value, abs=0.01)
    assert found.by_cluster[2] > 0.95
    assert peak < 100e6


@pytest.mark.parametrize("score", [silhouette, calinski_harabasz, davies_bouldin])
def test_bad_input_is_named(score):
    with pytest.raises(ShoalError, match="at least 2 clusters"):
        score([[0], [1], [2]], [0, 0, 0])
    with pytest.raises(ShoalError, match="NaN"):
        score([[0], [1], [np.nan]], [0, 0, 1])
