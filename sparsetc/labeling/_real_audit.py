"""How likely each given number, or each row's set of tags, is to be wrong."""

from typing import NamedTuple

import numpy as np
import scipy.special
import scipy.stats

from sparsetc._runtime.matrix import Array
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.tags._fit import TagFit

FREEDOM = 4  # of Student's t for the errors of right labels, which have heavy tails too
WRONG_WIDTH = 4  # median deviations: a slipped digit or sign lands far outside the usual range
WRONG_NUMBERS, WRONG_TAGS = 0.02, 0.03  # the prior chance; for a tag, of one that is contradicted


class Judged(NamedTuple):
    given: Array
    suggested: Array
    score: Array


def judge_numbers(fit: NumberFit) -> Judged:
    """A right label lies near its withheld value. A wrong one could be any row's, or none's."""
    numbers, own = fit.targets, fit.withheld_estimates()
    given, score = numbers.table[:, 0], np.zeros(len(numbers.rows))
    if numbers.are_enough and given.any():
        errors, spreads = given - own.scores[:, 0], own.spreads + 1e-9
        # A wrong label widens its neighbours' spreads and, through them, its own.
        spreads = np.sqrt(spreads * np.median(spreads))
        unit = np.median(np.abs(errors) / spreads) / scipy.stats.t.ppf(0.75, FREEDOM) + 1e-6
        right = scipy.stats.t.logpdf(errors, FREEDOM, scale=unit * spreads)
        centre = np.median(given)
        width = np.median(np.abs(given - centre)) or given.std()
        wrong = scipy.stats.cauchy.logpdf(given, centre, WRONG_WIDTH * width)
        score = scipy.special.expit(wrong - right + scipy.special.logit(WRONG_NUMBERS))
    return Judged(numbers.values, fit.answers(own.scores), score)


def judge_tags(fit: TagFit) -> Judged:
    """A row's score is that of its most contradicted tag. Only those likely wrong are changed."""
    tags, chances = fit.targets, fit.probabilities(fit.withheld())
    has_tag = tags.values == 1
    against = np.where(has_tag, 1 - chances, chances) * tags.known * tags.are_enough
    against[:, tags.counts < 2] = 0  # a tag's only row is always contradicted
    # The others know a rare tag too little to rule it out.
    against[has_tag] *= (tags.counts / (tags.counts + 2.0))[np.nonzero(has_tag)[1]]
    wrong = WRONG_TAGS * against / (WRONG_TAGS * against + (1 - WRONG_TAGS) * (1 - against))
    suggested = has_tag ^ (wrong > 0.5)
    return Judged(tags.spelt(has_tag), tags.spelt(suggested), wrong.max(axis=1).astype(float))
