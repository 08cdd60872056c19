import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestCentroid

from sparsetc.model.predictors._discriminant import fit_self_trained
from sparsetc.model.predictors._mixture import fit_discriminant
from tests.model.training import training_of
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


def test_self_training_beats_its_labels_alone_and_learns_nothing_from_noise():
    X, y, truth = clouds(3000, 40, per_class=15, gap=3)
    training = training_of(X, y)
    predictor = fit_self_trained(training, training.space.representations.whitened())
    alone = NearestCentroid().fit(X[y >= 0], y[y >= 0]).score(X, truth)
    assert np.mean(predictor.scores(slice(None)).argmax(axis=1) == truth) > alone + 0.01

    noise = training_of(
        X, np.where(np.arange(3000) < 300, np.random.default_rng(0).permutation(truth), -1)
    )
    predictor = fit_self_trained(noise, noise.space.representations.whitened())
    assert noise.targets.loss(predictor.withheld(noise.targets.rows)) > 0.6
