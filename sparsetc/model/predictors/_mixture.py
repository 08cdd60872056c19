"""A Gaussian mixture with one covariance, fitted to the labels and to a first guess for other rows.

This is one step of EM. It shrinks the error of a few labels where classes are round clusters, and
hurts elsewhere. A label reaches the fit through the guesses too, so it is judged on folds.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.linalg
import scipy.sparse as sp
from scipy.special import softmax

from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.predictors._landmarks import Landmarks
from sparsetc.model.predictors._supervised import Supervised, validated_on_folds
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points

FOLDS = 3
SHRINKAGE = 0.5  # of the covariance, towards a sphere
USUAL_LOGIT = 4.0  # of a class at its own mean; the posterior itself is sure of nearly every row
GUESSED_PER_CLASS, FEWEST_GUESSED, MOST_GUESSED = 80, 4000, 12_000
GUESS_RIDGE = 0.1


@dataclass(frozen=True, eq=False)
class Mixture(Supervised):
    """Each class's posterior probability, less an even chance."""

    axes: Array
    bias: Array

    def evaluate(self, rows: Matrix) -> Array:
        return softmax(rows[:] @ self.axes + self.bias, axis=1) - np.float32(1 / len(self.bias))


def fit_mixture(training: Training, guessed_from: Points) -> Predictor:
    """The first guess is kernel ridge regression on the points `guessed_from`."""
    space, sample, seed = training.space, training.sample, training.seed
    size = np.clip(GUESSED_PER_CLASS * sample.n_columns, FEWEST_GUESSED, MOST_GUESSED)
    others = np.setdiff1d(sample_rows(space.n_rows, size, seed), sample.rows)
    guess, averages = _guesser(guessed_from.source, sample, others), space.representations.averages
    labelled, unlabelled = (averages.transform(space.X[rows]) for rows in (sample.rows, others))

    def fit(kept: Array) -> Mixture:
        points = np.vstack([labelled[kept], unlabelled])
        return fit_discriminant(points, np.append(sample.codes[kept], guess(kept)), averages.light)

    return validated_on_folds(fit, sample, FOLDS, seed)


def _guesser(source: Matrix, labels: Classes, others: Array) -> Callable[[Array], Array]:
    """A function from a mask of the labels to the classes that those give the rows `others`."""
    landmarks, responses = Landmarks.of(None, source[labels.rows]), labels.responses()
    among = landmarks.kernels(source[labels.rows], np.float64)("exponential")
    to_others = landmarks.kernels(source[others])("exponential")

    def guess(kept: Array) -> Array:
        matrix, mean = among[kept][:, kept], responses[kept].mean(axis=0)
        matrix.flat[:: len(matrix) + 1] += GUESS_RIDGE
        loads, factor = np.zeros(responses.shape, np.float32), scipy.linalg.cho_factor(matrix)
        loads[kept] = scipy.linalg.cho_solve(factor, responses[kept] - mean)
        return (to_others @ loads + mean).argmax(axis=1)

    return guess


def fit_discriminant(
    points: Array, codes: Array, source: Matrix, shrinkage: float = SHRINKAGE
) -> Mixture:
    """Linear discriminant analysis with equal priors, which scores the rows of `source`.

    Every class must have a point.
    """
    counts, d = np.bincount(codes), points.shape[1]
    members = sp.csr_array((1 / counts[codes], (codes, np.arange(len(codes)))))
    means = members @ points
    deviations = points - means.astype(np.float32)[codes]
    within = (deviations.T @ deviations).astype(np.float64) / len(codes)
    sphere = (np.trace(within) / d + 1e-6) * np.eye(d)
    axes = scipy.linalg.solve(
        (1 - shrinkage) * within + shrinkage * sphere, means.T, assume_a="pos"
    )
    bias = -0.5 * np.einsum("cd,dc->c", means, axes)
    temperature = max(1.0, -bias.mean() / USUAL_LOGIT)
    axes, bias = ((part / temperature).astype(np.float32) for part in (axes, bias))
    return Mixture(source, None, axes, bias)
