"""Hints in three forms: as they are, spread over the graph, and refined by the mixture."""

from dataclasses import replace

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.model._space import Space
from sparsetc.model.classes._cut import cut_share
from sparsetc.model.predictors._base import scores_in_blocks
from sparsetc.model.predictors._mixture import fit_discriminant
from sparsetc.model.representations._walk import Walk

FAR_SHARE, FAINTEST = 0.1, 0.01  # of the far spread beside the light one; and of the mean evidence
REFINED_ROWS, REFINEMENTS = 30_000, 4
HINT_WEIGHT, LEAST_CHANCE = 0.1, 1e-3  # in each round, so that no class drifts from its name
MOST_OVERRULED = 0.05  # of the surer half of the rows
# A vague name wins too many rows. The pull towards equal classes is for the hints and for the
# mixture. Where classes really are unequal it splits clusters, which shows in the edges cut.
EVENING_PULLS, EVENING_STEPS, MOST_EVENED_CUT = (2.0, 0.6), 12, 1.2
# Vague names leave classes more even than this. Below it they are unequal, and the mixture, whose
# priors are equal, would fill the small ones from the large.
LEAST_EVENNESS = 0.6


def hint_forms(space: Space, evidence: Array) -> dict[str, Array]:
    """The scores of each form, by its name. The last is the most trusted, until labels judge."""
    progress.report("spreading the hints")
    spread = _spread(space.representations.walk, evidence)
    forms = {"hints": evidence.copy(), "spread-hints": spread}
    if space.X is None or len(np.unique(spread.argmax(axis=1))) < 2:
        return forms
    if _evenness(spread) < LEAST_EVENNESS:
        return {"refined-hints": _refined(space, spread, 0, 0)} | forms
    refined, evened = (_refined(space, spread, *pulls) for pulls in ((0, 0), EVENING_PULLS))
    cut = cut_share(space, refined)
    last = {
        "refined-hints": evened if cut_share(space, evened) < MOST_EVENED_CUT * cut else refined
    }
    # Where classes are no round clusters, the mixture cuts more edges, or overrules sure hints.
    is_sure = spread.max(axis=1) >= np.median(spread.max(axis=1))
    overruled = np.mean((refined.argmax(axis=1) != spread.argmax(axis=1))[is_sure])
    is_better = cut < cut_share(space, spread) and overruled < MOST_OVERRULED
    return forms | last if is_better else last | forms


def _evenness(scores: Array) -> float:
    """The effective number of classes, as a share of all: 1 if they are of one size."""
    shares = np.bincount(scores.argmax(axis=1)) / len(scores)
    return float(1 / (shares @ shares) / scores.shape[1])


def _spread(walk: Walk, evidence: Array) -> Array:
    """The evidence, averaged over each row's neighbourhood."""
    spread, has_opinion = np.empty_like(evidence), evidence.any(axis=1)
    if has_opinion.all() or not has_opinion.any():
        walk.smooth(evidence, spread)
        return spread
    # Rules fire on few rows. Their evidence must count in the others, however faintly it arrives.
    walk.smooth(evidence, spread, far := np.empty_like(evidence))
    spread += np.float32(FAR_SHARE) * far
    sizes = np.abs(spread).max(axis=1, keepdims=True)
    usual = np.abs(evidence[has_opinion]).max(axis=1).mean()
    return spread * (usual / (sizes + FAINTEST * sizes.mean()))


def _refined(space: Space, spread: Array, first_pull: float, pull: float) -> Array:
    """The scores of a Gaussian mixture, after a few rounds of EM from the `spread` hints."""
    smoothed, rows = space.representations.averages, np.flatnonzero(spread.any(axis=1))
    rows = rows[sample_rows(len(rows), REFINED_ROWS)]
    points, light = smoothed.transform(space.X[rows]), smoothed.light[rows]
    hinted = np.log(spread[rows] - spread[rows].min(axis=1, keepdims=True) + LEAST_CHANCE)
    codes = (hinted + _evening(hinted, first_pull)).argmax(axis=1)
    for _ in range(REFINEMENTS):
        present, codes = np.unique(codes, return_inverse=True)
        mixture = fit_discriminant(points, codes, smoothed.light)
        logits = light @ mixture.axes + mixture.bias + HINT_WEIGHT * hinted[:, present]
        codes = present[(logits + (offsets := _evening(logits, pull))).argmax(axis=1)]
    mixture = replace(mixture, bias=mixture.bias + offsets)
    scores = np.full(spread.shape, -1 / len(present), np.float32)
    scores[:, present] = scores_in_blocks(mixture, len(spread))
    return scores


def _evening(logits: Array, pull: float) -> Array:
    """Offsets that move doubtful rows from the large classes to the small ones."""
    offsets = np.zeros(logits.shape[1], np.float32)
    for _ in range(EVENING_STEPS if pull else 0):
        counts = np.bincount((logits + offsets).argmax(axis=1), minlength=len(offsets)) + 1
        offsets += 0.2 * (-pull * np.log(counts / counts.mean()) - offsets)
    return offsets
