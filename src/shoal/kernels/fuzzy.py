"""One fused pass of fuzzy c-means: distances, memberships and weighted sums, a chunk at a time."""

from typing import NamedTuple

import numpy as np

from shoal.kernels.jit import kernel, step
from shoal.kernels.panels import distances_to_four, fill_panels, fill_weights
from shoal.kernels.vectors import (
    exp2,
    filled,
    fma,
    lanes,
    load,
    log2,
    minimum,
    prefetch,
    store,
    total,
    where_less,
)


class Scratch(NamedTuple):
    """Room for one chunk of rows, in the type that the arithmetic is done in."""

    panels: np.ndarray  # (chunk / lanes, d, lanes)
    weights: np.ndarray  # (chunk,)
    pulls: np.ndarray  # (centres rounded up to 4, chunk): first d², then w·uᵐ
    shares: np.ndarray  # (centres, chunk): u


@step
def _share_out(scratch: Scratch, at: int, m: float, sums: np.ndarray) -> None:
    """Turn one vector of rows' squared distances into memberships and pulls.

    With r = least d² / d², q = r^(1/(m−1)) and S = Σq: u = q/S and uᵐ = u·r·S^(1−m). Nothing
    overflows however near m is to 1, and a row on a centre has r = 1 there and 0 elsewhere.
    """
    pulls, shares, chunk = scratch.pulls, scratch.shares, len(scratch.weights)
    least, whole = load(pulls, at), filled(pulls, 0)
    for c in range(1, len(shares)):
        least = minimum(load(pulls, c * chunk + at), least)
    for c in range(len(shares)):
        squared = load(pulls, c * chunk + at)
        ratio = share = where_less(least, squared, least / squared, 1)
        if m != 2:
            share = where_less(filled(pulls, 0), ratio, exp2(log2(ratio) * (1 / (m - 1))), 0)
        store(pulls, c * chunk + at, ratio)
        store(shares, c * chunk + at, share)
        whole = whole + share
    weight, inverse, crispness = load(scratch.weights, at), 1 / whole, filled(pulls, 0)
    reach = weight * (inverse if m == 2 else exp2(log2(whole) * (1 - m)))
    for c in range(len(shares)):
        share = load(shares, c * chunk + at) * inverse
        store(shares, c * chunk + at, share)
        store(pulls, c * chunk + at, share * load(pulls, c * chunk + at) * reach)
        crispness = fma(share, share, crispness)
    sums[0] += total(least * reach)
    sums[1] += total(crispness * weight)


@step
def _add_pulls(scratch: Scratch, used: int, totals: np.ndarray) -> None:
    """totals[c] += Σ pull · (x, 1), four centres at a time."""
    panels, pulls, chunk = scratch.panels, scratch.pulls, len(scratch.weights)
    width, one = panels.shape[1], filled(pulls, 1)
    for first in range(0, len(pulls), 4):
        for f in range(width + 1):
            a0 = a1 = a2 = a3 = filled(pulls, 0)
            for p in range(used):
                x = load(panels, (p * width + f) * lanes(pulls)) if f < width else one
                at = first * chunk + p * lanes(pulls)
                a0, a1 = fma(x, load(pulls, at), a0), fma(x, load(pulls, at + chunk), a1)
                a2, a3 = (
                    fma(x, load(pulls, at + 2 * chunk), a2),
                    fma(x, load(pulls, at + 3 * chunk), a3),
                )
            row = np.uintp(first)
            totals[row, f] += total(a0)
            totals[row + np.uintp(1), f] += total(a1)
            totals[row + np.uintp(2), f] += total(a2)
            totals[row + np.uintp(3), f] += total(a3)


@kernel
def fuzzy_pass(
    X: np.ndarray,
    weights: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    centres: np.ndarray,
    m: float,
    scratch: Scratch,
    sums: np.ndarray,
    totals: np.ndarray,
    memberships: np.ndarray,
) -> None:
    """Visit the rows (X − origin) · scale. Empty `weights` mean ones.

    Adds J and Σw·u² to `sums`. Adds Σw·uᵐ·(x, 1) to `totals` and fills `memberships`, each unless
    it is empty.
    """
    chunk, lane_count = len(scratch.weights), lanes(scratch.weights)
    for start in range(0, len(X), chunk):
        count = min(chunk, len(X) - start)
        used = (count + lane_count - 1) // lane_count
        fill_panels(X, start, count, origin, scale, scratch.panels)
        fill_weights(weights, start, count, scratch.weights)
        for p in range(used):
            # The next chunk is fetched while this one is worked on.
            ahead = min(start + chunk + p * lane_count, len(X)) * (X.strides[0] // X.itemsize)
            for cell in range(0, min(X.shape[1], 64) * lane_count, 64 // X.itemsize):
                prefetch(X, ahead + cell)
            for first in range(0, len(centres), 4):
                four = distances_to_four(scratch.panels, p, centres, first)
                for j in range(4):
                    store(scratch.pulls, (first + j) * chunk + p * lane_count, four[j])
        for p in range(used):
            _share_out(scratch, p * lane_count, m, sums)
        if len(totals):
            _add_pulls(scratch, used, totals)
        for i in range(count if len(memberships) else 0):
            for c in range(len(centres)):
                memberships[np.uintp(start + i), c] = scratch.shares[c, i]
