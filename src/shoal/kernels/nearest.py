"""The nearest centre of each row: exact, at the price of a partial float32 search.

Rows and centres are moved to a common origin and scaled, and ‖x‖² − 2x·c + ‖c‖² is taken in
float32, less its worst rounding error. That is a true lower bound on each squared distance. Where
the bounds leave the winner in doubt, the row is settled by differences in float64, so the answer
never depends on rounding, on blocking, or on what earlier passes left behind.

Between passes a row keeps an upper bound on the distance to its centre, and for each group of
centres a lower bound on the distance to the others (Ding and others, Yinyang k-means, 2015). Only
the groups whose bound has been overtaken are searched again.
"""

from typing import NamedTuple

import numpy as np

from shoal.kernels.codebook import HUGE, PANEL, TINY, Codebook, measure_drift, rounding
from shoal.kernels.distances import squared_distance
from shoal.kernels.jit import kernel, step
from shoal.kernels.panels import STRIP, dot_strip
from shoal.kernels.vectors import (
    filled,
    less_mask,
    load,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    sqrt,
    store,
    tagged,
    two_lowest,
    where_less,
)

RUN = 64  # bounds are padded to whole runs, whose picks fit the bits of one integer
_SCAN = 16 * RUN
_F32 = np.float32
_UP, _DOWN = _F32(1 + 2.0**-21), _F32(1 - 2.0**-21)  # keep bounds true through rounding
_LAST_KEY = 0x7F000000  # above the key of any distance


class Bounds(NamedTuple):
    """What a block knows of its rows' distances, in the codebook's scale."""

    labels: np.ndarray  # (n,) −1 before the first pass, and for a row that is not finite
    upper: np.ndarray  # (padded n,)
    lower: np.ndarray  # (padded n / PANEL, groups, PANEL), infinite in the padding


def new_bounds(n: int, groups: int) -> Bounds:
    """Bounds that settle no row."""
    padded = -(-n // RUN) * RUN
    lower = np.zeros((padded // PANEL, groups, PANEL), _F32)
    lower[n // PANEL : n // PANEL + 1, :, n % PANEL :] = lower[n // PANEL + 1 :] = np.inf
    return Bounds(np.full(n, -1, np.int32), np.zeros(padded, _F32), lower)


class _Batch(NamedTuple):
    """Rows being searched. A key is a lower bound on d², with a slot's number in its low bits."""

    rows: np.ndarray  # (size,) row numbers
    cells: np.ndarray  # (size,) where each row's first lower bound is stored
    points: np.ndarray  # (size, d + 2): x, ‖x‖², 1
    keys: np.ndarray  # (groups, 2, size) the two lowest of each group; infinite if not searched
    lower: np.ndarray  # (groups, size)
    facts: np.ndarray  # (5, size), by the names below
    picked: np.ndarray  # (groups, size + STRIP) the positions to compare with each group
    counts: np.ndarray  # (groups,) how many those are
    two_best: np.ndarray  # (STRIP, 2, PANEL) keys


# ‖x‖²; the lowest key; its group; bounds on the distance to the winner and to any other centre.
_NORM, _BEST, _OWN, _REACH, _RIVAL = range(5)


@step
def _list_bits(bits: int, first: int, found: np.ndarray, count: int) -> int:
    while bits:
        found[np.uintp(count)] = first + lowest_bit(bits)
        bits &= bits - 1
        count += 1
    return count


@step
def _find_unsettled(
    bounds: Bounds,
    start: int,
    drift: np.ndarray,
    group_drift: np.ndarray,
    found: np.ndarray,
    count: int,
) -> int:
    """Loosen some rows' bounds by the drift, and list the rows they no longer settle."""
    labels, upper, groups = (
        bounds.labels[start : start + _SCAN],
        bounds.upper[start:],
        len(group_drift),
    )
    for i in range(len(labels)):
        upper[i] += drift[np.uint32(labels[i] + 1)]
    for run in range(0, len(labels), RUN):
        settled = 0
        for part in range(0, RUN, PANEL):
            reach, floor = load(upper, run + part) * _UP, filled(upper, np.inf)
            store(upper, run + part, reach)
            for group in range(groups):
                at = (start + run + part) * groups + group * PANEL
                bound = load(bounds.lower, at) * _DOWN - group_drift[group]
                store(bounds.lower, at, bound)
                floor = minimum(maximum(bound, 0), floor)
            settled |= less_mask(reach, floor) << part
        count = _list_bits(~settled & _first_bits(len(labels) - run), start + run, found, count)
    return count


@step
def _first_bits(count: int) -> int:
    return (1 << count) - 1 if count < RUN else -1


@step
def _load_batch(
    X: np.ndarray,
    stretch: np.ndarray,
    origin: np.ndarray,
    book: Codebook,
    batch: _Batch,
    count: int,
) -> None:
    width, groups, real = X.shape[1], len(book.members), origin.dtype.type
    scale, row_step = real(book.scale), X.strides[0] // X.itemsize
    for b in range(count):
        i, ahead = batch.rows[b], batch.rows[np.uintp(min(b + 8, count - 1))] * row_step
        for f in range(0, min(width, 512 // X.itemsize), 64 // X.itemsize):
            prefetch(X, ahead + f)
        factor, norm = real(stretch[i] if len(stretch) else 1), _F32(0)
        for f in range(width):
            value = _F32((X[i, f] * factor - origin[f]) * scale)
            batch.points[b, f] = value
            norm += value * value
        batch.points[b, np.uintp(width)], batch.points[b, np.uintp(width + 1)] = norm, 1
        batch.facts[_NORM, b], batch.cells[b] = norm, (i - i % PANEL) * groups + i % PANEL


@step
def _search_group(book: Codebook, batch: _Batch, group: int) -> None:
    """Find the two lowest keys among one group's centres, for the rows picked for it."""
    depth, slots, count = batch.points.shape[1], book.members.shape[1], batch.counts[group]
    picked, keys, two_best = batch.picked[group], batch.keys[group], batch.two_best
    for r in range(STRIP):
        picked[count + r] = picked[max(count - 1, 0)]
    for strip in range((count + STRIP - 1) // STRIP):
        s = np.uint32(strip * STRIP)
        six = picked[s], picked[s + 1], picked[s + 2], picked[s + 3], picked[s + 4], picked[s + 5]
        for panel in range(slots // PANEL):
            slot = panel * PANEL
            scores = dot_strip(
                batch.points, six, book.panels, (group * slots + slot) * depth, depth
            )
            for r in range(STRIP):
                first, second = tagged(scores[r], slot, book.mask), filled(two_best, _LAST_KEY)
                if panel:
                    earlier = load(two_best, 2 * r * PANEL)
                    second = minimum(maximum(first, earlier), load(two_best, (2 * r + 1) * PANEL))
                    first = minimum(first, earlier)
                store(two_best, 2 * r * PANEL, first)
                store(two_best, (2 * r + 1) * PANEL, second)
        for r in range(STRIP):
            b, at = picked[s + r], 2 * r * PANEL
            low, next_low = two_lowest(load(two_best, at), load(two_best, at + PANEL))
            keys[0, b], keys[1, b] = np.int32(low).view(_F32), np.int32(next_low).view(_F32)


@step
def _tag_error(book: Codebook) -> np.float32:
    """A tag in the low bits changes a number by less than this factor."""
    return _F32(1 + (book.mask + 1) * 2.0**-22)


@step
def _find_winners(book: Codebook, batch: _Batch, count: int) -> None:
    """Take each row's lowest key so far, and from it an upper bound on that distance."""
    facts, size, error = batch.facts, len(batch.rows), rounding(book.centres.shape[1])
    slack = 1 / max(1 - 4 * error, TINY)
    for b in range(0, count, PANEL):
        best, own = load(batch.keys, b), filled(facts, 0)
        for group in range(1, len(book.members)):
            key = load(batch.keys, 2 * group * size + b)
            best, own = minimum(key, best), where_less(key, best, group, own)
        norm, key = load(facts, _NORM * size + b), maximum(best, 0) * _tag_error(book) + 4 * TINY
        # The key is low by up to 2·error·(‖x‖² + ‖c‖²), and ‖c‖² ≤ 2‖x‖² + 2‖x − c‖².
        both = norm + book.widest[0]
        squared = minimum(key + both * (2 * error), (key + norm * (6 * error)) * slack)
        store(facts, _BEST * size + b, best)
        store(facts, _OWN * size + b, own)
        store(facts, _REACH * size + b, where_less(both, HUGE, sqrt(squared), np.inf))


@step
def _pick_own_groups(book: Codebook, batch: _Batch, labels: np.ndarray, count: int) -> None:
    groups = len(book.members)
    for group in range(groups):
        batch.counts[group] = 0
        for b in range(0, count, PANEL):
            store(batch.keys, 2 * group * len(batch.rows) + b, filled(batch.keys, np.inf))
    for b in range(count):
        if groups == 1:
            batch.picked[0, b], batch.counts[0] = b, count
        else:
            own = book.group_of[np.uint32(max(labels[batch.rows[b]], 0))]
            batch.picked[own, batch.counts[own]] = b
            batch.counts[own] += 1


@step
def _pick_rivals(batch: _Batch, lower: np.ndarray, group: int, count: int) -> None:
    """Pick the rows for which the group could hold a nearer centre, unless it was searched."""
    keys, known, reach = batch.keys[group, 0], batch.lower[group], batch.facts[_REACH]
    cells, found = lower[group * PANEL :], np.intp(0)
    for b in range(count):
        known[b] = cells[batch.cells[b]]
    for run in range(0, count, RUN):
        spared = 0
        for b in range(run, run + RUN, PANEL):
            bound = where_less(load(keys, b), np.inf, np.inf, load(known, b))
            spared |= less_mask(load(reach, b), bound) << (b - run)
        found = _list_bits(~spared & _first_bits(count - run), run, batch.picked[group], found)
    batch.counts[group] = found


@step
def _store_lower_bounds(book: Codebook, batch: _Batch, lower: np.ndarray, count: int) -> None:
    facts, size, shrink = batch.facts, len(batch.rows), 1 / _tag_error(book)
    for group in range(len(book.members)):
        known, cells = batch.lower[group], lower[group * PANEL :]
        for b in range(0, count, PANEL):
            key, second = load(batch.keys[group, 0], b), load(batch.keys[group, 1], b)
            away = load(facts, _OWN * size + b) - group
            fresh = sqrt(maximum(where_less(away * away, 1, second, key), 0) * shrink)
            bound = where_less(key, np.inf, fresh, load(known, b))
            store(known, b, bound)
            rival = minimum(bound, load(facts, _RIVAL * size + b)) if group else bound
            store(facts, _RIVAL * size + b, rival)
        for b in range(count):
            cells[batch.cells[b]] = known[b]


@step
def _search_batch(
    book: Codebook, batch: _Batch, labels: np.ndarray, lower: np.ndarray, count: int
) -> None:
    """Search each row's own group, then the groups that could still hold a nearer centre."""
    groups = len(book.members)
    _pick_own_groups(book, batch, labels, count)
    for turn in range(min(groups, 2)):
        for group in range(groups):
            if turn:
                _pick_rivals(batch, lower, group, count)
            _search_group(book, batch, group)
        _find_winners(book, batch, count)
    _store_lower_bounds(book, batch, lower, count)


@step
def _settle_exactly(
    X: np.ndarray,
    i: int,
    stretch: np.ndarray,
    book: Codebook,
    lower: np.ndarray,
    own: int,
    reach: float,
) -> int:
    """The nearest centre within `reach` by float64 differences, or −1 if the row is not finite."""
    winner, best, best_rank = -1, np.inf, -1
    for group in range(len(book.members)):
        if group != own and lower[i // PANEL, group, i % PANEL] > reach:
            continue
        lower[i // PANEL, group, i % PANEL] = 0
        for slot in range(book.members.shape[1]):
            centre = book.members[group, slot]
            if centre >= 0:
                squared = squared_distance(X, i, stretch, book.centres, centre)
                rank = book.rank[centre]
                if (squared < best) | ((squared == best) & (rank < best_rank)):
                    winner, best, best_rank = centre, squared, rank
    return winner


@step
def _record_winners(
    X: np.ndarray,
    stretch: np.ndarray,
    book: Codebook,
    batch: _Batch,
    count: int,
    bounds: Bounds,
    moves: np.ndarray,
) -> int:
    """Store each row's label and upper bound. Lists the rows that moved, and counts them."""
    facts, moved = batch.facts, np.uintp(0)
    for b in range(count):
        i, own, reach = batch.rows[b], np.uint32(facts[_OWN, b]), facts[_REACH, b]
        if facts[_RIVAL, b] > reach:
            winner = book.members[own, np.uint32(_F32(facts[_BEST, b]).view(np.int32) & book.mask)]
        else:
            winner = _settle_exactly(X, i, stretch, book, bounds.lower, own, reach)
        moves[moved, 0], moves[moved, 1] = i, bounds.labels[i]
        moved += np.uintp(winner != bounds.labels[i])
        bounds.labels[i], bounds.upper[i] = winner, reach
    return int(moved)


@kernel
def reassign(
    X: np.ndarray,
    stretch: np.ndarray,
    origin: np.ndarray,
    book: Codebook,
    previous: np.ndarray,
    bounds: Bounds,
    moves: np.ndarray,
) -> int:
    """Bring `bounds` from the `previous` centres up to the codebook's.

    Row i counts as X[i] · stretch[i], unless `stretch` is empty. `origin` is the codebook's, in
    the float type that holds X's values. Each row whose label changed is listed in `moves` with
    its old label; the result is how many there are.
    """
    (n, width), groups = X.shape, len(book.members)
    size = 3 * RUN if groups > 1 or width < 256 else RUN
    batch = _Batch(
        np.empty(size, np.uint32),
        np.empty(size, np.uintp),
        np.empty((size, width + 2), _F32),
        np.empty((groups, 2, size), _F32),
        np.empty((groups, size), _F32),
        np.empty((5, size), _F32),
        np.empty((groups, size + STRIP), np.uint32),
        np.empty(groups, np.uint32),
        np.empty((STRIP, 2 * PANEL), np.int32),
    )
    drift, group_drift = np.empty(len(previous) + 1, _F32), np.empty(groups, _F32)
    waiting, lower = np.empty(_SCAN + size, np.uint32), bounds.lower.reshape(-1)
    measure_drift(book, previous, drift, group_drift)
    queued = moved = scanned = min(n, 0)  # a plain 0 would have every step compiled twice
    while scanned < n or queued > 0:
        while queued < size and scanned < n:
            queued = _find_unsettled(bounds, scanned, drift, group_drift, waiting, queued)
            scanned += _SCAN
        count = min(queued, size - size % STRIP)
        queued -= count
        for b in range(count):
            batch.rows[b] = waiting[np.uintp(queued + b)]
        _load_batch(X, stretch, origin, book, batch, count)
        _search_batch(book, batch, bounds.labels, lower, count)
        moved += _record_winners(X, stretch, book, batch, count, bounds, moves[moved:])
    return moved
