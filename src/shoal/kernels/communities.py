"""The search for one local community. Nothing here is sized by, or loops over, the network.

A round scores the nodes near the seeds, sweeps through them from the best down, and cuts. The
best nodes then seed the next round, for as long as that uncovers a tighter group.
"""

import math
from typing import NamedTuple

import numpy as np

from shoal.kernels.jit import kernel, step

OUT_OF_ROOM = -1

_WALK_STEPS = 3
_RESTART = 0.1  # personalised PageRank's chance of jumping back to the seeds
_REACH = 35.0  # edges that one step may read, for each edge of a seed
_WIDE_REACH = 250_000.0  # past this many edges, the reach grows only as fast as the seeds' own
_GROWTH = 3  # each round has this many times the seeds of the last
_MOST_ROUNDS = 8
_SIZE_COST = 0.28  # what a cut pays for each unit of log size, so that the first dip wins
_CREEP_COST = 0.21  # and more up to 50 members, where each one added lowers the leak a little
_CLEAR = 0.06  # the margin by which a round's cut must beat the earlier ones


class Adjacency(NamedTuple):
    """An undirected network in compressed rows, with each node's neighbours in order."""

    starts: np.ndarray  # int64 (nodes + 1)
    neighbours: np.ndarray  # int32 (2 × edges)
    weights: np.ndarray  # float64 (2 × edges); empty where every edge weighs 1
    strengths: np.ndarray  # float64 (nodes): the weight of each node's edges
    volume: float  # the sum of the strengths


class _Nearby(NamedTuple):
    """The nodes met so far. Each has a place, in order of meeting, that indexes these arrays."""

    used: np.ndarray  # one number: the places in use
    table: np.ndarray  # open-addressed hash table from a node to 1 + its place
    node: np.ndarray
    queue: np.ndarray  # the sweep's heap, or PageRank's queue
    ranked: np.ndarray  # places, best first
    piece: np.ndarray  # union-find parents among the swept places; −1 for the others
    degree: np.ndarray
    strength: np.ndarray
    earlier: np.ndarray  # the walk one step ago, or PageRank's residual
    mass: np.ndarray
    score: np.ndarray
    conductance: np.ndarray  # of each leading part of `ranked`


@step
def _slot(table: np.ndarray, nodes: np.ndarray, node: int) -> int:
    """Where `node` is in the hash table, or the empty slot where it belongs."""
    mask = len(table) - 1
    slot = (node * 0x61C8864680B583EB >> 32) & mask
    while table[slot] != 0 and nodes[table[slot] - 1] != node:
        slot = (slot + 1) & mask
    return slot


@step
def _meet(net: Adjacency, near: _Nearby, node: int) -> int:
    """The place of `node`, which gets the next free one if it is new."""
    slot = _slot(near.table, near.node, node)
    if near.table[slot] == 0:
        new = near.used[0]
        near.used[0] = near.table[slot] = new + 1
        near.node[new] = node
        near.degree[new] = net.starts[node + 1] - net.starts[node]
        near.strength[new] = net.strengths[node] if len(net.weights) else near.degree[new]
        near.earlier[new] = near.mass[new] = 0.0
    return near.table[slot] - 1


@step
def _spread(net: Adjacency, near: _Nearby, place: int, amount: float, meet: bool) -> bool:
    """Share `amount` among a node's neighbours by weight. False if they might not fit."""
    if meet and near.used[0] + near.degree[place] > len(near.node):
        return False
    node, share = near.node[place], amount / near.strength[place]
    for edge in range(net.starts[node], net.starts[node + 1]):
        if meet:
            other = _meet(net, near, net.neighbours[edge])
        else:
            other = near.table[_slot(near.table, near.node, net.neighbours[edge])] - 1
        if other >= 0:
            near.mass[other] += share * net.weights[edge] if len(net.weights) else share
    return True


@step
def _start(near: _Nearby, seeds: int, heaviest: float, by_strength: bool) -> float:
    """Put unit mass on the leading ranked nodes of degree up to `heaviest`; count their edges."""
    for place in range(near.used[0]):
        near.mass[place] = near.earlier[place] = 0.0
    total = edges = 0.0
    for rank in range(seeds):
        place = near.ranked[rank]
        if near.degree[place] <= heaviest:
            near.mass[place] = near.strength[place] if by_strength else 1.0
            total += near.mass[place]
            edges += near.degree[place]
    for rank in range(seeds):
        near.mass[near.ranked[rank]] /= total
    return edges


@step
def _walk(net: Adjacency, near: _Nearby, reach: float) -> bool:
    """Take lazy steps, as if each node had one more edge, to itself. False if out of room.

    A node passes its mass on only if each edge would get 1 / reach, so a step reads at most
    `reach` edges and never opens a hub it barely touched. The last step meets no new nodes.
    """
    for taken in range(_WALK_STEPS):
        count = near.used[0]
        for place in range(count):
            near.earlier[place] = near.mass[place]
            near.mass[place] /= near.degree[place] + 1
        for place in range(count):
            each = near.earlier[place] / (near.degree[place] + 1)
            if each * reach > (1.0 if taken else 0.0) and not _spread(
                net, near, place, each * near.degree[place], taken < _WALK_STEPS - 1
            ):
                return False
    return True


@step
def _sparsest(near: _Nearby, seeds: int) -> None:
    """Put in `earlier` the sparsest y ≥ 0 that covers the seeds, in the span of the last two steps.

    With both steps p and q scaled to sum to 1, every y of unit sum is p + t(q − p), and the least
    Σy for a given cover is the greatest least seed value. That is concave in t, on the interval
    where y ≥ 0, so bisection on its slope solves the linear programme.
    """
    count, p, slope = near.used[0], near.mass, near.earlier
    p_sum = q_sum = 0.0
    for place in range(count):
        p[place] = p[place] if slope[place] > 0 else 0.0
        p_sum += p[place]
        q_sum += slope[place]
    low, high = -1e3, 1e3  # finite even where the two steps agree
    for place in range(count):
        p[place] /= p_sum
        slope[place] = slope[place] / q_sum - p[place]
        if slope[place] > 0:
            low = max(low, -p[place] / slope[place])
        elif slope[place] < 0:
            high = min(high, -p[place] / slope[place])
    for _ in range(24):
        t, least, rising = (low + high) / 2, math.inf, False
        for rank in range(seeds):
            place = near.ranked[rank]
            if p[place] > 0 and p[place] + t * slope[place] < least:
                least, rising = p[place] + t * slope[place], slope[place] > 0
        low, high = (t, high) if rising else (low, t)
    for place in range(count):
        slope[place] = p[place] + (low + high) / 2 * slope[place]


@step
def _pagerank(net: Adjacency, near: _Nearby, seeds: int, reach: float) -> bool:
    """Leave the personalised PageRank of `mass` as `earlier` + `mass`. False if out of room.

    Meanwhile `mass` is the residual. The seeds are pushed once whatever their degree, and then any
    node while its residual is over degree / reach.
    """
    pushed = is_first = True
    while pushed:
        pushed = False
        for turn in range(seeds if is_first else near.used[0]):
            place = near.ranked[turn] if is_first else turn
            residual = near.mass[place]
            if is_first or residual * reach > near.degree[place]:
                near.earlier[place] += _RESTART * residual
                near.mass[place], pushed = 0.0, True
                if not _spread(net, near, place, (1 - _RESTART) * residual, True):
                    return False
        is_first = False
    for place in range(near.used[0]):
        near.mass[place] *= _RESTART
    return True


@step
def _score(net: Adjacency, near: _Nearby, edges: float, power: float) -> None:
    """Score each node by its mass / strength^power, less for what it would have got anywhere.

    Two kinds of node gather mass from any seeds: in a small network, those that hold much of the
    stationary distribution; in a large one, hubs with far more edges than the seeds have.
    """
    for place in range(near.used[0]):
        # The sparsest vector is 0 at the node that the walk fills fastest, often a core member, so
        # the walk itself has an equal say. For PageRank the two parts are pushed and unpushed mass.
        mass = near.earlier[place] + near.mass[place]
        strength, degree = near.strength[place], near.degree[place]
        near.score[place] = 0.0
        if mass > 0:
            special = mass / (mass + 6 * strength / net.volume) / (1 + 0.2 * degree / edges)
            root = math.sqrt(strength + strength / degree)
            near.score[place] = mass * special / (1.0, root, strength)[int(2 * power)]


@step
def _sink(heap: np.ndarray, length: int, at: int, score: np.ndarray) -> None:
    """Move an entry of a max-heap of places down to where it belongs."""
    place = heap[at]
    while 2 * at + 1 < length:
        child = 2 * at + 1
        if child + 1 < length and score[heap[child + 1]] > score[heap[child]]:
            child += 1
        if score[heap[child]] <= score[place]:
            break
        heap[at] = heap[child]
        at = child
    heap[at] = place


@step
def _heap(near: _Nearby, seeds: int) -> int:
    """Clear the sweep, and heap the scored nodes other than the seeds. Gives their number."""
    length = 0
    for place in range(near.used[0]):
        near.piece[place] = -1
        if place >= seeds and near.score[place] > 0:
            near.queue[length] = place
            length += 1
    for at in range(length // 2 - 1, -1, -1):
        _sink(near.queue, length, at, near.score)
    return length


@step
def _edge_to(net: Adjacency, first: int, last: int, node: int) -> int:
    """The edge among first … last − 1 that leads to `node`, by bisection; −1 if there is none."""
    while first < last:
        middle = (first + last) // 2
        if net.neighbours[middle] == node:
            return middle
        first, last = (middle + 1, last) if net.neighbours[middle] < node else (first, middle)
    return -1


@step
def _join(net: Adjacency, near: _Nearby, rank: int) -> tuple[float, float, int]:
    """Add a ranked node to those before it.

    Gives the weight of its edges to them, the same as shares of both ends' strengths, and the
    number of pieces it joins. A hub looks the others up, so that its own edges are never read.
    """
    place = near.ranked[rank]
    first, last = net.starts[near.node[place]], net.starts[near.node[place] + 1]
    is_hub = last - first > 16 * rank
    near.piece[place] = place
    inside, shares, joined = 0.0, 0.0, 0
    for turn in range(rank if is_hub else last - first):
        if is_hub:
            other = near.ranked[turn]
            edge = _edge_to(net, first, last, near.node[other])
        else:
            edge = first + turn
            other = near.table[_slot(near.table, near.node, net.neighbours[edge])] - 1
        if edge < 0 or other < 0 or near.piece[other] < 0:
            continue
        weight = net.weights[edge] if len(net.weights) else 1.0
        inside += weight
        shares += weight / near.strength[place] + weight / near.strength[other]
        while near.piece[other] != other:
            near.piece[other] = near.piece[near.piece[other]]
            other = near.piece[other]
        joined += other != place
        near.piece[other] = place
    return inside, shares, joined


@step
def _looseness(leak: float, rest: float, pieces: int) -> float:
    """How loose a set is, from the share of edges that leave it and the network's share outside.

    The leak is taken relative to a random set's. Its logarithm tells good sets apart, and that of
    the share kept tells poor ones apart. A set in pieces has not yet linked its seeds.
    """
    leak = min(1.0, leak / rest)
    odds = 0.16 * math.log(leak + 0.05) - 0.84 * math.log(1.001 - leak)
    return odds + 0.7 * math.log(max(rest, 0.5)) + (0.25 if pieces > 1 else 0.0)


@step
def _sweep(
    net: Adjacency, near: _Nearby, seeds: int, grown: int, size: int
) -> tuple[int, int, float, int, float]:
    """Rank the nodes, seeds first, and measure each leading part until well past the best.

    Gives the number ranked; the size and cost of the best cut (at `size`, if that is not 0); and
    the size and cost of the best cut when size costs less, which shows where growth leads.
    """
    waiting = _heap(near, seeds)
    volume = cut = own_leaks = 0.0
    pieces = ranked = 0
    best, best_cost, far, far_cost = seeds, math.inf, seeds, math.inf
    while ranked < seeds or (waiting > 0 and ranked < _GROWTH * max(best, grown) + 10):
        place = ranked if ranked < seeds else near.queue[0]
        if ranked >= seeds:
            waiting -= 1
            near.queue[0] = near.queue[waiting]
            _sink(near.queue, waiting, 0, near.score)
        near.ranked[ranked] = place
        inside, shares, joined = _join(net, near, ranked)
        ranked, pieces = ranked + 1, pieces + 1 - joined
        volume += near.strength[place]
        cut = max(0.0, cut + near.strength[place] - 2 * inside)
        own_leaks = max(0.0, own_leaks + 1 - shares)
        rest = 1 - volume / net.volume
        near.conductance[ranked - 1], cost = 1.0, 1e9  # the whole network is no community
        if rest > 1e-12:
            near.conductance[ranked - 1] = min(1.0, cut / min(volume, net.volume - volume))
            cost = _looseness(0.4 * cut / volume + 0.6 * own_leaks / ranked, rest, pieces)
        if ranked < seeds:
            continue
        cost += _SIZE_COST * math.log(ranked + 5)
        if cost < far_cost:
            far, far_cost = ranked, cost
        cost += _CREEP_COST * math.log(min(ranked, 50) + 5)
        if ranked > seeds and waiting > 0:  # a drop in score makes a dip clearer
            cost -= 0.3 * min(0.7, math.log(near.score[place] / near.score[near.queue[0]]))
        if ranked <= size or (size == 0 and cost < best_cost):
            best, best_cost = ranked, cost
    return ranked, best, best_cost, far, far_cost


@step
def _goes_on(conductance: float, gain: float, rounds: int) -> bool:
    """Whether to try again after a round that found no better cut.

    Not once there is a decent one. A large community shows at first only as a small gain, or as
    no cut worth the name.
    """
    return conductance > 0.55 and (gain > 0.02 or (conductance > 0.85 and rounds < 4))


@kernel
def search(
    net: Adjacency, seeds: np.ndarray, size: int, pagerank: bool, room: int
) -> tuple[int, np.ndarray, np.ndarray]:
    """Find the community of some distinct nodes, each of which has an edge.

    `size` is the number of members wanted, or 0 to choose it. `room`, a power of two no less than
    the number of seeds, is how many nodes may be met. Gives the number of members (or
    `OUT_OF_ROOM`), the swept nodes in order, and their scores and conductances as two rows.
    """
    whole, real = np.empty((4, room), np.int32), np.empty((6, room), np.float64)
    near = _Nearby(
        np.zeros(1, np.int32), np.zeros(2 * room, np.int32), whole[0], whole[1], whole[2], whole[3],
        real[0], real[1], real[2], real[3], real[4], real[5],
    )  # fmt: skip
    for rank in range(len(seeds)):
        near.ranked[rank] = _meet(net, near, seeds[rank])
    nodes, curves = np.empty(0, np.int32), np.empty((2, 0), np.float64)
    members, least_cost, least_far_cost = 0, math.inf, math.inf
    grown, heaviest, rounds = len(seeds), math.inf, 0
    while rounds < _MOST_ROUNDS:
        is_first, is_short = members == 0, 0 < members < size
        edges = _start(near, grown, heaviest, not is_first)
        reach = min(_REACH * edges, 4 * edges + _WIDE_REACH)
        if pagerank:
            if not is_short:  # PageRank keeps its seeds, and grows by reaching further
                _start(near, len(seeds), math.inf, True)
            if not _pagerank(net, near, grown if is_short else len(seeds), 4 * reach):
                return OUT_OF_ROOM, nodes, curves
        elif _walk(net, near, reach):
            _sparsest(near, grown)
        else:
            return OUT_OF_ROOM, nodes, curves
        _score(net, near, edges, 1.0 if pagerank else 0.0 if is_first else 0.5)
        ranked, best, cost, far, far_cost = _sweep(net, near, len(seeds), grown, size)
        is_better = cost < least_cost - _CLEAR and best >= min(size, members)
        if best > members if is_short else is_better:
            members, least_cost = best, cost
            nodes, curves = np.empty(ranked, np.int32), np.empty((2, ranked), np.float64)
            for rank in range(ranked):
                nodes[rank] = near.node[near.ranked[rank]]
                curves[0, rank] = near.score[near.ranked[rank]]
                curves[1, rank] = near.conductance[rank]
        elif is_short or not _goes_on(curves[1, members - 1], least_far_cost - far_cost, rounds):
            break
        least_far_cost = min(least_far_cost, far_cost)
        if members < size:
            grown, heaviest = ranked, math.inf
        else:
            grown = min(ranked, max(int(0.6 * far), _GROWTH * grown), size or ranked)
            heaviest, rounds = reach, rounds + 1
    return members, nodes, curves
