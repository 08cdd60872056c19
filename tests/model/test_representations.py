"""The forms in which predictors read the rows, against their definitions."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

from sparsetc import neighbor_graph
from sparsetc.model.representations import _smoothing
from sparsetc.model.representations._smoothing import Smoothed
from sparsetc.model.representations._transforms import Principal
from sparsetc.model.representations._walk import Walk
from tests.samples import clouds

X = clouds(90, 6)[0]
POINTS = (X - X.mean(axis=0)) / np.sqrt(X.var(axis=0).sum())


@pytest.mark.parametrize("n_columns", [6, 2000])
def test_principal_axes_keep_the_distances(n_columns):
    rows = np.pad(X, ((0, 0), (0, n_columns - 6))) + 1e3
    points = Principal.of(rows).leading(10)(rows)
    np.testing.assert_allclose(cdist(points, points), cdist(POINTS, POINTS), atol=1e-4)


def test_smoothing_equals_the_dense_iteration():
    edges = neighbor_graph(X, 5).tocsr()
    links = (edges + edges.T).toarray()
    W, values = links / links.sum(axis=1, keepdims=True), np.tile(X, 7)
    light, far = np.empty((2, *values.shape))
    Walk(sp.csr_array(links)).smooth(values, light, far)
    expected = values
    for _ in range(4):
        expected = 0.7 * W @ expected + 0.3 * values
    np.testing.assert_allclose(light, expected, atol=1e-4)
    np.testing.assert_allclose(far, np.linalg.matrix_power(W, 16) @ expected, atol=1e-4)


def test_a_large_table_gets_chebyshevs_filter_in_float16(monkeypatch):
    rows = clouds(2000, 6)[0]
    edges, transform = neighbor_graph(rows, 10).tocsr(), Principal.of(rows).leading(6)
    small = Smoothed.of(rows, transform, walk := Walk(edges + edges.T))
    monkeypatch.setattr(_smoothing, "MOST_FLOAT32_VALUES", 0)
    large = Smoothed.of(rows, transform, walk)
    assert (small.light.blocks[0].dtype, large.light.blocks[0].dtype) == (np.float32, np.float16)
    np.testing.assert_allclose(large.light[:], small.light[:], atol=3e-3)
    links = (edges + edges.T).toarray()
    W = links / links.sum(axis=1, keepdims=True)
    terms = [small.light[:], (W @ small.light[:] + 0.075 * small.light[:]) / 0.925]
    for _ in range(7):
        terms.append(2 * (W @ terms[-1] + 0.075 * terms[-1]) / 0.925 - terms[-2])
    expected = terms[8] / np.cosh(8 * np.arccosh(1.075 / 0.925))
    np.testing.assert_allclose(replace(large.far, transform=None)[:], expected, atol=3e-3)
