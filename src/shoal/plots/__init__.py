"""Figures. Each function draws on the given Matplotlib axes, or new ones, and returns them."""

from shoal.plots.community import plot_community, plot_sweep
from shoal.plots.components import plot_biplot, plot_loadings, plot_scree
from shoal.plots.points import plot_map
from shoal.plots.shepard import plot_shepard

__all__ = [
    "plot_biplot",
    "plot_community",
    "plot_loadings",
    "plot_map",
    "plot_scree",
    "plot_shepard",
    "plot_sweep",
]
