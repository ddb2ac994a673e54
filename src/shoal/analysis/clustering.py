"""Fitting the clusterer that a request asks for, or leaves to be chosen."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from shoal.analysis.choose import choose
from shoal.analysis.methods import SharedGraph, new_clusterer, split_settings
from shoal.analysis.reach import FEW_COLUMNS, PEAK_FINDERS, wider_reach
from shoal.analysis.request import MOST_CLUSTERS, Request
from shoal.errors import ShoalError, ShoalWarning
from shoal.graph.spectrum import ranks


class Clustering(NamedTuple):
    """A method's name, its fitted estimator, and the grounds for whatever had to be chosen."""

    method: str
    clusterer: Any
    choice: dict[str, Any] | None

    @property
    def is_continuum(self) -> bool:
        return bool(self.choice and self.choice["is_continuum"])


def fit_clusterer(X: np.ndarray, request: Request, graph: SharedGraph | None = None) -> Clustering:
    """Choose what the request leaves open, and fit."""
    method, given, _ = split_settings(request)
    count, choice = None if isinstance(request.n_clusters, str) else int(request.n_clusters), None
    # Past a few columns, a peak finder left to stop by itself takes a centre for every few rows.
    stops_by_itself = method in PEAK_FINDERS and (X.shape[1] <= FEW_COLUMNS or bool(given))
    if method == "auto" or (count is None and not stops_by_itself):
        choice = choose(X, method, count, request.seed)
        method, count = choice.method, choice.n_clusters
    if wider := {k: v for k, v in wider_reach(method, X, request.seed).items() if k not in given}:
        changed = " and ".join(f"{name}={value:g}" for name, value in wider.items())
        message = (
            f"In {X.shape[1]:,} columns the rows lie far apart, so the run used {changed} (--set)."
        )
        warnings.warn(message, ShoalWarning, stacklevel=2)
    clusterer = new_clusterer(method, count, request.seed, wider | given)
    clusterer.fit(X, **graph.fit_options(clusterer) if graph else {})
    if (found := int(clusterer.labels_.max()) + 1) > MOST_CLUSTERS:
        raise ShoalError(
            f"The method found {found:,} clusters, and the limit is {MOST_CLUSTERS:,}. Give -k, "
            "or --set a wider reach."
        )
    if choice and choice.trials and method == "spectral" and choice.is_lost_by(clusterer.labels_):
        _refit_on_sample(clusterer, X, choice.trials.rows)
    return Clustering(method, clusterer, choice.grounds if choice else None)


def _refit_on_sample(spectral: Any, X: np.ndarray, rows: np.ndarray) -> None:
    """Solve on rows that hold every group, extend to all, and number the clusters by size again."""
    labels = spectral.fit(X[rows]).predict(X)
    numbers = ranks(sizes := np.bincount(labels))
    spectral.labels_ = numbers[labels]
    spectral.landmark_labels_ = numbers[spectral.landmark_labels_]
    spectral.cluster_sizes_ = -np.sort(-sizes)
