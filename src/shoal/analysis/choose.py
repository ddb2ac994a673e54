"""Choosing the method and the number of clusters."""

from typing import Any

import numpy as np

from shoal.cluster.kmeans import KMeans
from shoal.rows.base import sample_numbers
from shoal.scores import silhouette


def choose(X: np.ndarray, method: str, n_clusters: int | None, seed: int) -> dict[str, Any]:
    sample = X[sample_numbers(len(X), 2000, seed)]
    counts = [n_clusters] if n_clusters else range(2, min(11, len(sample)))
    found = [
        {
            "method": "kmeans" if method == "auto" else method,
            "n_clusters": k,
            "score": silhouette(sample, KMeans(k, random_state=seed).fit_predict(sample)).value,
        }
        for k in counts
    ]
    best, *others = sorted(found, key=lambda c: -c["score"])
    return best | {
        "reason": "Best silhouette.",
        "runners_up": others[:3],
        "sample_size": len(sample),
        "is_continuum": False,
    }
