"""What a job found and decided, as the plain values that `summary.json` holds."""

import math
import platform
from importlib import import_module
from itertools import zip_longest
from typing import Any

import numpy as np

from shoal.analysis import assess
from shoal.analysis.clustering import Clustering
from shoal.analysis.explain import Explainer
from shoal.analysis.mapping import Map, describe_map
from shoal.analysis.model import Placement
from shoal.analysis.profiles import plain_values
from shoal.analysis.request import Request
from shoal.analysis.study import Study, preparation_summary
from shoal.progress import report
from shoal.scores.clusters import Spread
from shoal.scores.maps import map_quality

_PACKAGES = ("shoal", "numpy", "scipy", "numba", "sklearn")


def summarise(
    study: Study,
    request: Request,
    clustering: Clustering,
    found: Map,
    placement: Placement,
    cautions: list[str],
) -> dict[str, Any]:
    """The summary. `cautions` are the warnings that the fits gave."""
    report("explaining")
    table, X, (method, clusterer, choice) = study.table, study.prepared.X, clustering
    within = assess.cluster_spread(X, clusterer.labels_)
    scores, silhouette_size = assess.cluster_scores(X, within, clusterer, request.seed)
    explainer = Explainer(table, study.decisions, study.plan.strays, placement.labels)
    clusters = explainer.describe(request.seed)
    _add_examples(clusters, study, within)
    samples = {
        "choice": choice and choice["sample_size"],
        # Mountain clustering's landmarks are grid nodes, and it sums every row at them.
        "clustering": method != "mountain" and getattr(clusterer, "n_landmarks_", None),
        "map": getattr(found.mapper, "n_landmarks_", None),
        "silhouette": silhouette_size,
    }
    versions = {name: import_module(name).__version__ for name in _PACKAGES}
    return {
        "source": table.name,
        "rows": table.n_rows,
        "method": method,
        "map": found.name,
        "choice": choice,
        "clusters": clusters,
        "remarks": assess.remarks(explainer, clusters, clustering.is_continuum, study.label)
        + cautions,
        "scores": scores,
        "agreement": assess.agreement(explainer, study.label) if study.label else None,
        "parameters": _parameters(clusterer),
        "map_details": _map_details(study, request, found, placement),
        "output_columns": list(placement.columns(table)),
        "columns": [decision.as_json(table.n_rows) for decision in study.decisions],
        "preparation": preparation_summary(study),
        "reading": table.notes,
        "sampling": {what: int(size) for what, size in samples.items() if size and size < len(X)},
        "versions": {"python": platform.python_version(), **versions},
        "seed": int(request.seed),
    }


def _map_details(
    study: Study, request: Request, found: Map, placement: Placement
) -> dict[str, Any]:
    X, usable, _ = study.prepared
    quality = map_quality(X, placement.coordinates[usable], random_state=request.seed)
    return {
        **describe_map(found, study.plan.preparation.feature_names, request.dims),
        "parameters": _parameters(found.mapper),
        "quality": {name: None if math.isnan(v) else v for name, v in quality._asdict().items()},
        "trust": str(quality),
    }


def _add_examples(clusters: list[dict[str, Any]], study: Study, within: Spread) -> None:
    """Typical and outlying rows, by their number in the input and by any identifier."""
    numbers = np.flatnonzero(study.prepared.usable)
    ids = [decision for decision in study.decisions if decision.role == "id"]
    best = max(ids, key=lambda decision: decision.profile.distinct_share, default=None)

    def named(rows: np.ndarray) -> list[dict[str, Any]]:
        names = plain_values(study.table, best.name, rows).to_pylist() if best else []
        pairs = zip_longest(rows.tolist(), names)
        return [{"row": row, "id": name and name[:60]} for row, name in pairs]

    for cluster in clusters:
        typical, outlying = assess.examples(within, cluster["id"])
        cluster |= {"typical_rows": named(numbers[typical]), "outliers": named(numbers[outlying])}


def _parameters(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters as JSON values, with "auto" replaced by what it came to."""

    def plain(name: str, value: Any) -> Any:
        if isinstance(value, str) and value == "auto":
            value = getattr(estimator, f"{name}_", value)
        return json_value(value)

    return {name: plain(name, value) for name, value in estimator.get_params().items()}


def json_value(value: Any) -> Any:
    """An option or a parameter as JSON. A function stands as its name."""
    if callable(value):
        return getattr(value, "__name__", "function")
    return np.asarray(value).tolist()
