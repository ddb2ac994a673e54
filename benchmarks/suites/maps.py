"""Discriminants, factors, Sammon mapping and kernel PCA, `fit_transform`."""

from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
import sklearn.decomposition
import sklearn.discriminant_analysis
from scipy.sparse.linalg import eigsh
from scipy.spatial.distance import pdist
from sklearn.kernel_approximation import Nystroem
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

import shoal
from benchmarks.data import groups, mnist, shape_name
from benchmarks.harness import Case, Contender

SAMMON_ROWS = 4000


def correlations(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(np.corrcoef(a.T, b.T).diagonal(a.shape[1]))


def labelled(n: int, width: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((n, width)), rng.integers(count, size=n)
    X += rng.normal(size=(count, width))[y] / 2
    return X, y


def discriminant_agreement(data: Any, places: np.ndarray) -> float:
    """The least correlation with the textbook's axes."""
    X, y = data
    means = np.array([X[y == label].mean(axis=0) for label in range(y.max() + 1)])
    between = np.cov(means.T, aweights=np.bincount(y), ddof=0)
    axes = scipy.linalg.eigh(between, np.cov(X.T, ddof=0) - between)[1][:, ::-1]
    return correlations(places, X @ axes[:, : places.shape[1]]).min()


def lda_case() -> Case:
    peer = sklearn.discriminant_analysis.LinearDiscriminantAnalysis
    kinds = {
        "Shoal": shoal.LinearDiscriminantAnalysis,
        "scikit-learn (eigen)": partial(peer, solver="eigen"),
    }
    contenders = [
        Contender(name, lambda data, kind=kind: kind().fit_transform(*data))
        for name, kind in kinds.items()
    ]
    name = f"LDA, {shape_name(1_000_000, 100, np.float64)}, 10 classes"
    load = partial(labelled, 1_000_000, 100, 10)
    return Case(name, load, contenders, "agreement", discriminant_agreement, True)


def factor_table(n: int, width: int, count: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    shared = rng.standard_normal((n, count)) @ rng.normal(size=(count, width))
    return shared + rng.standard_normal((n, width)) * rng.uniform(0.5, 2, width)


def fitted(kind: Any, count: int, X: np.ndarray) -> Any:
    model = kind(count, random_state=0)
    model.fit_transform(X)
    return model


def factor_case() -> Case:
    kinds = {"Shoal": shoal.FactorAnalysis, "scikit-learn": sklearn.decomposition.FactorAnalysis}
    return Case(
        f"Factor analysis, {shape_name(200_000, 100, np.float64)}, 5 factors",
        partial(factor_table, 200_000, 100, 5),
        [Contender(name, partial(fitted, kind, 5)) for name, kind in kinds.items()],
        "log-likelihood",
        lambda X, model: model.score(X),
        higher_is_better=True,
        slack=1e-9,
    )


def stochastic_descent(X: np.ndarray) -> np.ndarray:
    import s_gd2

    distances = pdist(X[:SAMMON_ROWS])
    return s_gd2.mds_direct(SAMMON_ROWS, distances, 1 / distances, random_seed=0)


def stress(X: np.ndarray, places: np.ndarray) -> float:
    """Sammon's, on the rows that the peer lays out."""
    delta, d = pdist(X[:SAMMON_ROWS]), pdist(places[:SAMMON_ROWS])
    return ((delta - d) ** 2 / delta).sum() / delta.sum()


def sammon_case(name: str, load: Callable[[], np.ndarray], slack: float) -> Case:
    contenders = [
        Contender("Shoal", lambda X: shoal.Sammon().fit_transform(X)),
        Contender(f"s_gd2 on {SAMMON_ROWS:,} rows", stochastic_descent, "s_gd2"),
    ]
    return Case(f"Sammon, {name}", load, contenders, "stress", stress, slack=slack)


def width_of(X: np.ndarray) -> float:
    """Shoal's default γ, which every contender is given."""
    return float(0.5 / X.var(axis=0, dtype=np.float64).sum())


def exact_scores(X: np.ndarray, gamma: float) -> np.ndarray:
    matrix = KernelCenterer().fit(matrix := rbf_kernel(X, gamma=gamma)).transform(matrix, False)
    return eigsh(matrix, 3, which="LA", v0=np.cos(np.arange(len(X))))[1][:, ::-1]


def kernel_scores(kind: Any, data: Any) -> np.ndarray:
    return kind(3, kernel="rbf", gamma=data[1], random_state=0).fit_transform(data[0])


def exact_kernel_case(data: Path) -> Case:
    def load() -> Any:
        X = mnist(data)[0][:15_000].copy()
        return X, width_of(X)

    kinds = {"Shoal": shoal.KernelPCA, "scikit-learn": sklearn.decomposition.KernelPCA}
    return Case(
        "Kernel PCA, 15,000 MNIST rows, 3 components",
        load,
        [Contender(name, partial(kernel_scores, kind)) for name, kind in kinds.items()],
        "agreement",
        lambda data, scores: correlations(scores, exact_scores(*data)).min(),
        higher_is_better=True,
        slack=1e-3,
    )


def nystroem_then_pca(count: int, data: Any) -> np.ndarray:
    features = Nystroem(gamma=data[1], n_components=count, random_state=0).fit_transform(data[0])
    return sklearn.decomposition.PCA(3, random_state=0).fit_transform(features)


def eigenvector_error(data: Any, scores: np.ndarray) -> float:
    """The largest ‖Kv − λv‖ / ‖λv‖, on 300 rows of the exact centred kernel matrix K."""
    X, gamma = data
    scores = scores - scores.mean(axis=0)
    spans = (slice(start, start + 20_000) for start in range(0, len(X), 20_000))
    images = sum(rbf_kernel(X[:300], X[span], gamma=gamma) @ scores[span] for span in spans)
    expected = scores[:300] * (scores**2).sum(axis=0)
    errors = (images - expected).std(axis=0) / expected.std(axis=0)
    return errors.max()


def long_kernel_case() -> Case:
    def load() -> Any:
        X = groups(1_000_000, 20, 12, apart=12)
        return X, width_of(X)

    contenders = [
        Contender("Shoal", partial(kernel_scores, shoal.KernelPCA)),
        Contender("Nystroem(200), then PCA", partial(nystroem_then_pca, 200)),
    ]
    name = f"Kernel PCA, {shape_name(1_000_000, 20, np.float64)}, 3 components"
    return Case(name, load, contenders, "error", eigenvector_error)


def cases(data: Path | None) -> Iterator[Case]:
    yield lda_case()
    yield factor_case()
    for n, slack in (SAMMON_ROWS, 0.01), (1_000_000, 0.03):
        yield sammon_case(
            shape_name(n, 20, np.float64), partial(groups, n, 20, 12, apart=12), slack
        )
    if data:
        yield exact_kernel_case(data)
    yield long_kernel_case()
