"""Rows to and from a lattice of up to four axes, by polynomial interpolation on 8 nodes an axis."""

import numpy as np

from shoal.kernels.jit import kernel
from shoal.kernels.vectors import filled, fma, load, store, total

STENCIL = 8  # the lanes of one float64 vector
MOST_AXES = 4
MARGIN = 3  # nodes below the first cell; there are four above the last

# Column j holds the coefficients, highest power first, of the polynomial that is 1 at node j.
_NODES = np.arange(STENCIL) - MARGIN
LAGRANGE = np.column_stack(
    [np.poly(others := _NODES[node != _NODES]) / np.prod(node - others) for node in _NODES]
)


@kernel
def exchange(
    X: np.ndarray,
    values: np.ndarray,
    origin: np.ndarray,
    scale: np.ndarray,
    lagrange: np.ndarray,
    lattice: np.ndarray,
    spread: bool,
) -> None:
    """Spread each row's value over the lattice or, the transpose of that, read it off.

    A row lies (X − origin) · scale cells from the first. Columns of scale 0 have no axis, and the
    lattice's leading axes have length 1 to make up four.
    """
    stencil, corner = np.empty((MOST_AXES, STENCIL)), np.empty(MOST_AXES, np.intp)
    _, length1, length2, length3 = lattice.shape
    for axis in range(MOST_AXES):
        stencil[axis, 0], corner[axis] = 1, 0
    for i in range(len(X)):
        axis = MOST_AXES
        for f in range(X.shape[1] - 1, -1, -1):
            if scale[f] > 0:
                axis -= 1
                place = (X[i, f] - origin[f]) * scale[f]
                corner[axis] = max(0, min(int(place), lattice.shape[axis] - STENCIL))
                basis = load(lagrange, 0)
                for power in range(1, STENCIL):
                    basis = fma(basis, place - corner[axis], load(lagrange, power * STENCIL))
                store(stencil, axis * STENCIL, basis)
        last, found = load(stencil, 3 * STENCIL), filled(lattice, 0)
        amount = last * values[i] if spread else found
        for a in range(STENCIL if axis < 1 else 1):
            for b in range(STENCIL if axis < 2 else 1):
                plane = ((corner[0] + a) * length1 + corner[1] + b) * length2 + corner[2]
                outer, part = stencil[0, a] * stencil[1, b], filled(lattice, 0)
                for c in range(STENCIL if axis < 3 else 1):
                    at = (plane + c) * length3 + corner[3]
                    if spread:
                        store(lattice, at, fma(amount, outer * stencil[2, c], load(lattice, at)))
                    else:
                        part = fma(load(lattice, at), stencil[2, c], part)
                found = fma(part, outer, found)
        if not spread:
            values[i] = total(found * last)
