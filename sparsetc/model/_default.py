"""The learner of `AutoClassifier()`: audition the candidates, and pool those that earn a weight."""

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, sample_rows
from sparsetc._runtime.threads import blas_threads, side_by_side
from sparsetc.heads._head import Head, in_blocks
from sparsetc.heads._kernels import KernelHead
from sparsetc.model._advisers import Advisers, with_stand_ins
from sparsetc.model._audition import SAMPLED_ROWS, Audition, at_unit_spread, audition
from sparsetc.model._blend import has_enough_labels
from sparsetc.model._candidates import (
    KERNELS,
    MOST_JUDGED,
    SOLVED,
    TREES,
    Candidate,
    fit_heads,
    solved,
    trained_labels,
)
from sparsetc.model._decisions import Decided
from sparsetc.model._features import N_NEIGHBORS, Features
from sparsetc.model._fit import Fit
from sparsetc.model._labels import Labels
from sparsetc.model._learner import Learner
from sparsetc.model._member import Member, Recipe
from sparsetc.model._panel import Panel
from sparsetc.model._prior import class_shares
from sparsetc.model._space import Space
from sparsetc.selection._leave_one_out import error_of
from sparsetc.selection._pooling import Pool, cross_pooled

# The shares that earn a pass over many rows, in step with its cost. Fewer rows ask for less.
LEAST_SHARE, LEAST_TREE_SHARE, MANY_ROWS = 0.08, 0.3, 60_000
LEAST_SOLVED_SHARE = 0.15
SMOOTHED_REACH = 800  # rows for each label; beyond it, only a solve carries the labels far enough
DENSE_LABELS = 0.05  # of the rows; most then have a label among their neighbours

# Peak bytes beside X, as measured: see docs/performance.md.
BYTES_PER_ROW, BYTES_PER_SCORE, BYTES_PER_LABEL_SCORE = 1700, 20, 100
BYTES_PER_JUDGED_SCORE, BYTES_PER_KERNEL_VALUE = 150, 45


@dataclass(frozen=True)
class DefaultLearner(Learner):
    def recipes(self) -> dict[str, Recipe]:
        return SOLVED

    def check_edges_are_used(self) -> None:
        """Its own candidates follow them."""

    def memory_needed(self, n_rows: int, n_classes: int, n_labels: int = 0) -> float:
        judged = min(n_labels, max(MOST_JUDGED, n_classes))
        per_class = BYTES_PER_SCORE * n_rows + BYTES_PER_LABEL_SCORE * n_labels
        # The kernels are gone before the judged scores are pooled.
        work = judged * max(BYTES_PER_KERNEL_VALUE * judged, BYTES_PER_JUDGED_SCORE * n_classes)
        return float(BYTES_PER_ROW * n_rows + per_class * n_classes + work)

    @blas_threads(1)  # they gain nothing beside ours, and their number would change the rounding
    def solve(self, space: Space, labels: Labels, seed: int, last: Fit | None) -> Fit:
        features = (last and last.known_features) or Features(space)
        advisers = Advisers.of(features, labels)
        if len(labels.rows) == 0:
            panel, withheld = _hints_alone(advisers), np.empty((0, len(labels.classes)))
        else:
            taught = with_stand_ins(labels, advisers.trusted[1]) if advisers.forms else labels
            panel, withheld = self._pooled(features, taught, advisers, labels, seed)
            withheld = withheld[np.searchsorted(taught.rows, labels.rows)]
        scores = panel.add_heads(space.X, panel.on_graph.copy())
        reached = _reached(features, labels)
        scores[~reached] = 0
        prior = class_shares(self.class_prior, labels.classes)
        decided = Decided.of(space, labels, scores, prior, labels.rows[:0])
        fit = Fit(space, labels, seed, {}, None, scores, reached, decided, panel)
        is_known = has_enough_labels(labels)
        error = error_of(withheld, labels.codes, decided.offsets) if is_known else np.nan
        return replace(fit, loo_error=error, known_withheld=withheld, known_features=features)

    def _pooled(
        self, features: Features, labels: Labels, advisers: Advisers, given: Labels, seed: int
    ) -> tuple[Panel, Array]:
        """The panel, and its withheld logits. `labels` are those `given`, with any stand-ins."""
        space = features.space
        solvable = {} if space.X is None else SOLVED
        spare = {name: Member(recipe, space, labels) for name, recipe in solvable.items()}
        if spare and space.n_rows > MANY_ROWS:  # ordering a graph takes only one core
            systems = [
                partial(getattr, spare[name], "system") for name in _beyond_trial(space, labels)
            ]
            side_by_side(lambda: features.walk, *systems)
        trial = audition(features, labels, advisers, seed)
        candidates, members = _finalists(trial, features, spare, labels, seed)

        withheld = {name: each.withheld_at(labels.rows) for name, each in candidates.items()}
        samples = {name: each.at(trial.sample) for name, each in candidates.items()}

        def pooled(names: list[str]) -> tuple[dict[str, float], Array, Pool, Array]:
            scaled, gains, usual = at_unit_spread(
                [withheld[name] for name in names],
                [samples[name] for name in names],
                {name: trial.prior[name] for name in names},
            )
            arguments = labels.codes, labels.usable, labels.log_shares, usual, seed
            pool, logits = cross_pooled(scaled, *arguments)
            parts = (pool.weights / pool.weights.sum()).tolist()
            return dict(zip(names, parts, strict=True)), gains, pool, logits

        shares, gains, pool, logits = pooled(list(candidates))
        if space.n_rows > MANY_ROWS:  # a finalist may have lost its share, and with it its pass
            kept = {*_earning(shares, space.n_rows), *members}
            candidates = {name: each for name, each in candidates.items() if name in kept}
            shares, gains, pool, logits = pooled(list(candidates))

        advisers.overruled(given)
        on_graph = np.tile(np.float32(pool.tilt) * labels.log_shares, (space.n_rows, 1))
        heads = []
        for source, weight, head in _merged(list(candidates.values()), pool.weights * gains):
            if source is space.X:
                heads.append((weight, head))
            else:
                in_blocks(lambda rows: weight * head.scores(rows), source, None, on_graph)  # noqa: B023
        solutions = [m.solution for name, m in members.items() if shares[name] and m.solution]
        panel = Panel(
            dict.fromkeys(trial.shares, 0.0) | shares,
            heads,
            on_graph,
            all(solution.converged for solution in solutions),
            max((solution.n_iter for solution in solutions), default=1),
        )
        return panel, logits


def _hints_alone(advisers: Advisers) -> Panel:
    name, scores = advisers.trusted
    gain = Pool.usual(np.ones(1), scores[None, sample_rows(len(scores), SAMPLED_ROWS)]).weights[0]
    shares = dict.fromkeys(advisers.forms, 0.0) | {name: 1.0}
    return Panel(shares, [], np.float32(gain) * scores, True, 1)


def _finalists(
    trial: Audition, features: Features, spare: dict[str, Member], labels: Labels, seed: int
) -> tuple[dict[str, Candidate], dict[str, Member]]:
    """The candidates that earned their cost, fitted to all rows and to more of the labels."""
    space, judged = features.space, trial.judged
    earning = _earning(trial.shares, space.n_rows)
    candidates = {name: trial.candidates[name] for name in earning if name not in SOLVED}
    if len(labels.rows) > len(judged.rows) and space.X is not None:
        trained = trained_labels(labels, judged.rows, seed)
        names = [name for name in candidates if name in (*KERNELS, *TREES)]  # no others gain
        candidates |= fit_heads(names, features, trained, judged.rows, seed)

    members = {name: member for name, member in trial.members.items() if name in earning}
    candidates |= {name: trial.candidates[name] for name in members}
    for name, member in spare.items() if not trial.members else ():
        if trial.shares[name] >= LEAST_SOLVED_SHARE or name in _beyond_trial(space, labels):
            members[name], candidates[name] = member, solved(member, seed)
    if not candidates:  # no solve earned enough, and no head anything
        candidates = {"smoothed": trial.candidates["smoothed"]}
    return candidates, members


def _earning(shares: dict[str, float], n_rows: int) -> list[str]:
    by_view: dict[str, float] = defaultdict(float)  # kernels on one view share most of their cost
    for name, share in shares.items():
        by_view[_view(name)] += share
    strictness = np.clip((n_rows / MANY_ROWS) ** 2, 0.05, 1)

    def earns(name: str) -> bool:
        least = strictness * (LEAST_TREE_SHARE if name in TREES else LEAST_SHARE)
        return shares[name] > 1e-3 and by_view[_view(name)] >= least

    return list(filter(earns, shares)) or [max(shares, key=shares.__getitem__)]


def _beyond_trial(space: Space, labels: Labels) -> list[str]:
    """The solves whose worth a trial on a few rows and labels cannot show."""
    n_labels = len(labels.rows)
    if n_labels > MOST_JUDGED and n_labels >= DENSE_LABELS * space.n_rows:
        return ["local-linear"]
    # The solve costs little beside the rows that a core is to label.
    return ["laplacian"] if space.is_core or space.n_rows > SMOOTHED_REACH * n_labels else []


def _view(name: str) -> str:
    return KERNELS[name][0] if name in KERNELS else name


def _merged(candidates: list[Candidate], weights: Array) -> list[tuple[Matrix, float, Head]]:
    """Each head with its source and its weight. Kernels on the same landmarks become one."""
    merged: dict[int, tuple[Matrix, float, Head]] = {}
    for candidate, weight in zip(candidates, weights.tolist(), strict=True):
        head = candidate.head
        if weight and isinstance(head, KernelHead):
            total, earlier = head.times(weight), merged.get(id(head.landmarks))
            if earlier and isinstance(earlier[2], KernelHead):
                total = total.plus(earlier[2])
            merged[id(head.landmarks)] = candidate.source, 1.0, total
        elif weight:
            merged[id(candidate)] = candidate.source, weight, head
    return list(merged.values())


def _reached(features: Features, labels: Labels) -> Array:
    """Copies isolate rows without setting them apart from the rest, so the heads serve them."""
    served = features.space.among_copies(N_NEIGHBORS) & (features.space.X is not None)
    served[labels.rows] = True
    if features.space.hints is not None:
        served |= features.space.hints.evidence.any(axis=1)
    return features.reached_from(np.flatnonzero(served))
