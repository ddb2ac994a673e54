"""Kernels on a sparse, symmetric graph in CSR form: products, and moves that lower a cut."""

import numpy as np

from shoal.kernels.jit import kernel
from shoal.kernels.vectors import broadcast, filled, fma, lanes, load, prefetch, store

_AHEAD = 32  # edges: the products wait on memory, not on arithmetic


@kernel
def recur(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    first: int,
    stop: int,
    vectors: np.ndarray,
    factors: np.ndarray,
    out: np.ndarray,
) -> None:
    """out = a·M·vectors + b·vectors + c·out for rows first to stop; `factors` holds a, b and c.

    Each row of `vectors` and `out` is one machine vector.
    """
    width, last = lanes(vectors), len(columns) - 1
    a, b, c = broadcast(factors, 0), broadcast(factors, 1), broadcast(factors, 2)
    for i in range(first, stop):
        sums = filled(vectors, 0)
        for e in range(starts[i], starts[i + 1]):
            prefetch(vectors, columns[np.uintp(min(e + _AHEAD, last))] * width)
            sums = fma(broadcast(values, e), load(vectors, columns[np.uintp(e)] * width), sums)
        rest = fma(b, load(vectors, i * width), c * load(out, i * width))
        store(out, i * width, fma(a, sums, rest))


@kernel
def move_nodes(
    starts: np.ndarray,
    columns: np.ndarray,
    values: np.ndarray,
    degrees: np.ndarray,
    counts: np.ndarray,
    toll: float,
    labels: np.ndarray,
    inside: np.ndarray,
    volumes: np.ndarray,
    sizes: np.ndarray,
    links: np.ndarray,
) -> int:
    """Move each node in turn to the cluster beside it that most raises the clusters' worth.

    A cluster is worth inside / volume − toll / size. These totals are kept up to date, and `links`
    is a zero for each cluster. No cluster is emptied. Returns how many nodes moved.
    """
    moved = 0
    for i in range(len(labels)):
        own, strangers, edges = labels[i], 0, range(np.uintp(starts[i]), np.uintp(starts[i + 1]))
        for e in edges:
            strangers += labels[columns[e]] != own
        if strangers == 0 or sizes[own] == counts[i]:
            continue
        loop = 0.0
        for e in edges:
            if columns[e] == i:
                loop += values[e]
            else:
                links[labels[columns[e]]] += values[e]
        left = inside[own] - 2 * links[own] - loop
        loss = inside[own] / volumes[own] - left / (volumes[own] - degrees[i])
        loss += toll / (sizes[own] - counts[i]) - toll / sizes[own]
        best, most, joined = own, loss + 1e-12, 0.0
        for e in edges:
            other = labels[columns[e]]
            if other != own and links[other] > 0:
                grown = inside[other] + 2 * links[other] + loop
                gain = grown / (volumes[other] + degrees[i]) - inside[other] / volumes[other]
                gain += toll / sizes[other] - toll / (sizes[other] + counts[i])
                if gain > most:
                    best, most, joined = other, gain, grown
            links[other] = 0
        if best != own:
            labels[i], inside[own], inside[best] = best, left, joined
            volumes[own] -= degrees[i]
            volumes[best] += degrees[i]
            sizes[own] -= counts[i]
            sizes[best] += counts[i]
            moved += 1
    return moved
