import numpy as np
import pytest
from scipy.stats import binomtest

from sparsetc import certify
from sparsetc.selection._certificate import Checked, certificate
from sparsetc.selection._promise import Promise
from tests.labeling.models import FITS, blobs, transductive

EVERY_ROW = np.ones(5000, bool)


def simulated(chance_right, n_checked, n_draws, precision=0.9, level=0.9):
    """Each draw's share of rows accepted, and their true precision."""
    generator = np.random.default_rng(0)
    confidences = generator.beta(4, 1, len(EVERY_ROW))
    wrong = generator.random(len(EVERY_ROW)) > chance_right(confidences)
    for _ in range(n_draws):
        rows = generator.choice(len(EVERY_ROW), n_checked, replace=False)
        check = Checked([0, 1], 0 * wrong, confidences, EVERY_ROW, rows, 1 * wrong[rows])
        accepted = certificate(check, Promise(precision, level)).accepted
        yield accepted.mean(), 1 - wrong[accepted].mean() if accepted.any() else 1.0


@pytest.mark.filterwarnings("ignore:.*checks cannot show")
@pytest.mark.parametrize(
    "chance_right",
    [lambda c: c, lambda c: 0.885 + 0 * c, lambda c: 1.05 - c / 5, lambda c: c**3],
    ids=["calibrated", "just-short", "reversed", "overconfident"],
)
def test_the_promise_holds_however_wrong_the_probabilities(chance_right):
    precisions = np.array(list(simulated(chance_right, 300, 300)))[:, 1]
    assert np.mean(precisions < 0.9) <= 0.1


@pytest.mark.filterwarnings("ignore:.*checks cannot show")
def test_most_of_what_the_truth_allows_is_accepted():
    # With this confidence the surest 62% of the rows are 90% right.
    shares = np.array(list(simulated(lambda c: c, 300, 100)))[:, 0]
    assert 0.4 < shares.mean() < 0.62


@pytest.fixture(scope="module")
def fitted():
    X, y, truth = blobs((300, 300, 300))
    sample = np.random.default_rng(0).permutation(np.flatnonzero(y < 0))
    return transductive().fit(X, y), sample, truth


def test_the_error_and_its_interval_are_the_exact_binomial_ones(fitted):
    model, sample, truth = fitted
    rows = sample[:200]
    found = np.where(np.arange(200) < 3, 7, truth[rows])
    result = certify(model, rows, found, precision=0.9)
    mistaken = rows[found != model.transduction_[rows]]
    assert result.error == len(mistaken) / 200
    assert (result.low, result.high) == pytest.approx(binomtest(len(mistaken), 200).proportion_ci())
    assert result.accepted.sum() > 800 and not result.accepted[mistaken].any()
    assert not result.accepted[:12].any()
    assert model.label_distributions_.max(axis=1)[result.accepted].min() >= result.threshold


def test_a_small_sample_accepts_nothing_and_says_how_many_more_would_do(fitted):
    model, sample, truth = fitted
    with pytest.warns(UserWarning, match=r"20 checks cannot show .* about \d+ more are needed"):
        result = certify(model, sample[:20], truth[sample[:20]])
    assert not result.accepted.any() and result.threshold == np.inf
    assert 39 <= result.n_more < 300  # no fewer than 59 checks can show 95%
    rows = sample[: 20 + result.n_more]
    assert certify(model, rows, truth[rows]).accepted.any()


def test_a_model_that_misses_the_precision_is_not_sent_for_more_checks(fitted):
    model, sample, truth = fitted
    with pytest.warns(UserWarning, match="even the surest seem to miss it"):
        result = certify(model, sample[:200], np.r_[truth[sample[:150]], [9] * 50])
    assert result.n_more is None and not result.accepted.any()


def test_skipped_rows_count_as_mistakes(fitted):
    model, sample, _ = fitted
    found = np.r_[[np.nan] * 4, model.transduction_[sample[4:200]]]
    with pytest.warns(UserWarning, match="4 rows of the sample have no label"):
        assert certify(model, sample[:200], found, precision=0.9).error == 0.02


def test_samples_that_prove_nothing_are_refused(fitted):
    model, sample, truth = fitted
    surest = sample[np.argsort(-model.label_distributions_.max(axis=1)[sample])[:100]]
    for rows, message in [
        (np.r_[sample[:99], 3], "has seen the labels of 1 of the checked rows"),
        (surest, "no random sample"),
        (np.r_[sample[:50], sample[:50]], "twice|more than once|repeat"),
    ]:
        with pytest.raises(ValueError, match=message):
            certify(model, rows, truth[rows])
    with pytest.raises(ValueError, match="precision must be a share between 0 and 1, got 95"):
        certify(model, sample[:99], truth[sample[:99]], precision=95)


@pytest.mark.parametrize("kind", FITS)
def test_every_model_can_be_certified(kind):
    X, y, truth = blobs()
    rows = np.random.default_rng(0).choice(np.flatnonzero(y < 0), 100, replace=False)
    assert certify(FITS[kind](X, y), rows, truth[rows], precision=0.8).accepted.sum() > 150
