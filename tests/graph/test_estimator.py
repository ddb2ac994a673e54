"""What holds for every estimator on a neighbour graph."""

import dask.array as da
import numpy as np
import pytest
from sklearn.datasets import make_blobs
from sklearn.neighbors import kneighbors_graph
from sklearn.utils.estimator_checks import check_estimator

import shoal
from shoal.graph import eigensolver, search, space

X = make_blobs(601, 10, centers=3, cluster_std=3, random_state=0)[0].astype(np.float32)
KINDS = {
    shoal.SpectralClustering: {"n_clusters": 3},
    shoal.SpectralEmbedding: {},
    shoal.NeighborMap: {"n_epochs": 30},
}


@pytest.fixture(params=KINDS)
def make(request):
    return lambda **more: request.param(**KINDS[request.param], random_state=0, **more)


@pytest.fixture(params=["exact", "landmarks", "cosine", "approximate"])
def options(request, monkeypatch):
    if request.param == "approximate":
        monkeypatch.setattr(search, "EXACT_WORK", 0)
        monkeypatch.setattr(space, "EXACT_WORK", 0)
        monkeypatch.setattr(eigensolver, "_SPAN_EDGES", 500)
        return {"max_dimensions": 8, "n_neighbors": 8}
    return {"landmarks": {"max_landmarks": 250}, "cosine": {"metric": "cosine"}}.get(
        request.param, {}
    )


def result(model):
    return np.asarray(model.labels_ if hasattr(model, "predict") else model.embedding_)


def apply(model, rows):
    return np.asarray(model.predict(rows) if hasattr(model, "predict") else model.transform(rows))


def test_training_rows_get_their_result_in_any_batch_and_after_loading(make, options, tmp_path):
    model = make(**options).fit(X)
    assert (model.n_landmarks_ < 300) == ("max_landmarks" in options)
    shoal.save(model, tmp_path / "model.shoal")
    loaded = shoal.load(tmp_path / "model.shoal")
    np.testing.assert_array_equal(apply(loaded, X), result(model))
    np.testing.assert_array_equal(apply(model, X[::-7]), result(model)[::-7])
    new = X[:9] + np.float32(0.7)
    np.testing.assert_array_equal([apply(loaded, row[None])[0] for row in new], apply(model, new))


def test_streams_and_dask_give_the_answer_in_memory(make, options):
    expected = result(make(**options).fit(X))
    stream = shoal.Stream(lambda: (X[start : start + 200] for start in range(0, 601, 200)))
    for lazy in stream, da.from_array(X, chunks=((200, 0, 200, 201), 10)):
        model = make(**options).fit(lazy)
        np.testing.assert_array_equal(result(model), expected)
        np.testing.assert_array_equal(apply(model, lazy), expected)


def test_threads_change_nothing(make, options, monkeypatch):
    results = []
    for threads in "124":
        monkeypatch.setenv("SHOAL_NUM_THREADS", threads)
        results.append(result(make(**options).fit(X)))
    np.testing.assert_array_equal(results[1:], results[:2])


def test_a_shared_graph_gives_the_same_answer(make, options):
    graph = shoal.neighbor_graph(X, **options, random_state=0)
    np.testing.assert_array_equal(
        result(make(**options).fit(X, graph=graph)), result(make(**options).fit(X))
    )


@pytest.mark.parametrize(
    ("rows", "parameters", "message"),
    [
        (X[:500], {}, "is of 500 rows"),
        (X[::-1], {}, "other rows"),
        (X, {"n_neighbors": 5}, "holds 5 neighbours"),
        (X, {"metric": "cosine"}, "metric='cosine'"),
    ],
)
def test_the_wrong_graph_is_refused(make, rows, parameters, message):
    with pytest.raises(shoal.ShoalError, match=message):
        make().fit(X, graph=shoal.neighbor_graph(rows, **parameters))


def test_nan_is_refused_even_outside_the_landmarks(make):
    spoilt = X.copy()
    spoilt[577, 4] = np.nan
    with pytest.raises(shoal.ShoalError, match="NaN in row 577, column 4"):
        make(max_landmarks=20).fit(spoilt)
    with pytest.raises(shoal.ShoalError, match="NaN in row 577, column 4"):
        apply(make().fit(X), spoilt)


def test_work_is_reported_and_can_be_cancelled(make):
    with pytest.raises(shoal.Cancelled), shoal.watch(lambda now: now.stage == "eigenvectors"):
        make().fit(X)


@pytest.mark.parametrize("kind", [shoal.SpectralClustering, shoal.SpectralEmbedding])
def test_precomputed_rows_get_their_result_after_loading(kind, tmp_path):
    W = kneighbors_graph(X, 10)
    model = kind(3, affinity="precomputed", random_state=0).fit(W)
    shoal.save(model, tmp_path / "model.shoal")
    loaded = shoal.load(tmp_path / "model.shoal")
    np.testing.assert_array_equal(apply(loaded, W[::3].toarray()), result(model)[::3])
    # Twice a row's similarities is a new row, in the same place.
    assert np.abs(apply(loaded, 2 * W) - result(model)).mean() < 0.1


@pytest.mark.filterwarnings("ignore")
def test_precomputed_embedding_passes_the_estimator_checks():
    reason = "it gives transform a matrix of the wrong width, which is refused first"
    check_estimator(
        shoal.SpectralEmbedding(affinity="precomputed"),
        expected_failed_checks={"check_estimators_nan_inf": reason},
    )
