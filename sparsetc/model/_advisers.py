"""How hints meet labels: as candidates, and as stand-ins for the classes that have no label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc.heads._head import Given, one_hot
from sparsetc.model._candidates import Candidate
from sparsetc.model._features import Features
from sparsetc.model._hinted import hinted_scores
from sparsetc.model._labels import Labels

# Hints that are never wrong start with as much weight as all other candidates together.
HINT_PRIOR, LESSER_FORM = 4.0, 0.1
USUAL_SKILL, USUAL_SKILL_LABELS = 0.7, 2.0  # what is presumed, and the labels that it is worth
LEAST_SKILL, LEAST_COVERAGE = 0.02, 0.05


@dataclass(frozen=True, eq=False)
class Advisers:
    """The `forms` of the hints, and each one's weight before the candidates are judged."""

    forms: dict[str, Array]
    prior: dict[str, float]

    @classmethod
    def of(cls, features: Features, labels: Labels) -> Self:
        if (hints := features.space.hints) is None:
            return cls({}, {})
        forms = hinted_scores(features, hints.for_classes(labels.classes))
        # The other candidates know nothing of their own about a class that has no label.
        weight = HINT_PRIOR / max(float(np.mean(labels.counts > 0)), LEAST_COVERAGE) ** 2
        prior = {name: LESSER_FORM * weight * _skill(forms[name], labels) ** 2 for name in forms}
        prior[list(forms)[-1]] /= LESSER_FORM
        return cls(forms, prior)

    @property
    def trusted(self) -> tuple[str, Array]:
        return list(self.forms.items())[-1]

    def candidates(self, labels: Labels) -> dict[str, Candidate]:
        """Hints have seen no label, so their scores are withheld ones as they stand."""
        return {
            name: Candidate(scores, Given(), labels.rows, scores[labels.rows])
            for name, scores in self.forms.items()
        }

    def overruled(self, labels: Labels) -> None:
        """Make the hints agree with the labels, once they have been judged by them."""
        targets = one_hot(labels.codes, len(labels.classes)) - 1 / len(labels.classes)
        for scores in self.forms.values():
            scores[labels.rows] = targets * np.abs(scores[labels.rows]).max(initial=0)


def with_stand_ins(labels: Labels, scores: Array) -> Labels:
    """With the best-scored row as the one label of each class that has none.

    A class's only label is never withheld, so no weight or estimate is judged by these.
    """
    missing, taken = np.flatnonzero(labels.counts == 0), np.zeros(len(scores), bool)
    if len(missing) == 0:
        return labels
    if len(missing) > len(scores) - len(labels.rows):
        raise InputError(
            f"the hints name {len(missing):,} classes that have no label, such as "
            f"{quoted(labels.classes.tolist()[missing[0]])}, but fewer rows are unlabelled"
        )
    taken[labels.rows], rows, best = True, labels.rows.tolist(), scores.max(axis=1)
    for code in missing:
        rows.append(np.where(taken, -np.inf, 2 * scores[:, code] - best).argmax())
        taken[rows[-1]] = True
    order = np.argsort(rows)
    return Labels(labels.classes, np.array(rows)[order], np.append(labels.codes, missing)[order])


def _skill(scores: Array, labels: Labels) -> float:
    """How far the hints are from chance, 0, towards agreeing with every label, 1."""
    opinions = scores[labels.rows]
    heard = opinions.any(axis=1)
    guesses, codes = opinions[heard].argmax(axis=1), labels.codes[heard]
    by_chance = (np.bincount(codes, minlength=scores.shape[1]) / max(len(codes), 1))[guesses].sum()
    gained = np.count_nonzero(guesses == codes) - by_chance + USUAL_SKILL * USUAL_SKILL_LABELS
    return max(LEAST_SKILL, float(gained / (len(codes) - by_chance + USUAL_SKILL_LABELS)))
