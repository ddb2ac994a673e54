"""What sets each cluster apart, in the user's own columns and units."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import Any

import numpy as np

from shoal.analysis.profiles import category_codes
from shoal.analysis.roles import MOST_CLASSES, Decision
from shoal.analysis.rules import number_rule, rule
from shoal.analysis.wording import figure
from shoal.progress import report
from shoal.rows import Block
from shoal.rows.base import kernel_ready, largest
from shoal.rows.statistics import Columns, block_columns
from shoal.rows.threads import in_order
from shoal.scores.clusters import cross_table
from shoal.tables import Table

_MOST_RULES = 100  # clusters; past this nobody reads a rule for each
_NOTABLE = 0.4  # deviations between a cluster's mean and the other rows'


@dataclass
class Measures:
    """Number columns, with each cluster's mean and the spread of all assigned rows."""

    names: list[str]
    values: np.ndarray  # (n, d), NaN for gaps, codes and strays
    counts: np.ndarray  # (clusters, d)
    means: np.ndarray  # (clusters, d)
    overall: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(
        cls,
        table: Table,
        decisions: list[Decision],
        strays: list[dict[str, Any]],
        labels: np.ndarray,
    ) -> "Measures":
        names = [decision.name for decision in decisions]
        values = table.matrix(names)
        codes = np.array([np.nan if d.profile.code is None else d.profile.code for d in decisions])
        spoilt = [(s["row"], names.index(s["column"])) for s in strays if s["column"] in names]
        if spoilt or not np.isnan(codes).all():
            values = np.where(values == codes, np.nan, values)
            for cell in spoilt:
                values[cell] = np.nan
        order = np.argsort(labels, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(labels + 1)))[1:-1]
        parts = [_statistics(values, rows) for rows in members]
        whole = sum(parts[1:], parts[0])
        counts, means = (np.array([getattr(p, name) for p in parts]) for name in ("weight", "mean"))
        return cls(names, values, counts, means, whole.mean, np.sqrt(whole.variance))

    @cached_property
    def effects(self) -> np.ndarray:
        """(clusters, d): how many deviations a cluster's mean lies from the other rows'."""
        total = self.counts.sum(axis=0)
        with np.errstate(all="ignore"):
            effects = (self.means - self.overall) * total / (total - self.counts) / self.deviation
        return np.where((self.counts > 0) & np.isfinite(effects), effects, 0)

    @property
    def explained(self) -> np.ndarray:
        """The share of each column's variance that lies between the clusters."""
        between = (self.counts * (self.means - self.overall) ** 2).sum(axis=0)
        return between / np.maximum(self.counts.sum(axis=0) * self.deviation**2, 1e-300)

    def notable(self, cluster: int, most: int) -> list[dict[str, Any]]:
        effects = self.effects[cluster]
        return [
            {
                "column": self.names[c],
                "mean": float(self.means[cluster, c]),
                "overall": float(self.overall[c]),
                "effect": float(effects[c]),
            }
            for c in np.argsort(-np.abs(effects), kind="stable")[:most]
            if abs(effects[c]) >= _NOTABLE
        ]


def _statistics(values: np.ndarray, rows: np.ndarray) -> Columns:
    """The column statistics of some rows, copied a bounded number at a time."""
    if not len(rows):
        return block_columns(Block(kernel_ready(np.full((1, values.shape[1]), np.nan))))
    pieces = np.array_split(rows, min(len(rows), len(rows) * values.shape[1] // (1 << 17) + 1))
    return reduce(
        add, in_order(lambda piece: block_columns(Block(kernel_ready(values[piece]))), pieces)
    )


@dataclass
class Levels:
    """A column of categories, with how many rows of each cluster have each value."""

    name: str
    is_feature: bool
    values: list[str]
    codes: np.ndarray  # (n,), −1 for a gap
    counts: np.ndarray  # (clusters, values)

    @classmethod
    def of(cls, table: Table, decision: Decision, labels: np.ndarray) -> "Levels":
        codes, values = category_codes(table, decision.name)
        if decision.profile.code is not None:
            codes = np.where(table.numbers(decision.name) == decision.profile.code, -1, codes)
        counts = cross_table(labels, codes, (int(labels.max()) + 1, len(values)))
        return cls(decision.name, decision.role == "feature", values, codes, counts)

    def over_represented(self, cluster: int) -> list[dict[str, Any]]:
        """Values far more common in the cluster than overall, and by more than chance."""
        size = max(self.counts[cluster].sum(), 1)
        share = self.counts[cluster] / size
        overall = self.counts.sum(axis=0) / max(self.counts.sum(), 1)
        is_sure = (share - overall) * np.sqrt(size) >= 2 * np.sqrt(overall * (1 - overall))
        is_large = (share - overall >= 0.15) | ((share >= 2 * overall) & (share >= 0.1))
        return [
            {
                "column": self.name,
                "value": self.values[v],
                "share": float(share[v]),
                "overall": float(overall[v]),
            }
            for v in np.flatnonzero(is_large & (is_sure | self.is_feature))
        ]


class Explainer:
    """Compares each cluster with the other assigned rows, over all of them."""

    def __init__(
        self,
        table: Table,
        decisions: list[Decision],
        strays: list[dict[str, Any]],
        labels: np.ndarray,
    ) -> None:
        self.labels = labels

        def measures(chosen: list[Decision]) -> Measures | None:
            return Measures.of(table, chosen, strays, labels) if chosen else None

        used = [d for d in decisions if d.role in ("feature", "describe") and _can_explain(d)]
        levelled = {d.name for d in used if _has_levels(d)}
        numbers = [d for d in used if d.is_number and d.name not in levelled]
        self.features = measures([d for d in numbers if d.role == "feature"])
        self.others = measures(
            [d for d in numbers if d.role != "feature" and np.isfinite(d.profile.mean)]
        )
        self.levels = [Levels.of(table, d, labels) for d in used if d.name in levelled]

    def describe(self, seed: int) -> list[dict[str, Any]]:
        """For each cluster: its name, size, distinguishing columns and categories, and a rule."""
        sizes, clusters = np.bincount(self.labels + 1)[1:], []
        for cluster, size in enumerate(sizes):
            report("explaining", cluster, len(sizes))
            categories = [
                found for levels in self.levels for found in levels.over_represented(cluster)
            ]
            categories.sort(key=lambda found: found["overall"] - found["share"])
            columns = self.features.notable(cluster, 5) if self.features else []
            has_rule = 0 < size < sizes.sum() and len(sizes) <= _MOST_RULES
            clusters.append(
                {
                    "id": cluster,
                    "name": self.name(columns, categories) if size < sizes.sum() else "all rows",
                    "size": int(size),
                    "share": float(size / len(self.labels)),
                    "columns": columns,
                    "other_columns": self.others.notable(cluster, 2) if self.others else [],
                    "categories": categories[:4],
                    "rule": self.best_rule(cluster, categories, seed) if has_rule else None,
                }
            )
        tell_apart(clusters)
        return clusters

    def _of_features(self, categories: list[dict[str, Any]]) -> list[dict[str, Any]]:
        features = {levels.name for levels in self.levels if levels.is_feature}
        return [found for found in categories if found["column"] in features]

    def name(self, columns: list[dict[str, Any]], categories: list[dict[str, Any]]) -> str:
        """The one or two strongest of these traits, in a few words."""
        traits = [(abs(c["effect"]), f"{_degree(c['effect'])} {c['column']}") for c in columns]
        traits += [
            (3 * (c["share"] - c["overall"]), f"{c['column']} = {c['value']}")
            for c in self._of_features(categories)
        ]
        strongest = sorted(traits, key=lambda trait: -trait[0])[:2]
        return (
            ", ".join(text for weight, text in strongest if weight >= strongest[0][0] / 3)
            or "near the average"
        )

    def best_rule(
        self, cluster: int, categories: list[dict[str, Any]], seed: int
    ) -> dict[str, Any] | None:
        members, assigned, rules = self.labels == cluster, self.labels >= 0, []
        if self.features:
            columns = np.sort(largest(np.abs(self.features.effects[cluster]), 16))
            rules.append(
                number_rule(
                    self.features.values, columns, self.features.names, members, assigned, seed
                )
            )
        fits, conditions = assigned, []
        for found in self._of_features(categories)[:3]:
            levels = next(levels for levels in self.levels if levels.name == found["column"])
            fits = fits & (levels.codes == levels.values.index(found["value"]))
            conditions.append(f"{found['column']} = {found['value']}")
            rules.append(rule(" and ".join(conditions), fits, members))
        return max(filter(None, rules), key=lambda r: r["precision"] * r["recall"], default=None)


def _can_explain(decision: Decision) -> bool:
    """A column that is mostly empty would describe a few rows as if they were the cluster."""
    return (
        decision.role == "feature"
        or decision.is_label
        or decision.kind not in ("derived", "sparse")
    )


def tell_apart(clusters: list[dict[str, Any]]) -> None:
    """Where clusters got one name, add to each the mean of its first column."""
    uses = Counter(cluster["name"] for cluster in clusters)
    for cluster in clusters:
        if uses[cluster["name"]] > 1 and cluster["columns"]:
            first = cluster["columns"][0]
            cluster["name"] = cluster["name"].replace(
                f"{_degree(first['effect'])} {first['column']}",
                f"{first['column']} near {figure(first['mean'])}",
                1,
            )


def _has_levels(decision: Decision) -> bool:
    """Whether a column is best described by its values' shares, and not by a mean."""
    is_graded = decision.kind == "steps" and decision.role == "feature"
    is_nominal = (
        decision.kind in ("flag", "steps", "class") or decision.profile.column.type == "text"
    )
    return decision.is_label or (
        is_nominal and not is_graded and decision.profile.distinct <= MOST_CLASSES
    )


def _degree(effect: float) -> str:
    return ("very " if abs(effect) >= 3 else "") + ("high" if effect > 0 else "low")
