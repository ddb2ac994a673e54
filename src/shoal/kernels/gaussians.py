"""The kernel that places rows by Gaussians: Σⱼ weightⱼ · exp(−γ‖x − landmarkⱼ‖²)."""

import numpy as np

from shoal.kernels.jit import kernel
from shoal.kernels.panels import STRIP, dot_strip, fill_panels
from shoal.kernels.vectors import broadcast, exp2, filled, fma, lanes, load, maximum, store


@kernel
def mix_gaussians(
    X: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    landmarks: np.ndarray,
    halves: np.ndarray,
    weights: np.ndarray,
    panels: np.ndarray,
    values: np.ndarray,
    out: np.ndarray,
) -> None:
    """out[i, c] = Σⱼ weights[c, j] · 2^(−‖z − landmarks[j]‖²/2), with z = (X[i] − origin) · scale.

    `halves` holds ‖landmarks[j]‖²/2. Landmarks and weights come in whole strips. `panels` and
    `values` (one strip longer than the landmarks) are scratch, so no kernel matrix is ever stored.
    """
    width, depth, count = lanes(panels), X.shape[1], len(landmarks)
    for start in range(0, len(X), len(panels) * width):
        held = min(len(panels) * width, len(X) - start)
        fill_panels(X, start, held, origin, scale, panels)
        for p in range((held + width - 1) // width):
            at, own = p * depth * width, filled(panels, 0)
            for f in range(depth):
                column = load(panels, at + f * width)
                own = fma(column * 0.5, column, own)
            for j in range(0, count, STRIP):
                dots = dot_strip(
                    landmarks, (j, j + 1, j + 2, j + 3, j + 4, j + 5), panels, at, depth
                )
                for r in range(STRIP):
                    store(values, (j + r) * width, dots[r])
            for j in range(count):
                power = load(values, j * width) - own - broadcast(halves, j)
                # Values too small to matter are raised: sums of subnormal numbers are slow.
                # `own` − `own` is 0, or NaN for a row that holds NaN or infinity.
                store(values, j * width, exp2(maximum(filled(own, -80), power)) + (own - own))
            for c in range(0, len(weights), STRIP):
                six = c, c + 1, c + 2, c + 3, c + 4, c + 5
                sums = dot_strip(weights, six, values, np.intp(0), count)
                for r in range(STRIP):
                    store(values, (count + r) * width, sums[r])
                for lane in range(min(width, held - p * width)):
                    row = np.uintp(start + p * width + lane)
                    for r in range(min(STRIP, out.shape[1] - c)):
                        out[row, np.uintp(c + r)] = values[np.uintp(count + r), lane]
