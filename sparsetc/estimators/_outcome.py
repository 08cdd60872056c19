"""What a fit leaves behind, and the decisions that follow from it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, row_blocks
from sparsetc.estimators._labels import Labels
from sparsetc.estimators._member import Member
from sparsetc.graph._graph import NeighborGraph
from sparsetc.selection._stacking import about

TILT = 1e-9  # marks the borrowed class of a row with zero scores, and adds no confidence


@dataclass(eq=False)
class Outcome:
    """The scores are a single member's own, or a blend of the members' by `weights`.

    `later` holds what is computed on first use, since scikit-learn forbids new attributes.
    """

    labels: Labels
    members: dict[str, Member]
    scores: Array
    reached: Array
    weights: dict[str, float] | None = None
    later: dict[str, Any] = field(default_factory=dict)
    offsets: Array = field(init=False)
    codes: Array = field(init=False)

    @property
    def width(self) -> int:
        """The most neighbours that any member uses."""
        return max(member.recipe.width for member in self.members.values())

    def active(self) -> list[Member]:
        return [m for name, m in self.members.items() if self.weights is None or self.weights[name]]

    def extend(self, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        parts = [member.extend(rows, neighbors) for member in self.active()]
        return parts[0] if self.weights is None else blend(parts, self.weights, self.labels)

    def decide(self) -> Array:
        """Each fitted row's best class; arbitrary where its scores are zero."""
        parts = (
            (self.scores[rows] + self.offsets).argmax(axis=1) for rows in row_blocks(self.scores)
        )
        codes = np.concatenate(list(parts)).astype(np.int32)
        codes[self.clamped()] = self.scores[self.clamped()].argmax(axis=1)
        return codes

    def clamped(self) -> Array:
        """The rows whose label not even the prior may overrule."""
        holds = all(np.isinf(member.recipe.C) for member in self.active())
        return self.labels.rows if holds else self.labels.rows[:0]

    def decisions(self, scores: Array, borrowed: Array) -> Array:
        """Scores whose largest is the class: shifted by the prior, or else the `borrowed` one."""
        decisions = scores + self.offsets
        blank = np.flatnonzero(~scores.any(axis=1))
        decisions[blank] = 0
        decisions[blank, borrowed[blank]] = TILT
        return decisions


def blend(parts: list[Array], weights: dict[str, float], labels: Labels) -> Array:
    """`parts` holds the scores of the members whose weight is not zero."""
    centre = 2 * labels.counts / len(labels.rows) - 1
    total = np.tile(centre.astype(np.result_type(*parts)), (len(parts[0]), 1))
    for part, weight in zip(parts, filter(None, weights.values()), strict=True):
        for rows in row_blocks(total):
            total[rows] += weight * about(part[rows], centre)
    return total
