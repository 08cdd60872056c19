import multiprocessing
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from numpy.testing import assert_array_equal
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.svm import SVC

from sparsetc.kernel_check import Degree2SVC, _check, _probes, check_kernel
from sparsetc.kernel_check._folds import deal_folds
from sparsetc.kernel_check._gaussian import predict_gaussian, tune_gaussian
from tests.kernel_check.reference import noisy_halfspace, rings

X_RINGS, Y_RINGS = rings(520)


def check(X, y, **options):
    return check_kernel(X, y, random_state=0, **options)


@pytest.fixture(scope="module")
def on_rings():
    return check(X_RINGS, Y_RINGS)


@pytest.fixture
def degree2_fits(monkeypatch):
    """The C and the number of rows of each degree-2 fit."""
    fits = []

    class Recording(Degree2SVC):
        def fit(self, X, y):
            fits.append((self.C, len(y)))
            return super().fit(X, y)

    monkeypatch.setattr(_probes, "Degree2SVC", Recording)
    return fits


def test_rings_need_a_kernel(on_rings):
    assert on_rings.verdict == "kernel"
    assert (on_rings.n_labeled, on_rings.n_validated) == (520, 520)
    assert list(on_rings.probes) == ["multilinear", "degree2"]
    for probe in on_rings.probes.values():
        assert probe.gap == pytest.approx(probe.accuracy - on_rings.linear_accuracy)
        assert probe.gap > 0.2


@pytest.mark.parametrize("scaling", ["feature", "row", None])
def test_a_halfspace_is_linear(scaling):
    assert check(*noisy_halfspace(4000, 5), scaling=scaling).verdict == "linear"


def test_row_scaling_hides_what_only_length_shows():
    assert check(X_RINGS, Y_RINGS, scaling="row").probes["degree2"].accuracy < 0.6


def test_many_classes():
    assert check(*rings(520, n_classes=4)).verdict == "kernel"


@pytest.mark.slow
def test_a_few_dozen_labels_are_mostly_undecided():
    results = [check(*noisy_halfspace(40, 3, seed)) for seed in range(10)]
    assert sum(result.verdict == "undecided" for result in results) >= 9


def test_few_labels_always_get_the_gaussian_probe():
    result = check(*rings(200))
    assert result.verdict == "kernel"
    assert list(result.probes) == ["multilinear", "degree2", "gaussian"]


def test_the_gaussian_probe_breaks_a_tie(monkeypatch):
    generator = np.random.default_rng(0)
    X = generator.normal(size=(600, 3))
    y = (X**2).sum(axis=1) > 2.4
    monkeypatch.setattr(_check, "memory_limit", lambda: 0)
    monkeypatch.setattr(_probes.MultiLinearModel, "n_clusters", 1)
    result = check(X, y)
    assert result.probes["multilinear"].gap == 0
    assert result.verdict == "kernel"
    assert "gaussian" in result.advice


def test_the_gaussian_probe_is_a_tuned_svc():
    X, y = rings(150, 3)
    X, X_new, y = X[:100] - X[:100].mean(axis=0), X[100:], y[:100]
    grid = {"C": [0.1, 1, 10, 100], "gamma": [f / (3 * X.var()) for f in (0.25, 1, 4)]}
    peer = GridSearchCV(SVC(), grid, cv=PredefinedSplit(deal_folds(y, 5, 0))).fit(X, y)
    C, gamma = tune_gaussian(X, y, 0)
    assert {"C": C, "gamma": gamma} == pytest.approx(peer.best_params_)
    assert_array_equal(predict_gaussian(X, y, X_new, C, gamma), peer.predict(X_new))


def test_a_clear_verdict_ends_the_rotation():
    result = check(*rings(4000))
    assert (result.verdict, result.n_validated, result.skipped) == ("kernel", 1000, {})


def test_a_slow_degree2_probe_is_left_out_only_after_a_clear_gain(monkeypatch):
    monkeypatch.setattr(_check, "SLOW_WORK", 0)
    assert "already clear" in check(*rings(4000)).skipped["degree2"]
    assert "degree2" in check(*noisy_halfspace(4000, 3)).probes


def test_an_expansion_too_large_for_memory_is_skipped(monkeypatch):
    monkeypatch.setattr(_check, "memory_limit", lambda: 100_000)
    result = check(*noisy_halfspace(6000, 3))
    assert result.verdict == "undecided"
    assert list(result.probes) == ["multilinear"]
    assert "GB of memory" in result.skipped["degree2"]


def test_degree2_searches_once_on_many_rows(degree2_fits):
    check(*rings(2000))
    assert [C == "auto" for C, _ in degree2_fits] == [True, False]


def test_degree2_searches_on_every_split_of_few_rows(degree2_fits):
    check(X_RINGS, Y_RINGS)
    assert degree2_fits == [("auto", 390)] * 4


def test_degree2_trains_on_a_sample_of_tall_data(degree2_fits):
    assert check(*rings(80_000)).probes["degree2"].accuracy > 0.99
    assert degree2_fits == [("auto", 50_000)]


@pytest.mark.parametrize(
    ("classes", "marker", "unlabeled"),
    [([0, 1], -1, "auto"), (["a", "b"], None, "auto"), ([-1, 1], np.nan, "auto"), ([-1, 1], 0, 0)],
)
def test_unlabelled_rows_are_left_out(on_rings, classes, marker, unlabeled):
    X = np.vstack([np.full((9, 2), 1e6), X_RINGS])
    assert check(X, [marker] * 9 + [classes[c] for c in Y_RINGS], unlabeled=unlabeled) == on_rings


def test_signs_are_two_classes_without_a_warning(on_rings):
    assert check(X_RINGS, 2 * Y_RINGS - 1) == on_rings


def read_only(X):
    return np.broadcast_to(X, X.shape)


@pytest.mark.parametrize(
    "change",
    [
        *(sp.csc_matrix, sp.coo_array, pd.DataFrame, np.asfortranarray, np.float32, read_only),
        lambda X: X * [1e-6, 1e6],
        lambda X: sp.hstack([sp.csr_array(X), sp.csr_array((len(X), 10**7))]),
    ],
)
def test_layout_and_units_do_not_matter(on_rings, change):
    X = X_RINGS.copy()
    result = check(change(X), Y_RINGS)
    assert_array_equal(X, X_RINGS)
    for name, probe in on_rings.probes.items():
        assert result.probes[name].gap == pytest.approx(probe.gap, abs=0.005)


def test_data_far_from_zero():
    assert check(X_RINGS + 1e8, Y_RINGS).probes["degree2"].accuracy > 0.95


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[0], [1]], [0, 1]),
        (np.ones((12, 3)), [0, 1] * 6),
        (np.zeros((12, 3)), [0, 1, 2] * 4),
        (sp.csr_array((12, 3)), [0, 1] * 6),
        (X_RINGS[:12], [0] * 11 + [1]),
    ],
    ids=["two rows", "equal rows", "zeros", "empty sparse", "one label in a class"],
)
def test_degenerate_data_is_undecided(X, y):
    assert check(X, y).verdict == "undecided"


@pytest.mark.parametrize(
    ("X", "y", "options", "message"),
    [
        ([[0], [np.nan]], [0, 1], {}, "row 1, column 0 of X is NaN"),
        ([[0], [1]], [0, 0], {}, "only one class"),
        ([[0], [1]], [-1, -1], {}, "no labelled rows"),
        ([[0], [1]], [0, 1, 1], {}, "3 entries for 2 rows"),
        ([[0], [1]], [0, 1], {"scaling": "max"}, "scaling must be"),
    ],
)
def test_bad_input_is_named(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        check(X, y, **options)


def test_the_global_generator_is_untouched():
    before = np.random.get_state()[1:3]  # noqa: NPY002
    check_kernel(*rings(30))
    np.testing.assert_equal(np.random.get_state()[1:3], before)  # noqa: NPY002


def test_two_threads_at_once(on_rings):
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(check, [X_RINGS] * 2, [Y_RINGS] * 2)) == [on_rings] * 2


@pytest.mark.skipif(sys.platform != "linux", reason="fork is safe only on Linux")
def test_a_forked_child(on_rings):
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(check, (X_RINGS, Y_RINGS)).get(timeout=120) == on_rings
