"""Linear discriminant analysis of the rows themselves, fitted to the labels and to guessed classes.

It draws on the unlabelled rows, as the mixture does, and yet reads a new row's own values. What is
known only for the fitted rows reaches new ones through their neighbours, which blurs it.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc._runtime.saved import State, values_of
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.predictors._base import Predictor, scores_in_blocks
from sparsetc.model.predictors._kernel_ridge import Kernel, fit_kernel_ridge
from sparsetc.model.predictors._mixture import Mixture, fit_discriminant
from sparsetc.model.predictors._supervised import RowsOf, Supervised, validated_on_folds
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._transforms import Affine, affine_from

FOLDS, GUESSED_ROWS = 5, 25_000
GUESSER = Kernel("gaussian", 0.03)
SHRINKAGE = 0.05  # of the covariance; so many rows show it well


@dataclass(frozen=True, eq=False)
class Discriminant(Supervised, kind="discriminant"):
    """A `Mixture` of the rows after `transform`."""

    transform: Affine
    axes: Array
    bias: Array

    def evaluate(self, rows: Matrix) -> Array:
        return Mixture(None, None, self.axes, self.bias).evaluate(self.transform(rows))

    def state(self) -> State:
        return {"transform": values_of(self.transform), "axes": self.axes, "bias": self.bias}

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        transform = affine_from(state["transform"])
        return cls(RowsOf(space), None, transform, state["axes"], state["bias"]).checked(targets)


def fit_self_trained(training: Training, whitened: Points) -> Predictor:
    space, labels, transform = training.space, training.sample, whitened.transform
    assert isinstance(transform, Affine)
    others = np.setdiff1d(sample_rows(space.n_rows, GUESSED_ROWS, training.seed), labels.rows)
    rows, plain = np.append(labels.rows, others), space.representations.plain()
    points = np.vstack(
        [transform(space.X[rows[at : at + 2000]]) for at in range(0, len(rows), 2000)]
    )

    def fit(kept: Array) -> Discriminant:
        known = labels.subset(kept)
        judged = known.sample(len(training.judged.rows), training.seed)
        own = Training(space, known, known, judged, training.seed)
        guesser = fit_kernel_ridge(own, plain, {"": GUESSER})[""]
        scores = scores_in_blocks(guesser, others) + known.responses().mean(axis=0)
        codes, is_used = np.append(known.codes, scores.argmax(axis=1)), np.append(kept, others >= 0)
        found = fit_discriminant(points[is_used], codes, None, SHRINKAGE)
        return Discriminant(RowsOf(space), None, transform, found.axes, found.bias)

    return validated_on_folds(fit, labels, FOLDS, training.seed)
