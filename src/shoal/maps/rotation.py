"""Rotations that make each column load on few factors. Each gives T, for the loadings ΛT."""

import itertools

import numpy as np

_MOST_SWEEPS = 200


def varimax(loadings: np.ndarray) -> np.ndarray:
    """The orthogonal T that maximises the variance of the squared loadings (Kaiser, 1958).

    Each column of the table counts alike. Pairs of factors are turned by their best angle in turn,
    which, unlike a gradient step, also leaves a start that lies midway between two factors.
    """
    width, count = loadings.shape
    lengths = np.linalg.norm(loadings, axis=1)
    # T rides along behind the loadings, and takes the same turns.
    both = np.hstack([loadings.T / np.where(lengths > 1e-8, lengths, 1), np.eye(count)])
    for _ in range(_MOST_SWEEPS):
        gain = 0.0
        for a, b in itertools.combinations(range(count), 2):
            plane = both[a] + 1j * both[b]
            squares = plane[:width] ** 2
            lean = squares @ squares - squares.sum() ** 2 / width
            if abs(lean) - lean.real > 1e-14 * width:
                gain += abs(lean) - lean.real
                plane *= np.exp(-0.25j * np.angle(lean))
                both[a], both[b] = plane.real, plane.imag
        if gain <= 1e-9 * width:
            break
    return both[:, width:].T


def promax(loadings: np.ndarray) -> np.ndarray:
    """The oblique T that brings varimax loadings nearest to their own fourth power.

    After Hendrickson and White (1964). It is scaled so that every factor has variance 1.
    """
    upright = varimax(loadings)
    simple = loadings @ upright
    slant = np.linalg.lstsq(simple, simple * np.abs(simple) ** 3)[0]
    return upright @ (slant * np.linalg.norm(np.linalg.inv(slant), axis=1))
