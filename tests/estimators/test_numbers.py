import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

import sparsetc
from sparsetc import AutoRegressor, TransductiveRegressor, WeightedGraph, neighbor_graph
from sparsetc._runtime import memory
from sparsetc.estimators._base import fit_of
from sparsetc.exceptions import InputError, PlaceholderWarning, SolvedOnCoreWarning
from sparsetc.model.numbers._warp import Warp
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from tests.samples import communities

KINDS = pytest.mark.parametrize("kind", [TransductiveRegressor, AutoRegressor])
X, TRUTH = make_friedman1(1500, 6, noise=0.5, random_state=0)


def keeping(truth, count=300):
    return np.where(np.arange(len(truth)) < count, truth, np.nan)


def error(found, truth, count=300):
    return np.sqrt(np.mean(np.square(found - truth)[count:]))


def coverage(bounds, truth):
    return np.mean((bounds[:, 0] <= truth) & (truth <= bounds[:, 1]))


@pytest.mark.parametrize("regularizer", [LocalLinear(), Laplacian(), GlobalLinear()], ids=repr)
def test_one_model_equals_eq_3_and_eq_24(regularizer):
    rows, y = X[:200], keeping(TRUTH[:200], 40)
    model = TransductiveRegressor(regularizer, tol=1e-10).fit(rows, y)
    R, mean = regularizer.penalty(rows, neighbor_graph(rows, 10)).tocsr().toarray(), y[:40].mean()

    def dense(y):
        C = np.where(np.isnan(y), 1e-12, 10)
        return mean + np.linalg.solve(R + np.diag(C), C * np.nan_to_num(y - mean))

    np.testing.assert_allclose(model.transduction_, dense(y), atol=1e-6)
    withheld = [dense(np.where(np.arange(200) == row, np.nan, y))[row] for row in range(40)]
    np.testing.assert_allclose(sparsetc.leave_one_out(model).scores, withheld, atol=1e-6)


def test_the_default_beats_a_forest_and_knows_its_error():
    model = AutoRegressor(random_state=0).fit(X, keeping(TRUTH))
    forest = RandomForestRegressor(random_state=0).fit(X[:300], TRUTH[:300]).predict(X)
    own, estimate = error(model.transduction_, TRUTH), sparsetc.estimate_error(model)
    assert own < 0.6 * error(forest, TRUTH)
    assert 0.8 * own < estimate.error < 1.25 * own and estimate.low < estimate.error < estimate.high
    new, truth = make_friedman1(500, 6, noise=0.5, random_state=1)
    assert error(model.predict(new), truth, 0) < 1.2 * own


@KINDS
def test_intervals_cover_nine_in_ten_and_are_wider_where_the_noise_is(kind):
    generator = np.random.default_rng(0)
    rows = generator.uniform(size=(4000, 2))
    truth = 3 * rows[:, 0] + np.where(rows[:, 1] > 0.5, 1, 0.1) * generator.normal(size=4000)
    model = kind(random_state=0).fit(rows[:3000], keeping(truth[:3000], 600))
    for bounds, own in (
        (model.intervals_[600:], np.s_[600:3000]),
        (model.predict_interval(rows[3000:]), np.s_[3000:]),
    ):
        widths, is_noisy = np.diff(bounds)[:, 0], rows[own, 1] > 0.5
        assert 0.86 < coverage(bounds, truth[own]) < 0.94
        assert widths[is_noisy].mean() > 3 * widths[~is_noisy].mean()


@KINDS
def test_a_far_row_gets_a_warning_and_a_wide_interval(kind):
    model = kind(random_state=0).fit(X, keeping(TRUTH))
    with pytest.warns(UserWarning, match="their value is a guess"):
        assert np.diff(model.predict_interval(X[:1] + 9))[0, 0] > 2 * TRUTH.std()


def test_prices_need_no_transform():
    prices = 1000 * np.exp(TRUTH / 4)
    model = AutoRegressor(random_state=0).fit(X, keeping(prices))
    by_hand = np.exp(AutoRegressor(random_state=0).fit(X, keeping(np.log(prices))).transduction_)
    assert error(np.log(model.transduction_), np.log(prices)) < 1.1 * error(
        np.log(by_hand), np.log(prices)
    )
    assert (
        model.intervals_.min() >= 0 and 0.85 < coverage(model.intervals_[300:], prices[300:]) < 0.95
    )


@given(
    st.lists(
        st.floats(-1e9, 1e9, allow_subnormal=False).map(lambda x: round(x, 3)),
        min_size=3,
        unique=True,
    )
)
def test_a_warp_is_undone(values):
    values = np.array(values)
    for warp in (Warp.plain(values), Warp.logarithmic(values)):
        np.testing.assert_allclose(
            warp.values(warp.scores(values)), values, atol=1e-9 * np.abs(values).max()
        )


@KINDS
@pytest.mark.parametrize(("scale", "shift"), [(1e-20, 0), (1e40, 0), (1, 1e9)])
def test_the_units_do_not_matter(kind, scale, shift):
    y = keeping(TRUTH[:300], 60)
    plain, moved = (
        kind(random_state=0).fit(X[:300], own).transduction_ for own in (y, y * scale + shift)
    )
    np.testing.assert_allclose((moved - shift) / scale, plain, atol=0.05)


@KINDS
@pytest.mark.parametrize("count", [2, 50])
def test_a_constant_is_given_to_every_row(kind, count):
    model = kind().fit(X[:200], keeping(np.full(200, 0.1), count))
    assert (model.transduction_ == 0.1).all() and (model.predict(X[:3]) == 0.1).all()
    np.testing.assert_allclose(model.intervals_, 0.1)


@KINDS
@pytest.mark.parametrize(
    ("y", "cause"),
    [
        ([1, np.inf, 2, None], "row 1 of y is infinity"),
        ([1, 2, "high", None], "row 2 of y is 'high', which is no number"),
        ([1, None, None, None], "has 1 known values"),
        ([1, 2, 3], "with NaN for the unlabelled"),
        (pd.to_datetime(["2020-01-01"] * 4).to_numpy(), "convert it to real numbers"),
    ],
)
def test_bad_targets_are_named(kind, y, cause):
    with pytest.raises(InputError, match=cause):
        kind().fit(X[:4], y)


def test_minus_one_is_a_value_but_many_get_a_warning():
    with pytest.warns(PlaceholderWarning, match="mark unlabelled rows with NaN"):
        model = TransductiveRegressor().fit(
            X[:200], np.nan_to_num(keeping(TRUTH[:200], 40), nan=-1)
        )
    assert len(fit_of(model).targets.rows) == 200


@KINDS
def test_added_labels_give_what_a_new_fit_does(kind):
    y = keeping(TRUTH[:400], 80)
    model = kind(random_state=0).fit(X[:400], y)
    rows = np.append(sparsetc.suggest_queries(model, 10), 0)
    assert rows[:10].min() >= 80 and len(set(rows)) == 11
    y[rows] = np.append(TRUTH[rows[:10]], np.nan)
    fresh = kind(random_state=0).fit(X[:400], y)
    np.testing.assert_allclose(
        model.add_labels(rows, y[rows]).transduction_, fresh.transduction_, atol=1e-4
    )


@KINDS
def test_an_audit_finds_mistyped_numbers(kind):
    y = keeping(TRUTH)
    y[[5, 50, 150]] += [40, -30, 35]
    audit = sparsetc.audit_labels(kind(random_state=0).fit(X, y))
    assert (
        set(audit.rows[:3]) == {5, 50, 150} and audit.flagged[:3].all() and audit.flagged.sum() < 10
    )
    np.testing.assert_allclose(audit.suggested[:3], TRUTH[audit.rows[:3]], atol=8)


def test_a_useless_view_does_no_harm():
    rows = np.hstack([X, np.random.default_rng(0).normal(size=(len(X), 30))])
    views = {"noise": slice(6, None), "own": slice(6)}
    model = AutoRegressor(views=views, random_state=0).fit(rows, keeping(TRUTH))
    alone = AutoRegressor(random_state=0).fit(X, keeping(TRUTH))
    assert error(model.transduction_, TRUTH) < 1.1 * error(alone.transduction_, TRUTH)
    assert error(model.predict(rows), TRUTH) < 1.2 * error(alone.transduction_, TRUTH)


@KINDS
def test_sparse_rows_are_as_good_as_dense_ones(kind):
    dense, sparse = (
        kind(random_state=0).fit(rows, keeping(TRUTH)) for rows in (X, sp.csr_array(X))
    )
    assert error(sparse.transduction_, TRUTH) < 1.05 * error(dense.transduction_, TRUTH)
    assert coverage(sparse.intervals_[300:], TRUTH[300:]) > 0.85


def test_edges_alone_carry_a_number():
    adjacency, _, groups = communities()
    truth, y = groups.astype(float), np.where(np.arange(len(groups)) % 5, np.nan, groups)
    model = AutoRegressor(random_state=0).fit(None, y, WeightedGraph(adjacency))
    assert error(model.transduction_, truth, 0) < 0.6 * truth.std()
    assert coverage(model.intervals_, truth) > 0.8


@pytest.mark.slow
def test_rows_beyond_memory_get_values_from_a_core(monkeypatch):
    rows, truth = make_friedman1(30_000, 6, noise=0.5, random_state=0)
    monkeypatch.setattr(memory, "fits", lambda n_bytes: n_bytes < 35e6)
    monkeypatch.setattr(memory, "room", lambda: 35e6)
    with pytest.warns(SolvedOnCoreWarning):
        model = AutoRegressor(random_state=0).fit(rows, keeping(truth))
    assert error(model.transduction_, truth) < 0.3 * truth.std()
    assert 0.85 < coverage(model.intervals_[300:], truth[300:]) < 0.95


@pytest.mark.parametrize(
    ("name", "call"),
    [
        ("novelty_scores", sparsetc.novelty_scores),
        ("certify", lambda model: sparsetc.certify(model, [50], [1.0], 0.9)),
        ("plot_confusion", lambda model: sparsetc.report.plot_confusion(model)),
    ],
)
def test_what_is_for_classes_is_refused_by_name(name, call):
    with pytest.raises(
        InputError, match=f"{name} is for classes, and not for TransductiveRegressor"
    ):
        call(TransductiveRegressor().fit(X[:100], keeping(TRUTH[:100], 20)))
