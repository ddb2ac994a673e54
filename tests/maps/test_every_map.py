"""What factors, discriminants, Sammon and kernel PCA all promise."""

import dask.array as da
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.exceptions import NotFittedError

import shoal

X, Y = make_blobs(6001, 12, centers=4, cluster_std=3, random_state=0)
X, Y = (X[Y.argsort()] * 8).round() / 8, np.sort(Y)
MAPS = [
    shoal.FactorAnalysis(2),
    shoal.LinearDiscriminantAnalysis(2),
    shoal.Sammon(n_landmarks=1100),
    shoal.KernelPCA(),
]


@pytest.fixture(scope="module", params=MAPS, ids=lambda model: type(model).__name__)
def fitted(request):
    model = clone(request.param)
    return model, model.fit_transform(X, Y)


def test_streams_and_dask_give_the_in_memory_answer(fitted):
    model, places = fitted
    stream = shoal.Stream(lambda: [X[:0], *np.array_split(X, 7)])
    for lazy in stream, da.from_array(X, ((2000, 0, 4000, 1), 5)):
        found = clone(model).fit_transform(lazy, Y)
        assert not isinstance(found, np.ndarray)
        np.testing.assert_allclose(np.asarray(found), places, atol=1e-5)


@pytest.mark.parametrize("threads", ["1", "4"])
def test_threads_do_not_change_the_answer(fitted, threads, monkeypatch):
    monkeypatch.setenv("SHOAL_NUM_THREADS", threads)
    np.testing.assert_array_equal(clone(fitted[0]).fit_transform(X, Y), fitted[1])


def test_a_saved_model_gives_rows_their_places_in_any_batch(fitted, tmp_path):
    model, places = fitted
    shoal.save(model, tmp_path / "map.shoal")
    loaded = shoal.load(tmp_path / "map.shoal")
    for batch in slice(None), slice(17, 18), slice(None, None, -37):
        np.testing.assert_allclose(loaded.transform(X[batch].copy()), places[batch], atol=1e-12)


def test_float32_far_from_the_origin_gives_the_same_map(fitted):
    model, places = fitted
    found = clone(model).fit_transform((X + 300_000).astype(np.float32), Y)
    assert found.dtype == np.float32
    np.testing.assert_allclose(found, places, atol=1e-3 * places.std())


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_is_refused_wherever_it_hides(fitted, bad):
    spoilt = X.copy()
    spoilt[4321, 5] = bad
    for work in (lambda: clone(fitted[0]).fit(spoilt, Y)), (lambda: fitted[0].transform(spoilt)):
        with pytest.raises(shoal.ShoalError, match="row 4,321, column 5"):
            work()


def test_output_columns_are_named(fitted):
    frame = clone(fitted[0]).set_output(transform="pandas").fit_transform(X[::20], Y[::20])
    assert list(frame.columns) == [f"{type(fitted[0]).__name__.lower()}{i}" for i in range(2)]


def test_a_fit_can_be_cancelled(fitted):
    model = clone(fitted[0])
    with shoal.watch(lambda p: p.stage != "distances"), pytest.raises(shoal.Cancelled):
        model.fit(X, Y)
    with pytest.raises(NotFittedError):
        model.transform(X)


@pytest.mark.parametrize("kind", [shoal.Sammon, shoal.KernelPCA])
def test_a_matrix_too_large_is_refused_with_advice(kind):
    with pytest.raises(shoal.ShoalError, match=r"GB.*Lower n_landmarks"):
        kind(n_landmarks=10**7).fit(np.zeros((3_000_000, 1)))
