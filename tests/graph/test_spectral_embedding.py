import numpy as np
import sklearn.manifold
from scipy.spatial.distance import pdist
from scipy.stats import spearmanr
from sklearn.datasets import make_blobs, make_swiss_roll
from sklearn.neighbors import kneighbors_graph

import shoal


def test_a_precomputed_graph_gives_scikit_learns_axes():
    W = kneighbors_graph(np.random.default_rng(0).random((500, 2)) * [1, 0.7], 10)
    W = (W + W.T) / 2
    ours = shoal.SpectralEmbedding(3, affinity="precomputed", random_state=0).fit_transform(W)
    theirs = sklearn.manifold.spectral_embedding(W, n_components=3, random_state=0)
    assert (np.abs(np.corrcoef(ours.T, theirs.T).diagonal(3)) > 0.9999).all()
    np.testing.assert_allclose((ours**2).mean(axis=0), 1, rtol=1e-5)


def test_a_swiss_roll_unrolls_for_new_rows_too():
    X, along = make_swiss_roll(2500, random_state=0)
    model = shoal.SpectralEmbedding(random_state=0).fit(X[:2000])
    assert abs(spearmanr(model.embedding_[:, 0], along[:2000])[0]) > 0.99
    assert abs(spearmanr(model.transform(X[2000:])[:, 0], along[2000:])[0]) > 0.99


def test_components_keep_their_arrangement():
    centres = np.array([[0, 0], [40, 0], [0, 200], [200, 200], [200, 0]])
    X, y = make_blobs(500, centers=centres, random_state=0)
    model = shoal.SpectralEmbedding(random_state=0).fit(X)
    places = [model.embedding_[y == group].mean(axis=0) for group in range(5)]
    assert model.eigenvalues_.tolist() == [0, 0]
    assert np.corrcoef(pdist(places), pdist(centres))[0, 1] > 0.9


def test_axes_that_too_few_rows_cannot_fill_are_zero():
    places = shoal.SpectralEmbedding(2).fit_transform([[0.0], [0.0], [1.0], [1.0]])
    np.testing.assert_allclose(np.abs(places), [[1, 0]] * 4, atol=1e-6)
