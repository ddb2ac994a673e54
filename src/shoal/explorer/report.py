"""`report.html`: the explorer in one offline file, with as many rows and columns as fit."""

from pathlib import Path
from typing import Any

import numpy as np

from shoal.analysis import wording
from shoal.explorer import found as views
from shoal.explorer.columns import Columns
from shoal.explorer.found import Found, Json, Run
from shoal.explorer.packets import pack
from shoal.explorer.page import build_page
from shoal.tables import Table
from shoal.tables.table import counted

MOST_BYTES = 19_500_000
_MOST_COLUMNS, _MOST_ROWS = 100, 500_000
_RARE = 200  # a sample keeps this many rows of every cluster
_MOST_MEMBERSHIPS = 20
_TRIAL_ROWS = 8000


def write_report(path: Path, table: Table, found: Found) -> None:
    """Write the page. Past `MOST_BYTES` it holds a sample of the rows, and says so."""
    run, columns = Run.first(found), Columns(table, found.summary)
    names, words = _chosen_columns(found.summary), wording.as_plain_text(found.summary)
    title, view = wording.headline(found.summary), run.view(found.summary["source"])

    def page(size: int) -> bytes:
        rows, added = _sample(run.placement.labels, size, run.request.seed)
        contents = _contents(table, len(rows), added, names)
        packet = pack(_bundle(run, view, columns, names, rows) | {"contents": contents})
        return build_page(title, packet, f"{words}\n\n{contents}")[0].encode()

    size = min(table.n_rows, _MOST_ROWS)
    if size > 2 * _TRIAL_ROWS:
        trial = np.random.default_rng(0).choice(table.n_rows, _TRIAL_ROWS, replace=False)
        more, fewer = (
            len(pack(_bundle(run, {}, columns, names, rows))) for rows in (trial, trial[::2])
        )
        size = min(size, int(0.7 * MOST_BYTES * (_TRIAL_ROWS // 2) / (more - fewer)))
    while len(text := page(size)) > MOST_BYTES and size > 1:
        size = max(1, int(0.95 * size * MOST_BYTES / len(text)))
    path.write_bytes(text)


def _chosen_columns(summary: Json) -> list[str]:
    """All but the unused. Of a wide table: those that describe clusters, and then the first."""
    used = [column for column in summary["columns"] if column["role"] != "ignored"]
    telling = {
        found["column"]
        for cluster in summary["clusters"]
        for key in ("columns", "other_columns", "categories")
        for found in cluster[key]
    }
    ranked = sorted(used, key=lambda c: (c["name"] not in telling, c["role"] == "feature"))
    kept = {column["name"] for column in ranked[:_MOST_COLUMNS]}
    return [column["name"] for column in used if column["name"] in kept]


def _sample(labels: np.ndarray, size: int, seed: int) -> tuple[np.ndarray, int]:
    """Rows in random order, and how many at the end were added so that no cluster is lost."""
    rng = np.random.default_rng(seed)
    rows = rng.choice(len(labels), size, replace=False)
    sizes = np.bincount(labels + 1)
    wanted = np.minimum(sizes, min(_RARE, size // (4 * len(sizes)) + 1))
    lacking = wanted - np.bincount(labels[rows] + 1, minlength=len(sizes))
    left = labels + 1
    left[rows] = -1
    added = [
        rng.choice(np.flatnonzero(left == code), lacking[code], replace=False)
        for code in np.flatnonzero(lacking > 0)
    ]
    return np.concatenate([rows, *added]), sum(map(len, added))


def _contents(table: Table, size: int, added: int, names: list[str]) -> str:
    rows = f"all {counted(size, 'row')}"
    if size < table.n_rows:
        rows = f"a random sample of {size:,} of the {table.n_rows:,} rows"
        rows += f" ({added:,} of them added so that small clusters show)" if added else ""
    count = len(table.columns)
    columns = f"all {counted(count, 'column')}"
    if len(names) < count:
        columns = f"{len(names):,} of the {count:,} columns"
    return f"This page holds the values of {rows}, in {columns}."


def _bundle(run: Run, view: Json, columns: Columns, names: list[str], rows: np.ndarray) -> Json:
    placement, preparation = run.placement, run.model.preparation
    memberships: dict[int, Any] = {}
    if (shares := placement.memberships) is not None:
        memberships[-1] = (shares := shares[rows]).max(axis=1)
        if shares.shape[1] <= _MOST_MEMBERSHIPS:
            memberships |= dict(enumerate(shares.T))
    factors = dict(zip(preparation.columns, preparation.factors.tolist(), strict=True))
    return {
        "state": {
            "source": run.summary["source"],
            "size": len(rows),
            "columns": columns.listing(names),
            "runs": [view],
            "names": {},
        },
        "rows": rows.astype(np.uint32),
        "labels": views.labels_view(placement.labels, rows),
        "map": views.map_view(placement.coordinates, rows),
        "memberships": memberships,
        "columns": [columns.view(name, rows) for name in names],
        "factors": [factors.get(name, 0.0) for name in names],
    }
