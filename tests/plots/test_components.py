import itertools

import numpy as np
import pytest
from sklearn.datasets import load_wine

import shoal
from shoal.plots import plot_biplot, plot_loadings, plot_scree
from shoal.plots.style import new_figure

WINE = load_wine(as_frame=True)
Z = (WINE.data - WINE.data.mean()) / WINE.data.std()


@pytest.fixture
def ax():
    return new_figure(7, 6).add_subplot()


def test_scree_bars_are_the_shares(ax):
    model = shoal.PCA().fit(Z)
    assert plot_scree(model, ax=ax, most=5) is ax
    heights = [bar.get_height() for bar in ax.patches]
    np.testing.assert_allclose(heights, model.explained_variance_ratio_[:5])


def test_scree_of_factors_shows_where_chance_takes_over(ax):
    plot_scree(shoal.FactorAnalysis().fit(Z), ax=ax)
    table, kept, chance = (line.get_ydata() for line in ax.lines)
    assert np.count_nonzero(table > chance) == len(kept) == 3


def test_each_row_of_loadings_carries_its_own_name(ax):
    model = shoal.FactorAnalysis(3).fit(Z)
    plot_loadings(model, ax=ax, most=8)
    rows = [Z.columns.get_loc(label.get_text()) for label in ax.get_yticklabels()]
    np.testing.assert_array_equal(ax.images[0].get_array(), model.loadings_[rows])
    assert (np.diff(np.abs(model.loadings_[rows]).argmax(axis=1)) >= 0).all()
    assert ax.get_title("left") == "the 8 strongest of 13 columns"


def test_biplot_arrows_follow_the_correlations_and_names_stay_apart(ax):
    model = shoal.PCA(2).fit(Z)
    plot_biplot(model, Z, WINE.target, ax=ax, most=13)
    tips = np.array([text.xy for text in ax.texts if not text.get_text()])
    correlations = np.corrcoef(Z.T, model.transform(Z).T)[:13, 13:]
    correlations = correlations[np.argsort(-np.linalg.norm(correlations, axis=1))]
    np.testing.assert_allclose(tips / tips[0, 0], correlations / correlations[0, 0])
    ax.figure.draw_without_rendering()
    boxes = [text.get_window_extent().padded(-1) for text in ax.texts if text.get_text()]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))


def test_two_classes_draw_with_the_second_axis_named_for_what_it_is(ax):
    with pytest.warns(shoal.ShoalWarning):
        model = shoal.LinearDiscriminantAnalysis(2).fit(Z, WINE.target > 0)
    assert "no discriminant" in plot_biplot(model, Z, ax=ax).get_ylabel()


def test_names_are_never_read_as_formulas(ax):
    plot_loadings(shoal.PCA(2).fit(Z), ax=ax, column_names=[r"$\bad{$"] * 13)
    ax.figure.draw_without_rendering()
    assert ax.get_yticklabels()[0].get_text().count(r"\$") == 2


def test_requests_that_cannot_be_drawn_are_refused(ax):
    with pytest.raises(shoal.ShoalError, match="KernelPCA has no loadings"):
        plot_loadings(shoal.KernelPCA().fit(Z), ax=ax)
    with pytest.raises(shoal.ShoalError, match="needs two axes"):
        plot_biplot(shoal.PCA(1).fit(Z), Z, ax=ax)
    with pytest.raises(shoal.ShoalError, match="1 names for 13 columns"):
        plot_loadings(shoal.PCA(1).fit(Z), ax=ax, column_names=["a"])
