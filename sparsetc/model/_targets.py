"""`Targets`: what is known of y, in the form that the predictors fit."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.linalg._system import Solution, System


class Targets(ABC):
    """The labelled `rows`, ascending, and their values as real columns.

    A predictor fits the columns and returns scores. What those mean is known only here. Labels that
    share a number in `groups` are withheld together. If that is None, each is withheld alone.
    """

    task: ClassVar[str]  # "classes", "number" or "tags"
    rows: Array
    groups: Array | None

    @property
    @abstractmethod
    def n_columns(self) -> int: ...

    @abstractmethod
    def columns(self) -> Array:
        """The labelled rows of the paper's y, of shape (n_labels, n_columns)."""

    @abstractmethod
    def responses(self) -> Array:
        """The same as float32, on the scale that the supervised predictors regress on."""

    @abstractmethod
    def baselines(self) -> tuple[Array, Array]:
        """What the `responses` are measured from: in scores, and in each label's withheld ones."""

    def patterns(self) -> list[tuple[Array, Array]]:
        """Positions of labels, and the columns that are known for just those."""
        return [(np.arange(len(self.rows)), np.arange(self.n_columns))]

    @property
    @abstractmethod
    def can_be_fitted(self) -> bool: ...

    @property
    @abstractmethod
    def usable(self) -> Array:
        """A mask of the labels that can be withheld without changing the problem."""

    @property
    @abstractmethod
    def are_enough(self) -> bool:
        """Whether the loss on withheld labels says anything of the other rows."""

    @abstractmethod
    def subset(self, positions: Array) -> Self: ...

    @abstractmethod
    def renumbered(self, rows: Array) -> Self:
        """The same targets in a space of only these ascending rows, which hold every label."""

    @abstractmethod
    def sample(self, size: int, seed: int) -> Self:
        """About `size` of the labels, which stand for all."""

    def folds(self, n_folds: int, seed: int) -> Array:
        """Each label's fold for cross-validation; −1 for one that is not `usable`."""
        return np.where(self.usable, self.random_folds(n_folds, seed), -1)

    def random_folds(self, n_folds: int, seed: int) -> Array:
        """A fold for every label, by its group alone."""
        units = self.units
        return np.random.default_rng(seed).permutation(units.max(initial=-1) + 1)[units] % n_folds

    @cached_property
    def units(self) -> Array:
        """For each label a number from 0 up, shared by those that are withheld together."""
        if self.groups is None:
            return np.arange(len(self.rows))
        return np.unique(self.groups, return_inverse=True)[1]

    def in_groups(self, groups: Array | None) -> Self:
        return self if groups is self.groups else replace(cast(Any, self), groups=groups)

    def groups_at(self, positions: Array) -> Array | None:
        return None if self.groups is None else self.groups[positions]

    @abstractmethod
    def solve(self, system: System, start: Array | None, *, until_settled: bool) -> Solution:
        """Eq. 3 for the `columns`. `until_settled` is true under tol="auto"."""

    @abstractmethod
    def loss(self, scores: Array, offsets: Array | float = 0.0) -> float:
        """The mean loss of these scores for the labelled rows, once `offsets` are added."""
