"""Measures of how good a clustering is, and of how far a map can be trusted."""

from shoal.scores.clusters import calinski_harabasz, davies_bouldin, silhouette, xie_beni
from shoal.scores.maps import map_quality

__all__ = ["calinski_harabasz", "davies_bouldin", "map_quality", "silhouette", "xie_beni"]
