import numpy as np
import pytest

import shoal
from shoal.plots import plot_shepard
from shoal.plots.style import new_figure


@pytest.mark.parametrize(("stretch", "line"), [(1, "equal"), (40, "in proportion")])
def test_a_faithful_map_lies_on_the_line(stretch, line):
    X = np.random.default_rng(0).normal(size=(5000, 2))
    ax = plot_shepard(X, stretch * X, ax=new_figure(5, 5).add_subplot())
    in_table, on_map = ax.collections[0].get_offsets().T
    np.testing.assert_allclose(on_map, stretch * in_table, rtol=1e-6)
    assert ax.get_legend().get_title().get_text() == "20,000 sampled pairs"
    assert ax.lines[-1].get_label() == line


def test_one_row_is_refused():
    with pytest.raises(shoal.ShoalError, match="at least two rows"):
        plot_shepard([[1.0]], [[1.0]])
