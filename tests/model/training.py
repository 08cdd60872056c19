"""From X and y to what a predictor is fitted to."""

import numpy as np

from sparsetc.model.auto._default import DefaultLearner
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._training import Training


def classes_of(y):
    """The labels in y, whose classes count from 0; −1 is unlabelled."""
    rows = np.flatnonzero(y >= 0)
    return Classes(np.arange(y.max() + 1), rows, y[rows])


def training_of(X, y, graph=None, hints=None):
    """One in which every label is in the sample, and is judged."""
    learner, labels = DefaultLearner("euclidean", None, None), classes_of(y)
    space = learner.search(learner.check(X, y, graph, hints)[0], labels, 0)
    return Training(space, labels, labels, labels, 0)


def with_labels(training, labels):
    return Training(training.space, labels, labels, labels, training.seed)
