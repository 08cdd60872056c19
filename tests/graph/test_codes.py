"""The 8-bit filter must rule out only pairs that cannot enter a list."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from sparsetc import TransductiveClassifier, neighbor_graph
from tests.graph.test_search import recall, true_distances


def by_cells(X, k=10, **options):
    return neighbor_graph(X, k, algorithm="cells", random_state=0, **options)


@given(st.integers(12, 300), st.integers(1, 130), st.sampled_from([0, 3, 25]))
def test_one_cell_is_joined_exactly_whatever_the_rows_sizes(n, d, decades):
    generator = np.random.default_rng(n * d)
    X = generator.normal(size=(n, d)) * 10.0 ** generator.uniform(-decades, decades, size=(n, 1))
    np.testing.assert_allclose(by_cells(X, 5).distances, true_distances(X, 5), rtol=1e-8)


def far_clusters(generator):
    return generator.normal(size=(6000, 24)) + 1e7 * generator.normal(size=(5, 24)).repeat(1200, 0)


def one_huge_column(generator):
    return generator.normal(size=(6000, 24)) * np.append(1e4, np.ones(23))


def outliers(generator):
    X = generator.normal(size=(6000, 24))
    X[::500] *= 1e12
    return X


def ties(generator):
    return generator.integers(2, size=(6000, 40)).astype(float)


def near_copies(generator):
    return generator.normal(size=(60, 24)).repeat(100, 0) + 1e-9 * generator.normal(size=(6000, 24))


def half_copies(generator):
    X = generator.normal(size=(9000, 24))
    X[::2] = X[0]
    return X


@pytest.mark.parametrize(
    "make", [far_clusters, one_huge_column, outliers, ties, near_copies, half_copies]
)
def test_recall_holds_where_quantising_is_hard(make):
    X = make(np.random.default_rng(0))
    assert recall(by_cells(X), X, slice(None, None, 13)) >= 0.95


def test_a_wide_thin_curve_is_split_midway(monkeypatch):
    monkeypatch.setattr("sparsetc.graph._engines.CHEAP_SCAN", 0)
    angles = np.linspace(0, 1, 20_000)[:, None] * np.arange(1, 33)  # at a constant speed
    X = np.hstack([np.cos(angles), np.sin(angles)])
    y = np.full(len(X), -1)
    y[0], y[-1] = 0, 2
    labels = TransductiveClassifier(random_state=0).fit(X, y).transduction_
    assert (np.diff(labels) >= 0).all()
    assert 0.4 < np.mean(labels == 0) < 0.6


ON_ANOTHER_CPU = """
import sys, numpy as np, sparsetc
X = np.load(sys.argv[1])
np.save(sys.argv[1], sparsetc.neighbor_graph(X, 5, algorithm="cells", random_state=0).indices)
"""


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() != "x86_64", reason="other machines run this code anyway")
def test_a_cpu_without_vector_extensions_finds_the_same_neighbours(tmp_path):
    X = np.random.default_rng(0).normal(size=(700, 70)).astype(np.float16)
    np.save(path := tmp_path / "X.npy", X)
    generic = {"NUMBA_CPU_NAME": "generic", "NUMBA_CACHE_DIR": str(tmp_path)}
    subprocess.run(
        [sys.executable, "-c", ON_ANOTHER_CPU, path], env=os.environ | generic, check=True
    )
    np.testing.assert_array_equal(np.load(path), cdist(X, X).argsort(axis=1)[:, 1:6])
