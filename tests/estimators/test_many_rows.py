"""`AutoClassifier` above `MANY_ROWS`, where a candidate must earn the cost of scoring them."""

from types import SimpleNamespace

import numpy as np
import pytest

from sparsetc import AutoClassifier
from sparsetc.model.auto import _default
from sparsetc.model.auto._candidates import KERNEL, ON_ROWS
from sparsetc.model.auto._finalists import LEAST_SOLVED_SHARE, MANY_ROWS, earning_their_cost
from sparsetc.model.auto._spec import Candidate
from tests.samples import accuracy, clouds

pytestmark = pytest.mark.slow


@pytest.fixture
def rounds(monkeypatch):
    """The candidates' shares in the trial, and then in each weighting of the finalists."""
    shares = []

    def recording(step):
        def recorded(*arguments):
            result = step(*arguments)
            shares.append({spec.name: share for spec, share in result.shares.items()})
            return result

        return recorded

    monkeypatch.setattr(_default, "try_candidates", recording(_default.try_candidates))
    monkeypatch.setattr(_default, "Weighting", SimpleNamespace(of=recording(_default.Weighting.of)))
    return shares


def fitted(per_class, seed):
    """The model, its accuracy, and that of the Bayes rule."""
    X, y, truth = clouds(61_000, 4, per_class=per_class, gap=3, seed=seed)
    assert len(X) > MANY_ROWS
    model = AutoClassifier(random_state=0).fit(X, y)
    return model, accuracy(model, truth), np.mean(X[:, :3].argmax(axis=1) == truth)


def test_with_sparse_labels_the_laplacian_is_solved_and_small_shares_are_dropped(rounds):
    model, found, bayes = fitted(24, seed=10)
    assert found > bayes - 0.005
    trial, first, last = rounds
    assert trial["laplacian"] < LEAST_SOLVED_SHARE and "laplacian" in last
    assert "local-linear" not in first
    least = {spec.name: spec.cost.least_share for spec in ON_ROWS}
    assert 0 < trial["forest"] < least["forest"] and "forest" not in first
    assert {name: share for name, share in model.weights_.items() if name in last} == last
    assert sum(last.values()) == pytest.approx(1)


def test_a_finalist_that_loses_its_share_is_dropped(rounds):
    fitted(24, seed=13)
    trial, first, last = rounds
    assert first["leading"] < KERNEL.least_share < trial["leading"] and "leading" not in last


def test_kernels_on_the_same_points_earn_their_share_together(rounds):
    fitted(24, seed=11)
    _, first, last = rounds
    least = {spec.name: spec.cost.least_share for spec in ON_ROWS}
    assert 0 < first["linear"] < least["linear"] < first["gaussian"] and "linear" in last


def test_with_dense_labels_the_local_model_is_solved_whatever_its_trial_says(rounds):
    model, found, bayes = fitted(1020, seed=1)
    assert found > bayes - 0.002
    assert model.loo_error_ == pytest.approx(1 - bayes, abs=0.01)
    trial, _, last = rounds
    assert trial["local-linear"] < LEAST_SOLVED_SHARE and "local-linear" in last
    assert "laplacian" not in last


@pytest.mark.parametrize(
    ("n_rows", "expected"),
    [
        (MANY_ROWS // 2, ["smoothed", "diffused", "mixture", "forest"]),
        (MANY_ROWS, ["smoothed", "diffused"]),
        (100 * MANY_ROWS, ["smoothed", "diffused"]),
    ],
)
def test_fewer_rows_ask_a_smaller_share_of_a_candidate(n_rows, expected):
    shares = {"whitened": 0.01, "smoothed": 0.09, "diffused": 0.7, "mixture": 0.07, "forest": 0.13}
    by_spec = {Candidate("", spec): shares[spec.name] for spec in ON_ROWS if spec.name in shares}
    assert [spec.name for spec in earning_their_cost(by_spec, n_rows)] == expected


def test_costly_candidates_that_share_the_weight_are_not_all_dropped():
    shares = {"linear": 0.2, "rank": 0.09, "forest": 0.29, "relevant-ranks": 0.14, "boosting": 0.28}
    by_spec = {Candidate("", spec): shares[spec.name] for spec in ON_ROWS if spec.name in shares}
    assert sum(by_spec[each] for each in earning_their_cost(by_spec, MANY_ROWS)) >= 0.75
