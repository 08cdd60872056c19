import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import approx_fprime
from scipy.special import softmax
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score

from sparsetc import AutoClassifier, audit_labels, leave_one_out, load, save
from sparsetc.labeling._noise import _loss, judge
from tests.labeling.models import FITS, blobs, transductive
from tests.samples import digits, hide


def flip(y, share, seed=0):
    generator, rows = np.random.default_rng(seed), np.flatnonzero(y >= 0)
    wrong = generator.choice(rows, int(share * len(rows)), replace=False)
    y = y.copy()
    y[wrong] = (y[wrong] + generator.integers(1, y.max() + 1, len(wrong))) % (y.max() + 1)
    return y, wrong


@pytest.mark.parametrize("kind", FITS)
def test_a_wrong_label_comes_first_with_its_true_class(kind):
    X, y, _ = blobs()
    y[3] = 2
    audit = audit_labels(FITS[kind](X, y))
    assert (audit.rows[0], audit.given[0], audit.suggested[0]) == (3, 2, 0)
    assert audit.rows[audit.flagged].tolist() == [3]


@pytest.mark.parametrize("per_class", [30, None])
def test_flipped_digits_are_found_among_few_labels_and_among_all(per_class):
    X, truth = digits(900)
    y, wrong = flip(hide(truth, per_class) if per_class else truth, 0.1)
    model = transductive().fit(X, y)
    audit = audit_labels(model)
    is_wrong = np.isin(audit.rows, wrong)
    precision = average_precision_score(is_wrong, audit.score)
    assert precision > 0.95
    assert is_wrong[audit.flagged].mean() > 0.85 and audit.flagged[is_wrong].mean() > 0.8
    assert np.mean(audit.suggested[is_wrong] == truth[audit.rows[is_wrong]]) > 0.85

    loo = leave_one_out(model)
    own = loo.scores[np.arange(len(loo.rows)), y[loo.rows]]
    assert precision > average_precision_score(np.isin(loo.rows, wrong), -own)


def test_right_labels_are_seldom_flagged():
    assert audit_labels(transductive().fit(*digits(900))).flagged.mean() < 0.01


def test_a_misspelt_class_is_flagged_among_well_known_ones():
    X, _, truth = blobs()
    y = np.array(["oak", "elm", "fir"], object)[truth]
    y[100] = "eml"
    audit = audit_labels(transductive().fit(X, y))
    assert audit.to_frame().drop(columns="score").iloc[0].tolist() == [100, "eml", "elm", True]


def test_one_label_per_class_cannot_be_checked():
    X, y, _ = blobs(labeled=1)
    with pytest.warns(UserWarning, match="3 of 3 labels cannot be checked"):
        audit = audit_labels(AutoClassifier(random_state=0).fit(X, y))
    assert not audit.score.any() and not audit.flagged.any()
    assert audit.suggested.tolist() == audit.given.tolist()


def test_the_automatic_model_is_audited_while_it_uses_poisson_learning():
    X, y, _ = blobs(labeled=2)
    y[[2, 3, 4]] = 0, 0, 1
    y[81] = -1
    model = AutoClassifier(random_state=0).fit(X, y)
    assert np.isnan(model.loo_error_)
    audit = audit_labels(model)
    assert (audit.rows[0], audit.suggested[0]) == (4, 0)


def test_a_label_that_no_other_reaches_is_not_suspected():
    X, y, _ = blobs()
    X[160:] += 100
    y[160:], y[200] = -1, 0
    audit = audit_labels(transductive().fit(X, y))
    assert (audit.rows[-1], audit.score[-1], audit.suggested[-1]) == (200, 0, 0)


def test_the_audit_follows_corrections_and_survives_saving(tmp_path):
    X, y, _ = blobs()
    y[3] = 2
    model = AutoClassifier(random_state=0).fit(X, y)
    save(model, tmp_path / "model")
    before, loaded = audit_labels(model), audit_labels(load(tmp_path / "model"))
    assert repr(before) == repr(loaded) == "LabelAudit(n_labels=36, n_flagged=1)"
    np.testing.assert_allclose(loaded.score, before.score, atol=1e-4)
    assert not audit_labels(model.add_labels([3], [0])).flagged.any()


def test_what_is_not_a_fitted_classifier_is_refused():
    with pytest.raises(TypeError, match="audit_labels needs a fitted classifier"):
        audit_labels(LogisticRegression())
    with pytest.raises(NotFittedError):
        audit_labels(transductive())


@given(st.integers(4, 40), st.integers(2, 4), st.integers(0, 1000))
@pytest.mark.filterwarnings("ignore:.*(cannot be checked|not reached|tell little)")
def test_any_audit_lists_each_label_once_by_falling_score(n, n_classes, seed):
    generator = np.random.default_rng(seed)
    X, y = generator.integers(3, size=(n, 3)), generator.integers(-1, n_classes, n) * 2.0
    y[y < 0], y[:2] = np.nan, (0, 2)
    audit = audit_labels(transductive().fit(X, y))
    assert sorted(audit.rows) == np.flatnonzero(~np.isnan(y)).tolist()
    assert (audit.given == y[audit.rows]).all()
    assert (np.diff([1, *audit.score, 0]) <= 0).all()
    assert (audit.given != audit.suggested)[audit.flagged].all()


def test_scores_are_calibrated_where_the_noise_is_as_assumed():
    generator = np.random.default_rng(0)
    logits = 4 * generator.normal(size=(5000, 5))
    truth = generator.multinomial(1, softmax(logits, axis=1)).argmax(axis=1)
    codes, wrong = flip(truth, 0.2)
    chances, _ = judge(np.stack([logits, generator.normal(size=logits.shape)]), codes)
    is_wrong = np.isin(np.arange(5000), wrong)
    for part in (chances < 0.2, chances > 0.5):
        assert chances[part].mean() == pytest.approx(is_wrong[part].mean(), abs=0.03)


def test_the_gradient_matches_the_loss():
    generator = np.random.default_rng(0)
    data = generator.normal(size=(2, 30, 4)), generator.integers(4, size=30)
    point = generator.normal(size=7)
    numeric = approx_fprime(point, lambda parameters: _loss(parameters, *data)[0])
    np.testing.assert_allclose(_loss(point, *data)[1], numeric, atol=1e-4)
