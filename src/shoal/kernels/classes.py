"""The kernel behind the scatter within classes."""

import numpy as np

from shoal.kernels.jit import kernel


@kernel
def centre_by_class(
    X: np.ndarray, codes: np.ndarray, shifts: np.ndarray, sums: np.ndarray, out: np.ndarray
) -> None:
    """out[i] = X[i] − shifts[codes[i]], which is also added to sums[codes[i]]."""
    for i in range(len(X)):
        code = np.uintp(codes[i])
        for f in range(X.shape[1]):
            gap = X[i, f] - shifts[code, f]
            out[i, f] = gap
            sums[code, f] += gap
