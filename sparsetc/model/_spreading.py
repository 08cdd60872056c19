"""Labels spread along a graph's edges by short walks, whose cost follows the edges alone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.special import softmax

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, row_blocks, sample_rows
from sparsetc.heads._head import Given, one_hot, stratified_folds
from sparsetc.heads._smoothing import Walk
from sparsetc.linalg._blocks import WIDTHS
from sparsetc.model._candidates import Candidate
from sparsetc.model._labels import Labels

WALKS = {"near-spread": (0.6, 8), "far-spread": (0.97, 30)}  # the chance to move on, and the steps
SETTLING_WALK, SETTLING_ROUNDS, SHARPNESS = (0.8, 3), 3, 3.0
FEWEST_FOLDS, MOST_FOLDS, FOLDED_PRODUCTS = 4, 8, 1e8  # edges × classes × folds, for one step
CENTRED_ROWS = 50_000


def spread_candidates(
    walk: Walk, links: Any, labels: Labels, seed: int, names: tuple[str, ...] = (*WALKS, "settled")
) -> dict[str, Candidate]:
    """Each is judged by folds, which walk side by side."""
    n_classes = len(labels.classes)
    n_folds = np.clip(FOLDED_PRODUCTS // max(links.nnz * n_classes, 1), FEWEST_FOLDS, MOST_FOLDS)
    folds = stratified_folds(labels.codes, int(n_folds), seed)
    targets = one_hot(labels.codes, n_classes)
    withheld, whole = {name: np.zeros_like(targets) for name in names}, {}
    turns = [*range(folds.max() + 1), MOST_FOLDS]  # the last leaves nothing out
    together = max(1, WIDTHS[-1] // n_classes)
    for first in range(0, len(turns), together):
        progress.report("spreading the labels", f"{first / len(turns):.0%}")
        own = turns[first : first + together]
        taught = targets[:, None] * (folds[:, None] != own)[:, :, None]
        for name, scores in _spreads(walk, labels.rows, taught, names):
            for place, fold in enumerate(own):
                withheld[name][folds == fold] = scores[labels.rows[folds == fold], place]
            if own[-1] == MOST_FOLDS:
                whole[name] = np.ascontiguousarray(scores[:, -1])
    return {name: Candidate(whole[name], Given(), labels.rows, withheld[name]) for name in names}


def _spreads(
    walk: Walk, rows: Array, taught: Array, names: tuple[str, ...]
) -> Iterator[tuple[str, Array]]:
    """Scores of shape (n_rows, n_folds, n_classes), for `taught` of that shape on the `rows`."""
    sources = taught.reshape(len(rows), -1)
    for name in filter(names.__contains__, WALKS):
        mass = walk.spread(rows, sources, *WALKS[name]).reshape(-1, *taught.shape[1:])
        yield name, (scores := _rescaled(_leads(mass)))
    if "settled" in names:
        yield "settled", _settled(walk, scores.copy(), rows, taught)


def _leads(mass: Array) -> Array:
    """Each class's share of what arrives, less its usual share."""
    for block in row_blocks(mass[:, 0]):
        mass[block] /= mass[block].sum(axis=2, keepdims=True) + 1e-37
    return _centred(mass)


def _centred(shares: Array) -> Array:
    """In place. A row that nothing has reached stays zero."""
    some = shares[sample_rows(len(shares), CENTRED_ROWS)]
    usual = some.sum(axis=0) / (some.sum(axis=(0, 2))[:, None] + 1e-30)
    for block in row_blocks(shares[:, 0]):
        shares[block] -= usual * shares[block].sum(axis=2, keepdims=True)
    return shares


def _rescaled(scores: Array) -> Array:
    """In place. Rows of the usual length or more come out near unit length."""
    sizes = np.sqrt(np.einsum("ijk,ijk->ij", scores, scores))
    usual = [
        np.median(own[own > 0]) if own.any() else 1
        for own in sizes[:: 1 + len(sizes) // CENTRED_ROWS].T
    ]
    scores /= (sizes + np.array(usual, np.float32))[:, :, None]
    return scores


def _settled(walk: Walk, scores: Array, rows: Array, taught: Array) -> Array:
    """Self-training: every node votes for its likely classes, among its neighbours."""
    is_taught = taught.any(axis=2, keepdims=True)
    for _ in range(SETTLING_ROUNDS):
        for block in row_blocks(scores[:, 0]):
            own = scores[block]
            scores[block] = softmax(2 * SHARPNESS * own, axis=2) * own.any(axis=2, keepdims=True)
        scores[rows] = np.where(is_taught, taught, scores[rows])
        votes = _centred(scores).reshape(len(scores), -1)
        scores = _rescaled(walk.around(votes, *SETTLING_WALK).reshape(scores.shape))
    return scores


def carry_on(scores: Array, links: Any, reached: Array) -> None:
    """Give the reached rows beyond the end of every walk the scores of the nearest row within."""
    beyond = np.flatnonzero(reached & ~scores.any(axis=1))
    rim = np.setdiff1d(links[beyond].indices, beyond)
    if len(rim):
        rows = np.concatenate([rim, beyond])
        options = {"unweighted": True, "return_predecessors": True, "min_only": True}
        nearest = dijkstra(links[rows][:, rows], indices=np.arange(len(rim)), **options)[2]
        scores[rows[nearest >= 0]] = scores[rows[nearest[nearest >= 0]]]
