import multiprocessing
import time

import numpy as np
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

import shoal
from shoal.rows.threads import in_order, own_threads


def blas_threads():
    return {
        library["num_threads"] for library in threadpool_info() if library["user_api"] == "blas"
    }


def test_results_keep_their_order_and_few_are_in_flight(monkeypatch):
    monkeypatch.setenv("SHOAL_NUM_THREADS", "3")
    drawn = []
    results = in_order(
        lambda i: time.sleep(0.002 * (i % 3)) or i, (drawn.append(i) or i for i in range(40))
    )
    assert next(results) == 0
    assert len(drawn) <= 7
    assert list(results) == list(range(1, 40))


def test_blas_is_held_inside_and_restored_after_an_error():
    before = blas_threads()
    assert list(in_order(lambda _: blas_threads(), [1, 2])) == [{1}, {1}]
    with pytest.raises(ZeroDivisionError):
        list(in_order(lambda i: 1 / i, [1, 0, 2]))
    assert blas_threads() == before


def test_usual_limits_are_obeyed(monkeypatch):
    with threadpool_limits(1), own_threads() as threads:
        assert threads == 1
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    with own_threads() as threads:
        assert threads == 1


def test_a_seed_gives_one_answer_on_any_number_of_threads(monkeypatch, blobs):
    X, answers = blobs(60_000, 8, 20, apart=1.5), []
    for threads in "124":
        monkeypatch.setenv("SHOAL_NUM_THREADS", threads)
        model = shoal.KMeans(20, random_state=3).fit(X)
        answers.append([model.labels_, model.cluster_centers_, shoal.PCA(3).fit_transform(X)])
    for other in answers[1:]:
        for found, expected in zip(other, answers[0], strict=True):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_the_pool_works_after_a_fork():
    list(in_order(abs, [1, 2, 3]))
    child = multiprocessing.get_context("fork").Process(
        target=lambda: list(in_order(abs, [1, 2, 3]))
    )
    child.start()
    child.join(20)
    child.kill()
    assert child.exitcode == 0
