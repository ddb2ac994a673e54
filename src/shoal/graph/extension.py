"""From values on a graph's nodes to values for any rows.

A fitted model keeps `landmarks_`: its nodes as points or, for a precomputed graph, a fingerprint of
each node's row. A training row is recognised by either, and gets exactly its node's value.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from shoal.graph.affinity import checked_links
from shoal.graph.neighbors import Landmarks
from shoal.rows import Block
from shoal.rows.statistics import check_block

_PLACING_NEIGHBORS = 6
_SAME_POINT = 1e-4  # of the distance to the last of those neighbours

Extension = Callable[[Block], np.ndarray]


def fingerprints(X: Any) -> np.ndarray:
    """One number for each row of similarities, equal for equal rows."""
    return checked_links(X) @ (1 + np.random.default_rng(0).random(X.shape[1]))


def label_extension(state: dict[str, Any], labels: np.ndarray) -> Extension:
    """A row takes the cluster of its nearest node, or the one it has most similarity to."""
    if "fingerprints" in state:
        members = sparse.csr_array((np.ones(len(labels)), labels, np.arange(len(labels) + 1)))
        return _by_links(state, labels, lambda links: (links @ members).toarray().argmax(axis=1))
    return Landmarks.from_state(state).extension(1, lambda nodes, _: labels[nodes[:, 0]])


def place_extension(state: dict[str, Any], places: np.ndarray) -> Extension:
    """A row goes among its nearest nodes' places, or to their mean by similarity."""
    if "fingerprints" in state:
        return _by_links(
            state,
            places,
            lambda links: links @ places / np.maximum(links.sum(axis=1), 1e-300)[:, None],
        )
    return Landmarks.from_state(state).extension(
        _PLACING_NEIGHBORS, lambda nodes, lengths: _among(places[nodes], lengths)
    )


def _among(places: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """Towards the weighted median of each row's (neighbours, axes) places.

    A mean would put a row whose neighbours are in two clusters in the empty space between them.
    """
    weights = np.maximum(lengths, 1e-18, dtype=np.float64) ** -2
    spot = _weighted_mean(places, weights)
    for _ in range(3):
        gaps = np.sqrt(((places - spot[:, None]) ** 2).sum(axis=2))
        spot = _weighted_mean(places, weights / (gaps + 0.2 * _softening(gaps, weights)))
    return np.where(lengths[:, :1] <= _SAME_POINT * lengths[:, -1:], places[:, 0], spot)


def _weighted_mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights[:, :, None]).sum(axis=1) / weights.sum(axis=1)[:, None]


def _softening(gaps: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The typical gap. Adding a part of it keeps rows from piling up on one node."""
    return _weighted_mean(gaps[:, :, None], weights) + 1e-30


def _by_links(
    state: dict[str, Any], values: np.ndarray, combine: Callable[[Any], np.ndarray]
) -> Extension:
    known, firsts = np.unique(state["fingerprints"], return_index=True)

    def extend(block: Block) -> np.ndarray:
        check_block(block)
        result, marks = combine(checked_links(block.X)), fingerprints(block.X)
        at = np.minimum(np.searchsorted(known, marks), len(known) - 1)
        is_known = known[at] == marks
        result[is_known] = values[firsts[at[is_known]]]
        return result

    return extend
