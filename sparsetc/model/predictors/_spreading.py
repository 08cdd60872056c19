"""Labels spread along a graph's edges by short walks, whose cost follows the edges alone."""

from collections import defaultdict
from collections.abc import Iterator
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy.sparse.csgraph import dijkstra
from scipy.special import softmax

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, row_blocks, sample_rows
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.linalg._blocks import WIDTHS
from sparsetc.model.classes._decisions import is_informed
from sparsetc.model.classes._targets import Classes
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._centred_solve import centred
from sparsetc.model.predictors._graph_solve import GraphSolve
from sparsetc.model.predictors._recipe import Recipe
from sparsetc.model.predictors._score_table import ScoreTable
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import N_NEIGHBORS, Representations
from sparsetc.model.representations._walk import Walk
from sparsetc.regularizers._laplacian import Laplacian

NEAR_WALK, FAR_WALK, SETTLING_WALK = (
    (0.6, 8),
    (0.97, 30),
    (0.8, 3),
)  # the chance to move on, and steps
SETTLING_ROUNDS, SHARPNESS = 3, 3.0
FEWEST_FOLDS, MOST_FOLDS, FOLDED_PRODUCTS = 4, 8, 1e8  # edges × classes × folds, for one step
CENTRED_ROWS = 50_000
# A solve crosses any distance, but is slow among hubs. It is for graphs that walks do not cover.
MOST_BEYOND = 0.01
LABEL_WEIGHT = 10.0  # in typical edges


class Spread(Enum):
    """How the labels travel along the edges."""

    NEAR = auto()  # a short walk
    FAR = auto()  # a long walk
    SETTLED = auto()  # FAR, and then rounds of self-training
    SOLVED = auto()  # a Laplacian solve, and only if FAR leaves rows out


def fit_spreads(training: Training, _: None, wanted: dict[str, Spread]) -> dict[str, Predictor]:
    """The predictors that are `wanted`. Each way builds on the one before, so all are computed."""
    space, labels, seed = training.space, training.targets, training.seed
    edges = space.representations.along_edges
    tables, reached = spread_labels(edges, labels, seed), edges.reached_from(labels.rows)
    if np.mean(~is_informed(tables[Spread.FAR].values)[reached]) > MOST_BEYOND:
        assert space.graph is not None
        typical = float(np.median(edges.links.data)) if space.network else 1.0
        laplacian = Laplacian(min(N_NEIGHBORS, space.graph.n_neighbors))
        with collecting_warnings():  # the fit reports a failed solve, if it earns a share
            table = centred(
                GraphSolve(Recipe(laplacian, LABEL_WEIGHT * typical), space, labels, seed)
            )
        tables[Spread.SOLVED] = table
    for way in (Spread.FAR, Spread.SETTLED):
        _fill_beyond_walks(tables[way].values, edges.links, reached)
    return {name: tables[way] for name, way in wanted.items() if way in tables}


def spread_labels(
    edges: Representations, labels: Classes, seed: int, *, only_near: bool = False
) -> dict[Spread, ScoreTable]:
    """The scores of each kind of walk. The folds that withhold labels walk side by side."""
    n_classes, responses = labels.n_columns, labels.responses()
    n_products = max(edges.links.nnz * n_classes, 1)
    folds = labels.folds(
        int(np.clip(FOLDED_PRODUCTS // n_products, FEWEST_FOLDS, MOST_FOLDS)), seed
    )
    withheld, whole = defaultdict[Spread, Array](lambda: np.zeros_like(responses)), {}
    turns = [*range(folds.max() + 1), MOST_FOLDS]  # the last leaves nothing out
    together = max(1, WIDTHS[-1] // n_classes)
    for first in range(0, len(turns), together):
        progress.report("spreading the labels", f"{first / len(turns):.0%}")
        own = turns[first : first + together]
        sources = responses[:, None] * (folds[:, None] != own)[:, :, None]
        for way, scores in _spreads(edges.walk, labels.rows, sources, only_near):
            for place, fold in enumerate(own):
                withheld[way][folds == fold] = scores[labels.rows[folds == fold], place]
            if own[-1] == MOST_FOLDS:
                whole[way] = np.ascontiguousarray(scores[:, -1])
    return {way: ScoreTable(whole[way], Withheld(labels.rows, withheld[way])) for way in whole}


def _spreads(
    walk: Walk, rows: Array, sources: Array, only_near: bool
) -> Iterator[tuple[Spread, Array]]:
    """Scores of shape (n_rows, n_folds, n_classes), from `sources` of that shape on the `rows`."""

    def walked(moving: float, steps: int) -> Array:
        mass = walk.spread(rows, sources.reshape(len(rows), -1), moving, steps)
        return _rescaled(_leads(mass.reshape(-1, *sources.shape[1:])))

    yield Spread.NEAR, walked(*NEAR_WALK)
    if not only_near:
        yield Spread.FAR, (far := walked(*FAR_WALK))
        yield Spread.SETTLED, _settled(walk, far.copy(), rows, sources)


def _leads(mass: Array) -> Array:
    """Each class's share of what arrives, less its usual share."""
    for block in row_blocks(mass[:, 0]):
        mass[block] /= mass[block].sum(axis=2, keepdims=True) + 1e-37
    return _centred(mass)


def _centred(shares: Array) -> Array:
    """The shares less each class's usual one, in place. A row that is not reached stays zero."""
    some = shares[sample_rows(len(shares), CENTRED_ROWS)]
    usual = some.sum(axis=0) / (some.sum(axis=(0, 2))[:, None] + 1e-30)
    for block in row_blocks(shares[:, 0]):
        shares[block] -= usual * shares[block].sum(axis=2, keepdims=True)
    return shares


def _rescaled(scores: Array) -> Array:
    """The scores, scaled in place so that rows of the usual length or more are near unit length."""
    sizes = np.sqrt(np.einsum("ijk,ijk->ij", scores, scores))
    usual = [
        np.median(own[own > 0]) if own.any() else 1
        for own in sizes[:: 1 + len(sizes) // CENTRED_ROWS].T
    ]
    scores /= (sizes + np.array(usual, np.float32))[:, :, None]
    return scores


def _settled(walk: Walk, scores: Array, rows: Array, sources: Array) -> Array:
    """The scores after self-training, in which each node votes among its neighbours."""
    is_labelled = sources.any(axis=2, keepdims=True)
    for _ in range(SETTLING_ROUNDS):
        for block in row_blocks(scores[:, 0]):
            own = scores[block]
            scores[block] = softmax(2 * SHARPNESS * own, axis=2) * own.any(axis=2, keepdims=True)
        scores[rows] = np.where(is_labelled, sources, scores[rows])
        votes = _centred(scores).reshape(len(scores), -1)
        scores = _rescaled(walk.around(votes, *SETTLING_WALK).reshape(scores.shape))
    return scores


def _fill_beyond_walks(scores: Array, links: Any, reached: Array) -> None:
    """Give the reached rows beyond the end of every walk the scores of the nearest row within."""
    beyond = np.flatnonzero(reached & ~scores.any(axis=1))
    rim = np.setdiff1d(links[beyond].indices, beyond)
    if len(rim):
        rows = np.concatenate([rim, beyond])
        options = {"unweighted": True, "return_predecessors": True, "min_only": True}
        nearest = dijkstra(links[rows][:, rows], indices=np.arange(len(rim)), **options)[2]
        scores[rows[nearest >= 0]] = scores[rows[nearest[nearest >= 0]]]
