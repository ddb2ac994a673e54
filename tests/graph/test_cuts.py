import numpy as np
import pytest
from scipy import sparse

from shoal.graph.cuts import _TOLL, Cuts


def planted(seed):
    """Three groups of 20 nodes with loops, denser within than between."""
    rng, groups = np.random.default_rng(seed), np.repeat(np.arange(3), 20)
    chance = np.where(groups[:, None] == groups, 0.5, 0.03)
    W = rng.random((60, 60)) * (rng.random((60, 60)) < chance)
    W = (W + W.T).astype(np.float32)
    counts = rng.integers(1, 4, 60).astype(float)
    return Cuts(sparse.csr_array(W), W.sum(axis=1, dtype=float), counts), groups


def costs(cuts, labels):
    W = cuts.affinity.toarray().astype(float)
    return [
        W[inside][:, ~inside].sum() / W[inside].sum() + _TOLL / cuts.counts[inside].sum()
        for inside in (labels == label for label in np.unique(labels))
    ]


@pytest.mark.parametrize("seed", range(3))
def test_polishing_ends_where_no_single_move_helps(seed):
    cuts, _ = planted(seed)
    start = np.random.default_rng(seed).integers(4, size=60)
    labels, found, _ = cuts.polished(start)
    np.testing.assert_allclose(found, costs(cuts, labels), rtol=1e-6)
    assert found.sum() < sum(costs(cuts, start))
    for node, other in zip(*cuts.affinity.nonzero(), strict=True):
        moved = np.where(np.arange(60) == node, labels[other], labels)
        assert len(set(moved)) < 4 or sum(costs(cuts, moved)) > found.sum() - 1e-6


def test_every_rule_merges_pieces_back_into_their_groups():
    cuts, groups = planted(0)
    for labels in cuts.merged(np.arange(60) // 5, 3):
        np.testing.assert_array_equal(labels, groups)
