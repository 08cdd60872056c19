"""The models that `AutoClassifier` chooses among, and how each is fitted to some of the labels."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.linalg

from sparsetc._runtime import memory
from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc._runtime.threads import map_blas_ranges, thread_count, use_threads
from sparsetc.heads._head import (
    Given,
    Head,
    Trained,
    in_blocks,
    one_hot,
    shares_of_others,
    stratified_sample,
)
from sparsetc.heads._kernels import Landmarks, fit_kernels
from sparsetc.heads._mixture import fit_mixture
from sparsetc.heads._trees import fit_trees
from sparsetc.model._features import LEADING_AXES, Features
from sparsetc.model._labels import Labels
from sparsetc.model._member import Member, Recipe
from sparsetc.regularizers._laplacian import Laplacian
from sparsetc.regularizers._local_linear import LocalLinear
from sparsetc.selection._leave_one_out import Request

# Each one's view, shape and ridge.
KERNELS = {
    "linear-0.01": ("plain", "linear", 0.01),
    "linear-1": ("plain", "linear", 1.0),
    "gaussian-0.003": ("plain", "gaussian", 0.003),
    "gaussian-0.1": ("plain", "gaussian", 0.1),
    "whitened": ("whitened", "gaussian", 0.1),
    "leading": ("leading", "exponential", 0.5),
    "rank-0.03": ("rank", "exponential", 0.03),
    "rank-0.5": ("rank", "exponential", 0.5),
    "smoothed": ("smoothed", "exponential", 0.03),
    "diffused-0.03": ("diffused", "exponential", 0.03),
    "diffused-0.5": ("diffused", "exponential", 0.5),
}
SOLVED = {
    "local-linear": Recipe(LocalLinear()),
    "laplacian": Recipe(Laplacian(5, neighborhood="directed")),
}
# What each counts for before any label has judged it. Those that draw on the unlabelled rows lead.
PRIOR = {
    **dict.fromkeys(KERNELS, 0.1),
    **dict.fromkeys(("linear-0.01", "linear-1", "whitened", "leading"), 0.03),
    **{"smoothed": 0.6, "diffused-0.03": 1.0, "diffused-0.5": 0.3, "mixture": 1.0},
    **{"forest": 0.1, "boosting": 0.1, "local-linear": 0.1, "laplacian": 0.2},
}
TREES = ("boosting", "forest")
FOR_TABLES = ("whitened", "rank-0.03", "rank-0.5", *TREES)
MOST_TREE_CLASSES = 40  # each has trees of its own
GUESSED_PER_CLASS, FEWEST_GUESSED, MOST_GUESSED = 80, 4000, 12_000
GUESS_RIDGE = 0.1
MOST_JUDGED = 1500  # labels; a kernel's exact leave-one-out then takes a tenth of a second
SIDE_BY_SIDE_BYTES = 500e6  # of room, for each further head that is fitted at once
MOST_TRAINED = 10_000  # labels for a head; the models of eq. 3 use them all


@dataclass(frozen=True, eq=False)
class Candidate:
    """A head that reads the rows of `source`. `withheld` is for the labelled rows `trained_on`."""

    source: Matrix
    head: Head
    trained_on: Array
    withheld: Array

    def at(self, rows: Array) -> Array:
        out = np.zeros((len(rows), self.withheld.shape[1]), np.float32)
        return in_blocks(self.head.scores, self.source, rows, out)

    def withheld_at(self, rows: Array) -> Array:
        """For any labelled rows."""
        scores = np.empty((len(rows), self.withheld.shape[1]), np.float32)
        seen = np.isin(rows, self.trained_on)
        scores[seen] = self.withheld[np.searchsorted(self.trained_on, rows[seen])]
        scores[~seen] = self.at(rows[~seen])
        return scores


def trained_labels(labels: Labels, judged: Array, seed: int) -> Labels:
    """As many labels as a head can afford, among them the `judged` rows."""
    sampled = labels.rows[stratified_sample(labels.codes, MOST_TRAINED, seed)]
    return labels.subset(np.searchsorted(labels.rows, np.union1d(sampled, judged)))


def head_names(features: Features, n_classes: int) -> list[str]:
    left_out = set(SOLVED) | set(() if features.is_table else FOR_TABLES)
    if n_classes > MOST_TREE_CLASSES:
        left_out |= set(TREES)
    if features.space.X.shape[1] <= LEADING_AXES:
        left_out.add("leading")
    return [name for name in PRIOR if name not in left_out]


def fit_heads(
    names: Iterable[str], features: Features, labels: Labels, landmarks: Array, seed: int
) -> dict[str, Candidate]:
    """`landmarks` are labelled rows, which bound the cost of the kernels."""
    X, rows, names = features.space.X, labels.rows, list(names)
    targets = one_hot(labels.codes, len(labels.classes))

    def kernels(family: list[str], source: Matrix, points: Landmarks) -> dict[str, Candidate]:
        fits = fit_kernels(points, source[rows], targets, [KERNELS[name][1:] for name in family])
        return {name: _on(source, rows, fit) for name, fit in zip(family, fits, strict=True)}

    def trees(name: str) -> dict[str, Candidate]:
        trained = fit_trees(features.ranks, X[rows], labels.codes, name == "boosting", seed)
        return {name: _on(X, rows, trained)}

    jobs: list[Callable[[], dict[str, Candidate]]] = []
    jobs += [partial(trees, name) for name in TREES if name in names]
    if "mixture" in names:
        jobs.append(partial(_mixture, features, labels, seed))
    for seen in dict.fromkeys(KERNELS[name][0] for name in names if name in KERNELS):
        source, view = features.seen_as(seen)
        family = [name for name in KERNELS if name in names and KERNELS[name][0] == seen]
        jobs.append(partial(kernels, family, source, Landmarks.of(view, source[landmarks])))

    with use_threads(int(min(thread_count(), 1 + max(memory.room(), 0) / SIDE_BY_SIDE_BYTES))):
        results = map_blas_ranges(
            lambda at, _: jobs[at](), len(jobs), step=1, stage="fitting heads"
        )
    found = {name: candidate for result in results for name, candidate in result.items()}
    return {name: found[name] for name in names}


def _on(source: Matrix, rows: Array, trained: Trained) -> Candidate:
    return Candidate(source, trained.head, rows, trained.withheld)


def _mixture(features: Features, labels: Labels, seed: int) -> dict[str, Candidate]:
    """Its first guess is that of a kernel on the diffused rows."""
    X, smoothed, rows = features.space.X, features.smoothed, labels.rows
    size = np.clip(GUESSED_PER_CLASS * len(labels.classes), FEWEST_GUESSED, MOST_GUESSED)
    others = np.setdiff1d(sample_rows(X.shape[0], size, seed), rows)
    diffused, _ = features.seen_as("diffused")
    points = Landmarks.of(None, diffused[rows])
    among = points.kernels(diffused[rows], np.float64)("exponential")
    to_others = points.kernels(diffused[others])("exponential")
    targets = one_hot(labels.codes, len(labels.classes))

    def guess(kept: Array) -> Array:
        matrix, mean = among[kept][:, kept], targets[kept].mean(axis=0)
        matrix.flat[:: len(matrix) + 1] += GUESS_RIDGE
        loads = np.zeros(targets.shape, np.float32)
        loads[kept] = scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrix), targets[kept] - mean)
        return (to_others @ loads + mean).argmax(axis=1)

    seen = smoothed.view(X[rows]), smoothed.light[rows], labels.codes, smoothed.view(X[others])
    return {"mixture": _on(smoothed.light, rows, fit_mixture(*seen, guess, seed))}


def solved(member: Member, seed: int) -> Candidate:
    """A model of eq. 3, as a candidate."""
    labels, reached = member.labels, member.reached
    targets = one_hot(labels.codes, len(labels.classes))
    shares = targets.mean(axis=0)
    scores = (member.solve() / 2 + 0.5 - shares).astype(np.float32)
    # Few labels shift each class's scores by more than they shape them. Without that shift, this
    # is close to Poisson learning.
    shift = scores[reached].mean(axis=0) * (len(shares) / len(targets)) ** 0.5
    scores -= shift
    scores[~reached] = 0
    withheld = np.zeros_like(targets)
    if labels.counts.max() > 1:
        method = "auto" if member.system.exact_is_cheap() else "stochastic"
        own = member.leave_one_out(Request(method, seed=seed, decisions=False)).scores
        withheld[:] = own / 2 + 0.5 - shares_of_others(targets) - shift
        withheld[~own.any(axis=1)] = 0
    member.release(scores=True)
    return Candidate(scores, Given(), labels.rows, withheld)
