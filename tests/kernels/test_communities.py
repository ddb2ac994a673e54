"""The steps of a search, run as plain Python, against dense linear algebra and SciPy's solver."""

import networkx as nx
import numpy as np
import pytest
from scipy.optimize import linprog

from shoal.graph.network import Graph
from shoal.kernels import communities as steps

SEEDS = [0, 5, 11]


@pytest.fixture(autouse=True)
def uncompiled(monkeypatch):
    for name, function in list(vars(steps).items()):
        if hasattr(function, "py_func"):
            monkeypatch.setattr(steps, name, function.py_func)
    slot = steps._slot  # its product wraps around in a kernel, and must not overflow here
    monkeypatch.setattr(steps, "_slot", lambda table, nodes, node: slot(table, nodes, int(node)))


@pytest.fixture
def graph():
    return Graph(nx.karate_club_graph())


def started(graph, seeds):
    whole, real = np.zeros((4, 64), int), np.zeros((6, 64))
    near = steps._Nearby(np.zeros(1, int), np.zeros(128, int), *whole, *real)
    near.ranked[: len(seeds)] = [steps._meet(graph.adjacency, near, seed) for seed in seeds]
    steps._start(near, len(seeds), np.inf, False)
    return near, near.node, np.isin(np.arange(graph.n_nodes), seeds) / len(seeds)


@pytest.mark.parametrize("seeds", [[16], [11, 0], SEEDS, [26, 33, 9]])
def test_walk_and_linear_programme(graph, seeds):
    near, nodes, start = started(graph, seeds)
    assert steps._walk(graph.adjacency, near, np.inf)
    nodes = nodes[: near.used[0]]
    weights = graph.to_scipy().toarray()
    weights += np.diag(weights.sum(axis=0) / (weights > 0).sum(axis=0))
    walk = weights / weights.sum(axis=0)
    basis = np.array([np.linalg.matrix_power(walk, k) @ start for k in (2, 3)]).T[nodes]
    np.testing.assert_allclose(np.c_[near.earlier, near.mass][: len(nodes)], basis)

    steps._sparsest(near, len(seeds))
    found = near.earlier[: len(nodes)] / near.earlier[: len(seeds)].min() / len(seeds)
    best = linprog(basis.sum(axis=0), -basis, -start[nodes], bounds=(None, None))
    np.testing.assert_allclose(found, basis @ best.x, atol=1e-4)


def test_push_converges_to_personalised_pagerank(graph):
    near, nodes, _ = started(graph, SEEDS)
    assert steps._pagerank(graph.adjacency, near, len(SEEDS), 1e7)
    exact = nx.pagerank(nx.karate_club_graph(), 0.9, dict.fromkeys(SEEDS, 1), 999, 1e-12)
    found = (near.earlier + near.mass)[:34]
    np.testing.assert_allclose(found, [exact[node] for node in nodes[:34]], atol=1e-5)
