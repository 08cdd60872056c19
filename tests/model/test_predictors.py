"""What every kind of `Predictor` promises. Withheld scores have a file of their own."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier
from sparsetc.estimators._base import fit_of
from sparsetc.model._space import Core
from sparsetc.model.auto._candidates import candidates_for
from sparsetc.model.auto._spec import fit_candidates
from sparsetc.model.predictors._base import KINDS, ROWS_PER_BLOCK, scores_in_blocks
from sparsetc.model.predictors._forest import Forest
from sparsetc.model.predictors._kinds import predictor_class
from sparsetc.model.predictors._trees import Trees
from sparsetc.persistence._archive import read_archive, write_archive
from sparsetc.persistence._fits import _predictor, _predictor_tree
from sparsetc.regularizers import GlobalLinear, LocalLinear
from tests.model.training import training_of
from tests.samples import clouds

N = ROWS_PER_BLOCK + 44
X, Y, _ = clouds(N, 6, per_class=12)
NEW, _, NEW_TRUTH = clouds(N, 6, seed=1)
SAVED = {
    "linear": "kernel-ridge",
    "whitened": "kernel-ridge",
    "rank": "kernel-ridge",
    "relevant-ranks": "kernel-ridge",
    "self-trained": "discriminant",
    "forest": "forest",
    "boosting": "trees",
    "laplacian": "table",
    **{kind: kind for kind in ("graph-solve", "poisson", "stack", "pool")},
}
NAMES = [*SAVED, "smoothed", "mixture"]  # these reach a file only within a table of scores


@cache
def examples():
    """The space, the labels, and a predictor for each of `NAMES`."""
    training = training_of(X, Y)
    as_core = replace(training.space, core=Core(np.arange(N), 10 * N))
    specs = [each.spec for each in candidates_for(as_core, training.targets, [])]
    found = {spec.name: each for spec, each in fit_candidates(specs, lambda _: training).items()}
    for model in (
        TransductiveClassifier(),
        PoissonClassifier(),
        AutoClassifier([LocalLinear(), GlobalLinear()]),
        AutoClassifier(),
    ):
        predictor = fit_of(model.set_params(random_state=0).fit(X, Y)).predictor
        found[predictor.kind] = predictor
    return training.space, training.targets, found


def predictions(predictor, space, rows=NEW):
    return predictor.predict(space, rows, space.nearest(rows, predictor.n_neighbors))


def test_every_kind_has_an_example_here():
    with pytest.raises(KeyError):
        predictor_class("unknown")  # which has imported them all
    others = {"view", "regression-trees"}  # they need a space with views, and a number
    assert set(KINDS) == {*SAVED.values(), *others}
    assert {name: examples()[2][name].kind for name in SAVED} == SAVED


@pytest.mark.parametrize("name", NAMES)
def test_all_scores_are_the_same_in_blocks(name):
    predictor = examples()[2][name]
    whole, backwards = predictor.scores(slice(None)), np.arange(N)[::-1]
    assert whole.shape == (N, 3)
    np.testing.assert_allclose(scores_in_blocks(predictor, N), whole, atol=1e-4)
    np.testing.assert_allclose(scores_in_blocks(predictor, backwards), whole[::-1], atol=1e-4)


@given(st.lists(st.integers(0, N - 1), min_size=1, max_size=20).map(np.array))
def test_a_rows_scores_do_not_depend_on_its_block(rows):
    for name in NAMES:
        predictor = examples()[2][name]
        expected = predictor.scores(slice(None))[rows]
        np.testing.assert_allclose(predictor.scores(rows), expected, atol=1e-4, err_msg=name)


@pytest.mark.parametrize("name", NAMES)
def test_new_rows_are_scored_well_and_each_by_itself(name):
    space, _, found = examples()
    scores = predictions(found[name], space)
    assert np.mean(scores.argmax(axis=1) == NEW_TRUTH) > 0.75
    np.testing.assert_allclose(predictions(found[name], space, NEW[-5:]), scores[-5:], atol=1e-4)


def test_only_predictors_that_read_X_are_inductive_and_they_need_no_neighbours():
    space, _, found = examples()
    inductive = [name for name in NAMES if found[name].is_inductive]
    assert inductive == [
        "linear",
        "whitened",
        "rank",
        "relevant-ranks",
        "self-trained",
        "forest",
        "boosting",
    ]
    for name in inductive:
        scores = found[name].predict(space, X.copy(), None)
        np.testing.assert_allclose(scores, found[name].scores(slice(None)), atol=1e-4)


@pytest.mark.parametrize("name", SAVED)
def test_the_state_survives_a_file(name, tmp_path):
    space, labels, found = examples()
    predictor = found[name]
    write_archive(tmp_path / "first", _predictor_tree(predictor))
    loaded = _predictor(read_archive(tmp_path / "first"), space, labels)
    assert type(loaded) is type(predictor) and loaded.convergence == predictor.convergence
    write_archive(tmp_path / "second", _predictor_tree(loaded))
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()
    np.testing.assert_array_equal(loaded.scores(slice(None)), predictor.scores(slice(None)))
    np.testing.assert_allclose(predictions(loaded, space), predictions(predictor, space), atol=1e-9)
    if name == SAVED[name] != "forest":  # a pool holds the withheld scores for its members
        expected = predictor.withheld(labels.rows)
        np.testing.assert_allclose(loaded.withheld(labels.rows), expected, atol=1e-9)


def test_a_predictor_of_no_kind_says_that_it_is_not_saved():
    with pytest.raises(TypeError, match="a Mixture is not saved"):
        examples()[2]["mixture"].state()


def each_value(change):
    return lambda parts: {name: change(part) for name, part in parts.items()}


@pytest.mark.parametrize(
    ("name", "key", "damage"),
    [
        ("linear", "landmarks", lambda points: points.astype(np.int16)),
        ("linear", "coefficients", lambda parts: {"cubic": parts["linear"]}),
        ("linear", "bias", lambda bias: np.tile(bias, (2, 1))),
        ("linear", "transform", lambda parts: parts | {"precision": "int8"}),
        ("rank", "landmarks", lambda points: points[:, 1:]),
        ("rank", "transform", lambda parts: parts | {"steps": parts["steps"][1:]}),
        ("relevant-ranks", "transform", lambda parts: parts | {"columns": parts["columns"] + 6}),
        ("relevant-ranks", "transform", lambda parts: parts | {"gains": parts["gains"][1:]}),
        ("forest", "used", lambda used: used + 1),
        ("forest", "votes", lambda votes: votes[1:]),
        ("boosting", "children", np.zeros_like),
        ("forest", "columns", lambda columns: np.where(columns == 5, columns + 1, columns)),
        ("forest", "children", np.zeros_like),
        ("forest", "children", lambda children: children + len(children)),
        ("forest", "roots", lambda roots: roots - 1),
        ("boosting", "values", lambda values: values[1:]),
        ("boosting", "cuts", lambda cuts: cuts.astype(float)),
        ("laplacian", "values", lambda values: values[1:]),
        ("laplacian", "values", lambda values: values.astype(int)),
        ("graph-solve", "C", lambda C: -C),
        ("graph-solve", "C_unlabeled", lambda _: 1e9),
        ("graph-solve", "seed", lambda _: -1),
        ("graph-solve", "withheld", lambda _: np.zeros((2, 3))),
        ("graph-solve", "solution", lambda parts: parts | {"scores": parts["scores"][1:]}),
        ("graph-solve", "solution", lambda parts: parts | {"forces": parts["forces"][1:]}),
        ("poisson", "regularizer", lambda _: LocalLinear()),
        ("stack", "members", each_value(lambda _: examples()[2]["forest"])),
        ("stack", "withheld", lambda scores: scores[:, 1:]),
        ("pool", "weights", each_value(lambda _: 0)),
        ("pool", "withheld", lambda _: None),
    ],
)
def test_a_state_that_does_not_suit_the_space_is_refused(name, key, damage, monkeypatch):
    space, labels, found = examples()
    # Reading a tree with a cycle would never end.
    for kind in (Trees, Forest):
        monkeypatch.setattr(kind, "evaluate", lambda *_: pytest.fail("damaged trees were read"))
    state = found[name].state()
    with pytest.raises(ValueError, match="does not fit the rest"):
        type(found[name]).from_state(state | {key: damage(state[key])}, space, labels)
