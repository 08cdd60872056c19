import numpy as np
from scipy.optimize import approx_fprime
from scipy.spatial.distance import cdist
from scipy.stats import multivariate_normal

from sparsetc.model.predictors._column_scales import likeliest_scales, surprise

TABLE = np.random.default_rng(0).normal(size=(80, 4))
Y = np.sin(2 * TABLE[:, 1]) + 0.05 * np.random.default_rng(1).normal(size=80)


def literal(logs):
    distances = cdist(*[TABLE * np.exp(logs[:-1])] * 2)
    K = (1 + distances) * np.exp(-distances) + np.exp(logs[-1]) * np.eye(len(Y))
    amplitude = Y @ np.linalg.solve(K, Y) / len(Y)
    return -multivariate_normal(cov=amplitude * K).logpdf(Y)


def test_the_loss_and_its_slope_are_those_of_the_dense_likelihood():
    one, other = np.array([[-1, 0, 0.5, -2, -3], [0, -1, -1, 0, -1]])
    (value, slope), (other_value, _) = surprise(one, TABLE, Y), surprise(other, TABLE, Y)
    np.testing.assert_allclose(value - other_value, literal(one) - literal(other))
    np.testing.assert_allclose(slope, approx_fprime(one, literal, 1e-6), atol=1e-3)


def test_the_column_that_matters_gets_the_largest_scale_by_far():
    scales, _ = likeliest_scales(TABLE, Y)
    assert scales[1] > 10 * np.delete(scales, 1).max()
