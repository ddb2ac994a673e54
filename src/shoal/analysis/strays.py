"""Single values so far from the rest of their column that they are probably typing errors."""

import numpy as np

_GAP = 8  # deviations of the other values that must lie between them and a stray
_GROUP = 10  # this many far values close together are a group, and are left alone


def upper_fence(values: np.ndarray, least_spread: float) -> tuple[float, float]:
    """The value above which one is a stray, and the greatest that is not. Infinite if none is.

    `values` hold no NaN. `least_spread` is the smallest deviation that the gap is measured in.
    """
    most = min(len(values) // 20, max(_GROUP - 1, len(values) // 1000))
    if most == 0:
        return np.inf, np.inf
    ordered = np.partition(values, len(values) - most - 1).astype(np.float64)
    body, top = ordered[:-most], np.sort(ordered[-most - 1 :])
    # The mean and deviation of the values up to each of the top ones.
    gaps, counts = np.append(0, top[1:] - body.mean()), len(body) + np.arange(most + 1)
    variances = (body.var() * len(body) + np.cumsum(gaps**2)) / counts - (
        np.cumsum(gaps) / counts
    ) ** 2
    spreads = np.maximum(np.sqrt(np.maximum(variances, 0)), least_spread)
    reach = np.maximum(
        _GAP * spreads, (top - np.quantile(body[:: max(1, len(body) // 5000)], 0.05)) / 2
    )
    for edge in np.flatnonzero((np.diff(top) > reach[:-1]) & (spreads[:-1] > 0)):
        far = top[edge + 1 :]
        if len(far) < _GROUP or (far[_GROUP - 1 :] - far[: 1 - _GROUP]).min() > 6 * spreads[edge]:
            return float(top[edge] + reach[edge]), float(top[edge])
    return np.inf, np.inf


def fences(values: np.ndarray, least_spread: float) -> np.ndarray:
    """[[lower fence, upper fence], [least value kept, greatest value kept]]."""
    below = upper_fence(-values.astype(np.float64), least_spread)
    return np.column_stack([np.negative(below), upper_fence(values, least_spread)])
