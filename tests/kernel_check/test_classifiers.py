import doctest
import pickle

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import pairwise_distances_argmin
from sklearn.utils.estimator_checks import parametrize_with_checks

from sparsetc._runtime import memory
from sparsetc.graph._kmeans import kmeans
from sparsetc.kernel_check import (
    Degree2SVC,
    MultiLinearSVC,
    _check,
    _degree2,
    _multilinear,
    _problems,
)
from sparsetc.kernel_check._degree2 import fastest_form
from sparsetc.kernel_check._expansion import expand_dense, expand_sparse
from tests.kernel_check.reference import noisy_halfspace, phi, quick, rings, svm, with_bias

classifiers = pytest.mark.parametrize("classifier", [MultiLinearSVC, Degree2SVC])


@parametrize_with_checks([MultiLinearSVC(), Degree2SVC()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("module", [_check, _degree2, _multilinear])
def test_docstring_examples(module):
    outcome = doctest.testmod(module)
    assert outcome.attempted
    assert not outcome.failed


@quick
@given(width=st.integers(1, 12), density=st.floats(0, 1), seed=st.integers(0, 999))
def test_expansions_give_the_polynomial_kernel(width, density, seed):
    X, _ = noisy_halfspace(10, width, seed, density)
    expanded = expand_dense(X)
    assert_allclose(expanded @ expanded.T, (X @ X.T + 1) ** 2, rtol=1e-5, atol=1e-4)
    assert_array_equal(expand_sparse(sp.csr_array(X)).toarray(), expanded)


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(
    ("form", "n", "width", "density"),
    [("dense", 150, 4, 1), ("sparse", 150, 40, 0.04), ("kernel", 40, 20, 1)],
)
def test_every_form_of_degree2_is_the_svm_on_the_expansion(layout, form, n, width, density):
    X, signs = noisy_halfspace(2 * n, width, density=density)
    assert fastest_form(layout(X[:n]), 2).name == form
    model = Degree2SVC(0.1, scaling=None).fit(layout(X[:n]), signs[:n])
    expected = phi(X[n:]) @ svm(phi(X[:n]), signs[:n], 0.1)
    for new_layout in (np.asarray, sp.csr_array):
        assert_allclose(model.decision_function(new_layout(X[n:])), expected, atol=0.005)


def test_degree2_handles_more_terms_than_32_bits_can_count():
    X, y = rings(400)
    wide = sp.hstack([sp.csr_array((400, 1_000_000)), sp.csr_array(X)], format="csr")
    narrow = Degree2SVC(1.0).fit(X, y).decision_function(X)
    assert_allclose(Degree2SVC(1.0).fit(wide, y).decision_function(wide), narrow, atol=0.005)


def test_multilinear_is_one_svm_per_nearest_centre():
    X, y = rings(400, n_classes=3)
    model = MultiLinearSVC(4, C=0.5, scaling=None, random_state=0).fit(X, y)
    clusters, scores = (
        pairwise_distances_argmin(X, model.cluster_centers_),
        model.decision_function(X),
    )
    assert set(clusters) == {0, 1, 2, 3}
    for cluster in range(4):
        rows = clusters == cluster
        for code in set(y[rows]):
            w = svm(with_bias(X[rows]), np.where(y[rows] == code, 1, -1), 0.5)
            assert_allclose(scores[rows, code], with_bias(X[rows]) @ w, atol=0.005)


def test_a_cluster_predicts_only_the_classes_it_saw():
    X = np.array([[0.0], [1], [2], [3], [100], [101]])
    model = MultiLinearSVC(2, scaling=None, random_state=0).fit(X, list("bbccaa"))
    assert set(model.predict(np.linspace(-1000, 40, 200)[:, None])) <= {"b", "c"}
    assert set(model.predict([[70], [1000]])) == {"a"}


def test_the_default_is_five_log_n_clusters():
    assert len(MultiLinearSVC(C=1.0, random_state=0).fit(*rings(1000)).cluster_centers_) == 34


@pytest.mark.parametrize("layout", [np.asarray, sp.csr_array])
def test_kmeans_is_lloyds_iteration(layout):
    X, _ = rings(500, 3)
    peer = KMeans(6, init=kmeans(X, 6, 0, n_iterations=0), max_iter=15, tol=0).fit(X)
    assert_allclose(kmeans(layout(X), 6, 0), peer.cluster_centers_, atol=1e-10)


@classifiers
def test_curved_classes_are_learned_and_survive_pickling(classifier):
    X, y = rings(1500, n_classes=2)
    names = np.array(["in", "out"])[y]
    model = pickle.loads(pickle.dumps(classifier(random_state=0).fit(X[:1000], names[:1000])))
    assert model.converged_
    assert model.score(X[1000:], names[1000:]) > 0.93


@classifiers
def test_threads_do_not_change_the_model(classifier, monkeypatch):
    monkeypatch.setattr(_problems, "ENTRIES_PER_TASK", 1)
    X, y = rings(300, 3, n_classes=3)
    one, many = (classifier(n_jobs=n, random_state=0).fit(X, y) for n in (1, 4))
    assert_array_equal(one.decision_function(X), many.decision_function(X))


@classifiers
def test_running_out_of_steps_is_reported(classifier, monkeypatch):
    monkeypatch.setattr(_problems, "MOST_NEWTON_STEPS", 1)
    with pytest.warns(ConvergenceWarning, match="did not converge"):
        model = classifier(C=100.0, random_state=0).fit(*rings(500))
    assert not model.converged_


@classifiers
def test_a_fit_too_large_for_memory_is_refused(classifier, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1000)
    with pytest.raises(MemoryError, match="GB of memory"):
        classifier().fit(*rings(500))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (MultiLinearSVC(0), "n_clusters"),
        (MultiLinearSVC(C=-1), "C, unless 'auto', must be a positive"),
        (Degree2SVC("best"), "C, unless 'auto', must be a positive"),
        (Degree2SVC(scaling="standard"), "scaling must be"),
        (Degree2SVC(n_jobs=0), "n_jobs"),
    ],
)
def test_bad_parameters_are_named(model, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*rings(20))


@classifiers
def test_a_missing_label_is_named(classifier):
    with pytest.raises(ValueError, match="row 2 of y is missing"):
        classifier().fit(np.eye(4), ["a", "b", None, "a"])
