"""The sequential test against its definition, and every kind of promise in simulation."""

from math import comb

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc.selection._bounds import ALTERNATIVES, GrowingSample
from sparsetc.selection._certificate import SKIPPED, Checked, certificate
from sparsetc.selection._promise import Promise

pytestmark = pytest.mark.filterwarnings("ignore:.*checks (cannot show|found)")


@settings(derandomize=True, deadline=None)
@given(st.data())
def test_the_p_value_is_the_ratio_of_hypergeometric_likelihoods(data):
    size = data.draw(st.integers(2, 200))
    n, allowed = data.draw(st.integers(0, size)), data.draw(st.integers(0, size - 1))
    k = data.draw(st.integers(0, min(n, allowed)))

    def chance(total):
        return comb(total, k) * comb(size - total, n - k)

    mixed = np.mean([float(chance(int(share * (allowed + 1)))) for share in ALTERNATIVES])
    found = GrowingSample().of_count(k, n, size, allowed)
    if chance(allowed + 1) == 0:
        assert found == 0
    else:
        assert found == pytest.approx(min(1, chance(allowed + 1) / mixed) if mixed else 1)


def test_a_false_promise_is_seldom_proved_though_every_check_is_looked_at():
    size, generator, n = 2000, np.random.default_rng(0), np.arange(1, 1001)
    mistakes = [generator.permutation(np.arange(size) < 201)[:1000].cumsum() for _ in range(400)]
    p_values = GrowingSample().p_values(np.array(mistakes), n, size, 0.1)
    assert 0 < np.mean(p_values.min(axis=1) <= 0.1) <= 0.1


def test_the_interval_narrows_to_the_truth_once_all_rows_are_checked():
    low, high = GrowingSample().interval(30, 300, 3000, 0.95)
    assert 0.04 < low < 0.07 and 0.14 < high < 0.19
    assert GrowingSample().interval(30, 300, 300, 0.95) == pytest.approx((0.1, 0.1))


def population(chances_right, sizes):
    generator, codes = np.random.default_rng(0), np.repeat(np.arange(len(sizes)), sizes)
    wrong = generator.random(len(codes)) > np.array(chances_right)[codes]
    return codes, generator.uniform(0.9, 1, len(codes)), np.where(wrong, (codes + 1) % 3, codes)


def certified(codes, confidences, truth, rows, promise):
    every = np.ones(len(codes), bool)
    return certificate(Checked([0, 1, 2], codes, confidences, every, rows, truth[rows]), promise)


@pytest.mark.parametrize("sequential", [False, True])
def test_a_bad_rare_class_is_accepted_in_a_promise_for_all_but_not_for_each(sequential):
    codes, _, _ = own = population([0.99, 0.99, 0.6], [2400, 2400, 200])
    rows = np.random.default_rng(1).choice(len(codes), 1000, replace=False)
    plain = certified(*own, rows, Promise(0.9, sequential=sequential))
    assert plain.accepted_by_class[2][0] > 150 and plain.thresholds is None
    with pytest.warns(UserWarning, match=r"1 of the 3 classes \(2\)"):
        each = certified(*own, rows, Promise(0.9, per_class=True, sequential=sequential))
    assert each.accepted_by_class[2] == (0, 200) and each.thresholds[2] == np.inf
    assert each.accepted_by_class[0][0] > 2300 and "2 0 of 200" in repr(each)


@pytest.mark.parametrize("per_class", [False, True])
def test_looking_again_and_again_keeps_the_promise(per_class):
    codes, _, truth = own = population([0.87] * 3, [600] * 3)
    generator, promise, failures = (
        np.random.default_rng(0),
        Promise(0.9, 0.8, per_class, sequential=True),
        [],
    )
    for _ in range(25):
        rows = generator.permutation(len(codes))
        looks = (certified(*own, rows[:n], promise).accepted for n in range(100, 900, 100))
        failures.append(any(each.any() and np.mean((codes == truth)[each]) < 0.9 for each in looks))
    assert np.mean(failures) <= 0.2


@pytest.mark.parametrize("sequential", [False, True])
def test_recall_holds_and_spares_most_rows(sequential):
    generator = np.random.default_rng(0)
    chances = generator.beta(0.3, 2, 4000)
    truth, codes = (generator.random(4000) < chances).astype(int), (chances > 0.5).astype(int)
    own, promise = (
        (codes, np.maximum(chances, 1 - chances), truth),
        Promise(0.95, 0.9, False, 0.8, 1, sequential),
    )
    kept = [
        certified(*own, generator.permutation(4000)[:600], promise).accepted for _ in range(150)
    ]
    assert np.mean([each[truth == 1].mean() < 0.8 for each in kept]) <= 0.1
    assert np.mean(kept) < 0.5


def test_too_few_rows_of_the_class_keep_every_row_and_skipped_ones_only_keep_more():
    codes, confidences, truth = own = population([0.9] * 3, [500] * 3)
    rows, promise = np.random.default_rng(0).permutation(1500), Promise(recall=0.8, of=1)
    with pytest.warns(UserWarning, match="unless every row is kept; about"):
        few = certified(*own, rows[:15], promise)
    assert np.delete(few.accepted, rows[:15]).all() and few.n_more > 0
    skipping = np.where(np.isin(np.arange(1500), rows[:30]), SKIPPED, truth)
    without = certified(*own, rows[30:400], promise).threshold
    assert certified(codes, confidences, skipping, rows[:400], promise).threshold < without
