"""The main job: prepare a table, cluster it, map it, and sum up what was found."""

import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from shoal.analysis import assess
from shoal.analysis.choose import choose
from shoal.analysis.explain import Explainer
from shoal.analysis.mapping import Map, describe_map, extra_axes, fit_map
from shoal.analysis.methods import SharedGraph, new_clusterer, split_settings
from shoal.analysis.model import Model, Placement
from shoal.analysis.profiles import plain_values
from shoal.analysis.reach import FEW_COLUMNS, PEAK_FINDERS, wider_reach
from shoal.analysis.request import MOST_CLUSTERS, Request
from shoal.analysis.study import Study, preparation_summary
from shoal.errors import ShoalError, ShoalWarning
from shoal.graph.spectrum import ranks
from shoal.progress import report
from shoal.rows.threads import own_threads
from shoal.scores.maps import map_quality
from shoal.tables import Precedent, ReadOptions, Table

_PACKAGES = ("shoal", "numpy", "scipy", "numba", "sklearn")


@contextmanager
def collected_warnings(into: list[str]) -> Iterator[None]:
    """Warnings about the result belong in its summary, where they outlast the terminal."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield
    about_result = ShoalWarning, ConvergenceWarning
    into.extend(
        dict.fromkeys(str(w.message) for w in caught if issubclass(w.category, about_result))
    )
    for other in caught:
        if not issubclass(other.category, about_result):
            warnings.warn_explicit(other.message, other.category, other.filename, other.lineno)


def fit_clusterer(
    X: np.ndarray, request: Request, graph: SharedGraph | None = None
) -> tuple[str, Any, dict[str, Any] | None]:
    """The method's name, its fitted estimator, and the grounds for whatever had to be chosen."""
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
    return method, clusterer, choice and choice.grounds


def _refit_on_sample(spectral: Any, X: np.ndarray, rows: np.ndarray) -> None:
    """Solve on rows that hold every group, extend to all, and number the clusters by size again."""
    labels = spectral.fit(X[rows]).predict(X)
    numbers = ranks(sizes := np.bincount(labels))
    spectral.labels_ = numbers[labels]
    spectral.landmark_labels_ = numbers[spectral.landmark_labels_]
    spectral.cluster_sizes_ = -np.sort(-sizes)


def run_job(
    table: Table, request: Request, reading: ReadOptions
) -> tuple[Model, Placement, dict[str, Any]]:
    """Analyse a table. Gives the model, every row's result, and the summary."""
    for_map, cautions = split_settings(request).for_map, list[str]()
    with own_threads():
        study = Study.of(table, request)
        X = study.prepared.X
        with collected_warnings(cautions):
            method, clusterer, choice = fit_clusterer(X, request, graph := SharedGraph(X))
            classes = study.classes(clusterer.labels_)
            is_continuum = bool(choice and choice["is_continuum"])
            found = fit_map(X, request, for_map, classes, graph, is_continuum)
        extra = extra_axes(X, found.coordinates, request.dims, request.seed)
        options = {name: value for name, value in vars(reading).items() if value is not None}
        model = Model(
            study.plan.preparation,
            clusterer,
            found.mapper,
            request.dims,
            extra,
            table.name,
            options,
            Precedent.of(table, (d.name for d in study.decisions if d.role == "feature")),
        )
        coordinates = model.complete(X, found.coordinates)
        placement = Placement.spread_over(
            study.prepared.usable, clusterer.labels_, coordinates, model.memberships(X)
        )
        summary: dict[str, Any] = {
            "source": table.name,
            "rows": table.n_rows,
            "method": method,
            "map": found.name,
            "choice": choice,
        }
        summary |= _findings(study, request, model, placement, found, choice)
    summary["remarks"] = [*summary["remarks"], *cautions]
    versions = {
        "python": platform.python_version(),
        **{name: import_module(name).__version__ for name in _PACKAGES},
    }
    return model, placement, summary | {"versions": versions, "seed": int(request.seed)}


def _findings(
    study: Study,
    request: Request,
    model: Model,
    placement: Placement,
    found: Map,
    choice: dict[str, Any] | None,
) -> dict[str, Any]:
    report("explaining")
    table, X, clusterer = study.table, study.prepared.X, model.clusterer
    within = assess.cluster_spread(X, clusterer.labels_)
    scores, silhouette_size = assess.cluster_scores(X, within, clusterer, request.seed)
    explainer = Explainer(table, study.decisions, study.plan.strays, placement.labels)
    clusters = explainer.describe(request.seed)
    _add_examples(clusters, study, within)
    quality = map_quality(
        X, placement.coordinates[study.prepared.usable], random_state=request.seed
    )
    measures = {
        name: None if value != value else value for name, value in quality._asdict().items()
    }
    samples = {
        "the choice of method and count": choice and choice["sample_size"],
        "the clustering, before it was extended to all rows,": getattr(
            clusterer, "n_landmarks_", None
        )
        if "Mountain" not in type(clusterer).__name__
        else None,
        "the map, before it was extended to all rows,": getattr(found.mapper, "n_landmarks_", None),
        "the silhouette": silhouette_size,
    }
    return {
        "clusters": clusters,
        "remarks": assess.remarks(
            explainer, clusters, bool(choice and choice["is_continuum"]), study.label
        ),
        "scores": scores,
        "agreement": study.label and assess.agreement(explainer, study.label),
        "parameters": _parameters(clusterer),
        "map_details": describe_map(found, model.preparation.feature_names, request.dims)
        | {"parameters": _parameters(found.mapper), "quality": measures, "trust": str(quality)},
        "output_columns": list(placement.columns(table)),
        "columns": [decision.as_json(table.n_rows) for decision in study.decisions],
        "preparation": preparation_summary(study),
        "reading": table.notes,
        "sampling": {what: int(size) for what, size in samples.items() if size and size < len(X)},
    }


def _add_examples(clusters: list[dict[str, Any]], study: Study, within: Any) -> None:
    """Typical and outlying rows, by their number in the input and by any identifier."""
    numbers = np.flatnonzero(study.prepared.usable)
    ids = [decision for decision in study.decisions if decision.role == "id"]
    best = max(ids, key=lambda decision: decision.profile.distinct_share, default=None)
    for cluster in clusters:
        for key, rows in zip(
            ("typical_rows", "outliers"), assess.examples(within, cluster["id"]), strict=True
        ):
            names = (
                plain_values(study.table, best.name, numbers[rows]).to_pylist()
                if best
                else [None] * len(rows)
            )
            cluster[key] = [
                {"row": int(row), "id": name and name[:60]}
                for row, name in zip(numbers[rows], names, strict=True)
            ]


def _parameters(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters as JSON values, with "auto" replaced by what it came to."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, str) and value == "auto":
            value = getattr(estimator, f"{name}_", value)
        return (
            getattr(value, "__name__", "function")
            if callable(value)
            else np.asarray(value).tolist()
        )

    return {name: plain(name, value) for name, value in estimator.get_params().items()}
