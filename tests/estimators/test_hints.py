import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.special import softmax
from sklearn.datasets import make_moons

import sparsetc
from sparsetc import AutoClassifier, estimate_error
from sparsetc.regularizers import Laplacian
from sparsetc.report import _embedding, write_report

NAMES = np.array(["ant", "bee", "cat", "dog"])
CODES = np.arange(800) % 4
NOISE = np.split(np.random.default_rng(0).normal(size=800 * 12), [800 * 8])
TRUTH, X = NAMES[CODES], NOISE[0].reshape(800, 8) + 3.5 * np.eye(8)[CODES]
LOGITS = 1.3 * np.eye(4)[CODES] + NOISE[1].reshape(800, 4)  # right for two rows in three
HINTS = dict(zip(NAMES.tolist(), softmax(LOGITS, axis=1).T, strict=True))


@pytest.fixture
def generator():
    return np.random.default_rng(1)


def fitted(y=None, hints=HINTS, rows=X):
    return AutoClassifier(random_state=0).fit(rows, y, hints=hints)


def error(model):
    return np.mean(model.transduction_ != TRUTH)


def labelled(mask):
    return np.where(mask, TRUTH, None)


@pytest.mark.parametrize(
    "scores",
    [
        softmax(LOGITS, axis=1),
        LOGITS,
        1000 * LOGITS - 7,
        np.log(softmax(LOGITS, axis=1)),
        np.where(np.eye(4)[LOGITS.argmax(axis=1)] > 0, 0, -np.inf),
        np.eye(4, dtype=bool)[LOGITS.argmax(axis=1)],
        np.where((np.eye(4)[CODES] > 0) & (np.arange(800) < 60)[:, None], 1, np.nan),
        np.where((np.eye(4)[CODES] > 0) & (np.arange(800) < 60)[:, None], 5, np.nan),
        np.eye(4)[CODES] * (np.arange(800) < 60)[:, None],
    ],
    ids=["chances", "logits", "scaled", "logs", "log-0", "votes", "rules", "counts", "zeros"],
)
def test_hints_on_any_scale_label_the_rows_better_than_they_do_alone(scores):
    alone = np.mean(LOGITS.argmax(axis=1) != CODES)
    assert error(fitted(hints=dict(zip(NAMES, scores.T, strict=True)))) < alone / 2


def test_any_container_and_any_way_to_give_no_labels_agree():
    expected, backwards = fitted().scores_, dict(reversed(HINTS.items()))
    for y, hints in [
        ([None] * 800, pd.DataFrame(HINTS)),
        (np.full(800, -1), pl.DataFrame(HINTS)),
        (np.full(800, np.nan), {name: list(scores) for name, scores in backwards.items()}),
    ]:
        np.testing.assert_array_equal(fitted(y, hints).scores_, expected)


def test_with_no_labels_no_error_is_claimed_and_the_rest_works(tmp_path, monkeypatch):
    model = fitted()
    estimate = estimate_error(model)
    assert np.isnan([estimate.error, model.loo_error_]).all() and "unknown" in str(estimate)
    assert (estimate.low, estimate.high) == (0, 1)
    assert np.mean(model.predict(X + 0.01) == TRUTH) > 0.9
    assert len(set(TRUTH[sparsetc.suggest_queries(model, 8)])) == 4
    assert np.mean(sparsetc.novelty_scores(model) > 0.5) < 0.2
    with pytest.raises(ValueError, match="no labels to audit"):
        sparsetc.audit_labels(model)
    monkeypatch.setattr(_embedding, "FEWEST_ROWS", np.inf)
    write_report(model, tmp_path / "report.html")
    assert "no label has checked the hints" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("kind", ["noise", "wrong"])
def test_labels_overrule_bad_hints(kind, generator):
    scores = generator.dirichlet(np.ones(4), 800) if kind == "noise" else np.eye(4)[CODES - 1]
    y = labelled(np.arange(800) < 40)
    assert (
        error(fitted(y, dict(zip(NAMES, scores.T, strict=True)))) < error(fitted(y, None)) + 0.005
    )


def test_good_hints_win_where_the_rows_say_nothing(generator):
    hints = dict(zip(NAMES, np.eye(4)[CODES].T, strict=True))
    model = fitted(labelled(np.arange(800) < 40), hints, generator.normal(size=X.shape))
    assert error(model) < 0.02 and model.weights_["hints"] + model.weights_["spread-hints"] > 0.7


@pytest.mark.filterwarnings("ignore:.*cannot be checked")
@pytest.mark.filterwarnings("ignore:the labelled rows do not resemble")
@pytest.mark.parametrize("n_classes", [1, 2])
def test_hints_supply_the_classes_that_have_no_label(n_classes):
    model = fitted(labelled((np.arange(800) < 40) & (n_classes > CODES)))
    assert model.classes_.tolist() == NAMES.tolist() and error(model) < 0.1
    assert len(sparsetc.audit_labels(model).rows) == 10 * n_classes
    assert estimate_error(model).low < error(model) < estimate_error(model).high


def test_labels_supply_the_classes_that_have_no_hint():
    model = fitted(labelled(np.arange(800) < 40), {"cat": np.where(TRUTH == "cat", 1, np.nan)})
    assert error(model) < 0.05


def test_the_hints_outlast_saving_and_new_labels(tmp_path):
    sparsetc.save(fitted(), tmp_path / "model")
    model = sparsetc.load(tmp_path / "model").add_labels([0, 4], "ant")
    expected = fitted(labelled(np.isin(np.arange(800), [0, 4])))
    np.testing.assert_array_equal(model.transduction_, expected.transduction_)
    assert error(model) < 0.1


def test_the_mixture_does_not_straighten_curved_classes(generator):
    flat, truth = make_moons(1000, noise=0.06, random_state=0)
    noisy = np.where(generator.random(1000) < 0.15, 1 - truth, truth)
    model = fitted(None, {0: noisy == 0, 1: noisy == 1}, flat @ generator.normal(size=(2, 300)))
    assert model.weights_["spread-hints"] == 1 and np.mean(model.transduction_ != truth) < 0.08


@pytest.mark.parametrize(
    ("y", "hints", "message"),
    [
        (None, LOGITS, "must be a dict or a DataFrame"),
        (None, {}, "at least one class"),
        (None, {"a": np.ones(800)}, "only one class"),
        (None, {"a": np.ones(9), "b": np.ones(9)}, r"shape \(9,\), for 800 rows"),
        (None, {"a": ["x"] * 800, "b": np.ones(800)}, "'a' must be numbers"),
        (None, {"a": np.full(800, np.inf), "b": np.ones(800)}, "contain infinity"),
        (None, dict.fromkeys("ab", np.full(800, np.nan)), "favour no class"),
        (CODES, HINTS, "of another type"),
        (None, None, "requires y to be passed"),
    ],
)
def test_bad_hints_name_their_fault(y, hints, message):
    with pytest.raises(ValueError, match=message):
        fitted(y, hints)


def test_hints_need_the_default_candidates():
    with pytest.raises(ValueError, match="default candidates"):
        AutoClassifier([Laplacian()]).fit(X, None, hints=HINTS)


def test_a_placeholder_among_the_labels_is_pointed_out_with_hints_too():
    with pytest.warns(UserWarning, match="'unknown', which is read as a class"):
        fitted(np.where(np.arange(800) < 80, TRUTH, "unknown"))


def test_quantities_are_refused_with_hints_too():
    hints = dict(enumerate(HINTS.values()))
    with pytest.raises(ValueError, match="continuous quantities"):
        fitted(np.where(np.arange(800) < 200, X[:, 0], np.nan), hints)
