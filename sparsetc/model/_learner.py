"""`Learner`: an estimator's parameters, checked, and the way from X and y to a `Fit`."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, in_metric
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import NotConverged, UnreachedRows, warn
from sparsetc.graph._index import Index
from sparsetc.graph._spot_check import warn_if_mismatched
from sparsetc.linalg._system import DENSE_ROWS
from sparsetc.model._blend import Blend
from sparsetc.model._decisions import Decided
from sparsetc.model._fit import Fit, active_members, clamped_rows
from sparsetc.model._hints import read_hints
from sparsetc.model._labels import Labels, encode_labels
from sparsetc.model._member import Member, Recipe, follows_edges
from sparsetc.model._prior import class_shares
from sparsetc.model._space import Space, unsearched_space
from sparsetc.model._suspicions import warn_of_index, warn_of_placeholder, warn_of_units

# Peak bytes beside X, as measured: see docs/performance.md.
BYTES_PER_EDGE, BYTES_PER_MODEL_EDGE, BYTES_PER_ROW, BYTES_PER_SCORE = 12, 32, 700, 8
BYTES_PER_LABEL_SCORE, BYTES_PER_DENSE_VALUE, BYTES_PER_LINK = 32, 16, 32


@dataclass(frozen=True)
class Learner(ABC):
    """`class_prior` and `unlabeled` are as the user gave them, since only y can check them."""

    metric: str
    class_prior: Any
    unlabeled: Any

    @abstractmethod
    def recipes(self) -> dict[str, Recipe]:
        """The most models that a fit may solve."""

    @abstractmethod
    def solve(self, space: Space, labels: Labels, seed: int, last: Fit | None) -> Fit:
        """`last` is the fit of other labels in the same space, whose work may be reused."""

    def check_edges_are_used(self) -> None:
        if not any(follows_edges(recipe.regularizer) for recipe in self.recipes().values()):
            raise InputError(
                "this model fits rows by their neighbours in X, and would ignore a graph's edges; "
                "use AutoClassifier, PoissonClassifier or a Laplacian"
            )

    @property
    def width(self) -> int:
        return max(recipe.width for recipe in self.recipes().values())

    def memory_needed(self, n_rows: int, n_classes: int, n_labels: int = 0) -> float:
        widths = [min(recipe.width, n_rows - 1) for recipe in self.recipes().values()]
        per_model = (BYTES_PER_MODEL_EDGE * k + BYTES_PER_ROW * (k > 0) for k in widths)
        scores = BYTES_PER_SCORE * n_classes * len(widths)
        per_label = BYTES_PER_LABEL_SCORE * n_classes * len(widths)
        per_row = BYTES_PER_EDGE * max(widths) + sum(per_model) + scores
        dense = BYTES_PER_DENSE_VALUE * n_rows**2 if n_rows <= DENSE_ROWS else 0
        return float(n_rows) * per_row + float(n_labels) * per_label + dense

    def prepare(
        self, X: Any, y: Any, graph: Any, seed: int, hints: Any = None
    ) -> tuple[Space, Labels]:
        """Check everything that can be checked, and only then search."""
        given = unsearched_space(X, graph, self.metric)
        rows, graph, metric, network = given.X, given.graph, given.metric, given.network
        n_rows = given.n_rows
        if network:
            self.check_edges_are_used()
        if n_rows < 2:
            raise InputError(f"fitting needs at least 2 rows, got n_samples={n_rows}")
        if hints is not None:
            warn_of_index(X, hints)
            hints = read_hints(hints, n_rows)
        labels = encode_labels(y, self.unlabeled, n_rows, hinted=hints and hints.classes)
        if hints and not len(labels.rows) and not hints.evidence.any():
            raise InputError("there are no labels, and the hints favour no class in any row")
        class_shares(self.class_prior, labels.classes)
        warn_of_index(X, y)
        require_memory(
            self.memory_needed(n_rows, len(labels.classes), len(labels.rows))
            + BYTES_PER_LINK * (network.adjacency.nnz if network else 0),
            f"fitting {n_rows:,} rows, with {min(self.width, n_rows - 1):,} neighbours and "
            f"{len(labels.classes):,} classes,",
            "use fewer neighbours or fewer rows",
        )
        index = None
        if rows is not None:
            warn_of_units(rows, getattr(X, "columns", None))
            index = Index(rows := in_metric(rows, metric), metric, seed)
            if graph is not None:
                warn_if_mismatched(graph, rows)
            elif self.width:
                graph = index.graph(self.width)
        space = Space(rows, graph, metric, index, hints, network)
        if self.unlabeled is not None:
            warn_of_placeholder(space, labels)
        return space, labels

    def fit(self, space: Space, labels: Labels, seed: int, last: Fit | None = None) -> Fit:
        """Solve, and say whatever is wrong with the result."""
        class_shares(self.class_prior, labels.classes)
        fit = self.solve(space, labels, seed, last)
        if not fit.converged:
            problem = f"the solve did not converge in {fit.n_iter:,} iterations"
            cure = "raise max_iter, loosen tol, or use solver='direct'"
            warn(NotConverged(f"{problem}, so labels may be wrong", cure))
        if count := int(np.count_nonzero(~fit.reached)):
            guess = "the nearest reached row" if space.X is not None else "the most labels"
            problem = (
                f"{count:,} of {space.n_rows:,} rows are not reached by any label; they have "
                f"zero scores and the class of {guess}"
            )
            cure = "see reached_, and label some of them"
            cure += "" if space.network else ", or raise n_neighbors"
            warn(UnreachedRows(problem, cure, n_rows=count))
        return fit

    def decide(
        self,
        members: dict[str, Member],
        blend: Blend | None,
        scores: Array,
        reached: Array,
        seed: int,
    ) -> Fit:
        active = active_members(members, blend)
        space, labels = active[0].space, active[0].labels
        shares = class_shares(self.class_prior, labels.classes)
        decided = Decided.of(space, labels, scores, shares, clamped_rows(active))
        return Fit(space, labels, seed, members, blend, scores, reached, decided)
