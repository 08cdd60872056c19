"""`Fit`: a fitted model. It is all that the layers above see of one."""

from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime.grouping import ranks_within
from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc.graph._index import Index
from sparsetc.model._blend import Blend, stacked, withheld_by
from sparsetc.model._core import AllRows, Core
from sparsetc.model._decisions import Decided, is_informed
from sparsetc.model._features import N_NEIGHBORS, Features
from sparsetc.model._labels import Labels
from sparsetc.model._member import Member
from sparsetc.model._novelty import Novelty
from sparsetc.model._panel import Panel
from sparsetc.model._poisson import PoissonMember, withheld_on_folds
from sparsetc.model._space import Space
from sparsetc.selection import _calibration
from sparsetc.selection._confidence import Confidence
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, error_of

STAND_INS = 6  # for each class; two in each of novelty's folds


@dataclass(eq=False)
class Fit:
    """The scores are a single member's own, a `blend` of the members', or those of a `panel`.

    `loo_error` is set by `AutoClassifier` alone, and is NaN where the labels are too few. The
    `known_` fields hold what their methods have computed; the withheld scores and
    the calibration are saved. A version 1 file keeps its `plain_softmax` for probabilities.
    With a `core`, the space holds only some of the user's rows.
    """

    space: Space
    labels: Labels
    seed: int
    members: dict[str, Member]
    blend: Blend | None
    scores: Array
    reached: Array
    decided: Decided
    panel: Panel | None = None
    loo_error: float | None = None
    known_withheld: Array | None = None
    known_temperature: float | None = None
    known_distributions: Array | None = None
    known_votes: Array | None = None
    known_features: Features | None = None
    known_confidence: Confidence | None = None
    known_novelty: Novelty | None = None
    plain_softmax: bool = False
    core: Core | None = None

    def __getstate__(self) -> dict[str, object]:
        # These are large, and only caches.
        return vars(self) | dict.fromkeys(("known_features", "known_novelty"))

    @property
    def active(self) -> list[Member]:
        return active_members(self.members, self.blend)

    @property
    def width(self) -> int:
        """The neighbours that a new row needs."""
        widths = [Panel.width] if self.panel else [m.recipe.width for m in self.members.values()]
        return min(max(widths), self.space.n_rows - 1)

    @property
    def converged(self) -> bool:
        return self.panel.converged if self.panel else all(m.converged for m in self.active)

    @property
    def n_iter(self) -> int:
        if self.panel:
            return self.panel.n_iter
        return max(member.solution.n_iter for member in self.active if member.solution)

    @property
    def has_leave_one_out(self) -> bool:
        return not any(isinstance(member, PoissonMember) for member in self.active)

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        """Eq. 24, with the error under the prior."""
        labels = self.labels
        if self.blend is None and self.panel is None:
            result = self.active[0].leave_one_out(request)
        else:
            scores = self.known_withheld
            if scores is None or (request.method != "auto" and self.blend):
                parts = [withheld_by(member, request) for member in self.members.values()]
                scores = stacked(parts, labels, self.seed).scores
            unknown, sure = np.full(len(scores), np.nan), np.zeros(len(scores), bool)
            result = LeaveOneOut(labels.rows, scores, np.nan, unknown, unknown, sure)
        return replace(result, error=error_of(result.scores, labels.codes, self.decided.offsets))

    def withheld(self) -> Array:
        """Leave-one-out scores that are good enough to learn from."""
        if self.known_withheld is None and not self.has_leave_one_out:
            self.known_withheld = withheld_on_folds(self.active[0], self.seed)
        if self.known_withheld is None:
            request = Request(seed=self.seed, decisions=False)
            self.known_withheld = self.leave_one_out(request).scores
        return self.known_withheld

    def temperature(self) -> float:
        """What decisions are divided by in the softmax."""
        if self.known_temperature is None:
            temperature = _calibration.usual_temperature(self.scores)
            if self.has_leave_one_out or not self.plain_softmax:
                shifted, codes = self._lessons()
                if len(codes):
                    temperature = _calibration.fit_temperature(shifted, codes, temperature)
            self.known_temperature = temperature
        return self.known_temperature

    def confidence(self) -> Confidence:
        if self.known_confidence is None:
            shifted, codes = self._lessons()
            self.known_confidence = Confidence.of(shifted / self.temperature(), codes)
        return self.known_confidence

    def _lessons(self) -> tuple[Array, Array]:
        """The withheld decisions and the classes of the labels that calibration can learn from."""
        # A class's only label is always missed, which says nothing of the unlabelled rows.
        usable = is_informed(self.withheld()) & self.labels.usable
        return self.withheld()[usable] + self.decided.offsets, self.labels.codes[usable]

    def probabilities(self, decisions: Array) -> Array:
        if self.plain_softmax:
            return _calibration.probabilities(decisions, self.temperature())
        confidence, chances = self.confidence(), np.empty(decisions.shape)
        for rows in row_blocks(decisions):
            chances[rows] = confidence.probabilities(decisions[rows] / self.temperature())
        return chances

    def novelty(self) -> Novelty:
        if self.known_novelty is None:
            space, links = self.space, self.known_features and self.known_features.links
            if space.graph is None:
                index = Index(space.X, space.metric, self.seed)
                space = Space(space.X, index.graph(N_NEIGHBORS), space.metric, index)
            labels = self.labels if space.hints is None else _with_surest(self.labels, self.scores)
            novelty = Novelty.of(space, links, labels, self.scores, self.reached)
            self.known_novelty = replace(novelty, labelled=self.labels.rows)
        return self.known_novelty

    def decisions(self, rows: Array | slice) -> Array:
        """For fitted rows, values whose largest is the class."""
        decided = self.decided
        return decided.shifted(self.scores[rows], decided.informed[rows], decided.codes[rows])

    @property
    def all_rows(self) -> "Fit | AllRows":
        """What has `scores`, `reached` and `decided` for every row that the user gave."""
        return (self.core and self.core.results) or self

    def numbered(self, rows: Array) -> Array:
        """Fitted rows, as positions among all that the user gave."""
        return self.core.rows[rows] if self.core else rows

    def distributions(self) -> Array:
        """The probabilities of `all_rows`."""
        if self.known_distributions is None:
            scores, decided = self.all_rows.scores, self.all_rows.decided
            decisions = decided.shifted(scores, decided.informed, decided.codes)
            clamped = clamped_rows(self.active)
            places = clamped if self.all_rows is self else self.numbered(clamped)
            decisions[places] = self.scores[clamped]
            self.known_distributions = self.probabilities(decisions)
        return self.known_distributions


def _with_surest(labels: Labels, scores: Array) -> Labels:
    """Where hints do the labels' work, a sample of each class's surer half stands in for them."""
    codes = scores.argmax(axis=1)
    is_sure = ranks_within(codes, scores.max(axis=1)) < np.bincount(codes)[codes] / 2
    rows = np.flatnonzero(is_sure & (labels.counts[codes] < STAND_INS))
    luck = np.random.default_rng(0).random(len(rows))
    rows = np.union1d(labels.rows, rows[ranks_within(codes[rows], luck) < STAND_INS])
    codes[labels.rows] = labels.codes
    return Labels(labels.classes, rows, codes[rows])


def active_members(members: dict[str, Member], blend: Blend | None) -> list[Member]:
    return [member for name, member in members.items() if blend is None or blend.weights[name]]


def clamped_rows(active: list[Member]) -> Array:
    """The rows whose label nothing may overrule."""
    is_clamped = active and all(np.isinf(member.recipe.C) for member in active)
    return active[0].labels.rows if is_clamped else np.empty(0, np.intp)
