"""A network held for local queries: its edges in compressed rows, and its nodes' own ids."""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from shoal.errors import ShoalError
from shoal.graph.node_ids import as_objects, as_whole, number_whole, respelled
from shoal.kernels.communities import Adjacency

_MOST_NODES = 2**31 - 1
_MISSING_ID = "An edge has a missing node id."


class Graph:
    """An undirected network with optional edge weights.

    Self-loops and edges of weight 0 are left out. An edge that is repeated, or given in both
    directions, is one edge: weights add up within a direction, and the heavier direction counts.

    Parameters
    ----------
    edges : array-like, sparse matrix or NetworkX graph
        Rows of (source, target) or (source, target, weight), with numbers or text as ids; a square
        SciPy sparse matrix, whose row numbers are the ids; or a NetworkX graph, whose edges may
        have a ``weight``.

    Attributes
    ----------
    ids : ndarray of shape (n_nodes,)
        The nodes' own ids, in the order of the rows of `to_scipy`.
    n_nodes, n_edges : int
    is_weighted : bool

    Examples
    --------
    >>> import shoal
    >>> shoal.Graph([("ann", "bob"), ("bob", "ann"), ("bob", "eve")])
    Graph(3 nodes, 2 edges)
    """

    def __init__(self, edges: Any) -> None:
        if sp.issparse(edges):
            ids, matrix = _from_matrix(edges, 0)
        elif hasattr(edges, "is_multigraph"):
            ids, matrix = _from_networkx(edges)
        else:
            ids, matrix = _from_rows(edges)
        self._hold(ids, matrix)

    @classmethod
    def from_matrix(cls, matrix: Any, first_id: int) -> "Graph":
        """Make a graph from a square sparse matrix whose rows are numbered from `first_id`."""
        return cls.from_directed(*_from_matrix(matrix, first_id))

    @classmethod
    def from_directed(cls, ids: np.ndarray, matrix: sp.csr_array) -> "Graph":
        """Make a graph from the result of `directed_matrix` and the id of each of its rows.

        Ids are either int64 in rising order or Python objects in any order.
        """
        graph = cls.__new__(cls)
        graph._hold(ids, matrix)
        return graph

    def _hold(self, ids: np.ndarray, directed: sp.csr_array) -> None:
        matrix = directed.maximum(directed.T)
        if matrix.nnz == 0:
            raise ShoalError("The network has no edge between two different nodes.")
        self.ids = ids
        self.n_nodes, self.n_edges = len(ids), matrix.nnz // 2
        self.is_weighted = not matrix.data.min() == matrix.data.max() == 1
        self.adjacency = _adjacency(matrix, self.is_weighted)
        self._positions = (
            dict(zip(ids, range(len(ids)), strict=True)) if ids.dtype == object else None
        )

    def __repr__(self) -> str:
        weighted = "weighted " if self.is_weighted else ""
        return f"Graph({self.n_nodes:,} nodes, {self.n_edges:,} {weighted}edges)"

    def __contains__(self, node: Hashable) -> bool:
        return self.position(node) is not None

    def position(self, node: Any) -> int | None:
        """The index of a node in `ids`, or None. The text "7" also finds the node 7."""
        if self._positions is not None:
            try:
                return self._positions.get(node, self._positions.get(respelled(node)))
            except TypeError:  # not hashable, so not an id
                return None
        number = as_whole(respelled(node) if isinstance(node, str) else node)
        if number is None or not -(2**63) <= number < 2**63:
            return None
        if 0 <= number < self.n_nodes and self.ids.item(number) == number:
            return number
        at = int(self.ids.searchsorted(number))
        return at if at < self.n_nodes and self.ids.item(at) == number else None

    def to_scipy(self) -> sp.csr_array:
        """The symmetric matrix of edge weights, with rows and columns in the order of `ids`."""
        starts, neighbours, weights, _, _ = self.adjacency
        weights = weights if self.is_weighted else np.ones(len(neighbours))
        return sp.csr_array((weights, neighbours, starts), (self.n_nodes,) * 2, copy=True)

    def edges_among(self, positions: np.ndarray) -> sp.csr_array:
        """The matrix of edge weights among a few nodes, at a cost that ignores all the others."""
        starts, neighbours, weights, _, _ = self.adjacency
        among = np.zeros((len(positions), len(positions)))
        for row, position in enumerate(positions):
            first, last = starts[position : position + 2]
            if last > first:
                at = first + neighbours[first : last - 1].searchsorted(positions)
                among[row] = (neighbours[at] == positions) * (weights[at] if len(weights) else 1)
        return sp.csr_array(among)


def directed_matrix(
    ends: Sequence[np.ndarray], weights: np.ndarray | None, n_nodes: int
) -> sp.csr_array:
    """The edges from `ends[0]` to `ends[1]`, with repeats merged and self-loops left out."""
    if n_nodes > _MOST_NODES:
        raise ShoalError(f"The network has {n_nodes:,} nodes; the limit is {_MOST_NODES:,}.")
    sources, targets = (end.astype(np.int32, copy=False) for end in ends)
    values = sources != targets if weights is None else np.where(sources != targets, weights, 0.0)
    matrix = sp.csr_array((values, (sources, targets)), shape=(n_nodes, n_nodes))
    matrix.eliminate_zeros()
    return matrix


def first_bad_weight(weights: np.ndarray) -> int | None:
    """The index of the first weight that is negative, infinite or missing."""
    is_good = (weights >= 0) & (weights < np.inf)
    return None if is_good.all() else int(is_good.argmin())


def _adjacency(matrix: sp.csr_array, is_weighted: bool) -> Adjacency:
    matrix.sort_indices()
    starts = matrix.indptr.astype(np.int64)
    with np.errstate(over="ignore"):
        strengths = matrix.sum(axis=1) if is_weighted else np.diff(starts).astype(np.float64)
        volume = float(strengths.sum())
    if volume == np.inf:
        raise ShoalError("The edge weights are too large to add up; divide them by a constant.")
    weights = matrix.data if is_weighted else np.empty(0)
    neighbours = matrix.indices.astype(np.int32, copy=False)
    return Adjacency(starts, neighbours, weights, strengths, volume)


def _checked(
    ids: np.ndarray, ends: Sequence[np.ndarray], weights: Any
) -> tuple[np.ndarray, sp.csr_array]:
    if weights is not None:
        try:
            weights = np.asarray(weights).astype(np.float64, casting="unsafe")
        except (TypeError, ValueError) as error:
            raise ShoalError(f"Edge weights must be numbers: {error}.") from error
        if (bad := first_bad_weight(weights)) is not None:
            source, target = (ids.item(end[bad]) for end in ends)
            raise ShoalError(
                f"The edge from {source!r} to {target!r} weighs {weights[bad]:g}; "
                "weights must be finite and not negative."
            )
    return ids, directed_matrix(ends, weights, len(ids))


def _from_matrix(matrix: Any, first_id: int) -> tuple[np.ndarray, sp.csr_array]:
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ShoalError(f"An adjacency matrix must be square, not of shape {matrix.shape}.")
    if matrix.dtype.kind == "c":
        raise ShoalError("Edge weights must be real numbers, not complex ones.")
    entries = sp.coo_array(matrix)
    is_plain = entries.dtype == bool and entries.data.all()
    ids = first_id + np.arange(matrix.shape[0], dtype=np.int64)
    return _checked(ids, entries.coords, None if is_plain else entries.data)


def _from_networkx(graph: Any) -> tuple[np.ndarray, sp.csr_array]:
    position = {node: index for index, node in enumerate(graph)}
    edges = list(graph.edges(data="weight"))
    ends = [np.array([position[edge[end]] for edge in edges], np.int32) for end in (0, 1)]
    is_weighted = any(weight is not None for *_, weight in edges)
    weights = [1 if weight is None else weight for *_, weight in edges] if is_weighted else None
    return _checked(as_objects(list(position)), ends, weights)


def _from_rows(edges: Any) -> tuple[np.ndarray, sp.csr_array]:
    columns = _columns(edges)
    ends = columns[:2]
    if all(map(_holds_whole_numbers, ends)):
        ends = [end if end.dtype.kind == "i" else end.astype(np.int64) for end in ends]
        ids = number_whole(ends)
    else:
        position: dict[Hashable, int] = {}
        ends = [
            np.array([position.setdefault(_plain_id(node), len(position)) for node in end.tolist()])
            for end in ends
        ]
        ids = as_objects(list(position))
    return _checked(ids, ends, columns[2] if len(columns) == 3 else None)


def _columns(edges: Any) -> list[np.ndarray]:
    """The columns of an edge array, each in its own type, so that weights never round the ids."""
    if hasattr(edges, "columns"):
        import narwhals

        series = list(narwhals.from_native(edges, eager_only=True).iter_columns())
        if any(column.null_count() for column in series[:2]):
            raise ShoalError(_MISSING_ID)
        columns = [column.to_numpy() for column in series]
    else:
        rows = np.asarray(edges, dtype=None if isinstance(edges, np.ndarray) else object)
        columns = list(rows.T) if rows.ndim == 2 else []
    if len(columns) not in (2, 3) or len(columns[0]) == 0:
        raise ShoalError(
            "Edges must be rows of (source, target) or (source, target, weight), a SciPy sparse "
            "matrix or a NetworkX graph. For a file, use read_graph."
        )
    return columns


def _holds_whole_numbers(column: np.ndarray) -> bool:
    if column.dtype.kind == "f":
        return bool(((column == np.rint(column)) & (np.abs(column) <= 2**53)).all())
    return column.dtype.kind in "iu" and int(column.max()) < 2**63


def _plain_id(node: Any) -> Hashable:
    if node is None or (isinstance(node, float) and np.isnan(node)):
        raise ShoalError(_MISSING_ID)
    whole = as_whole(node)
    return node if whole is None else whole
