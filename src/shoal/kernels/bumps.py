"""Sums of 2^(−d²), or of 2^(−d), between rows and points."""

import numpy as np

from shoal.kernels.jit import kernel
from shoal.kernels.panels import distances_to_four, fill_panels, fill_weights
from shoal.kernels.vectors import exp2, filled, fma, lanes, load, sqrt, store, total, where_less

# Terms below 2⁻¹⁰⁰ count as zero: they change no sum that matters, and denormal numbers are slow.
CUTOFF = 100


@kernel
def add_bumps(
    X: np.ndarray,
    weights: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    points: np.ndarray,
    point_weights: np.ndarray,
    rooted: bool,
    panels: np.ndarray,
    scratch: np.ndarray,
    at_points: np.ndarray,
    at_rows: np.ndarray,
) -> None:
    """Add each row's weighted bump to `at_points`, and each point's to `at_rows` unless empty.

    Rows count as (X − origin) · scale, and empty `weights` as ones. `point_weights` and
    `at_points` are padded to a multiple of four; `scratch` is (2, rows that fit in `panels`).
    """
    chunk, lane_count = scratch.shape[1], lanes(panels)
    zero = filled(panels, 0)
    for start in range(0, len(X), chunk):
        count = min(chunk, len(X) - start)
        fill_panels(X, start, count, origin, scale, panels)
        fill_weights(weights, start, count, scratch[0])
        for i in range(chunk):
            scratch[1, i] = 0
        for first in range(0, len(points), 4):
            a0 = a1 = a2 = a3 = zero
            w0, w1 = point_weights[first], point_weights[first + 1]
            w2, w3 = point_weights[first + 2], point_weights[first + 3]
            for p in range((count + lane_count - 1) // lane_count):
                d0, d1, d2, d3 = distances_to_four(panels, p, points, first)
                if rooted:
                    d0, d1, d2, d3 = sqrt(d0), sqrt(d1), sqrt(d2), sqrt(d3)
                e0, e1 = where_less(d0, CUTOFF, exp2(-d0), 0), where_less(d1, CUTOFF, exp2(-d1), 0)
                e2, e3 = where_less(d2, CUTOFF, exp2(-d2), 0), where_less(d3, CUTOFF, exp2(-d3), 0)
                weight, at = load(scratch, p * lane_count), chunk + p * lane_count
                a0, a1 = fma(e0, weight, a0), fma(e1, weight, a1)
                a2, a3 = fma(e2, weight, a2), fma(e3, weight, a3)
                store(
                    scratch,
                    at,
                    fma(e0, w0, fma(e1, w1, fma(e2, w2, fma(e3, w3, load(scratch, at))))),
                )
            at_points[first] += total(a0)
            at_points[first + 1] += total(a1)
            at_points[first + 2] += total(a2)
            at_points[first + 3] += total(a3)
        for i in range(count if len(at_rows) else 0):
            at_rows[start + i] += scratch[1, i]
