"""One result as the explorer holds it, and as the front end sees it."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from matplotlib.colors import to_hex

from shoal.analysis import wording
from shoal.analysis.model import Model, Placement
from shoal.analysis.request import Request
from shoal.explorer.command import command_line, request_of
from shoal.plots.style import PALETTE, category_colours

Json = dict[str, Any]


class Found(NamedTuple):
    """What an analysis gives."""

    model: Model
    placement: Placement
    summary: Json


@dataclass
class Run:
    """A result in the explorer's history. Its placement covers the whole table."""

    id: int
    request: Request
    model: Model
    placement: Placement
    summary: Json
    map_id: int  # the first run that had these coordinates
    rows: np.ndarray | None = None  # the numbers of its rows, if it re-clustered a selection

    @classmethod
    def first(cls, found: Found) -> "Run":
        return cls(0, request_of(found.summary["request"]), *found, map_id=0)

    @property
    def placed(self) -> np.ndarray:
        """The numbers of the rows that have a cluster and a place."""
        return np.flatnonzero(self.placement.labels >= 0)

    def view(self, source: str) -> Json:
        """All but the per-row arrays. `source` is what the command line would name."""
        summary, is_part = self.summary, self.rows is not None
        source = "selection.parquet" if is_part else source
        return summary_view(summary) | {
            "id": self.id,
            "mapId": self.map_id,
            "isPart": is_part,
            "hasMemberships": self.placement.memberships is not None,
            "request": summary["request"],
            "features": [c["name"] for c in summary["columns"] if c["role"] == "feature"],
            "command": command_line(source, self.request, {} if is_part else self.model.reading),
            "evidence": evidence_view(summary["choice"]),
            "sections": wording.sections(summary),
            "columnTable": wording.column_table(summary["columns"]),
        }


def summary_view(summary: Json) -> Json:
    """What every page shows of a summary, even a private one."""
    return {
        "headline": wording.headline(summary),
        "rows": summary["rows"],
        "method": summary["method"],
        "methodName": wording.method_name(summary["method"]),
        "map": summary["map"],
        "mapName": wording.map_name(summary["map"]),
        "axes": summary["map_details"]["axes"],
        "trust": summary["map_details"]["trust"],
        "silhouette": summary["scores"].get("silhouette"),
        "remarks": summary["remarks"],
        "palette": palette(max((c["id"] + 1 for c in summary["clusters"]), default=0)),
        "clusters": [
            {key: cluster[key] for key in ("id", "name", "size", "share")}
            | {"facts": _facts(cluster)}
            for cluster in summary["clusters"]
        ],
    }


def _facts(cluster: Json) -> dict[str, str]:
    if "typical_rows" in cluster:
        return wording.cluster_facts(cluster)
    facts = wording.cluster_facts(cluster | {"rule": None, "typical_rows": [], "outliers": []})
    return {heading: text for heading, text in facts.items() if heading != "Rows"}


def evidence_view(choice: Json | None) -> Json | None:
    """The score of every count that was tried."""
    if not choice:
        return None
    tried = choice.get("candidates") or [choice, *choice["runners_up"]]
    return {
        "reason": choice["reason"],
        "sampleSize": choice["sample_size"],
        "candidates": [
            {
                "method": c["method"],
                "methodName": wording.method_name(c["method"]),
                "count": c["n_clusters"],
                "score": c["score"],
            }
            for c in tried
        ],
    }


def palette(count: int) -> list[str]:
    """The figures' colours, so that a cluster looks the same everywhere."""
    return [to_hex(colour) for colour in category_colours(max(count, len(PALETTE)))]


def shuffled(n_rows: int, seed: int) -> np.ndarray:
    """The order in which rows are sent, so that any prefix is a fair sample."""
    order = np.arange(n_rows, dtype=np.int32 if n_rows < 2**31 else np.int64)
    np.random.default_rng(seed).shuffle(order)
    return order


def labels_view(labels: np.ndarray, order: np.ndarray) -> np.ndarray:
    return labels.astype(np.int8 if labels.max() < 127 else np.int16)[order]


def map_view(coordinates: np.ndarray, order: np.ndarray) -> Json:
    """The places of these rows, an array for each axis."""
    return {"axes": list(np.ascontiguousarray(coordinates.take(order, axis=0).T, np.float32))}
