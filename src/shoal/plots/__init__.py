"""Figures. Each function draws on the given Matplotlib axes, or new ones, and returns them."""

from shoal.plots.points import plot_map

__all__ = ["plot_map"]
