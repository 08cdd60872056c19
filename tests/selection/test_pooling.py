import numpy as np
from scipy.optimize import minimize
from scipy.special import softmax

from sparsetc.selection._pooling import PoolWeights, cross_pooled, fit_pool

GENERATOR = np.random.default_rng(0)
CODES = GENERATOR.choice(3, 80, p=[0.6, 0.3, 0.1])
SCORES = np.float32([s * np.eye(3)[CODES] + GENERATOR.normal(size=(80, 3)) for s in (1.5, 1, -1)])
LOG_SHARES, USUAL = np.log([0.6, 0.3, 0.1]), PoolWeights(np.array([0.5, 0.5, 1.0]), 0.5)


def test_the_weights_are_the_most_probable_ones():
    def loss(parameters):
        weights, tilt = parameters[:3], parameters[3]
        chances = softmax(np.tensordot(weights, SCORES, 1) + tilt * LOG_SHARES, axis=1)
        moved = weights / weights.sum() - USUAL.weights / 2
        prior = 3 * moved @ moved + np.log(weights.sum() / 2) ** 2 / 4 + 2 * (tilt - 0.5) ** 2
        return prior - np.log(chances[np.arange(80), CODES] + 0.1 / 3).sum()

    best = minimize(loss, [1, 1, 1, 0.5], bounds=[(0, None)] * 3 + [(0, 1.5)]).x
    pool = fit_pool(SCORES, CODES, np.ones(80, bool), LOG_SHARES, USUAL, USUAL)
    np.testing.assert_allclose([*pool.weights, pool.tilt], best, atol=0.02)
    assert pool.weights[2] == 0


def test_without_a_usable_label_the_prior_stands():
    pool, logits = cross_pooled(SCORES, CODES, np.zeros(80, bool), LOG_SHARES, USUAL, 0)
    assert pool is USUAL
    np.testing.assert_allclose(logits, USUAL.logits(SCORES, LOG_SHARES), atol=1e-6)
