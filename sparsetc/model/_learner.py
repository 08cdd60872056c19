"""`Learner`: an estimator's parameters, checked, and the way from X and y to a `Fit`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import in_metric
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import NotConvergedWarning, UnreachedRowsWarning, warn
from sparsetc.graph._index import Index
from sparsetc.graph._spot_check import warn_if_mismatched
from sparsetc.linalg._system import DENSE_ROWS
from sparsetc.model._fit import BaseFit
from sparsetc.model._groups import label_groups, read_groups
from sparsetc.model._input_checks import warn_of_index, warn_of_units
from sparsetc.model._space import Hints, Space, unsearched_space
from sparsetc.model._targets import Targets
from sparsetc.model._views import JOINT
from sparsetc.model.predictors._recipe import Recipe, follows_edges

T = TypeVar("T", bound=Targets)
F = TypeVar("F", bound=BaseFit)

# Peak bytes beside X, as measured: see docs/performance.md.
BYTES_PER_EDGE, BYTES_PER_MODEL_EDGE, BYTES_PER_ROW, BYTES_PER_SCORE = 12, 32, 700, 8
BYTES_PER_LABEL_SCORE, BYTES_PER_DENSE_VALUE, BYTES_PER_LINK = 32, 16, 32


@dataclass(frozen=True)
class Learner(ABC, Generic[T, F]):
    """It fits targets of the type T, and makes a fit of the type F."""

    single_model: ClassVar[str] = "TransductiveClassifier"  # the estimator that takes a solver

    metric: str

    @property
    @abstractmethod
    def recipes(self) -> list[Recipe]:
        """Every model of eq. 3 that a fit may solve."""

    @abstractmethod
    def solve(self, space: Space, labels: T, seed: int, last: F | None) -> F:
        """The fit. `last` is one of other labels in the same space, whose work may be reused."""

    def check_edges_are_used(self) -> None:
        if not any(follows_edges(recipe.regularizer) for recipe in self.recipes):
            raise InputError(
                "this model fits rows by their neighbours in X, and would ignore a graph's edges; "
                "use AutoClassifier, PoissonClassifier or a Laplacian"
            )

    @property
    def n_neighbors(self) -> int:
        """How many the search must find for each row; 0 if no model needs a graph."""
        return max(recipe.n_neighbors for recipe in self.recipes)

    def memory_needed(self, n_rows: int, n_classes: int, n_labels: int = 0) -> float:
        """The peak bytes of a fit, beside X."""
        widths = [min(recipe.n_neighbors, n_rows - 1) for recipe in self.recipes]
        per_model = (BYTES_PER_MODEL_EDGE * k + BYTES_PER_ROW * (k > 0) for k in widths)
        scores = BYTES_PER_SCORE * n_classes * len(widths)
        per_label = BYTES_PER_LABEL_SCORE * n_classes * len(widths)
        per_row = BYTES_PER_EDGE * max(widths) + sum(per_model) + scores
        dense = BYTES_PER_DENSE_VALUE * n_rows**2 if n_rows <= DENSE_ROWS else 0
        return float(n_rows) * per_row + float(n_labels) * per_label + dense

    def space_of(self, X: Any, graph: Any) -> Space:
        return unsearched_space(X, graph, self.metric)

    def check(
        self, X: Any, y: Any, graph: Any, hints: Any = None, groups: Any = None
    ) -> tuple[Space, T]:
        """The space, not yet searched, and the labels, after every check that needs no search."""
        space = self.space_of(X, graph)
        if space.network:
            self.check_edges_are_used()
        if space.n_rows < 2:
            raise InputError(f"fitting needs at least 2 rows, got n_samples={space.n_rows}")
        for beside in (hints, groups):
            if beside is not None:
                warn_of_index(X, beside)
        groups = None if groups is None else read_groups(groups, space.n_rows)
        hints, labels = self.read_targets(y, hints, space.n_rows)
        if labels is not y:
            warn_of_index(X, y)
        return replace(space, hints=hints, groups=groups), labels

    @abstractmethod
    def read_targets(self, y: Any, hints: Any, n_rows: int) -> tuple[Hints | None, T]: ...

    @abstractmethod
    def fate_of_unreached(self, space: Space) -> str: ...

    def bytes_for(self, space: Space, labels: T) -> float:
        n_bytes = self.memory_needed(space.n_rows, labels.n_columns, len(labels.rows))
        return n_bytes + BYTES_PER_LINK * (space.network.adjacency.nnz if space.network else 0)

    def search(self, space: Space, labels: T, seed: int, names: Any = None) -> Space:
        """The space that `check` gave, in its metric and with a graph. `names` are X's columns."""
        require_memory(
            self.bytes_for(space, labels),
            f"fitting {space.n_rows:,} rows, with {min(self.n_neighbors, space.n_rows - 1):,} "
            f"neighbours and {labels.n_columns:,} classes,",
            "use fewer neighbours or fewer rows",
        )

        def searched(view: str, own: Space) -> Space:
            if space.views is None:
                warn_of_units(own.X, names)
            elif view != JOINT:
                every = range(space.views.n_columns) if names is None else list(names)
                warn_of_units(own.X, [every[place] for place in space.views.columns[view]])
            X, graph = in_metric(own.X, own.metric), own.graph
            index = Index(X, own.metric, seed)
            if graph is None and self.n_neighbors:
                graph = index.graph(self.n_neighbors)
            elif graph is not None and not space.views:  # it cannot match them all
                warn_if_mismatched(graph, X)
            return replace(own, X=X, graph=graph, index=index)

        if space.X is not None:
            space = space.with_each_view(searched)
        return space

    def prepare(self, X: Any, y: Any, graph: Any, seed: int, groups: Any = None) -> tuple[Space, T]:
        """The searched space of all rows, and the labels."""
        space, labels = self.check(X, y, graph, groups=groups)
        space = self.search(space, labels, seed, getattr(X, "columns", None))
        return space, labels.in_groups(label_groups(space, labels.rows))

    def fit(self, space: Space, labels: T, seed: int, last: F | None = None) -> F:
        """The result of `solve`, after a warning of whatever is wrong with it."""
        fit = self.solve(space, labels.in_groups(label_groups(space, labels.rows)), seed, last)
        converged, n_iter = fit.predictor.convergence
        if not converged:
            problem = f"the solve did not converge in {n_iter:,} iterations"
            cure = f"use {self.single_model} with a larger max_iter or tol, or solver='direct'"
            warn(NotConvergedWarning(f"{problem}, so labels may be wrong", cure))
        if count := int(np.count_nonzero(~fit.reached)):
            problem = (
                f"{count:,} of {space.n_rows:,} rows are not reached by any label; "
                + self.fate_of_unreached(space)
            )
            cure = "see reached_, and label some of them"
            cure += "" if space.network else ", or raise n_neighbors"
            warn(UnreachedRowsWarning(problem, cure, n_rows=count))
        return fit
