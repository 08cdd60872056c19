import tracemalloc

import numpy as np
import pytest

from sparsetc import AutoClassifier, TransductiveClassifier, check_kernel, neighbor_graph
from tests.samples import REGULARIZERS, clouds, digits, hide

NARROW = [np.float16, np.int8, np.uint8]


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


@pytest.mark.parametrize("dtype", NARROW)
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_narrow_rows_have_the_neighbours_of_their_wide_copy(tmp_path, dtype, metric):
    X = (15 * digits(700)[0][:, :61] - 120 * (dtype != np.uint8)).astype(dtype)
    wide = neighbor_graph(X.astype(float), 8, metric=metric)
    narrow = neighbor_graph(mapped(X, tmp_path), 8, metric=metric)
    np.testing.assert_allclose(narrow.distances, wide.distances, rtol=1e-5)


@pytest.mark.parametrize("regularizer", [*REGULARIZERS, None])
def test_narrow_rows_have_the_scores_of_their_wide_copy(tmp_path, regularizer):
    X, y, _ = clouds(300, 20)
    X = X.astype(np.float16)
    model = TransductiveClassifier(regularizer()) if regularizer else AutoClassifier(random_state=0)
    wanted = model.fit(X.astype(np.float32), y).decision_function(X[:20].astype(np.float32))
    found = model.fit(mapped(X, tmp_path), y).decision_function(X[:20])
    np.testing.assert_allclose(found, wanted, atol=1e-4)


def test_the_kernel_check_reads_narrow_rows():
    X, truth = digits(300)
    narrow, wide = (check_kernel(X.astype(t), truth > 4, random_state=0) for t in ("u1", "f4"))
    assert narrow.linear_accuracy == wide.linear_accuracy


@pytest.mark.slow
def test_a_mapped_array_is_never_widened_whole(tmp_path):
    generator, truth = np.random.default_rng(0), np.arange(40_000) % 2
    hidden = generator.normal(size=(len(truth), 4)) + 3 * truth[:, None]
    X = mapped((hidden @ generator.normal(size=(4, 1024))).astype(np.float16), tmp_path)
    model, y = TransductiveClassifier(random_state=0), hide(truth, 20)
    model.fit(X, y).predict(X[:10])  # compiling allocates too
    tracemalloc.start()
    model.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes  # a float32 copy alone would be twice its size
    assert np.mean(model.transduction_ == truth) > 0.98


@pytest.mark.parametrize("query_type", [np.float64, np.float32, np.uint8])
def test_any_layout_of_rows_and_type_of_queries_gives_the_same_labels(query_type):
    X, truth = digits(500)
    X, y = X.astype(np.float32), hide(truth, 5)
    wanted = TransductiveClassifier().fit(X, y).decision_function(X[:30])
    for rows in (np.asfortranarray(X), np.repeat(X, 2, axis=1)[:, ::2], X[::-1].copy()[::-1]):
        model = TransductiveClassifier().fit(rows, y)
        found = model.decision_function(rows[:30].astype(query_type))
        np.testing.assert_allclose(found, wanted, atol=1e-4)
