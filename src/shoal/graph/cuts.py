"""Partitions of a graph, judged and improved by each cluster's cost: cut / volume + toll / size.

The first terms sum to the normalised cut, which the eigenvectors only relax and k-means only
rounds. The toll keeps a few stray rows from counting as a cluster.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from shoal.graph.eigensolver import kernel_arrays
from shoal.kernels.laplacian import move_nodes

_TOLL = 0.07
_MOST_SWEEPS = 12


class Partition(NamedTuple):
    labels: np.ndarray  # from 0, with none unused
    costs: np.ndarray  # of each cluster
    cut_edges: int  # before polishing

    @property
    def cost(self) -> float:
        """The squared mean root of the costs.

        The plain sum would as soon halve a long, well-separated cluster as part two that touch.
        Roots give more credit for leaving the first whole.
        """
        return float(np.sqrt(self.costs).mean() ** 2)

    def clearly_beats(self, other: "Partition") -> bool:
        """Whether the cost is lower by more than luck, which is large if few edges are cut."""
        luck = min(0.25, 5 * math.sqrt(len(self.costs) / max(self.cut_edges, 1)))
        return self.cost < (1 - luck) * other.cost or len(self.costs) > len(other.costs)


@dataclass(frozen=True)
class Cuts:
    """The partitions of one graph."""

    affinity: Any
    degrees: np.ndarray
    counts: np.ndarray  # the rows that each node stands for, as floats

    def polished(self, labels: np.ndarray) -> Partition:
        """The partition after moving single nodes for as long as that lowers the summed costs."""
        labels, W = labels.astype(np.uint32), self.affinity
        is_inside = labels.take(W.indices) == np.repeat(labels, np.diff(W.indptr))
        inside = np.bincount(
            labels, np.add.reduceat(W.data * is_inside, W.indptr[:-1], dtype=float)
        )
        volumes, sizes = np.bincount(labels, self.degrees), np.bincount(labels, self.counts)
        graph = *kernel_arrays(W), self.degrees, self.counts, _TOLL
        for _ in range(_MOST_SWEEPS):
            moved = move_nodes(*graph, labels, inside, volumes, sizes, np.zeros(len(sizes)))
            if moved <= len(labels) // 1000:
                break
        costs = np.maximum(1 - inside / volumes, 0) + _TOLL / sizes
        return Partition(labels.view(np.int32), costs, W.nnz - int(np.count_nonzero(is_inside)))

    def merged(self, pieces: np.ndarray, count: int) -> list[np.ndarray]:
        """Ways to make `count` clusters of whole pieces: merge by a rule, then move pieces."""
        between, sizes = self._between(pieces), np.bincount(pieces, self.counts)
        coarse = Cuts(sparse.csr_array(between), between.sum(axis=1), sizes)
        merges = (_merge(between, sizes, count, rule) for rule in (_attachments, _savings))
        return [coarse.polished(labels).labels[pieces] for labels in merges]

    def _between(self, labels: np.ndarray) -> np.ndarray:
        """The weight between each two clusters, and on the diagonal within each."""
        W, count = self.affinity, labels.max() + 1
        pairs = np.repeat(labels * np.intp(count), np.diff(W.indptr)) + labels.take(W.indices)
        return np.bincount(pairs, W.data, count * count).reshape(count, count)


def _merge(
    between: np.ndarray,
    sizes: np.ndarray,
    count: int,
    rule: Callable[[np.ndarray, np.ndarray], np.ndarray],
) -> np.ndarray:
    """Merge the two touching clusters that the rule scores highest, until `count` are left."""
    labels, between = np.arange(len(sizes)), between.copy()
    while len(between) > count:
        scores = rule(between, np.bincount(labels, sizes)) - 1e6 * (between == 0)
        np.fill_diagonal(scores, -np.inf)
        kept, gone = sorted(np.unravel_index(scores.argmax(), scores.shape))
        between[kept] += between[gone]
        between[:, kept] += between[:, gone]
        between = np.delete(np.delete(between, gone, axis=0), gone, axis=1)
        labels = np.where(labels == gone, kept, labels - (labels > gone))
    return labels


def _attachments(between: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each pair, the part of their costs that is due to each other or to the toll."""
    shares = between / between.sum(axis=1)[:, None] + _TOLL / sizes[:, None]
    return shares + shares.T


def _savings(between: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """For each pair, by how much merging them lowers the summed costs."""
    volumes = between.sum(axis=1)
    cuts = volumes - between.diagonal()
    together = (_pair_sums(cuts) - 2 * between) / _pair_sums(volumes) + _TOLL / _pair_sums(sizes)
    return _pair_sums(cuts / volumes + _TOLL / sizes) - together


def _pair_sums(values: np.ndarray) -> np.ndarray:
    return values[:, None] + values
