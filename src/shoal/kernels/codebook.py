"""Centres laid out for the nearest-centre search."""

from typing import NamedTuple

import numpy as np

from shoal.kernels.jit import kernel, step

PANEL = 16  # float32 lanes
TINY, HUGE = np.float32(1e-30), np.float32(1e30)  # float32 squares are trusted between these
_FAR = np.float32(1e37)  # the score of an empty slot


class Codebook(NamedTuple):
    """Centres in groups of slots, moved to `origin` and multiplied by `scale`."""

    centres: np.ndarray  # (k, d) as given, in float64
    rank: np.ndarray  # (k,) the lowest rank wins a tie
    origin: np.ndarray  # (d,)
    scale: float
    members: np.ndarray  # (groups, slots) the centre in each slot, or −1
    mask: int  # low bits that can hold any slot's number
    group_of: np.ndarray  # (k,)
    panels: np.ndarray  # (groups · slots / PANEL, d + 2, PANEL): −2c, 1, ‖c‖², in float32
    widest: np.ndarray  # (1,) the greatest ‖c‖²


@step
def rounding(width: int) -> np.float32:
    """In float32, ‖x‖² − 2x·c + ‖c‖² is off by less than this times ‖x‖² + ‖c‖²."""
    return np.float32((2 * width + 20) * 2.0**-24)


@kernel
def fill_codebook(book: Codebook) -> None:
    """Compute `group_of`, `panels` and `widest`, which start as zeros, from the rest."""
    width, slots = book.centres.shape[1], book.members.shape[1]
    for slot in range(book.members.size):
        centre, panel = book.members[slot // slots, slot % slots], book.panels[slot // PANEL]
        lane, norm = slot % PANEL, 0.0
        if centre < 0:
            panel[width + 1, lane] = _FAR
            continue
        for f in range(width):
            value = (book.centres[centre, f] - book.origin[f]) * book.scale
            panel[f, lane] = -2 * value
            norm += value * value
        panel[width, lane] = 1 - rounding(width)
        panel[width + 1, lane] = norm * (1 - rounding(width)) - TINY
        book.widest[0] = max(book.widest[0], norm)
        book.group_of[centre] = slot // slots


@step
def measure_drift(
    book: Codebook, previous: np.ndarray, drift: np.ndarray, group_drift: np.ndarray
) -> None:
    """How far each centre moved (at its number + 1; 0 for no centre), and each group's most."""
    drift[0] = 0
    for group in range(len(group_drift)):
        group_drift[group] = 0
    for centre in range(len(previous)):
        squared = 0.0
        for f in range(previous.shape[1]):
            squared += ((book.centres[centre, f] - previous[centre, f]) * book.scale) ** 2
        drift[centre + 1] = np.sqrt(squared) * (1 + 2.0**-21)
        group = book.group_of[centre]
        group_drift[group] = max(group_drift[group], drift[centre + 1])
