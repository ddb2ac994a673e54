import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse as sp

from shoal.errors import ShoalError
from shoal.graph.network import Graph


@pytest.mark.parametrize("spacing", [1, -3, 10**15])
@pytest.mark.parametrize("weighted", [False, True])
def test_matches_a_dense_matrix_filled_edge_by_edge(spacing, weighted):
    random = np.random.default_rng(0)
    edges = random.integers(20, size=(300, 3))
    expected = np.zeros((20, 20))
    for source, target, weight in edges:
        expected[source, target] = expected[source, target] + weight if weighted else 1
    expected = np.maximum(expected, expected.T) * (1 - np.eye(20))
    graph = Graph((edges * [spacing, spacing, 1])[:, : 2 + weighted])
    order = [graph.position(node * spacing) for node in range(20)]
    np.testing.assert_array_equal(graph.to_scipy().toarray()[np.ix_(order, order)], expected)
    np.testing.assert_array_equal(graph.edges_among(np.array(order)).toarray(), expected)
    assert (graph.n_edges, graph.is_weighted) == (np.count_nonzero(expected) // 2, weighted)


def test_every_kind_of_input_gives_the_same_network():
    network = nx.karate_club_graph()
    matrix, frame = nx.to_scipy_sparse_array(network), nx.to_pandas_edgelist(network)
    rows = list(network.edges(data="weight"))
    for edges in (
        network, network.to_directed(), matrix, sp.triu(matrix), sp.csr_matrix(matrix),
        frame, pl.DataFrame(rows, orient="row"), rows, np.array(rows, float),
    ):  # fmt: skip
        graph = Graph(edges)
        order = [graph.position(node) for node in network]
        assert (graph.to_scipy()[order][:, order] != matrix).nnz == 0
        assert {type(node) for node in graph.ids.tolist()} == {int}


def test_input_is_left_unchanged():
    matrix, edges = sp.csr_array([[5.0, 1], [0, 0]]), np.array([[5, 9], [9, 9]], np.int32)
    Graph(matrix), Graph(edges)
    assert matrix.toarray().tolist() == [[5, 1], [0, 0]]
    assert edges.tolist() == [[5, 9], [9, 9]]


def test_weights_do_not_round_large_ids():
    frame = pd.DataFrame({"a": [2**60 + 1], "b": [2**60], "weight": [0.5]})
    for edges in (frame, [(2**60 + 1, 2**60, 0.5)]):
        assert sorted(Graph(edges).ids.tolist()) == [2**60, 2**60 + 1]


def test_finding_nodes():
    numbered, named = Graph(np.array([[7, 10]])), Graph([("7", "007"), ("007", 8), ((1, 2), 8)])
    assert all(node in numbered for node in (7, "7", 7.0, np.int8(10)))
    assert not any(node in numbered for node in (0, 8, 11, "07", 7.5, 2**70, None, [7]))
    assert all(node in named for node in (7, "7", "007", 8, "8", (1, 2)))
    assert not any(node in named for node in ("07", 1, [7]))


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        ([], "must be rows of"),
        ("edges.txt", "use read_graph"),
        (np.ones((5, 5)), "must be rows of"),
        ([(1, 1)], "no edge between"),
        ([("a", "b", -2)], "from 'a' to 'b' weighs -2"),
        ([("a", "b", "heavy")], "must be numbers"),
        ([(1, 2, 1e308), (2, 3, 1e308)], "too large"),
        (np.array([[1, np.nan]]), "missing node id"),
        (pd.DataFrame({"a": ["x", None], "b": ["y", "z"]}, dtype="string"), "missing node id"),
        (sp.eye_array(2, 3), "square"),
        (sp.csr_array([[0, np.nan], [0, 0]]), "from 0 to 1 weighs nan"),
    ],
)
def test_bad_input(edges, message):
    with pytest.raises(ShoalError, match=message):
        Graph(edges)
