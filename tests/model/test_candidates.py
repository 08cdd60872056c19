"""The table of candidates: which rows apply where, and what a new row takes."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp

from sparsetc import AutoClassifier, WeightedGraph, load, neighbor_graph, save
from sparsetc.estimators._base import fit_of
from sparsetc.model._space import Core, Space
from sparsetc.model.auto import _candidates
from sparsetc.model.auto._candidates import ON_ROWS, candidates_for
from sparsetc.model.auto._spec import CandidateSpec, Cost, Trial, fit_candidates, singly
from sparsetc.model.predictors._base import KINDS
from sparsetc.model.predictors._supervised import RowsOf, Supervised, validated_on_folds
from tests.model.training import classes_of, training_of
from tests.samples import clouds, hide

ANY_ROWS = {
    *("linear", "gaussian", "whitened", "leading", "rank", "smoothed"),
    *("diffused", "mixture", "laplacian"),
    *("forest", "relevant-ranks", "boosting"),
}
EDGES = {"near-spread", "far-spread", "settled", "edges-laplacian", "positions"}
BOTH = {"edges-smoothed", "edges-diffused"}


@pytest.mark.parametrize(
    ("n_columns", "n_classes", "has_edges", "expected"),
    [
        (1, 2, False, ANY_ROWS),
        (5000, 200, False, ANY_ROWS),
        (5, 2, True, ANY_ROWS | EDGES | BOTH),
        (None, 2, True, EDGES),
        (None, 2, False, EDGES),
    ],
)
def test_each_space_gets_its_candidates(n_columns, n_classes, has_edges, expected):
    X = np.zeros((50, n_columns)) if n_columns else None
    network = WeightedGraph(sp.eye_array(50, k=1)) if has_edges else None
    space = Space(X, neighbor_graph(clouds(50)[0]), "euclidean", network=network)
    specs = candidates_for(space, classes_of(np.arange(n_classes)), [])
    assert sorted(spec.name for spec in specs) == sorted(expected)


@pytest.mark.parametrize(
    ("n_rows", "n_labels", "is_core", "expected"),
    [
        (8000, 10, False, []),
        (8001, 10, False, ["laplacian"]),
        (8000, 10, True, ["laplacian"]),
        (8000, 1500, False, []),
        (8000, 1501, False, ["local-linear"]),
        (8000, 1501, True, ["local-linear"]),
        (40_000, 1999, False, []),
    ],
)
def test_sparse_or_dense_labels_require_a_solve(n_rows, n_labels, is_core, expected):
    core = Core(np.arange(n_rows), 10**6) if is_core else None
    space = Space(np.zeros((n_rows, 1)), None, "euclidean", core=core)
    labels = classes_of(np.arange(n_labels) % 2)
    required = [spec.name for spec in ON_ROWS if spec.is_required(space, labels)]
    assert required == expected


def test_rows_that_share_a_builder_and_points_are_built_by_one_call():
    calls = []

    def build(training, points, options):
        calls.append(options)
        return {name: 10 * own for name, own in options.items() if own}

    first = CandidateSpec("a", 1.0, Cost(Trial.IN_FULL), None, build, options=1)
    apart = replace(first, name="b", options=2, reads=lambda seen: seen.plain())
    specs = [first, apart, replace(first, name="c", options=3), replace(first, name="d", options=0)]
    training = training_of(*clouds()[:2])
    found = fit_candidates(specs, lambda _: training)
    assert calls == [{"a": 1, "c": 3, "d": 0}, {"b": 2}]
    assert [(spec.name, each) for spec, each in found.items()] == [("a", 10), ("b", 20), ("c", 30)]


@pytest.fixture
def parity(monkeypatch):
    """A new candidate, which sees only whether a row has an odd number of positive values."""

    def parities(rows):
        return (rows[:] > 0).sum(axis=1) % 2

    @dataclass(frozen=True, eq=False)
    class Parity(Supervised, kind="parity"):
        means: np.ndarray

        def evaluate(self, rows):
            return self.means[parities(rows)]

        def state(self):
            return {"means": self.means}

        @classmethod
        def from_state(cls, state, space, targets):
            return cls(RowsOf(space), None, state["means"]).checked(targets)

    def fit_parity(training, _):
        X, labels = training.space.X, training.sample

        def fit(kept):
            sides, responses = parities(X[labels.rows[kept]]), labels.responses()[kept]
            means = np.array([responses[sides == side].mean(axis=0) for side in (0, 1)])
            return Parity(RowsOf(training.space), None, means - responses.mean(axis=0))

        return validated_on_folds(fit, labels, 3, training.seed)

    cost = Cost(Trial.FEW_LABELS, effort=1)
    row = CandidateSpec("parity", 0.1, cost, lambda *_: True, singly(fit_parity))
    monkeypatch.setitem(_candidates.BY_TASK, "classes", ((*ON_ROWS, row), ()))
    yield parities
    del KINDS["parity"]


def test_one_class_and_one_row_make_a_candidate_that_is_pooled_and_saved(parity, tmp_path):
    X, new = np.random.default_rng(0).normal(size=(2, 400, 10))
    model = AutoClassifier(random_state=0).fit(X, hide(parity(X), 30))
    assert model.weights_["parity"] > 0.5 and model.loo_error_ < 0.05
    save(model, tmp_path / "model")
    loaded = load(tmp_path / "model")
    assert type(fit_of(loaded).predictor.members["parity"]) is KINDS["parity"]
    assert loaded.weights_ == model.weights_ and loaded.score(new, parity(new)) > 0.98
    np.testing.assert_array_equal(loaded.predict_proba(new), model.predict_proba(new))
