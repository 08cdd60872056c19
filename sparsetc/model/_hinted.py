"""Hints in three forms: as they are, spread over the graph, and refined by the mixture."""

from dataclasses import replace

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.heads._head import in_blocks
from sparsetc.heads._mixture import fit_classes
from sparsetc.model._cut import cut_share
from sparsetc.model._features import Features

FAR_SHARE, FAINTEST = 0.1, 0.01  # of the far spread beside the light one; and of the mean evidence
REFINED_ROWS, REFINEMENTS = 30_000, 4
HINTS_SAY, LEAST_CHANCE = 0.1, 1e-3  # in each round, so that no class drifts from its name
MOST_OVERRULED = 0.05  # of the surer half of the rows
# A vague name wins too many rows. The pull towards equal classes is for the hints and for the
# mixture. Where classes really are unequal it splits clusters, which shows in the edges cut.
EVENING_PULLS, EVENING_STEPS, MOST_EVENED_CUT = (2.0, 0.6), 12, 1.2


def hinted_scores(features: Features, evidence: Array) -> dict[str, Array]:
    """The last form is the most trusted, while no label says otherwise."""
    progress.report("spreading the hints")
    spread, graph = _spread(features, evidence), features.space.graph
    forms = {"hints": evidence.copy(), "spread-hints": spread}
    if features.is_table or len(np.unique(spread.argmax(axis=1))) < 2:
        return forms
    assert graph is not None
    refined, evened = (_refined(features, spread, *pulls) for pulls in ((0, 0), EVENING_PULLS))
    cut = cut_share(graph, refined)
    last = {
        "refined-hints": evened if cut_share(graph, evened) < MOST_EVENED_CUT * cut else refined
    }
    # Where classes are no round clusters, the mixture cuts more edges, or overrules sure hints.
    is_sure = spread.max(axis=1) >= np.median(spread.max(axis=1))
    overruled = np.mean((refined.argmax(axis=1) != spread.argmax(axis=1))[is_sure])
    is_better = cut < cut_share(graph, spread) and overruled < MOST_OVERRULED
    return forms | last if is_better else last | forms


def _spread(features: Features, evidence: Array) -> Array:
    spread, has_opinion = np.empty_like(evidence), evidence.any(axis=1)
    if has_opinion.all() or not has_opinion.any():
        features.walk.smooth(evidence, spread)
        return spread
    # Rules fire on few rows, whose word must carry to the others, however faint it arrives.
    features.walk.smooth(evidence, spread, far := np.empty_like(evidence))
    spread += np.float32(FAR_SHARE) * far
    sizes = np.abs(spread).max(axis=1, keepdims=True)
    usual = np.abs(evidence[has_opinion]).max(axis=1).mean()
    return spread * (usual / (sizes + FAINTEST * sizes.mean()))


def _refined(features: Features, spread: Array, first_pull: float, pull: float) -> Array:
    """A few rounds of EM."""
    smoothed, rows = features.smoothed, np.flatnonzero(spread.any(axis=1))
    rows = rows[sample_rows(len(rows), REFINED_ROWS)]
    points, light = smoothed.view(features.space.X[rows]), smoothed.light[rows]
    hinted = np.log(spread[rows] - spread[rows].min(axis=1, keepdims=True) + LEAST_CHANCE)
    codes = (hinted + _evening(hinted, first_pull)).argmax(axis=1)
    for _ in range(REFINEMENTS):
        present, codes = np.unique(codes, return_inverse=True)
        head = fit_classes(points, codes)
        logits = light @ head.axes + head.bias + HINTS_SAY * hinted[:, present]
        codes = present[(logits + (offsets := _evening(logits, pull))).argmax(axis=1)]
    head = replace(head, bias=head.bias + offsets)
    scores = np.full(spread.shape, -1 / len(present), np.float32)
    own = np.zeros((len(spread), len(present)), np.float32)
    scores[:, present] = in_blocks(head.scores, smoothed.light, None, own)
    return scores


def _evening(logits: Array, pull: float) -> Array:
    """Offsets that move doubtful rows from the large classes to the small ones."""
    offsets = np.zeros(logits.shape[1], np.float32)
    for _ in range(EVENING_STEPS if pull else 0):
        counts = np.bincount((logits + offsets).argmax(axis=1), minlength=len(offsets)) + 1
        offsets += 0.2 * (-pull * np.log(counts / counts.mean()) - offsets)
    return offsets
