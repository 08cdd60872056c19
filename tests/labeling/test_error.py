import numpy as np
import pytest

from sparsetc import (
    AutoClassifier,
    PoissonClassifier,
    estimate_error,
    leave_one_out,
    suggest_queries,
)
from tests.labeling.models import FITS, blobs, transductive


def overlapping(n_rows, n_classes, spread, seed=0):
    generator = np.random.default_rng(seed)
    truth = np.arange(n_rows) % n_classes
    centres = spread * generator.normal(size=(n_classes, 10))
    return centres[truth] + generator.normal(size=(n_rows, 10)), truth


@pytest.mark.filterwarnings("ignore:.*will all but decide")
@pytest.mark.parametrize("kind", FITS)
def test_thirty_labels_without_a_mistake_do_not_promise_none(kind):
    X, y, truth = blobs(labeled=10)
    estimate = estimate_error(FITS[kind](X + 3 * np.eye(6)[truth], y))
    assert 0 <= estimate.low <= estimate.error <= estimate.high < 0.25
    assert estimate.high > 0.02
    assert not str(estimate).startswith("0.0%")


def test_the_interval_narrows_as_labels_come():
    X, truth = overlapping(3000, 5, 0.8)
    widths = []
    for n_labels in (20, 1000):
        model = transductive().fit(X, np.where(np.arange(len(X)) < n_labels, truth, -1))
        estimate = estimate_error(model)
        assert estimate.low < np.mean((model.transduction_ != truth)[n_labels:]) < estimate.high
        widths.append(estimate.high - estimate.low)
    assert widths[1] < 0.08 and widths[0] > 2 * widths[1]


def test_suggested_labels_raise_the_leave_one_out_error_but_not_the_estimate():
    X, truth = overlapping(3000, 5, 1.0)
    model = AutoClassifier(random_state=0).fit(X, np.where(np.arange(len(X)) < 25, truth, -1))
    unlabeled = np.arange(len(X)) >= 25
    for _ in range(4):
        rows = suggest_queries(model, 40)
        model.add_labels(rows, truth[rows])
        unlabeled[rows] = False
    error = np.mean((model.transduction_ != truth)[unlabeled])
    estimate = estimate_error(model)
    assert estimate.low < error < estimate.high < model.loo_error_
    assert abs(estimate.error - error) < (model.loo_error_ - error) / 4


@pytest.mark.slow
@pytest.mark.parametrize(
    "model", [transductive(), PoissonClassifier(random_state=0), AutoClassifier(random_state=0)]
)
def test_confidence_is_calibrated_with_many_classes(model):
    X, truth = overlapping(4500, 150, 1.4)
    model.fit(X, np.where(np.arange(len(X)) < 900, truth, -1))
    confidence = model.label_distributions_.max(axis=1)[900:]
    right = (model.transduction_ == truth)[900:]
    gaps = np.bincount((confidence * 15).astype(int), confidence - right)
    assert 0.5 < right.mean() < 0.95
    assert np.abs(gaps).sum() / len(right) < 0.05


def test_a_fit_of_labelled_rows_alone_has_an_estimate():
    X, truth = overlapping(600, 3, 0.6)
    model = transductive().fit(X, truth)
    assert estimate_error(model).error == pytest.approx(leave_one_out(model).error, abs=0.03)
