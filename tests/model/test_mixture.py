import numpy as np
from scipy.spatial.distance import cdist

from sparsetc.model.predictors._mixture import fit_discriminant
from tests.samples import clouds


def test_the_mixture_takes_the_nearest_mean_under_its_covariance():
    X, _, truth = clouds(90, 6)
    # On round clouds, any covariance gives nearly the same classes.
    for rows in (X, X @ np.random.default_rng(0).normal(size=(6, 6))):
        means = np.array([rows[label == truth].mean(axis=0) for label in range(3)])
        within = np.cov((rows - means[truth]).T, bias=True)
        shrunk = (within + np.trace(within) / 6 * np.eye(6)) / 2
        nearest = cdist(rows, means, "mahalanobis", VI=np.linalg.inv(shrunk)).argmin(axis=1)
        scores = fit_discriminant(rows, truth, rows).scores(slice(None))
        np.testing.assert_array_equal(scores.argmax(axis=1), nearest)
