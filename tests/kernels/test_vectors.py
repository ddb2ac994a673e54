import numpy as np
import pytest

from shoal.kernels.jit import kernel
from shoal.kernels.vectors import aligned_zeros, exp2, lanes, load, log2, sqrt, store, total


@kernel
def apply_all(x, out):
    sums = 0.0
    for i in range(0, len(x), lanes(x)):
        value = load(x, i)
        store(out[0], i, exp2(value))
        store(out[1], i, log2(value * value))
        store(out[2], i, 1 - sqrt(value * value) / 3)
        sums += total(value)
    return sums


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_operations_match_numpy(dtype):
    x = np.random.default_rng(0).uniform(-100, 100, 4096).astype(dtype)
    x[:3] = 1, -5000, np.nextafter(dtype(1), 2)
    out, eps = aligned_zeros((3, len(x)), dtype), np.finfo(dtype).eps
    sums = apply_all(x, out)
    np.testing.assert_allclose(out[0], np.exp2(x), rtol=4 * eps)
    np.testing.assert_allclose(out[1], np.log2(x * x), rtol=4 * eps)
    np.testing.assert_allclose(out[2], 1 - np.abs(x) / 3, atol=eps, rtol=4 * eps)
    assert sums == pytest.approx(x.sum(dtype=float), abs=1e5 * float(eps))


def test_aligned_zeros_start_on_a_cache_line():
    assert all(aligned_zeros((n, 3), np.float32).ctypes.data % 64 == 0 for n in range(1, 9))
