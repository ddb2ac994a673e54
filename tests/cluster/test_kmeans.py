import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris
from sklearn.exceptions import ConvergenceWarning, NotFittedError

import shoal
from shoal import KMeans, ShoalError


def column(*values, dtype=float):
    return np.array(values, dtype)[:, None]


def unit(X):
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def plain_lloyd(X, centres, weights, steps, cosine):
    X, centres = (unit(X), unit(centres)) if cosine else (X, centres)
    for _ in range(steps):
        members = (cdist(X, centres).argmin(axis=1) == np.arange(len(centres))[:, None]) * weights
        centres = members @ X / members.sum(axis=1, keepdims=True)
        centres = unit(centres) if cosine else centres
    squared = cdist(X, centres, "sqeuclidean")
    return centres, squared.argmin(axis=1), weights @ squared.min(axis=1) / (2 if cosine else 1)


@given(
    st.integers(0, 999),
    st.sampled_from([2, 5, 40]),
    st.integers(1, 40),
    st.booleans(),
    st.booleans(),
)
def test_a_given_start_follows_plain_lloyd(seed, width, count, cosine, as_sparse):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(1200, width)) + 0.5, rng.uniform(0.5, 2, 1200)
    model = KMeans(
        count, init=X[:count], max_iter=12, tol=0, metric="cosine" if cosine else "euclidean"
    )
    model.fit(sparse.csr_matrix(X) if as_sparse else X, sample_weight=weights)
    centres, labels, inertia = plain_lloyd(X, X[:count], weights, 12, cosine)
    np.testing.assert_allclose(model.cluster_centers_, centres, atol=1e-9)
    np.testing.assert_array_equal(model.labels_, labels)
    assert model.inertia_ == pytest.approx(inertia)


def test_iris_matches_r():
    model = KMeans(3, random_state=0).fit(load_iris().data)
    assert model.inertia_ == pytest.approx(78.8514414, rel=1e-4)
    assert np.bincount(model.labels_).tolist() == model.cluster_sizes_.tolist() == [62, 50, 38]


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_the_default_fit_finds_every_one_of_many_groups(init):
    grid = np.array([(x, y) for x in range(7) for y in range(7)]) * 10.0
    X = grid.repeat(40, axis=0) + np.random.default_rng(0).normal(size=(1960, 2))
    for seed in range(3):
        assert set(KMeans(49, init=init, random_state=seed).fit(X).cluster_sizes_) == {40}


def test_a_rare_group_at_the_end_of_many_rows_is_found(blobs):
    X = np.vstack([blobs(400_000, 2, 3, apart=10), blobs(8, 2, 1) + 3000])
    assert KMeans(4, random_state=0).fit(X).cluster_sizes_[-1] == 8


def test_more_starts_are_no_worse(blobs):
    X = blobs(500, 10, 1)
    one, many = (KMeans(12, n_init=n, tol=0, random_state=0).fit(X).inertia_ for n in (1, 10))
    assert many < one


@pytest.mark.parametrize("n", [601, 100_000])
def test_every_place_gives_the_in_memory_answer(placed, blobs, n):
    X = blobs(n)
    data = placed(X) if n < 1000 else shoal.Stream(lambda: np.array_split(X, 7))
    found, expected = (KMeans(5, random_state=0).fit(a) for a in (data, X))
    np.testing.assert_allclose(found.cluster_centers_, expected.cluster_centers_, atol=1e-9)
    np.testing.assert_array_equal(np.asarray(found.labels_), expected.labels_)
    np.testing.assert_array_equal(np.asarray(found.predict(data)), expected.labels_)
    np.testing.assert_allclose(
        np.asarray(found.transform(data)), cdist(X, expected.cluster_centers_)
    )


def test_float32_far_from_the_origin():
    centres = column(300000, 300001, dtype="f4")
    model = KMeans(2, init=centres).fit(centres)
    assert model.predict(column(300000.25, 300000.75, dtype="f4")).tolist() == [0, 1]


def test_shifting_the_data_only_shifts_the_centres(blobs):
    X = (np.round(blobs() * 8) / 8).astype(np.float32)
    near, far = (KMeans(5, random_state=0).fit(X + shift) for shift in (0, 20_000))
    np.testing.assert_array_equal(near.labels_, far.labels_)
    np.testing.assert_allclose(near.cluster_centers_, far.cluster_centers_ - 20_000, atol=0.002)


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-25), ("f4", 1e25), ("f8", 1e-120), ("f8", 1e120)]
)
def test_the_unit_does_not_matter(blobs, dtype, scale):
    X = blobs(apart=10)
    scaled, plain = (KMeans(5, random_state=0).fit(a) for a in ((X * scale).astype(dtype), X))
    np.testing.assert_array_equal(scaled.labels_, plain.labels_)


def test_copies_of_one_row_give_that_row_exactly():
    model = KMeans(1).fit(np.full((300, 1), 3000001, np.float32))
    assert (model.cluster_centers_[0, 0], model.inertia_) == (3000001, 0)


def test_a_row_of_weight_zero_attracts_no_centre():
    for seed in range(10):
        model = KMeans(2, random_state=seed).fit(
            column(2, 2, 8, 8, 500), sample_weight=[1, 1, 1, 1, 0]
        )
        assert sorted(model.cluster_centers_.ravel()) == [2, 8]


def test_an_empty_cluster_is_refilled():
    X = column(10, 20, 30)
    model = KMeans(3, init=column(40, 0, 10)).fit(X)
    assert sorted(model.labels_) == [0, 1, 2]
    assert model.labels_.tolist() == model.predict(X).tolist()


@pytest.mark.parametrize("values", [(4, 4, 4, 9, 9, 9), (0.1, 0.1, 0.1, 0.7, 0.7, 0.7)])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_too_few_distinct_rows_stop_at_once(values, convert):
    with pytest.warns(ConvergenceWarning, match="only 2 distinct rows"):
        model = KMeans(3, random_state=0).fit(convert(column(*values)))
    assert (model.n_iter_, model.cluster_sizes_.tolist()) == (1, [3, 3, 0])


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_one_odd_row_among_copies_gets_a_cluster(init):
    model = KMeans(2, init=init, random_state=0).fit(column(*[5] * 199, 6))
    assert model.cluster_sizes_.tolist() == [199, 1]


def test_labels_equal_predict_when_rows_tie():
    for seed in range(20):
        X = np.random.default_rng(seed).integers(4, size=(12, 2)).astype(float)
        model = KMeans(4, max_iter=1, random_state=seed).fit(X)
        np.testing.assert_array_equal(model.labels_, model.predict(X))


@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_cosine_ignores_length_and_takes_rows_of_zeros(convert):
    X = convert([[1.0, 0], [900, 9], [0.001, 0], [0, 2], [0.1, 70], [0, 0]])
    model = KMeans(2, metric="cosine", random_state=0).fit(X)
    assert model.labels_[:5].tolist() == [0, 0, 0, 1, 1]
    np.testing.assert_allclose(model.cluster_centers_, np.eye(2), atol=0.01)
    assert model.inertia_ == pytest.approx(model.transform(X).min(axis=1).sum()) == -model.score(X)


def peak_bytes(work):
    work()
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def test_a_fit_does_not_copy_its_input(blobs):
    X = blobs(100_000, 50, 20)
    assert peak_bytes(lambda: KMeans(20, random_state=0).fit(X)) < X.nbytes / 4 + 24 * len(X)


def test_sparse_rows_stay_sparse():
    X = sparse.random_array((5000, 40_000), density=2e-4, format="csr", rng=0)
    assert peak_bytes(lambda: KMeans(4, metric="cosine", max_iter=3, random_state=0).fit(X)) < 40e6


def test_steps_run_from_the_start_to_the_result(blobs):
    X = blobs()
    model = KMeans(5, init=X[:5], record_steps=True).fit(X)
    centres, cost = model.steps_["centers"], model.steps_["cost"]
    np.testing.assert_array_equal(centres[[0, -1]], [X[:5], model.cluster_centers_])
    assert len(cost) == model.n_iter_ + 1
    assert (np.diff(cost) <= 0).all()
    searched = KMeans(5, record_steps=True, random_state=0).fit(X)
    assert (
        searched.steps_["cost"][0] > searched.steps_["cost"][-1] == pytest.approx(searched.inertia_)
    )
    assert not hasattr(searched.set_params(record_steps=False).fit(X), "steps_")


def test_cancelling_leaves_no_half_fitted_model(blobs):
    model = KMeans(5, init=blobs()[:5])
    with pytest.raises(shoal.Cancelled), shoal.watch(lambda progress: progress.done == 2):
        model.fit(blobs())
    with pytest.raises(NotFittedError):
        model.predict(blobs())


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"n_clusters": 9}, r"n_clusters=9 .* \(n_samples=5\)"),
        ({"n_clusters": 0}, "n_clusters must be a whole number of 1 or more, not 0"),
        ({"tol": -1}, "tol must be a number of 0 or more, not -1"),
        ({"metric": "l1"}, "metric must be one of 'euclidean', 'cosine', not 'l1'"),
        ({"init": [[1, 2]]}, r"init has shape \(1, 2\)"),
        ({"init": [[1], [np.nan]]}, "init holds NaN"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ShoalError, match=message):
        KMeans(**{"n_clusters": 2, **parameters}).fit(column(1, 2, 3, 4, 5))


@pytest.mark.parametrize(
    ("value", "word"),
    [(np.nan, "NaN in row 2"), (-np.inf, "infinity in row 2"), (1e200, "too large")],
)
@pytest.mark.parametrize("start", [{}, {"init": [[0.0], [1.0]], "tol": 0}])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_bad_values_are_named(value, word, start, convert):
    with pytest.raises(ShoalError, match=word):
        KMeans(2, **start).fit(convert(column(1, 2, value, 4)))


@pytest.mark.parametrize("weights", [[1, -1, 1], [0, 0, 0], [1, np.nan, 1], [1, 1]])
def test_bad_weights_are_refused(weights):
    with pytest.raises(ShoalError, match="sample_weight"):
        KMeans(2).fit(column(1, 2, 3), sample_weight=weights)
