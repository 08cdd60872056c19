"""Hints as candidates of the pool, and as pseudo-labels for the classes that have no label."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.model._space import Space
from sparsetc.model.auto._hint_forms import hint_forms
from sparsetc.model.auto._spec import CandidateSpec, Cost, Trial, singly
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._pool import Pool
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.selection._pooling import PoolWeights

# Hints that are never wrong start with as much weight as all other candidates together.
HINT_PRIOR, LESSER_FORM = 4.0, 0.1
USUAL_SKILL, USUAL_SKILL_LABELS = 0.7, 2.0  # what is presumed, and the labels that it is worth
LEAST_SKILL, LEAST_COVERAGE = 0.02, 0.05
SAMPLED_ROWS = 500  # for the size of the scores of hints alone


@dataclass(frozen=True, eq=False)
class HintCandidates:
    """The scores of each form of the hints, the most trusted last, and a spec for each."""

    forms: dict[str, Array]
    specs: list[CandidateSpec]

    @classmethod
    def of(cls, space: Space, labels: Classes) -> Self:
        if space.hints is None:
            return cls({}, [])
        forms = hint_forms(space, space.hints.for_classes(labels.classes))
        # The other candidates know nothing of their own about a class that has no label.
        weight = HINT_PRIOR / max(float(np.mean(labels.counts > 0)), LEAST_COVERAGE) ** 2
        priors = {name: LESSER_FORM * weight * _skill(forms[name], labels) ** 2 for name in forms}
        priors[list(forms)[-1]] /= LESSER_FORM
        cost, build = Cost(Trial.IN_FULL), singly(lambda _, scores: ScoreTable(scores))
        specs = [
            CandidateSpec(name, priors[name], cost, lambda *_: True, build, options=scores)
            for name, scores in forms.items()
        ]
        return cls(forms, specs)

    def alone(self, no_labels: Classes) -> Pool:
        """The pool of the most trusted form, for a space that has no label."""
        name, scores = list(self.forms.items())[-1]
        sample = scores[None, sample_rows(len(scores), SAMPLED_ROWS)]
        table = ScoreTable(np.float32(PoolWeights.usual(np.ones(1), sample).weights[0]) * scores)
        shares = dict.fromkeys(self.forms, 0.0) | {name: 1.0}
        return Pool(no_labels, {name: table}, {name: 1.0}, shares, np.empty((0, scores.shape[1])))

    def with_pseudo_labels(self, labels: Classes) -> Classes:
        """The labels, and for each class that has none, the row that the hints are surest of.

        A class's only label is never withheld, so no weight or estimate is judged by these.
        """
        if len(missing := np.flatnonzero(labels.counts == 0)) == 0:
            return labels
        scores = list(self.forms.values())[-1]
        if len(missing) > len(scores) - len(labels.rows):
            raise InputError(
                f"the hints name {len(missing):,} classes that have no label, such as "
                f"{quoted(labels.classes.tolist()[missing[0]])}, but fewer rows are unlabelled"
            )
        taken, rows, best = np.zeros(len(scores), bool), labels.rows.tolist(), scores.max(axis=1)
        taken[labels.rows] = True
        for code in missing:
            rows.append(np.where(taken, -np.inf, 2 * scores[:, code] - best).argmax())
            taken[rows[-1]] = True
        order, codes = np.argsort(rows), np.append(labels.codes, missing)
        units = np.append(labels.units, len(labels.rows) + missing)
        groups = None if labels.groups is None else units[order]
        return Classes(labels.classes, np.array(rows)[order], codes[order], groups=groups)

    def overrule(self, labels: Classes) -> None:
        """Make the hints agree with the labels, in place, once they have been judged by them."""
        centred = labels.responses() - 1 / labels.n_columns
        for scores in self.forms.values():
            scores[labels.rows] = centred * np.abs(scores[labels.rows]).max(initial=0)


def _skill(scores: Array, labels: Classes) -> float:
    """How far the hints are from chance, 0, towards agreeing with every label, 1."""
    opinions = scores[labels.rows]
    has_opinion = opinions.any(axis=1)
    guesses, codes = opinions[has_opinion].argmax(axis=1), labels.codes[has_opinion]
    by_chance = (np.bincount(codes, minlength=scores.shape[1]) / max(len(codes), 1))[guesses].sum()
    gained = np.count_nonzero(guesses == codes) - by_chance + USUAL_SKILL * USUAL_SKILL_LABELS
    return max(LEAST_SKILL, float(gained / (len(codes) - by_chance + USUAL_SKILL_LABELS)))
