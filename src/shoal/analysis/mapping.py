"""Choosing and fitting the map, and saying what its axes are."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import KDTree

from shoal.analysis.methods import SharedGraph, new_mapper
from shoal.analysis.request import Request
from shoal.analysis.wording import percent, some
from shoal.errors import ShoalError
from shoal.maps.eigen import fix_signs
from shoal.maps.pca import PCA
from shoal.rows.base import sample_numbers
from shoal.tables.table import counted

_FAITHFUL = 0.7  # the share of variance at which PCA shows a table well enough
_WORTH_SHOWING = 0.3  # the share below which it hides too much, whatever the clusters
_APART = 0.97
_FEWEST_FOR_NEIGHBORS = 100
_SAMPLE_ROWS = 3000


class Map(NamedTuple):
    """A fitted map, and the coordinates that it gave."""

    name: str
    reason: str | None
    mapper: Any
    coordinates: np.ndarray


def _purity(places: np.ndarray, labels: np.ndarray) -> float:
    """The share of rows whose nearest neighbour on a map is in their own cluster."""
    return float((labels[KDTree(places).query(places, 2)[1][:, 1]] == labels).mean())


def choose_map(
    X: np.ndarray, request: Request, labels: np.ndarray, is_continuum: bool
) -> tuple[str, str | None]:
    """PCA, whose axes mean something, unless it would pile groups on top of each other."""
    if request.map != "auto":
        return request.map, None
    if X.shape[1] <= request.dims:
        return "pca", "it shows these few columns without loss"
    if len(X) < _FEWEST_FOR_NEIGHBORS:
        return "pca", "there are few rows"
    rows, pca = sample_numbers(len(X), _SAMPLE_ROWS, request.seed), PCA(request.dims)
    places = pca.fit_transform(X[rows])
    if (kept := pca.explained_variance_ratio_.sum()) >= _FAITHFUL:
        return "pca", f"{request.dims} axes keep most of the variance"
    if kept >= _WORTH_SHOWING and is_continuum:
        return "pca", "it shows the main directions of a continuum"
    if kept >= _WORTH_SHOWING and _purity(places, labels[rows]) >= _APART:
        return "pca", "it keeps the clusters apart"
    return "neighbors", f"PCA would keep only {percent(kept)} of the variance"


def fit_map(
    X: np.ndarray,
    request: Request,
    given: dict[str, Any],
    classes: np.ndarray,
    graph: SharedGraph | None = None,
    is_continuum: bool = False,
) -> Map:
    """Fit the map. LDA parts the `classes`, of which −1 means unknown."""
    name, reason = choose_map(X, request, classes, is_continuum)
    if name in ("neighbors", "spectral") and len(X) <= request.dims:
        raise ShoalError(
            f"--map {name} in {request.dims} dimensions needs more rows than {len(X)}. "
            "Use --map pca."
        )
    mapper = new_mapper(name, X.shape, request.dims, request.seed, given)
    if name == "factors":
        with warnings.catch_warnings():  # `describe_map` says it, with the columns' names
            warnings.filterwarnings("ignore", "The uniqueness of")
            return Map(name, reason, mapper, mapper.fit_transform(X))
    if name != "lda":
        return Map(
            name,
            reason,
            mapper,
            mapper.fit_transform(X, **graph.fit_options(mapper) if graph else {}),
        )
    known = classes >= 0
    if len(np.unique(classes[known])) < 2:
        raise ShoalError("--map lda needs two classes or more, in the --label or as clusters.")
    mapper.fit(X if known.all() else X[known], classes[known])
    return Map(name, reason, mapper, mapper.transform(X))


def extra_axes(X: np.ndarray, mapped: np.ndarray, dims: int, seed: int) -> np.ndarray | None:
    """Weights on (x, its place, 1) for the axes a map lacks: the most variance that it leaves."""
    if (count := dims - mapped.shape[1]) <= 0:
        return None
    rows = sample_numbers(len(X), _SAMPLE_ROWS, seed)
    places = np.column_stack([mapped[rows], np.ones(len(rows))])
    shown = np.linalg.lstsq(places, X[rows].astype(np.float64))[0]
    _, spreads, axes = np.linalg.svd(X[rows] - places @ shown, full_matrices=False)
    sizes = (
        np.linalg.norm(X[rows] - X[rows].mean(axis=0)),
        np.linalg.norm(mapped[rows] - mapped[rows].mean(axis=0)),
    )
    # They keep their size beside the map's own axes. An axis with nothing on it is zero.
    axes = (
        fix_signs(axes[:count])
        * (spreads[:count, None] > 1e-4 * sizes[0])
        * sizes[1]
        / (sizes[0] or 1)
    )
    axes = np.pad(axes, [(0, count - len(axes)), (0, 0)]).T
    return np.vstack([axes, -shown @ axes])


def _heaviest(weights: np.ndarray, names: list[str]) -> str:
    """The few columns that make up an axis, if few do."""
    top = np.argsort(-np.abs(weights), kind="stable")[:3]
    top = top[np.abs(weights[top]) >= 0.5 * np.abs(weights).max()]
    if (weights[top] ** 2).sum() < 0.25 * (weights**2).sum():
        return ""
    return ": " + ", ".join(f"{'+' if weights[c] > 0 else '−'}{names[c]}" for c in top)


def describe_map(found: Map, names: list[str], dims: int) -> dict[str, Any]:
    """The axes' names, and any notes on what the map found."""
    mapper, details = found.mapper, dict[str, Any](reason=found.reason, notes=[])
    axes = [f"map_{axis}" for axis in "xyz"[: found.coordinates.shape[1]]]
    if found.name == "pca":
        pairs = enumerate(zip(mapper.explained_variance_ratio_, mapper.components_, strict=True), 1)
        axes = [
            f"Component {n} ({percent(share)}){_heaviest(axis, names)}"
            for n, (share, axis) in pairs
        ]
    elif found.name == "lda":
        axes = list(mapper.axis_names_)
    elif found.name == "factors":
        from shoal.maps.factors import FLOOR

        shares = mapper.explained_variance_ratio_
        members = [[names[c] for c in columns] for columns in mapper.factor_columns()]
        axes = [f"Factor {n} ({percent(share)})" for n, share in enumerate(shares, 1)]
        details["factors"] = [
            {"share": float(s), "columns": m} for s, m in zip(shares, members, strict=True)
        ]
        details["notes"] = [
            f"Behind the {len(names):,} columns {'lie' if len(axes) > 1 else 'lies'} about "
            f"{counted(len(axes), 'factor')}, with {percent(shares.sum())} of their variance.",
            *(
                f"{axis}: {some(m, 60) or 'no column of its own'}."
                for axis, m in zip(axes, members, strict=True)
            ),
        ]
        if floored := [names[c] for c in np.flatnonzero(mapper.uniquenesses_ <= FLOOR + 1e-9)]:
            details["notes"].append(
                f"The factors explain all of {some(floored)}, as when columns repeat each "
                "other: their uniqueness is held at its floor."
            )
    return details | {"axes": (axes + ["Remaining variation, if any"] * dims)[:dims]}
