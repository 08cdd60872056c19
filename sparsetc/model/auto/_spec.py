"""`CandidateSpec`: a row of the table of candidates, and how such rows are fitted."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial
from typing import Any, NamedTuple, TypeAlias

from sparsetc._runtime import memory
from sparsetc._runtime.threads import at_most_threads, map_blas_ranges
from sparsetc.model._space import NO_VIEW, Space
from sparsetc.model.predictors._base import Predictor
from sparsetc.model.predictors._supervised import RowsOf
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points, Representations

SIDE_BY_SIDE_BYTES = 500e6  # of room, for each further candidate that is fitted at once

# From the training data, the points that it reads and each name's options, to those predictors.
Builder: TypeAlias = Callable[[Training, Any, dict[str, Any]], dict[str, Predictor]]


class Trial(Enum):
    """How a candidate is made cheap enough to be tried."""

    IN_FULL = auto()  # it is fitted once, to all that it can afford
    FEW_LABELS = auto()  # it is fitted once, to the judged labels
    FEW_LABELS_FIRST = auto()  # the same; and again to more labels if it earns a share
    AFTER_SCOUT = auto()  # as FEW_LABELS_FIRST, if the scout shows that single columns matter
    FEW_ROWS_FIRST = auto()  # on a sample of the rows; and again on all if it earns a share


@dataclass(frozen=True)
class Cost:
    """What a kind of candidate takes.

    It needs `least_share` of the pool to be worth scoring many rows; with `is_shared`, those that
    read the same points earn that together. Candidates are fitted side by side, one on each
    thread, the highest `effort` first. One without an `effort` has all threads to itself.
    """

    trial: Trial
    least_share: float = 0.08
    effort: int | None = None
    is_shared: bool = False


@dataclass(frozen=True, eq=False)
class CandidateSpec:
    """One candidate of the default. Its `name` is unique in its table.

    `prior` is its weight before any label has judged it. It is tried where `takes(space, targets)`.
    Rows with the same `build` and `reads` are built by one call, which gets the `options` of each.
    `reads` gives the points that it learns from. It is fitted to all rows where
    `is_required(space, targets)`, whatever its trial says, after `prepare(training, options)`.
    """

    name: str
    prior: float
    cost: Cost
    takes: Callable[[Space, Any], bool]
    build: Builder
    reads: Callable[[Representations], Points] | None = None
    options: Any = None
    is_required: Callable[[Space, Any], bool] = lambda space, targets: False
    prepare: Callable[[Training, Any], object] = lambda training, options: None


class Candidate(NamedTuple):
    """A row of the table, in one view. Hints and edges belong to `NO_VIEW`."""

    view: str
    spec: CandidateSpec

    @property
    def name(self) -> str:
        """Its key in `weights_`."""
        return self.spec.name if self.view == NO_VIEW else f"{self.view}/{self.spec.name}"


def view_shares(shares: dict[str, float]) -> dict[str, float]:
    """Each view's share of the pool, from those of the candidates by name."""
    totals: dict[str, float] = defaultdict(float)
    for name, share in shares.items():
        totals[name.rpartition("/")[0]] += share
    return dict(totals)


def singly(fit: Callable[[Training, Any], Predictor]) -> Builder:
    """The builder for candidates that share no work.

    The second argument of `fit` is the points if the spec `reads` any, and otherwise its `options`.
    """

    def build(training: Training, points: Any, options: dict[str, Any]) -> dict[str, Predictor]:
        return {name: fit(training, points or own) for name, own in options.items()}

    return build


def fit_candidates(
    specs: Sequence[CandidateSpec], training_of: Callable[[CandidateSpec], Training]
) -> dict[CandidateSpec, Predictor]:
    """The predictors, in the order of `specs`. A builder may leave out one that is of no use."""
    families: dict[Hashable, list[CandidateSpec]] = defaultdict(list)
    for spec in sorted(specs, key=lambda spec: -(spec.cost.effort or 0)):
        families[spec.build, spec.reads].append(spec)
    found, jobs = dict[str, Predictor](), []
    for family in families.values():
        first, training = family[0], training_of(family[0])
        # Representations are made here, on all threads, and not by whichever job comes first.
        points = first.reads and first.reads(training.space.representations)
        if points and points.source is training.space.X:
            points = points._replace(source=RowsOf(training.space))
        job = partial(first.build, training, points, {spec.name: spec.options for spec in family})
        if first.cost.effort is None:
            found |= job()
        else:
            jobs.append(job)
    with at_most_threads(1 + max(memory.room(), 0) / SIDE_BY_SIDE_BYTES):
        stage = "fitting the candidates" if jobs else None
        for result in map_blas_ranges(lambda at, _: jobs[at](), len(jobs), step=1, stage=stage):
            found |= result
    return {spec: found[spec.name] for spec in specs if spec.name in found}
