"""The community around a few nodes of a network, found without touching the rest of it."""

import warnings
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from shoal import progress
from shoal.errors import ShoalError, ShoalWarning
from shoal.graph.network import Graph
from shoal.kernels.communities import OUT_OF_ROOM, search
from shoal.rows.threads import in_order

Method = Literal["spectral", "pagerank"]

_FIRST_ROOM = 2**14
_QUERIES_A_TASK = 32


@dataclass(eq=False, repr=False)
class Community:
    """The result of `local_community`.

    Attributes
    ----------
    nodes : list
        The members, by the network's own ids: the seeds, then the others from the best down.
    scores : ndarray of shape (len(nodes),)
        How strongly each member belongs, relative to the strongest, which has 1.
    conductance : float
        The weight of the edges that leave, over the volume of the community or of the rest of the
        network, whichever is smaller. It is 1 where there is no rest.
    seeds : list
        The seeds, by the network's own ids.
    sweep : ndarray
        The conductance of the best 1, 2, 3, … nodes, up to the cut and some way past it.
    positions : ndarray
        The nodes of the sweep, in order, as indices into ``graph.ids``.
    graph : Graph
        The network that was searched.
    """

    graph: Graph
    positions: np.ndarray
    _curves: np.ndarray
    _size: int
    _n_seeds: int

    @cached_property
    def nodes(self) -> list[Any]:
        return self.graph.ids[self.positions[: self._size]].tolist()

    @property
    def seeds(self) -> list[Any]:
        return self.nodes[: self._n_seeds]

    @property
    def scores(self) -> np.ndarray:
        scores = self._curves[0, : self._size]
        return scores / scores.max()

    @property
    def sweep(self) -> np.ndarray:
        return self._curves[1]

    @property
    def conductance(self) -> float:
        return float(self.sweep[self._size - 1])

    def __len__(self) -> int:
        return self._size

    def __repr__(self) -> str:
        return f"Community({len(self):,} nodes, conductance {self.conductance:.3f})"


def local_community(
    graph: Graph, seeds: Any, size: int | None = None, *, method: Method = "spectral"
) -> Community:
    """Find the community that some nodes belong to.

    The nodes near the seeds are ranked, and the ranking is cut where few edges leave. The cost
    depends on the seeds' neighbourhood, not on the size of the network.

    Parameters
    ----------
    graph : Graph
    seeds : id or iterable of ids
        Known members. They are always part of the result.
    size : int, optional
        The number of members, seeds included. By default the sweep decides.
    method : {"spectral", "pagerank"}
        Rank by the sparsest vector in the span of a short walk (Li, He, Bindel and Hopcroft, 2015),
        or by personalised PageRank (Andersen, Chung and Lang, 2006).

    Returns
    -------
    Community

    Examples
    --------
    >>> import shoal
    >>> graph = shoal.Graph([(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 6), (6, 4)])
    >>> found = shoal.local_community(graph, [1])
    >>> sorted(found.nodes), round(found.conductance, 3)
    ([1, 2, 3], 0.143)
    """
    _check_request(graph, size, method)
    found = _find(graph, _seed_positions(graph, seeds, size), size, method)
    _warn_if_short([found], size)
    return found


def local_communities(
    graph: Graph, queries: Iterable[Any], size: int | None = None, *, method: Method = "spectral"
) -> list[Community]:
    """Run `local_community` for many sets of seeds, on all cores.

    Parameters
    ----------
    graph : Graph
    queries : iterable
        The seeds of each query. All are checked before the first is run.
    size : int, optional
    method : {"spectral", "pagerank"}

    Returns
    -------
    list of Community
        In the order of the queries, and the same on any number of threads.

    Examples
    --------
    >>> import shoal
    >>> graph = shoal.Graph([(1, 2), (2, 3), (3, 1), (3, 4), (4, 5), (5, 6), (6, 4)])
    >>> [sorted(found.nodes) for found in shoal.local_communities(graph, [[1], [5, 6]])]
    [[1, 2, 3], [4, 5, 6]]
    """
    _check_request(graph, size, method)
    seeds = [_seed_positions(graph, query, size) for query in queries]
    tasks = [seeds[at : at + _QUERIES_A_TASK] for at in range(0, len(seeds), _QUERIES_A_TASK)]
    if tasks:  # compiles here, where the watcher hears of it and Ctrl-C reaches it
        _find(graph, seeds[0], size, method)
    found: list[Community] = []
    for part in in_order(lambda task: [_find(graph, each, size, method) for each in task], tasks):
        found += part
        progress.report("communities", len(found), len(seeds))
    _warn_if_short(found, size)
    return found


def _find(graph: Graph, seeds: np.ndarray, size: int | None, method: Method) -> Community:
    wanted, room = (
        min(int(size or 0), graph.n_nodes),
        max(_FIRST_ROOM, 1 << len(seeds).bit_length()),
    )
    while True:
        members, nodes, curves = search(graph.adjacency, seeds, wanted, method == "pagerank", room)
        if members != OUT_OF_ROOM:
            return Community(graph, nodes, curves, members, len(seeds))
        room *= 8


def _check_request(graph: Graph, size: int | None, method: str) -> None:
    if not isinstance(graph, Graph):
        raise ShoalError(
            f"Expected a Graph, not a {type(graph).__name__}: make one with shoal.Graph or "
            "shoal.read_graph, and reuse it for every query."
        )
    if method not in ("spectral", "pagerank"):
        raise ShoalError(f"method must be 'spectral' or 'pagerank', not {method!r}.")
    if size is not None and not (isinstance(size, int | np.integer) and size >= 1):
        raise ShoalError(f"size must be a whole number of at least 1, not {size!r}.")


def _seed_positions(graph: Graph, seeds: Any, size: int | None) -> np.ndarray:
    is_one = isinstance(seeds, str) or not isinstance(seeds, Iterable)
    if is_one or (isinstance(seeds, tuple) and seeds in graph):
        seeds = [seeds]
    positions = list(dict.fromkeys(_seed_position(graph, seed) for seed in seeds))
    if not positions:
        raise ShoalError("Give at least one seed.")
    if size is not None and size < len(positions):
        raise ShoalError(f"A community of size {size} cannot hold {len(positions)} seeds.")
    return np.array(positions, np.int32)


def _seed_position(graph: Graph, seed: Hashable) -> int:
    position = graph.position(seed)
    if position is not None and graph.adjacency.strengths.item(position) > 0:
        return position
    name = repr(seed.item() if isinstance(seed, np.generic) else seed)
    if position is not None:
        raise ShoalError(f"Seed {name} is isolated: no edge joins it to another node.")
    examples = ", ".join(map(repr, graph.ids[:3].tolist()))
    raise ShoalError(f"Seed {name} is not a node of the network, whose ids look like {examples}.")


def _warn_if_short(found: list[Community], size: int | None) -> None:
    short = next((each for each in found if len(each) < size), None) if size else None
    if short is not None:
        message = f"Only {len(short):,} nodes can be reached from {short.seeds}, not {size:,}."
        warnings.warn(message, ShoalWarning, stacklevel=3)
