import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sparsetc.selection._pooling import PoolWeights, fit_pool

GENERATOR = np.random.default_rng(0)
CODES = GENERATOR.choice(3, 80, p=[0.6, 0.3, 0.1])
SCORES = np.float32([s * np.eye(3)[CODES] + GENERATOR.normal(size=(80, 3)) for s in (1.5, 1, -1)])
LOG_SHARES, USUAL = np.log([0.6, 0.3, 0.1]), PoolWeights(np.array([0.5, 0.5, 1.0]), 0.5)


VIEWS = np.array([0, 1, 1])


def likelihood(logits):
    return np.log(softmax(logits, axis=1)[np.arange(80), CODES] + 0.1 / 3).sum()


def test_the_weights_are_the_most_probable_ones():
    alone = [
        max(likelihood(2 * size * own + 0.5 * LOG_SHARES) for size in (0.3, 0.8, 2))
        for own in SCORES
    ]
    usual = softmax(np.log(USUAL.weights) + np.multiply(alone, 3 / np.sqrt(80)))
    behind = np.log(usual[0] / usual[1:].sum())
    assert 0 < behind < 10

    def loss(parameters):
        weights, tilt = parameters[:3], parameters[3]
        shares = weights / weights.sum()
        prior = 3 * np.square(shares - usual).sum() + 2 * behind * shares[1:].sum()
        prior += np.log(weights.sum() / 2) ** 2 / 4 + 2 * (tilt - 0.5) ** 2
        return prior - likelihood(np.tensordot(weights, SCORES, 1) + tilt * LOG_SHARES)

    best = minimize(loss, [1, 1, 1, 0.5], bounds=[(0, None)] * 3 + [(0, 1.5)]).x
    pool = fit_pool(SCORES, CODES, np.ones(80, bool), LOG_SHARES, USUAL, VIEWS)
    np.testing.assert_allclose([*pool.weights, pool.tilt], best, atol=0.02)
    assert pool.weights[2] == 0


def test_without_a_usable_label_the_prior_stands():
    assert fit_pool(SCORES, CODES, np.zeros(80, bool), LOG_SHARES, USUAL, VIEWS) is USUAL
