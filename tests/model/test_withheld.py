"""A predictor's withheld scores are those of a refit, or at least have not seen their labels."""

from functools import cache

import numpy as np
import pytest

from sparsetc import WeightedGraph
from sparsetc.model.auto._candidates import ON_EDGES, ON_ROWS
from sparsetc.model.auto._spec import fit_candidates
from sparsetc.model.predictors import _mixture, _poisson, _spreading, _trees
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from tests import reference
from tests.model.training import training_of, with_labels
from tests.samples import clouds, communities

X, Y, _ = clouds(90, per_class=8)
SPECS = {spec.name: spec for spec in (*ON_ROWS, *ON_EDGES)}


def candidate(name, training):
    return fit_candidates([SPECS[name]], lambda _: training)[SPECS[name]]


def poisson(training):
    return _poisson.PoissonSolve(_poisson.poisson_recipe(), training.space, training.targets, 0)


@pytest.mark.parametrize("regularizer", [LocalLinear(), Laplacian(), GlobalLinear()], ids=repr)
def test_a_solve_withholds_as_the_papers_refits_do(regularizer):
    training = training_of(X, Y)
    solve = GraphSolve(Recipe(regularizer, 10.0, 1e-6), training.space, training.targets, 0)
    refits = reference.refits(reference.penalty(regularizer, X), Y, 10.0, 1e-6)
    np.testing.assert_allclose(solve.withheld(training.targets.rows), refits, atol=1e-4)


@pytest.mark.parametrize(
    ("name", "n_folds"),
    [
        ("poisson", _poisson.FOLDS),
        ("boosting", _trees.BOOSTING_FOLDS),
        *((name, _spreading.MOST_FOLDS) for name in ("near-spread", "far-spread", "settled")),
    ],
)
def test_scores_withheld_by_folds_equal_refits_without_each_fold(name, n_folds):
    def fit(training):
        return poisson(training) if name == "poisson" else candidate(name, training)

    training = training_of(X, Y)
    labels = training.targets
    folds, withheld = labels.folds(n_folds, 0), fit(training).withheld(labels.rows)
    for fold in range(n_folds):
        refit = fit(with_labels(training, labels.subset(folds != fold)))
        expected = refit.scores(labels.rows[folds == fold])
        np.testing.assert_allclose(withheld[folds == fold], expected, atol=1e-4)


def test_the_mixture_keeps_a_withheld_label_out_of_its_guesses_too(monkeypatch):
    training = training_of(X, Y)
    labels = training.targets
    folds = labels.folds(_mixture.FOLDS, 0)
    monkeypatch.setattr(type(labels), "folds", lambda *_: folds)  # they follow the classes
    changed = Y.copy()
    changed[labels.rows[folds == 0]] = (labels.codes[folds == 0] + 1) % 3
    before, after = (
        candidate("mixture", each).withheld(labels.rows)
        for each in (training, training_of(X, changed))
    )
    np.testing.assert_allclose(after[folds == 0], before[folds == 0], atol=1e-6)
    assert np.abs(after - before)[folds != 0].max() > 0.1


@cache
def fitted_to_noise():
    generator = np.random.default_rng(0)
    noise, codes = generator.normal(size=(400, 150)), generator.integers(0, 2, 400)
    training = training_of(noise, codes, WeightedGraph(communities(402)[0][:400, :400]))
    return codes, fit_candidates(list(SPECS.values()), lambda _: training)


# "settled" does not fit noise in the first place, and the other is only for very long graphs.
@pytest.mark.parametrize("name", sorted(set(SPECS) - {"settled", "edges-laplacian"}))
def test_withheld_scores_have_not_seen_their_labels(name):
    codes, predictors = fitted_to_noise()
    predictor = predictors[SPECS[name]]
    assert np.mean(predictor.scores(slice(None)).argmax(axis=1) == codes) > 0.7
    assert np.mean(predictor.withheld(np.arange(400)).argmax(axis=1) == codes) < 0.58


def test_labels_that_were_not_learnt_from_get_their_ordinary_scores():
    training = training_of(X, Y)
    rows, seen = training.targets.rows, np.arange(24) % 3 > 0
    predictor = candidate("gaussian", with_labels(training, training.targets.subset(seen)))
    withheld = predictor.withheld(rows)
    np.testing.assert_array_equal(withheld[seen], predictor.cross_validate().scores)
    np.testing.assert_allclose(withheld[~seen], predictor.scores(rows[~seen]), atol=1e-6)
