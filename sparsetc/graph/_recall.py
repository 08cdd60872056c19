"""How good an approximate search must be, and a sample that tells whether it is."""

from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.graph._exact import search_exact
from sparsetc.graph._task import Found, Task

DEFAULT_RECALL = 0.95
# Of the misses that a recall allows, the sample may have this share. With 512 queries the rest is
# about two standard errors at the default recall.
SAMPLE_MISSES = 0.8


@dataclass(frozen=True)
class Goal:
    """Reach `recall`; or `least_recall`, with the found neighbours within `stretch` of the true.

    Stretch is how much farther a row's found neighbours are than its true ones, as a mean share.
    A search that ends below the `promised` recall warns.
    """

    recall: float
    promised: float
    least_recall: float = 1.0
    stretch: float = 0.0
    n_queries: int = 512


def at_recall(recall: float) -> Goal:
    return Goal(1 - SAMPLE_MISSES * (1 - recall), recall)


# A neighbour that is all but as close as the true one serves a model as well: see docs/methods.md.
FOR_LABELS = Goal(0.96, promised=0.7, least_recall=0.7, stretch=0.01, n_queries=256)


class RecallSample:
    """Some of a task's queries, as `task`, and their exact neighbours."""

    def __init__(self, task: Task, goal: Goal, seed: int) -> None:
        self.task, self.goal = task.sample(goal.n_queries, seed), goal
        self.places = np.searchsorted(task.queries, self.task.queries)
        self.keys = search_exact(self.task)[1]

    def of(self, found: Found) -> Array:
        """The sample's squared distances, out of what was found for all queries."""
        return found[1][self.places]

    def recall(self, keys: Array) -> float:
        """The share of neighbours that are as near as the true last one. A tie is no miss."""
        return float(np.mean(keys <= self.keys[:, -1:]))

    def stretch(self, keys: Array) -> float:
        """A row counts for at most 1, which is also what missing its exact copies counts for."""
        found, true = np.sqrt(keys).sum(axis=1), np.sqrt(self.keys).sum(axis=1)
        with np.errstate(divide="ignore", invalid="ignore"):
            return float(np.where(found > true, np.minimum(found / true - 1, 1), 0).mean())

    def is_met(self, keys: Array, in_full: bool = False) -> bool:
        goal, recall = self.goal, self.recall(keys)
        return recall >= goal.recall or (
            not in_full and recall >= goal.least_recall and self.stretch(keys) <= goal.stretch
        )
