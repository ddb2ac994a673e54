"""A short rule that picks out a cluster, such as "mass > 4500 and length ≤ 40"."""

import math
from typing import Any

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from shoal.analysis.wording import figure
from shoal.rows.base import sample_numbers

_SIDE = 1500  # rows drawn from the cluster, and as many from the rest
_DEPTH = 3
_PRICE = 0.02  # the F1 that one more condition must earn

Box = dict[int, tuple[float, float]]  # for some columns, the values above one and up to the other


def rule(text: str, fits: np.ndarray, members: np.ndarray) -> dict[str, Any]:
    """A rule with the share of its rows that are members, and of the members that it catches."""
    both, fitting, size = (int(np.count_nonzero(rows)) for rows in (fits & members, fits, members))
    return {"text": text, "precision": both / max(fitting, 1), "recall": both / size}


def _best_box(X: np.ndarray, is_member: np.ndarray, weights: np.ndarray) -> Box:
    """The node of a shallow tree that matches the members best."""
    tree = DecisionTreeClassifier(max_depth=_DEPTH, random_state=0).fit(X, is_member, weights).tree_
    caught = tree.value[:, 0, 1] * tree.weighted_n_node_samples
    f1 = 2 * caught / (tree.weighted_n_node_samples + caught[0])
    boxes: dict[int, Box] = {0: {}}
    for node in np.flatnonzero(
        tree.children_left >= 0
    ).tolist():  # parents come before their children
        column, cut = tree.feature[node], tree.threshold[node]
        low, high = boxes[node].get(column, (-np.inf, np.inf))
        boxes[tree.children_left[node]] = boxes[node] | {column: (low, cut)}
        boxes[tree.children_right[node]] = boxes[node] | {column: (cut, high)}
    del boxes[0]
    return boxes[max(boxes, key=lambda node: f1[node] - _PRICE * len(boxes[node]))] if boxes else {}


def _rounded(cut: float, values: np.ndarray) -> float:
    """A short number near the cut. Among whole numbers it is the whole one just below."""
    if not np.isfinite(cut):
        return cut
    digits = 2 - math.floor(math.log10(np.nanstd(values) * 3))
    return (
        round(cut, digits)
        if np.nansum(values % 1)
        else round(float(math.floor(cut)), min(digits + 1, 0))
    )


def number_rule(
    values: np.ndarray,
    columns: np.ndarray,
    names: list[str],
    members: np.ndarray,
    counted: np.ndarray,
    seed: int,
) -> dict[str, Any] | None:
    """A rule on these `columns` of `values`, found on a sample and scored on all `counted` rows."""
    sides = np.flatnonzero(members), np.flatnonzero(counted & ~members)
    drawn = [side[sample_numbers(len(side), _SIDE, seed)] for side in sides]
    sizes = [len(part) for part in drawn]
    sample = values[np.ix_(np.concatenate(drawn), columns)].astype(np.float64)
    known = ~np.isnan(sample)
    middle = np.nansum(sample, axis=0) / np.maximum(known.sum(axis=0), 1)
    centred = np.where(known, sample - middle, 0)
    units = np.where(centred.any(axis=0), np.abs(centred).max(axis=0), 1)  # trees work in float32
    weights = np.repeat([len(side) / size for side, size in zip(sides, sizes, strict=True)], sizes)
    fits, conditions = counted.copy(), []
    for place, span in _best_box(centred / units, np.repeat([True, False], sizes), weights).items():
        low, high = (_rounded(cut * units[place] + middle[place], sample[:, place]) for cut in span)
        column, name = values[:, columns[place]], names[columns[place]]
        fits &= (column > low) & (column <= high)
        above, up_to = (figure(cut, 12) for cut in (low, high))
        is_open = np.isinf([low, high])
        conditions.append(
            f"{name} > {above}"
            if is_open[1]
            else f"{name} ≤ {up_to}"
            if is_open[0]
            else f"{above} < {name} ≤ {up_to}"
        )
    return rule(" and ".join(conditions), fits, members) if conditions else None
