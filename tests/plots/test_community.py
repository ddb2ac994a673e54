import io

import networkx as nx
import numpy as np
import pytest

from shoal import Graph, local_community
from shoal.plots.community import community_figure


def drawn(network, seeds, size=None):
    found = local_community(Graph(network), seeds, size)
    figure = community_figure(found)
    figure.savefig(io.BytesIO(), dpi=40)
    return found, *figure.axes


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_shows_the_members_their_edges_and_the_cut():
    found, left, right = drawn(nx.barbell_graph(6, 0), [0, 1])
    leaving, inside, seeds, members, others = left.collections
    assert legend(left) == ["2 seeds", "4 other members", "6 nodes nearby"]
    assert len(inside.get_segments()) == 15
    assert len(leaving.get_segments()) == 16
    centre = np.mean([*seeds.get_offsets(), *members.get_offsets()], axis=0)
    spread = [np.linalg.norm(each.get_offsets() - centre, axis=1) for each in (members, others)]
    assert spread[0].max() < spread[1].min()
    np.testing.assert_array_equal(right.lines[0].get_ydata(), found.sweep)
    assert right.lines[2].get_xydata().tolist() == [[6, pytest.approx(1 / 31)]]


def test_ids_stay_text():
    _, left, _ = drawn(nx.Graph([(r"$\broken{$", "b"), ("b", "c")]), r"$\broken{$")
    assert left.texts[0].get_text() == r"\$\broken{\$"


def test_seeds_in_separate_parts_and_a_lone_seed():
    for seeds, size in (([0, 2], 2), ([0], 1)):
        _, left, _ = drawn(nx.Graph([(0, 1), (2, 3)]), seeds, size)
        assert np.isfinite(left.collections[2].get_offsets()).all()


def test_says_when_it_leaves_members_out():
    _, left, _ = drawn(nx.ring_of_cliques(200, 5), 0, 500)
    assert "the best 299 other members, of 499" in legend(left)
