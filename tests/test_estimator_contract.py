"""Every public estimator passes scikit-learn's own checks."""

import pytest
from sklearn.base import BaseEstimator
from sklearn.utils.estimator_checks import parametrize_with_checks

import shoal

PUBLIC = [getattr(shoal, name) for name in shoal.__all__]
ESTIMATORS = [
    kind() for kind in PUBLIC if isinstance(kind, type) and issubclass(kind, BaseEstimator)
]
RANDOMLY_STARTED = {"KMeans", "FuzzyCMeans"}


def expected_failures(estimator):
    if type(estimator).__name__ not in RANDOMLY_STARTED:
        return {}
    reason = "a weighted row and a repeated row are drawn differently"
    return {
        f"check_sample_weight_equivalence_on_{kind}_data": reason for kind in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks(ESTIMATORS, expected_failed_checks=expected_failures)
def test_scikit_learn_check(estimator, check):
    check(estimator)
