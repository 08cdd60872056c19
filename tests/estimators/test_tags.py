import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import f1_score, precision_score, recall_score

import sparsetc
from sparsetc import AutoMultiLabelClassifier
from sparsetc.exceptions import InputError
from sparsetc.model.predictors import _kernel_ridge


def tagged(n=3000, offsets=(0, -2, -4, -4, -9), seed=0):
    generator = np.random.default_rng(seed)
    X, axes = generator.normal(size=(n, 6)), generator.normal(size=(6, len(offsets)))
    chances = expit(4 * X @ (axes / np.linalg.norm(axes, axis=0)) + offsets)
    return X, (generator.random(chances.shape) < chances).astype(int)


X, TRUTH = tagged()
Y = np.where(np.arange(len(X))[:, None] < 500, TRUTH, -1)


@pytest.fixture(scope="module")
def model():
    return AutoMultiLabelClassifier(random_state=0).fit(X, Y)


def test_rows_get_their_tags_or_none(model):
    assert f1_score(TRUTH[500:], model.transduction_[500:], average="micro") > 0.78
    assert 0.1 < np.mean(~model.transduction_.any(axis=1)) < 0.5
    assert np.mean(model.predict(X[500:]) == model.transduction_[500:]) > 0.99
    assert (
        np.mean((model.label_distributions_ >= model.thresholds_) == model.transduction_) > 0.9999
    )


def test_probabilities_are_calibrated(model):
    chances, truth = model.label_distributions_[500:].ravel(), TRUTH[500:].ravel()
    bins = np.digitize(chances, [0.05, 0.3, 0.7, 0.95])
    for own in range(5):
        assert abs(chances[bins == own].mean() - truth[bins == own].mean()) < 0.07


def test_a_rare_tag_is_still_given(model):
    assert TRUTH[:, -1].mean() < 0.03 and model.transduction_[500:, -1].any()
    assert precision_score(TRUTH[500:, -1], model.transduction_[500:, -1]) > 0.3


def test_precision_and_recall_are_foreseen(model):
    estimate, pair = sparsetc.estimate_error(model), (TRUTH[500:], model.transduction_[500:])
    assert estimate.precision == pytest.approx(precision_score(*pair, average="micro"), abs=0.04)
    assert estimate.recall == pytest.approx(recall_score(*pair, average="micro"), abs=0.04)
    assert estimate.low < estimate.error < estimate.high < estimate.low + 0.1


@pytest.mark.parametrize("n_labels", [500, 2000])
def test_an_unknown_cell_is_not_read_as_a_no(n_labels):
    y = np.where(np.arange(len(X))[:, None] < n_labels, TRUTH, -1)
    y[np.random.default_rng(0).random(y.shape) < [0.7, 0, 0.5, 0, 0]] = -1
    found = AutoMultiLabelClassifier(random_state=0).fit(X, y).label_distributions_
    np.testing.assert_allclose(found.mean(axis=0), TRUTH.mean(axis=0), atol=0.04)


def test_tags_that_are_known_on_the_same_rows_share_their_factorisations(monkeypatch):
    calls, inverse_root = [], _kernel_ridge._inverse_root
    monkeypatch.setattr(
        _kernel_ridge, "_inverse_root", lambda K: calls.append(K) or inverse_root(K)
    )

    def count(y):
        calls.clear()
        AutoMultiLabelClassifier(random_state=0).fit(X[:600], y[:600])
        return len(calls)

    two_patterns = Y.copy()
    two_patterns[:100, :2] = -1
    assert count(Y) == count(Y[:, :1]) == count(two_patterns) / 2


def test_a_frame_names_the_tags_and_may_have_gaps():
    frame = pd.DataFrame(np.where(Y < 0, np.nan, Y), columns=list("abcde")).astype("Int64")[:700]
    named = AutoMultiLabelClassifier(random_state=0).fit(X[:700], frame)
    plain = AutoMultiLabelClassifier(random_state=0).fit(X[:700], Y[:700])
    assert named.classes_.tolist() == list("abcde")
    assert named.score(X[:700], frame[list("edcba")]) == plain.score(X[:700], Y[:700]) > 0.8


@pytest.mark.parametrize(
    ("value", "message"), [(0, "no labelled row has the tag 4"), (1, "lacks the tag 4")]
)
def test_a_tag_that_never_varies_is_named(value, message):
    y = Y[:700].copy()
    y[:500, 4] = value
    with pytest.warns(UserWarning, match=message):
        model = AutoMultiLabelClassifier().fit(X[:700], y)
    assert (model.transduction_[:, 4] == value).all()
    np.testing.assert_allclose(model.label_distributions_[:, 4], value, atol=0.01)


@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([[0, 1]] * 3, "a column for each tag"),
        ([[0, 1], [1, 0], [2, 0], [0, 1]], "row 2, column 0 of y is 2"),
        ([["a"], ["a", "b"], [], []], "MultiLabelBinarizer"),
        ([[0, -1], [1, -1], [0, -1], [1, -1]], "known to have or to lack the tag 1"),
        ([[-1]] * 4, "0 labelled rows"),
    ],
)
def test_bad_targets_are_named(y, cause):
    with pytest.raises(InputError, match=cause):
        AutoMultiLabelClassifier().fit(X[:4], y)


def test_one_class_for_each_row_gives_flat_results():
    truth = np.array(["a", "b", "c"], object)[X[:, :3].argmax(axis=1)]
    model = AutoMultiLabelClassifier(random_state=0).fit(
        X, np.where(np.arange(len(X)) < 200, truth, None)
    )
    assert np.mean(model.transduction_ == truth) > 0.85
    assert model.score(X, truth) == pytest.approx(np.mean(model.predict(X) == truth))
    assert model.add_labels([300], ["a"]).transduction_.shape == truth.shape
    with pytest.raises(InputError, match="'d' is none of the fitted classes"):
        model.add_labels([300], ["d"])


def test_an_audit_finds_a_wrong_tag_and_added_labels_mend_it():
    y = Y[:700].copy()
    sure = AutoMultiLabelClassifier(random_state=0).fit(X[:700], y).label_distributions_
    y[row := sure[:500, 0].argmax(), 0] = 0
    model = AutoMultiLabelClassifier(random_state=0).fit(X[:700], y)
    audit = sparsetc.audit_labels(model)
    place = audit.rows.tolist().index(row)
    assert place < 5 and audit.flagged[place] and "0" in audit.suggested[place].split(";")
    np.testing.assert_allclose(
        model.add_labels([row], Y[[row]]).label_distributions_, sure, atol=1e-4
    )
    assert sparsetc.suggest_queries(model, 20).min() >= 500
