"""`ClassLearner`: what the learners of classes share."""

from abc import ABC
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.model._fit import Fit
from sparsetc.model._input_checks import warn_of_placeholder
from sparsetc.model._learner import Learner
from sparsetc.model._space import Hints, Space
from sparsetc.model.classes._calibration import Calibration, ceiling_for
from sparsetc.model.classes._hints import read_hints
from sparsetc.model.classes._prior import class_shares
from sparsetc.model.classes._reading import encode_labels
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor
from sparsetc.selection._calibration import usual_temperature


@dataclass(frozen=True)
class ClassLearner(Learner[Classes, Fit], ABC):
    """`class_prior` and `unlabeled` are as the user gave them, since only y can check them."""

    class_prior: Any
    unlabeled: Any

    def read_targets(self, y: Any, hints: Any, n_rows: int) -> tuple[Hints | None, Classes]:
        hints = None if hints is None else read_hints(hints, n_rows)
        labels = encode_labels(y, self.unlabeled, n_rows, hinted=hints and hints.classes)
        if hints and not len(labels.rows) and not hints.evidence.any():
            raise InputError("there are no labels, and the hints favour no class in any row")
        class_shares(self.class_prior, labels.classes)
        return hints, labels

    def search(self, space: Space, labels: Classes, seed: int, names: Any = None) -> Space:
        space = super().search(space, labels, seed, names)
        # A core holds every label, so a class's share of its rows is no sign of a placeholder.
        if self.unlabeled is not None and space.core is None:
            warn_of_placeholder(space, labels)
        return space

    def fit(self, space: Space, labels: Classes, seed: int, last: Fit | None = None) -> Fit:
        class_shares(self.class_prior, labels.classes)
        return super().fit(space, labels, seed, last)

    def fate_of_unreached(self, space: Space) -> str:
        guess = "the nearest reached row" if space.X is not None else "the most labels"
        return f"they have zero scores and the class of {guess}"

    def offsets(self, space: Space, labels: Classes, scores: Array) -> Array:
        """What is added to each class's scores where there is no prior."""
        return np.zeros(labels.n_columns)

    def decide(
        self,
        space: Space,
        labels: Classes,
        predictor: Predictor,
        scores: Array,
        reached: Array,
        seed: int,
    ) -> Fit:
        """The fit of these scores, under the class prior."""
        prior = class_shares(self.class_prior, labels.classes)
        kept = labels.rows if predictor.keeps_labels else labels.rows[:0]
        decided = labels.decide(space, scores, prior, kept, self.offsets(space, labels, scores))
        calibration = Calibration(
            predictor,
            labels,
            usual_temperature(scores),
            decided.offsets,
            ceiling=ceiling_for(predictor, scores),
        )
        return Fit(space, labels, predictor, scores, reached, decided, calibration, seed)
