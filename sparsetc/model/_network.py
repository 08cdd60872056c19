"""The default candidates that follow a graph's own edges, with or without features."""

import numpy as np

from sparsetc._runtime.notices import collecting_warnings
from sparsetc.heads._head import one_hot, stratified_sample
from sparsetc.heads._kernels import Landmarks, fit_kernels
from sparsetc.model._candidates import (
    MOST_JUDGED,
    Candidate,
    fit_heads,
    solved,
    trained_labels,
)
from sparsetc.model._features import Features
from sparsetc.model._labels import Labels
from sparsetc.model._member import Member, Recipe
from sparsetc.model._spreading import carry_on, spread_candidates
from sparsetc.regularizers._laplacian import Laplacian

POSITION_KERNEL = ("exponential", 0.3)
SMOOTHED = {"smoothed": "edges-smoothed", "diffused-0.03": "edges-diffused"}
NETWORK_PRIOR = {
    **{"near-spread": 0.2, "far-spread": 0.5, "settled": 1.0, "positions": 1.0},
    **{"edges-laplacian": 0.2, "edges-smoothed": 1.0, "edges-diffused": 1.0},
}
# A solve crosses any distance, but is slow among hubs. It is for graphs that walks do not cover.
MOST_BEYOND = 0.01
LABEL_WEIGHT = 10.0  # in typical edges


def network_candidates(features: Features, labels: Labels, seed: int) -> dict[str, Candidate]:
    """`features` are those along the edges."""
    links, reached = features.links, features.reached_from(labels.rows)
    candidates = spread_candidates(features.walk, links, labels, seed)
    far = candidates["far-spread"].source
    if np.mean(~far.any(axis=1)[reached]) > MOST_BEYOND:
        weight = LABEL_WEIGHT * float(np.median(links.data)) if features.space.network else 10.0
        recipe = Recipe(Laplacian(features.lists.n_neighbors), weight)
        with collecting_warnings():  # a solve that fails scores badly
            candidates["edges-laplacian"] = solved(Member(recipe, features.space, labels), seed)
    for name in ("far-spread", "settled"):
        carry_on(candidates[name].source, links, reached)

    judged = labels.rows[stratified_sample(labels.codes, MOST_JUDGED, seed)]
    trained = trained_labels(labels, judged, seed)
    table, targets = features.positions, one_hot(trained.codes, len(labels.classes))
    marks = Landmarks.of(None, table[judged])
    (fit,) = fit_kernels(marks, table[trained.rows], targets, [POSITION_KERNEL])
    candidates["positions"] = Candidate(table, fit.head, trained.rows, fit.withheld)
    if features.space.X is not None:
        heads = fit_heads(SMOOTHED, features, trained, judged, seed)
        candidates |= {SMOOTHED[name]: head for name, head in heads.items()}
    return candidates
