"""Hard values of y."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score

from sparsetc import AutoClassifier, PoissonClassifier, TransductiveClassifier
from tests.samples import SOLVERS, accuracy, clouds, hide

KINDS = [TransductiveClassifier, PoissonClassifier, AutoClassifier]
every_kind = pytest.mark.parametrize("kind", KINDS)
X, Y, TRUTH = clouds(n_classes=2, gap=4)


def coded(names, marker):
    return [marker if code < 0 else names[code] for code in Y]


@every_kind
def test_no_labels_and_one_class_are_refused(kind):
    with pytest.raises(ValueError, match="no labelled rows"):
        kind().fit(X, np.full(len(X), -1))
    with pytest.raises(ValueError, match="only one class, 'a'"):
        kind().fit(X, coded("aa", None))


@pytest.mark.parametrize(
    "model",
    [
        *(TransductiveClassifier(solver=s, C=C) for s in SOLVERS for C in (10, np.inf)),
        PoissonClassifier(),
        AutoClassifier(),
    ],
    ids=repr,
)
def test_every_row_labelled_and_one_label_per_class(model):
    for y in (TRUTH, hide(TRUTH, 1)):
        assert accuracy(model.fit(X, y), TRUTH) > 0.9
        np.testing.assert_allclose(model.label_distributions_.sum(axis=1), 1)


@pytest.mark.parametrize(
    ("y", "classes", "kind"),
    [
        (coded(["cat", "dog"], None), ["cat", "dog"], "O"),
        (coded(["cat", "dog"], np.nan), ["cat", "dog"], "O"),
        (np.array(coded(["cat", "dog"], "")), ["cat", "dog"], "U"),
        (np.array(coded(["cat", "dog"], -1), object), ["cat", "dog"], "O"),
        (np.array(coded([1, 10], -1)), [1, 10], "i"),
        (coded([-1, 5], None), [-1, 5], "i"),
        (coded([False, True], None), [False, True], "b"),
        (np.array(coded([0.5, 2.0], np.nan)), [0.5, 2.0], "f"),
        (pd.Series(coded([3, 4], pd.NA), dtype="Int64"), [3, 4], "i"),
        (pd.Series(coded([False, True], pd.NA), dtype="boolean"), [False, True], "b"),
        (pd.Series(coded(["a", "b"], pd.NA), dtype="string"), ["a", "b"], "O"),
        (pd.Series(coded(["a", "b"], None), dtype="category"), ["a", "b"], "O"),
        (pd.Series(pd.Categorical(coded([3, 4], None))), [3, 4], "i"),
    ],
)
def test_classes_come_back_in_their_own_type(y, classes, kind):
    expected = TransductiveClassifier().fit(X, Y).transduction_
    model = TransductiveClassifier().fit(X, y)
    assert model.classes_.tolist() == classes
    assert model.transduction_.tolist() == [classes[code] for code in expected]
    assert model.transduction_.dtype.kind == model.predict(X[:2]).dtype.kind == kind
    assert model.score(X, y) > 0.85


def test_signs_are_never_silently_misread():
    with pytest.warns(UserWarning, match="only -1 and .*unlabeled="):
        assert TransductiveClassifier().fit(X, 2 * TRUTH - 1).classes_.tolist() == [-1, 1]
    papers = coded([-1, 1], 0)
    with pytest.warns(UserWarning, match="unlabeled=0"):
        TransductiveClassifier().fit(X, papers)
    assert accuracy(TransductiveClassifier(unlabeled=0).fit(X, papers), 2 * TRUTH - 1) > 0.9


def test_faulty_labels_are_named():
    with pytest.raises(ValueError, match="149 entries for 150 rows"):
        TransductiveClassifier().fit(X, Y[1:])
    with pytest.raises(ValueError, match="mixes labels"):
        TransductiveClassifier().fit(X, coded([1, "b"], None))
    with pytest.raises(ValueError, match="only marker"):
        TransductiveClassifier(unlabeled="?").fit(X, coded("ab", None))


@every_kind
def test_a_rare_label_is_found_and_a_prior_restores_the_balance(kind):
    X, _, truth = clouds(1000, n_classes=2, gap=2.5)
    y = np.where(truth == 0, hide(truth, 100), hide(truth, 3))
    plain = kind().fit(X, y)
    assert set(plain.transduction_[y < 0]) == {0, 1}
    for prior in ("uniform", [1, 1], {0: 0.5, 1: 0.5}):
        model = kind(class_prior=prior).fit(X, y)
        assert np.mean(model.transduction_) == pytest.approx(0.5, abs=0.05)
        assert accuracy(model, truth) > 0.88
        assert model.score(X, truth) > 0.88
        np.testing.assert_array_equal(
            model.label_distributions_.argmax(axis=1), model.transduction_
        )


@pytest.mark.parametrize("prior", ["even", [1], [1, -1], {0: 1, 2: 1}])
def test_a_faulty_prior_is_refused(prior):
    with pytest.raises(ValueError, match="class_prior"):
        TransductiveClassifier(class_prior=prior).fit(X, Y)


@pytest.mark.parametrize("solver", SOLVERS)
def test_a_contradicted_label_is_overruled_unless_it_is_clamped(solver):
    y = TRUTH.copy()
    row = np.argmax(X[:, 0] - X[:, 1])
    y[row] = 1
    assert TransductiveClassifier(C=0.1, solver=solver).fit(X, y).transduction_[row] == 0
    assert TransductiveClassifier(C=np.inf, solver=solver).fit(X, y).transduction_[row] == 1


def test_unlabelled_rows_are_not_scored():
    y, folds = hide(TRUTH, 20), KFold(3, shuffle=True, random_state=0)
    model = TransductiveClassifier().fit(X, y)
    assert model.score(X, y) == np.mean(model.predict(X[y >= 0]) == y[y >= 0])
    assert cross_val_score(TransductiveClassifier(), X, y, cv=folds).min() > 0.8
    search = GridSearchCV(TransductiveClassifier(), {"regularizer__reg": [0.1, 1]}, cv=folds)
    assert search.fit(X, y).best_score_ > 0.9


@given(st.integers(0, 999), st.sampled_from(KINDS[:2]))
def test_the_order_of_rows_and_names_of_classes_do_not_matter(seed, kind):
    X, y, _ = clouds(60, gap=1.5, seed=seed)
    order, names = np.random.default_rng(seed).permutation(60), np.array([2, 0, 1, -1])
    first, second = kind().fit(X, y), kind().fit(X[order], names[y][order])
    np.testing.assert_allclose(second.scores_[:, names[:3]], first.scores_[order], atol=1e-5)


def test_one_blank_among_minus_ones_is_not_silent():
    with pytest.warns(UserWarning, match="-1.* is read as a class"):
        TransductiveClassifier().fit(X, np.append(Y[:-1], np.nan))


def test_a_prior_counts_the_unreached_rows_too():
    X, y, truth = clouds(600, n_classes=2, gap=5)
    X, y = np.vstack([X, 0.1 * X + [0, 15, 0, 0, 0]]), np.append(y, [-1] * 600)
    with pytest.warns(UserWarning, match="not reached"):
        model = TransductiveClassifier(class_prior=[0.25, 0.75]).fit(X, y)
    assert accuracy(model, np.append(truth, [1] * 600)) > 0.98


def test_no_prior_overrules_a_clamped_label():
    model = TransductiveClassifier(C=np.inf, class_prior=[1e6, 1]).fit(X, Y)
    np.testing.assert_array_equal(model.transduction_[Y >= 0], Y[Y >= 0])
    np.testing.assert_array_equal(model.label_distributions_.argmax(axis=1), model.transduction_)
