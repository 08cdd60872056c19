"""`Predictor`: anything that has learnt to score the rows of a space."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from sparsetc._runtime.matrix import Array, Matrix, stored_like
from sparsetc._runtime.saved import State
from sparsetc._runtime.threads import map_blas_ranges
from sparsetc.graph._graph import NeighborGraph, edges_of
from sparsetc.model._space import Space
from sparsetc.model._targets import Targets
from sparsetc.model.representations._representations import N_NEIGHBORS
from sparsetc.regularizers._alpha import local_weights
from sparsetc.regularizers._base import weighted_scores
from sparsetc.selection._leave_one_out import LeaveOneOut, Request

ROWS_PER_BLOCK = 1024  # Python's part is then small, and their kernel values stay in the cache

KINDS: dict[str, type["Predictor"]] = {}


class Withheld(NamedTuple):
    """For each of the ascending labelled `rows`, its scores from a fit without its label."""

    rows: Array
    scores: Array


class Convergence(NamedTuple):
    converged: bool = True
    n_iter: int = 1

    @classmethod
    def of_all(cls, predictors: Iterable["Predictor"]) -> Self:
        parts = [each.convergence for each in predictors]
        return cls(all(each.converged for each in parts), max(each.n_iter for each in parts))


class Predictor(ABC):
    """Scores have a column for each of the targets' columns. Zero is no evidence either way.

    A class that can be saved names its `kind`, as in ``class Trees(Predictor, kind="trees")``.
    """

    kind: ClassVar[str]
    has_leave_one_out: ClassVar[bool] = True

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind:
            cls.kind, KINDS[kind] = kind, cls

    @abstractmethod
    def scores(self, rows: Array | slice) -> Array:
        """The scores of a block of the fitted rows. For many, see `scores_in_blocks`."""

    @abstractmethod
    def cross_validate(self) -> Withheld:
        """The withheld scores of every label that it has learnt from."""

    def withheld(self, rows: Array) -> Array:
        """The scores of these labelled rows, each without its own label."""
        own = self.cross_validate()
        if np.array_equal(rows, own.rows):
            return own.scores
        seen = np.isin(rows, own.rows)
        scores = np.empty((len(rows), own.scores.shape[1]), np.float32)
        scores[seen] = own.scores[np.searchsorted(own.rows, rows[seen])]
        scores[~seen] = scores_in_blocks(self, rows[~seen])
        return scores

    def leave_one_out(self, request: Request) -> LeaveOneOut:
        """The withheld scores, as users get them. A solve adds the diagonal m_ii of (R + C)⁻¹."""
        return without_diagonal(self.cross_validate())

    def predict(self, space: Space, rows: Matrix, neighbors: NeighborGraph | None) -> Array:
        """The scores of new rows; unless overridden, by eq. 13 from those of their neighbours."""
        assert neighbors is not None
        edges = edges_of(neighbors, space.n_rows)
        weights = local_weights(space.X, stored_like(rows, space.X), edges, 1.0, relative=True)
        return weighted_scores(weights, self.scores(slice(None))).astype(np.float64)

    @property
    def is_inductive(self) -> bool:
        """Whether it predicts from a new row's own values.

        If not, the default's pool keeps only its scores, and so it need not be able to be saved.
        """
        return False

    @property
    def n_neighbors(self) -> int:
        """How many neighbours `predict` needs for each row."""
        return N_NEIGHBORS

    @property
    def views(self) -> set[str]:
        """The views that it reads."""
        return set()

    @property
    def keeps_labels(self) -> bool:
        """Whether a given label must stay its row's class."""
        return False

    @property
    def surest_score(self) -> float:
        """The size beyond which a class's score is no further evidence."""
        return np.inf

    @property
    def convergence(self) -> Convergence:
        return Convergence()

    def state(self) -> State:
        """What a model file holds of it: arrays and plain values, by name.

        The key `kind` is taken. `members` is for a dict of predictors, `view` for the view whose
        space those read, and `regularizer` for a regularizer.
        """
        raise TypeError(f"a {type(self).__name__} is not saved")

    @classmethod
    def from_state(cls, state: State, space: Space, targets: Targets) -> Self:
        """The predictor whose `state` this is. Raises ValueError if it does not suit the space."""
        raise TypeError(f"a {cls.__name__} is not saved")


def without_diagonal(withheld: Withheld) -> LeaveOneOut:
    unknown, sure = np.full(len(withheld.rows), np.nan), np.zeros(len(withheld.rows), bool)
    return LeaveOneOut(withheld.rows, withheld.scores, np.nan, unknown, unknown, sure)


def scores_in_blocks(predictor: Predictor, rows: Array | int, dtype: Any = np.float32) -> Array:
    """The scores of these fitted rows, or of all if `rows` is their number."""
    shape = rows if isinstance(rows, int) else len(rows), predictor.scores(slice(1)).shape[1]
    if isinstance(rows, int):
        return add_in_blocks(predictor.scores, np.zeros(shape, dtype), "scoring the rows")
    return add_in_blocks(lambda block: predictor.scores(rows[block]), np.zeros(shape, dtype))


def add_in_blocks(values: Callable[[slice], Array], out: Array, stage: str | None = None) -> Array:
    """`out`, after adding `values(block)` to each block of its rows, on all threads."""

    def add(start: int, stop: int) -> None:
        out[start:stop] += values(slice(start, stop))

    map_blas_ranges(add, len(out), step=ROWS_PER_BLOCK, stage=stage)
    return out
