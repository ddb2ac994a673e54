"""What sets a selection apart from the rest, or from a second selection, over all rows."""

from copy import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np

from shoal.analysis.explain import Explainer, Levels, Measures
from shoal.analysis.study import Study
from shoal.explorer.columns import Columns, bin_numbers
from shoal.explorer.found import Json
from shoal.rows import as_rows
from shoal.rows.statistics import describe_columns
from shoal.scores.clusters import cross_table

_MOST_COLUMNS, _MOST_CATEGORIES = 8, 6


class Comparer(Explainer):
    """An explainer that gathers its columns once, and then takes any two groups of rows."""

    def __init__(self, study: Study, columns: Columns) -> None:
        n_rows = study.table.n_rows
        super().__init__(study.table, study.decisions, study.plan.strays, np.zeros(n_rows, np.int8))
        self._columns = columns
        self._bins = lru_cache(64)(
            lambda name: bin_numbers(columns.numbers(name, np.arange(n_rows)), columns.span(name))
        )

    def compare(self, inside: np.ndarray, outside: np.ndarray, seed: int) -> Json:
        """`inside` and `outside` are masks over the table that share no row."""
        sizes = {"size": int(inside.sum()), "otherSize": int(outside.sum())}
        if not all(sizes.values()):
            return sizes | {"name": "", "rule": None, "columns": [], "categories": []}
        return sizes | self._split(inside, outside)._differences(seed)

    def _split(self, inside: np.ndarray, outside: np.ndarray) -> "Comparer":
        split = copy(self)
        split.labels = inside.view(np.int8) + 2 * outside.view(np.int8) - 1  # 0, 1, or −1: neither
        split.features, split.others = (
            measures and _measured(measures, inside, outside)
            for measures in (self.features, self.others)
        )
        split.levels = [_counted(levels, split.labels) for levels in self.levels]
        return split

    def _differences(self, seed: int) -> Json:
        common = [found for levels in self.levels for found in levels.over_represented(0)]
        common.sort(key=lambda found: found["overall"] - found["share"])
        notable = self.features.notable(0, 5) if self.features else []
        shares = [share for levels in self.levels for share in _shares(levels)]
        return {
            "name": self.name(notable, common),
            "rule": self.best_rule(0, common, seed),
            "columns": self._strongest(),
            "categories": sorted(shares, key=lambda s: s["otherShare"] - s["share"])[
                :_MOST_CATEGORIES
            ],
        }

    def _strongest(self) -> list[Json]:
        places = [
            (measures, int(place))
            for measures in filter(None, (self.features, self.others))
            for place in np.flatnonzero(measures.counts.all(axis=0) & (measures.deviation > 0))
        ]
        places.sort(key=lambda pair: -abs(pair[0].effects[0, pair[1]]))
        return [self._column(*pair) for pair in places[:_MOST_COLUMNS]]

    def _column(self, measures: Measures, place: int) -> Json:
        name = measures.names[place]
        span = self._columns.span(name)
        width = span["bins"] + 1
        cells = (self.labels + 1).view(np.uint8) * np.uint8(width) + self._bins(name)
        counts = np.bincount(cells, minlength=3 * width).reshape(3, width)[1:, :-1]
        return {
            "name": name,
            "mean": measures.means[0, place],
            "otherMean": measures.means[1, place],
            "effect": measures.effects[0, place],
            "span": span,
            "counts": counts[0].tolist(),
            "otherCounts": counts[1].tolist(),
        }


def _measured(measures: Measures, *sides: np.ndarray) -> Measures:
    first, second = (describe_columns(as_rows(measures.values, side)) for side in sides)
    both = first + second
    return replace(
        measures,
        counts=np.array([first.weight, second.weight]),
        means=np.array([first.mean, second.mean]),
        overall=both.mean,
        deviation=np.sqrt(both.variance),
    )


def _counted(levels: Levels, labels: np.ndarray) -> Levels:
    return replace(levels, counts=cross_table(labels, levels.codes, (2, len(levels.values))))


def _shares(levels: Levels) -> list[Json]:
    """The values that are clearly commoner in the first group than in the second."""
    sizes = np.maximum(levels.counts.sum(axis=1), 1)
    share, other = levels.counts / sizes[:, None]
    pooled = levels.counts.sum(axis=0) / sizes.sum()
    error = np.sqrt(pooled * (1 - pooled) * (1 / sizes).sum())
    return [
        {"name": levels.name, "value": levels.values[v], "share": share[v], "otherShare": other[v]}
        for v in np.flatnonzero(share - other >= np.maximum(0.08, 2 * error))
    ]
