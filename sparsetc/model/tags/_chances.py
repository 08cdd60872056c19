"""`TagChances`: from scores to each tag's probability, and to the tags that a row is given."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, log_expit

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.saved import State, is_shaped, require
from sparsetc._runtime.threads import map_ranges
from sparsetc.model.tags._targets import UNKNOWN, USUAL_WEIGHTS, WEIGHT_PULL, Tags

SURVEYED_CELLS = 2_000_000
OFFSET_PULL = 16.0  # on each tag's own offset
LEAST_GIVEN = 0.3  # of a tag's expected rows, so that no rare tag is always answered "no"


@dataclass(frozen=True, eq=False)
class TagChances:
    """A logistic regression that all tags share, with an offset and a threshold for each."""

    weights: Array
    offsets: Array
    thresholds: Array

    @classmethod
    def of(cls, tags: Tags, withheld: Array, scores: Array) -> Self:
        """`scores` are those of all rows, whose expected F1 sets the thresholds."""
        weights, offsets = _fitted(tags, withheld)
        some = scores[sample_rows(len(scores), max(1000, SURVEYED_CELLS // tags.n_columns))]
        chances = cls(weights, offsets, offsets).probabilities(tags, some)
        varies = (tags.shares > 0) & (tags.shares < 1)
        counts = (LEAST_GIVEN * chances.sum(axis=0)).astype(int).clip(0, len(some) - 1)
        own = np.sort(chances, axis=0)[-1 - counts, np.arange(tags.n_columns)]
        # A tag whose rows all tie would otherwise be given to every one.
        own = np.where((chances >= own).sum(axis=0) <= 2 * (counts + 1), own, 1.0)
        shared = _best_threshold(chances[:, varies].ravel()) if varies.any() else 0.5
        return cls(weights, offsets, np.where(varies, np.minimum(shared, own), 0.5))

    @classmethod
    def from_state(cls, state: State, tags: Tags) -> Self:
        own = (is_shaped(state[name], "f", tags.n_columns) for name in ("offsets", "thresholds"))
        require(all(own) and is_shaped(state["weights"], "f", len(USUAL_WEIGHTS)), "calibration")
        return cls(state["weights"], state["offsets"], state["thresholds"])

    def probabilities(self, tags: Tags, scores: Array) -> Array:
        chances = np.empty(scores.shape, np.float32)
        constant, for_odds, for_scores = self.weights
        offsets = (constant + for_odds * tags.odds + self.offsets).astype(np.float32)
        slopes = (for_scores / tags.deviations).astype(np.float32)

        def fill(start: int, stop: int) -> None:
            expit(slopes * scores[start:stop] + offsets, out=chances[start:stop])

        map_ranges(fill, len(scores), step=max(1, 100_000 // tags.n_columns))
        # Nothing can be learnt of a tag that is never or always given, but how rare the other is.
        if (is_fixed := (tags.shares == 0) | (tags.shares == 1)).any():
            chances[:, is_fixed] = _smoothed_shares(tags)[is_fixed]
        if tags.are_exclusive:
            chances = chances.clip(1e-30)
            chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def chosen(self, tags: Tags, chances: Array) -> Array:
        if tags.are_exclusive:
            return np.asarray(np.arange(tags.n_columns) == chances.argmax(axis=1)[:, None])
        return np.asarray(chances >= self.thresholds.astype(np.float32))


def _smoothed_shares(tags: Tags) -> Array:
    return np.asarray((tags.counts + 0.5) / ((tags.values != UNKNOWN).sum(axis=0) + 1))


def _fitted(tags: Tags, withheld: Array) -> tuple[Array, Array]:
    from scipy.optimize import minimize

    rows, columns = tags.telling_cells()
    scores = withheld[rows, columns] / tags.deviations[columns]
    design = np.column_stack([np.ones(len(rows)), tags.odds[columns], scores])
    signs, size = 2.0 * tags.values[rows, columns] - 1, len(USUAL_WEIGHTS)
    start = np.append(USUAL_WEIGHTS, np.zeros(tags.n_columns))
    pulls = np.append(np.full(size, WEIGHT_PULL), np.full(tags.n_columns, OFFSET_PULL))

    def loss(parameters: Array) -> tuple[float, Array]:
        margins = signs * (design @ parameters[:size] + parameters[size:][columns])
        slopes, moved = -signs * expit(-margins), parameters - start
        gradient = np.append(slopes @ design, np.bincount(columns, slopes, tags.n_columns))
        return pulls @ moved**2 / 2 - log_expit(margins).sum(), gradient + pulls * moved

    # A higher score never makes its own tag less likely.
    bounds = [(0 if place == size - 1 else None, None) for place in range(len(start))]
    best = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return best[:size], best[size:]


def _best_threshold(chances: Array) -> float:
    """The one with the highest expected F1, which is half of that F1."""
    ordered = np.sort(chances)[::-1].astype(float)
    return float(np.max(ordered.cumsum() / (np.arange(1, len(ordered) + 1) + ordered.sum())))
