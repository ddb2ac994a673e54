"""Making a new result from an earlier one, redoing only the stages whose options changed."""

import threading
from collections.abc import Callable
from copy import copy
from dataclasses import replace

import numpy as np

from shoal.analysis.clustering import Clustering
from shoal.analysis.job import run_job
from shoal.analysis.mapping import Map
from shoal.analysis.methods import split_settings
from shoal.analysis.model import Placement
from shoal.analysis.prepare import Plan
from shoal.analysis.request import Request
from shoal.analysis.roles import recorded_roles
from shoal.analysis.study import Study
from shoal.explorer.command import request_json
from shoal.explorer.found import Json, Run
from shoal.tables import Table

_OF_PREPARATION = (
    "columns", "ignore", "label", "scale", "log", "clip", "decorrelate", "keep_values", "seed",
)  # fmt: skip


def part_of(table: Table, rows: np.ndarray | None) -> Table:
    """The table with only these rows."""
    if rows is None:
        return table
    stored, parsed = (
        {key: v[rows] if isinstance(v, np.ndarray) else v.take(rows) for key, v in held.items()}
        for held in (table.stored, table.parsed)
    )
    return replace(table, stored=stored, parsed=parsed, name=f"A selection from {table.name}")


def study_of(table: Table, run: Run) -> Study:
    """The study that a result was made from, rebuilt from its model and summary."""
    table, about = part_of(table, run.rows), run.summary["preparation"]
    decisions = recorded_roles(table, run.request, run.summary["columns"])
    strays = about["strays"]
    if run.rows is not None:
        strays = [stray | {"row": int(run.rows.searchsorted(stray["row"]))} for stray in strays]
    preparation = run.model.preparation
    plan = Plan(preparation, about["scale"], about["scale_reason"], strays, about["notes"])
    return Study(table, decisions, plan, preparation.apply(table))


class Runner:
    """Keeps the prepared numbers that were used last, since they are as large as the table."""

    def __init__(self, table: Table) -> None:
        self._table, self._lock = table, threading.Lock()
        self._study: Study | None = None

    def study(self, run: Run) -> Study:
        with self._lock:
            if self._study is None or self._study.plan.preparation is not run.model.preparation:
                self._study = study_of(self._table, run)
            return self._study

    def rerun(
        self,
        base: Run,
        request: Request,
        rows: np.ndarray | None,
        new_id: int,
        show: Callable[[np.ndarray], None],
    ) -> Run:
        """Analyse `rows`, or the whole table. `show` gets the labels as soon as they exist."""
        is_prepared = rows is base.rows and _same(base.request, request, _OF_PREPARATION)
        keeps_clusters = is_prepared and _same_clusters(base, request)
        keeps_map = is_prepared and _same_map(base, request)
        # What is kept is recorded as it was asked for, so that the command reproduces it.
        if keeps_clusters:
            request = replace(
                request, method=base.request.method, n_clusters=base.request.n_clusters
            )
        if keeps_map:
            request = replace(request, map=base.summary["map"])
        study = self.study(base) if is_prepared else Study.of(part_of(self._table, rows), request)
        X, usable, _ = study.prepared
        everywhere = usable if rows is None else _widened(usable, rows, self._table.n_rows)

        def widened(labels: np.ndarray) -> np.ndarray:
            return Placement.spread_over(everywhere, labels, X[:, :0], None).labels

        model, placement, summary = run_job(
            study,
            request,
            base.model.reading,
            clustering=_old_clusters(base) if keeps_clusters else None,
            found=_old_map(base, everywhere) if keeps_map else None,
            on_labels=lambda labels: show(widened(labels)),
        )
        summary = base.summary | summary | {"request": request_json(request)}
        if rows is not None:
            labels, places, shares = placement
            placement = Placement.spread_over(
                everywhere,
                labels[usable],
                places[usable],
                None if shares is None else shares[usable],
            )
            _renumber(summary, rows)
        if keeps_map:
            placement = placement._replace(coordinates=base.placement.coordinates)
        with self._lock:
            self._study = study
        map_id = base.map_id if keeps_map else new_id
        return Run(new_id, request, model, placement, summary, map_id, rows)


def _old_clusters(base: Run) -> Clustering:
    clusterer = copy(base.model.clusterer)
    clusterer.labels_ = base.placement.labels[base.placed]  # a model file holds none
    return Clustering(base.summary["method"], clusterer, base.summary["choice"])


def _same(first: Request, second: Request, names: tuple[str, ...]) -> bool:
    return all(getattr(first, name) == getattr(second, name) for name in names)


def _same_clusters(base: Run, request: Request) -> bool:
    asked = base.request.method, base.request.n_clusters
    chosen = base.summary["method"], base.model.clusterer.n_clusters
    return (request.method, request.n_clusters) in (asked, chosen) and (
        split_settings(request).for_method == split_settings(base.request).for_method
    )


def _same_map(base: Run, request: Request) -> bool:
    follows_clusters = base.summary["map"] == "lda" and request.label is None
    return (
        request.map in (base.request.map, base.summary["map"])
        and request.dims == base.request.dims
        and split_settings(request).for_map == split_settings(base.request).for_map
        and not follows_clusters
    )


def _old_map(base: Run, placed: np.ndarray) -> Map:
    reason, coordinates = base.summary["map_details"]["reason"], base.placement.coordinates
    extra = base.model.extra_axes
    own = coordinates.shape[1] - (0 if extra is None else extra.shape[1])
    return Map(
        base.summary["map"],
        reason,
        base.model.mapper,
        coordinates.compress(placed, axis=0)[:, :own],
    )


def _widened(usable: np.ndarray, rows: np.ndarray, n_rows: int) -> np.ndarray:
    everywhere = np.zeros(n_rows, bool)
    everywhere[rows[usable]] = True
    return everywhere


def _renumber(summary: Json, rows: np.ndarray) -> None:
    """From rows' numbers in a selection to their numbers in the table."""

    def renumbered(items: list[Json]) -> list[Json]:
        return [item | {"row": int(rows[item["row"]])} for item in items]

    summary["preparation"]["strays"] = renumbered(summary["preparation"]["strays"])
    for cluster in summary["clusters"]:
        cluster |= {key: renumbered(cluster[key]) for key in ("typical_rows", "outliers")}
