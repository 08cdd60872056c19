"""`Blend`: several members' scores, weighted by stacking their leave-one-out scores."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array, row_blocks
from sparsetc.model._labels import Labels
from sparsetc.model._member import Member
from sparsetc.selection._leave_one_out import Request
from sparsetc.selection._stacking import Stack, about, stack

FEWEST_LABELS = 3  # in the median class; with fewer, leaving one out changes the problem


@dataclass(frozen=True)
class Blend:
    """Each member's coefficient and its part in the result, and the labels changed since then."""

    weights: dict[str, float]
    shares: dict[str, float]
    n_changes: int = 0

    def of(self, parts: list[Array], labels: Labels) -> Array:
        """The blended scores. `parts` holds those of the members whose weight is not zero."""
        centre = 2 * labels.counts / len(labels.rows) - 1
        total = np.tile(centre.astype(np.result_type(*parts)), (len(parts[0]), 1))
        for part, weight in zip(parts, filter(None, self.weights.values()), strict=True):
            for rows in row_blocks(total):
                total[rows] += weight * about(part[rows], centre)
        return total


def has_enough_labels(labels: Labels) -> bool:
    return bool(np.median(labels.counts) >= FEWEST_LABELS)


def withheld_by(member: Member, request: Request) -> Array:
    """A member's leave-one-out scores. A global model's own scores wait until they are wanted."""
    if member.solution is None and not member.is_global:
        member.solve()
    withheld = member.leave_one_out(request).scores
    member.release()
    return withheld


def stacked(withheld: list[Array], labels: Labels, seed: int) -> Stack:
    usable = labels.usable & has_enough_labels(labels)
    return stack(withheld, labels.targets(), usable, seed)
