"""The stated error where labels are copies, of a few groups, selected, or partly wrong."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits

import sparsetc
from sparsetc import AutoClassifier, AutoRegressor, TransductiveClassifier, estimate_error
from sparsetc.estimators._base import fit_of
from sparsetc.exceptions import InputError, UnrepresentativeLabelsWarning
from sparsetc.labeling._resemblance import TOLERATED, Shift
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._kernel_ridge import _exact
from sparsetc.regularizers import Laplacian

quietly = pytest.mark.filterwarnings("ignore:the labelled rows do not resemble")


def mingled(n=2000, seed=0, gap=1.6):
    generator = np.random.default_rng(seed)
    truth = generator.integers(3, size=n)
    return generator.normal(size=(n, 12)) + gap * np.eye(3, 12)[truth], truth


def labelled(truth, rows, blank=-1):
    return np.where(np.isin(np.arange(len(truth)), rows), truth, blank)


def true_error(model, truth, y):
    return np.mean((model.transduction_ != truth)[y < 0])


@pytest.mark.parametrize("noise", [0, 0.1], ids=["copies", "near-copies"])
@pytest.mark.parametrize(
    "model",
    [AutoClassifier(), TransductiveClassifier(), sparsetc.PoissonClassifier()],
    ids=lambda model: type(model).__name__,
)
def test_copies_of_a_label_are_withheld_with_it(model, noise):
    X, truth = mingled()
    rows = np.append(np.arange(2000), np.repeat(np.arange(150), 3))
    X, truth, y = X[rows], truth[rows], labelled(truth, range(150))[rows]
    X = X + noise * np.random.default_rng(1).normal(size=X.shape)
    without = estimate_error(model.set_params(random_state=0).fit(X[:2000], y[:2000]))
    estimate = estimate_error(model.fit(X, y))
    assert len(np.unique(fit_of(model).targets.groups)) in range(145, 160)
    assert abs(estimate.error - without.error) < 0.06


def test_copies_that_the_other_rows_have_too_are_fair_evidence():
    generator = np.random.default_rng(0)
    kinds, rows = generator.normal(size=(40, 5)), generator.integers(40, size=2000)
    model = AutoClassifier(random_state=0).fit(kinds[rows], labelled(rows % 3, range(400)))
    assert fit_of(model).targets.groups is None and estimate_error(model).error < 0.05


def patients(n_labelled=12, each=25, n_patients=80, seed=0):
    """A patient's own offset tells nothing of a new patient's class."""
    generator = np.random.default_rng(seed * 100)
    X, truth = mingled(n_patients, seed, gap=1.0)
    groups = np.repeat(np.arange(n_patients), each)
    X = X[groups] + 0.8 * generator.normal(size=(len(groups), 12))
    return X, truth[groups], labelled(truth, range(n_labelled))[groups], groups


def error_by_refits(X, y, groups, n_folds=6):
    found = y.copy()
    for fold in range(n_folds):
        own = (y >= 0) & (groups % n_folds == fold)
        model = AutoClassifier(random_state=0).fit(X, np.where(own, -1, y), groups=groups)
        found[own] = model.transduction_[own]
    return np.mean((found != y)[y >= 0])


@quietly
@pytest.mark.filterwarnings("ignore:.*not reached")
def test_the_interval_of_grouped_labels_holds_in_most_draws():
    held = []
    for seed in range(12):
        X, truth, y, groups = patients(45, 10, 100, seed)
        model = AutoClassifier(random_state=0).fit(X, y, groups=groups)
        estimate = estimate_error(model)
        held.append(estimate.low < true_error(model, truth, y) < estimate.high)
        assert estimate.high - estimate.low < 0.35
    assert sum(held) >= 9  # a 90% interval falls short of this once in 40 times


@quietly
@pytest.mark.filterwarnings("ignore:.*not reached")
@pytest.mark.parametrize("sizes", [(12, 25, 80), (45, 40, 100)], ids=["few labels", "many"])
def test_groups_are_withheld_together_and_outlast_saving(sizes, tmp_path):
    X, _, y, groups = patients(*sizes)
    assert AutoClassifier(random_state=0).fit(X, y).loo_error_ < 0.15
    model = AutoClassifier(random_state=0).fit(X, y, groups=[f"p{each}" for each in groups])
    estimate = estimate_error(model)
    assert model.loo_error_ > 0.3
    assert abs(model.loo_error_ - error_by_refits(X, y, groups)) < 0.1
    sparsetc.save(model, tmp_path / "model")
    again = sparsetc.load(tmp_path / "model")
    assert estimate_error(again) == estimate
    assert len(np.unique(fit_of(again.add_labels([1998, 1999], 0)).targets.groups)) == sizes[0] + 1


@quietly
@pytest.mark.filterwarnings("ignore:.*not reached")
def test_a_number_and_tags_take_groups_too():
    X, _, y, groups = patients(30)
    values = np.random.default_rng(0).normal(size=80)[groups]
    number = AutoRegressor(random_state=0).fit(X, np.where(y < 0, np.nan, values), groups=groups)
    assert estimate_error(number).error > 0.75
    tags = np.where(y[:, None] < 0, -1, values[:, None] > [-0.3, 0.5])
    tagger = sparsetc.AutoMultiLabelClassifier(random_state=0)
    assert tagger.fit(X, tags, groups=groups).loo_error_ > 2 * tagger.fit(X, tags).loo_error_


def test_a_kernel_withholds_a_group_as_a_refit_would():
    generator = np.random.default_rng(0)
    X, Y, groups = (
        generator.normal(size=(30, 4)),
        generator.normal(size=(30, 2)),
        np.arange(30) // 4,
    )
    K = np.exp(-np.square(X[:, None] - X).sum(axis=2) / 4)
    ((_, _, fits),) = _exact(K, Y, [0.1], groups)
    for group in np.unique(groups):
        kept = groups != group
        ((coefficients, intercept, _),) = _exact(K[kept][:, kept], Y[kept], [0.1])
        np.testing.assert_allclose(fits[~kept], K[~kept][:, kept] @ coefficients + intercept)


def test_exact_leave_one_out_of_a_group_is_a_refit_without_it():
    X, truth = mingled(200)
    y, groups = labelled(truth, range(30)), np.arange(200) // 3
    model = TransductiveClassifier(Laplacian(), solver="direct")
    scores = sparsetc.leave_one_out(model.fit(X, y, groups=groups), "exact").scores
    without = model.fit(X, np.where(groups == 2, -1, y))
    np.testing.assert_allclose(scores[6:9], without.scores_[6:9], atol=1e-6)


def test_no_fold_parts_a_group_or_takes_a_whole_class():
    generator = np.random.default_rng(0)
    for seed in range(30):
        codes = np.unique(generator.integers(6, size=25), return_inverse=True)[1]
        groups = generator.integers(7, size=25)
        labels = Classes(np.arange(codes.max() + 1), np.arange(25), codes, groups=groups)
        folds = labels.folds(3, seed)
        assert all(len(set(folds[groups == each]) - {-1}) <= 1 for each in range(7))
        assert all(set(codes[folds != fold]) == set(codes) for fold in range(3))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [AutoClassifier(), AutoRegressor(), TransductiveClassifier()])
def test_labels_of_one_group_alone_leave_the_error_in_doubt(model):
    X, truth = mingled(300, gap=5)
    y = labelled(truth, range(60), np.nan)
    estimate = estimate_error(model.fit(X, y, groups=np.arange(300) // 60))
    assert estimate.high - estimate.low > 0.1


def test_groups_of_the_wrong_length_are_refused_and_blanks_are_alone():
    X, truth = mingled(100)
    with pytest.raises(InputError, match="one value for each of the 100 rows"):
        AutoClassifier().fit(X, truth, groups=[1, 2])
    blanks = pd.Series([None, "", np.nan, pd.NA] * 25)
    with pytest.raises(InputError, match="every row's group is blank"):
        AutoClassifier().fit(X, truth, groups=blanks)
    blanks[0] = "one"
    assert fit_of(TransductiveClassifier().fit(X, truth, groups=blanks)).targets.groups is None


def test_the_top_of_a_sorted_file_is_warned_of_and_the_advised_labels_mend_it():
    X, truth = mingled(4000)
    y = labelled(truth, np.argsort(X[:, 0])[:150])
    model = AutoClassifier(random_state=0).fit(X, y)
    with pytest.warns(UnrepresentativeLabelsWarning, match="random labels would mend") as caught:
        estimate = estimate_error(model)
    assert estimate.low < true_error(model, truth, y) < estimate.high
    rows = np.random.default_rng(0).choice(np.flatnonzero(y < 0), caught[0].message.n_rows, False)
    assert len(rows) < 1500
    assert estimate_error(model.add_labels(rows, truth[rows])).high < estimate.high


def test_random_and_suggested_labels_bring_no_warning():
    X, truth = load_digits(return_X_y=True)
    for seed in range(5):
        rows = np.random.default_rng(seed).choice(len(X), 100, replace=False)
        model = TransductiveClassifier(Laplacian(), random_state=0).fit(X, labelled(truth, rows))
        assert estimate_error(model).high < 0.35
    rows = sparsetc.suggest_queries(model, 100)
    assert estimate_error(model.add_labels(rows, truth[rows])).high < 0.15


def test_a_known_rate_of_wrong_labels_is_allowed_for():
    X, truth = mingled(3000, gap=4)
    y = labelled(truth, range(1000))
    y[:100] = (y[:100] + 1) % 3
    model = AutoClassifier(random_state=0).fit(X, y)
    estimate, error = estimate_error(model, label_error=0.1), true_error(model, truth, y)
    assert abs(estimate.error - error) < 0.02 and estimate_error(model).error > error + 0.07
    for share in (0.5, -0.1, "0.1", 10):
        with pytest.raises(InputError, match="label_error must be a share"):
            estimate_error(model, label_error=share)


def test_mistakes_that_follow_the_rows_are_not_explained_away():
    X, truth = mingled(3000, gap=4)
    y = labelled(np.where((truth == 0) & (X[:, 5] > 0.5), 1, truth), range(1000))
    model = AutoClassifier(random_state=0).fit(X, y)
    with pytest.warns(UserWarning, match="may have learnt them"):
        assert estimate_error(model, label_error=0.1).high > true_error(model, truth, y) > 0.08


def test_rows_whose_scores_overshoot_are_not_the_surest():
    X = np.random.default_rng(0).uniform(-3, 3, size=(600, 2))
    y = np.where(np.abs(X[:, 0]) < 0.4, X[:, 0] > 0, -1)  # from which a local model extrapolates
    model = TransductiveClassifier(random_state=0).fit(X, y)
    sizes, confidence = np.abs(model.scores_).max(axis=1), model.label_distributions_.max(axis=1)
    assert np.sum(sizes > 1.4) > 10
    assert sizes[np.argsort(-confidence)[:30]].max() < 1.2


@quietly
def test_the_interval_allows_for_the_luck_of_a_few_unlabelled_groups():
    X, _, y, groups = patients(60, 10, 66)
    alone = np.where(y < 0, 1000 + np.arange(len(y)), groups)
    few, many = (
        estimate_error(AutoClassifier(random_state=0).fit(X, y, groups=each))
        for each in (groups, alone)
    )
    assert few.error == many.error and few.high - few.low > 1.2 * (many.high - many.low)


def test_first_suggestions_are_not_taken_for_a_search():
    X, truth = mingled(gap=3)
    y = labelled(truth, sparsetc.first_queries(X, 20, random_state=0))
    model = AutoClassifier(random_state=0).fit(X, y)
    assert Shift.of(fit_of(model)).of_all > TOLERATED
    assert true_error(model, truth, y) < estimate_error(model).high  # and no warning comes
