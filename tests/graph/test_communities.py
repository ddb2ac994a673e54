import tracemalloc

import networkx as nx
import numpy as np
import pytest

from shoal import progress
from shoal.errors import Cancelled, ShoalError, ShoalWarning
from shoal.graph import communities
from shoal.graph.communities import local_communities, local_community
from shoal.graph.network import Graph

both_methods = pytest.mark.parametrize("method", ["spectral", "pagerank"])


def planted(n_nodes, size, seed=0):
    """Groups of consecutive ids. Each node starts 8 edges, and a fifth of them lead anywhere."""
    random = np.random.default_rng(seed)
    sources = np.repeat(np.arange(n_nodes), 8)
    inside = sources // size * size + random.integers(size, size=len(sources))
    anywhere = random.integers(n_nodes, size=len(sources))
    return np.c_[sources, np.where(random.random(len(sources)) < 0.8, inside, anywhere)]


def f1(found, truth):
    return 2 * len(set(found.nodes) & set(truth)) / (len(found) + len(truth))


@pytest.fixture
def triangles():
    network = nx.Graph(["ab", "bc", "ca", "cd", "de", "ef", "fd", "aa"])
    network.add_node("alone")
    return Graph(network)


@both_methods
@pytest.mark.parametrize("seed", "abcdef")
def test_two_triangles_a_self_loop_and_an_isolated_node(triangles, seed, method):
    found = local_community(triangles, [seed], method=method)
    assert set(found.nodes) == set("abc" if seed in "abc" else "def")
    assert found.conductance == pytest.approx(1 / 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"seeds": ["a", "alone"]}, "Seed 'alone' is isolated"),
        ({"seeds": ["a", "zed"]}, "Seed 'zed' is not a node"),
        ({"seeds": np.array([9])}, "Seed 9 is not a node"),
        ({"seeds": []}, "at least one seed"),
        ({"seeds": ["a", "b"], "size": 1}, "size 1 cannot hold 2 seeds"),
        ({"seeds": "a", "size": 0}, "size must be"),
        ({"seeds": "a", "size": 2.5}, "size must be"),
        ({"seeds": "a", "method": "best"}, "not 'best'"),
    ],
)
def test_bad_requests(triangles, arguments, message):
    with pytest.raises(ShoalError, match=message):
        local_community(triangles, **arguments)


def test_a_graph_is_required():
    with pytest.raises(ShoalError, match=r"make one with shoal\.Graph"):
        local_community(nx.path_graph(3), [0])


def test_result_has_the_users_ids_with_the_seeds_first():
    graph = Graph(np.array(nx.barbell_graph(5, 0).edges) * 10)
    found = local_community(graph, ["30", 10, 10])
    assert found.seeds == found.nodes[:2] == [30, 10]
    assert sorted(found.nodes) == [0, 10, 20, 30, 40]
    assert {type(node) for node in found.nodes} == {int}
    assert found.scores.max() == 1
    assert (np.diff(found.scores[2:]) <= 0).all()
    assert local_community(Graph(nx.grid_2d_graph(4, 4)), (0, 1)).seeds == [(0, 1)]


@both_methods
@pytest.mark.parametrize("size", [None, 1, 40])
def test_sweep_is_the_conductance_of_each_leading_part(method, size):
    network = nx.barabasi_albert_graph(300, 2, seed=0)  # its hubs take the look-up route
    for edge, weight in zip(network.edges, np.random.default_rng(0).random(999), strict=False):
        network.edges[edge]["weight"] = weight
    for seed in (0, 150, 299):
        found = local_community(Graph(network), seed, size, method=method)
        order = found.positions.tolist()
        ends = range(1, min(len(order), 60) + 1)
        expected = [nx.conductance(network, order[:end], weight="weight") for end in ends]
        np.testing.assert_allclose(found.sweep[:60], expected)
        assert found.conductance == pytest.approx(
            nx.conductance(network, found.nodes, weight="weight")
        )


@pytest.mark.parametrize(
    ("method", "size", "least"),
    [("spectral", 20, 0.95), ("spectral", 60, 0.95), ("spectral", 200, 0.9), ("pagerank", 20, 0.9)],
)
def test_finds_planted_groups_of_unknown_size(method, size, least):
    graph, firsts = Graph(planted(12_000, size)), range(0, 20 * size, size)
    found = local_communities(graph, [range(first, first + 3) for first in firsts], method=method)
    scores = [f1(each, range(at, at + size)) for each, at in zip(found, firsts, strict=True)]
    assert np.mean(scores) > least


@both_methods
@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_weights_decide_where_the_edges_do_not(method, scale):
    edges = [(a, b, scale * (30 if a % 4 == b % 4 else 1)) for a, b in nx.complete_graph(24).edges]
    assert sorted(local_community(Graph(edges), 1, method=method).nodes) == list(range(1, 24, 4))


@both_methods
@pytest.mark.parametrize("size", [2, 7, 150, 400])
def test_size_is_met_however_far_the_nodes_are(method, size):
    for network in (nx.path_graph(400), nx.star_graph(399), nx.ring_of_cliques(80, 5)):
        assert len(set(local_community(Graph(network), 3, size, method=method).nodes)) == size


@both_methods
def test_a_small_component_is_returned_whole(method):
    graph = Graph(nx.disjoint_union(nx.complete_graph(4), nx.cycle_graph(50)))
    assert local_community(graph, 0, method=method).conductance == 0
    with pytest.warns(ShoalWarning, match="Only 4 nodes can be reached"):
        assert sorted(local_community(graph, 0, 10, method=method).nodes) == [0, 1, 2, 3]


@both_methods
def test_a_query_beside_a_hub_allocates_nothing_the_size_of_the_network(method):
    n_nodes = 400_000
    cliques = np.array(nx.complete_graph(8).edges) + np.arange(0, 800, 8)[:, None, None]
    spokes = np.c_[np.arange(n_nodes), np.full(n_nodes, n_nodes)]
    graph = Graph(np.vstack([*cliques, spokes]))
    local_community(graph, 0, method=method)
    tracemalloc.start()
    found = local_community(graph, 17, method=method)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert sorted(found.nodes) == list(range(16, 24))
    assert 0 < peak < 4 * n_nodes


@both_methods
def test_running_out_of_room_changes_nothing(method, monkeypatch):
    graph = Graph(planted(2000, 50))
    roomy = local_community(graph, [0, 1], method=method)
    monkeypatch.setattr(communities, "_FIRST_ROOM", 2)
    np.testing.assert_array_equal(local_community(graph, [0, 1], method=method).sweep, roomy.sweep)


@pytest.mark.parametrize("threads", ["1", "4"])
def test_many_queries_equal_one_at_a_time(threads, monkeypatch):
    monkeypatch.setenv("SHOAL_NUM_THREADS", threads)
    graph, queries = Graph(planted(2000, 25)), [[node, node + 1] for node in range(0, 1000, 10)]
    together = [found.nodes for found in local_communities(graph, queries)]
    assert together == [local_community(graph, seeds).nodes for seeds in queries]
    assert local_communities(graph, []) == []
    with progress.watch(lambda _: True), pytest.raises(Cancelled):
        local_communities(graph, queries)
