"""What the three classifiers share: everything but how labels become scores."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted, validate_data

from sparsetc._runtime.checks import check_choice, draw_seed, warn
from sparsetc._runtime.matrix import Array, as_matrix, in_metric
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.progress import showing
from sparsetc._runtime.threads import use_threads
from sparsetc.estimators._data import Data, warn_of_units
from sparsetc.estimators._labels import Labels, encode_labels, label_values, natural_type
from sparsetc.estimators._member import Recipe
from sparsetc.estimators._outcome import Outcome
from sparsetc.estimators._prior import class_shares
from sparsetc.estimators._relabeling import relabeled, without_label
from sparsetc.graph._graph import METRICS, check_graph
from sparsetc.graph._index import Index
from sparsetc.selection import _calibration
from sparsetc.selection._leave_one_out import LeaveOneOut, Request, error_of

# Peak bytes, beside X, as measured on a million rows: see docs/performance.md.
BYTES_PER_EDGE, BYTES_PER_MODEL_EDGE, BYTES_PER_ROW, BYTES_PER_SCORE = 12, 32, 700, 8


class Classifier(ClassifierMixin, BaseEstimator, ABC):
    metric: str
    class_prior: Any
    unlabeled: Any
    n_jobs: int | None
    random_state: Any
    verbose: bool | str

    @abstractmethod
    def _recipes(self) -> dict[str, Recipe]:
        """The models that a fit may solve. Refuses bad parameters."""

    @abstractmethod
    def _solve(self, data: Data, labels: Labels, last: Outcome | None) -> Outcome:
        """`last` is the outcome for other labels of the same data, whose work may be reused."""

    def fit(self, X: Any, y: Any, graph: Any = None) -> Self:
        """Label every row of X.

        Parameters
        ----------
        X : array, sparse matrix or DataFrame of shape (n_rows, n_columns)
            It is kept, not copied, to predict new rows. With a graph, the Laplacians accept None.
        y : array of shape (n_rows,)
            Labels of any type, with unlabelled rows marked as `unlabeled` describes.
        graph : NeighborGraph, optional
            Saves the search, and brings its own metric.
        """
        with self._working():
            data, labels = self._prepare(X, y, graph, self._graph_width())
            self._adopt(data, self._solve(data, labels, None))
        return self

    def add_labels(self, rows: Any, labels: Any) -> Self:
        """Add, correct or withdraw labels, starting from the last solution.

        Parameters
        ----------
        rows : integer array
            Positions among the fitted rows.
        labels : array, or one label for all of them
            New classes are welcome. None, NaN or the `unlabeled` marker withdraws a row's label.
        """
        check_is_fitted(self)
        last, data = self._outcome, self._data
        changed = relabeled(last.labels, rows, labels, self.unlabeled, data.n_rows)
        class_shares(self.class_prior, changed.classes)
        with self._working():
            self._adopt(data, self._solve(data, changed, last))
        return self

    def predict(self, X: Any) -> Array:
        """The classes of new rows. Those of the fitted rows are in `transduction_`."""
        decisions = self._new_decisions(X)
        return self.classes_[decisions.argmax(axis=1)]

    def decision_function(self, X: Any) -> Array:
        """The scores of new rows, shifted by any `class_prior`; of shape (n,) for two classes."""
        decisions = self._new_decisions(X)
        return (decisions[:, 1] - decisions[:, 0]) / 2 if decisions.shape[1] == 2 else decisions

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class for new rows."""
        return _calibration.probabilities(self._new_decisions(X), self._temperature())

    @property
    def label_distributions_(self) -> Array:
        """The probability of each class for the fitted rows; even for a row that is not reached."""
        check_is_fitted(self)
        outcome = self._outcome
        if "distributions" not in outcome.later:
            decisions = outcome.decisions(outcome.scores, outcome.codes)
            decisions[outcome.clamped()] = outcome.scores[outcome.clamped()]
            outcome.later["distributions"] = _calibration.probabilities(
                decisions, self._temperature()
            )
        return outcome.later["distributions"]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy of `predict` on those rows of X that y labels."""
        predicted = self.predict(X)
        values = label_values(y, len(predicted))
        scored = ~without_label(values, self.unlabeled, self.classes_)
        if not scored.any():
            warn("y labels none of these rows, so their score is NaN")
            return np.nan
        weights = None if sample_weight is None else np.asarray(sample_weight)[scored]
        return float(np.average(predicted[scored] == natural_type(values[scored]), weights=weights))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_outcome")

    @contextmanager
    def _working(self) -> Iterator[None]:
        with use_threads(self.n_jobs), showing(self.verbose):
            yield

    def _graph_width(self) -> int:
        return max(recipe.width for recipe in self._recipes().values())

    def _memory_needed(self, n_rows: int, n_columns: int, n_classes: int) -> float:
        widths = [min(recipe.width, n_rows - 1) for recipe in self._recipes().values()]
        per_model = (BYTES_PER_MODEL_EDGE * k + BYTES_PER_ROW * (k > 0) for k in widths)
        scores = BYTES_PER_SCORE * n_classes * len(widths)
        return float(n_rows) * (BYTES_PER_EDGE * max(widths) + sum(per_model) + scores)

    def _prepare(self, X: Any, y: Any, graph: Any, width: int) -> tuple[Data, Labels]:
        """Check everything that can be checked, and only then search."""
        self.__dict__.pop("_outcome", None)
        metric = check_choice("metric", self.metric, METRICS)
        self._seed = draw_seed(self.random_state)
        rows = None
        if X is not None or graph is None:
            rows = as_matrix(X)
            validate_data(self, X, skip_check_array=True)
        if graph is not None:
            metric = check_graph(graph, None if rows is None else rows.shape[0]).metric
        n_rows, n_columns = (len(graph.indices), 0) if rows is None else rows.shape
        if n_rows < 2:
            raise ValueError(f"fitting needs at least 2 rows, got n_samples={n_rows}")
        labels = encode_labels(y, self.unlabeled, n_rows)
        class_shares(self.class_prior, labels.classes)
        require_memory(
            self._memory_needed(n_rows, n_columns, len(labels.classes)),
            f"fitting {n_rows:,} rows, with {min(width, n_rows - 1):,} neighbours and "
            f"{len(labels.classes):,} classes,",
            "use fewer neighbours or fewer rows",
        )
        if rows is not None:
            warn_of_units(rows, getattr(X, "columns", None))
            rows = in_metric(rows, metric)
        index = None if rows is None else Index(rows, metric, self._seed)
        if index and graph is None and width:
            graph = index.graph(width)
        return Data(rows, graph, metric, index), labels

    def _adopt(self, data: Data, outcome: Outcome) -> None:
        """Turn scores into classes, and say whatever is wrong with them."""
        blank, lenders = self._balance(data, outcome)
        outcome.codes = outcome.decide()
        commonest = outcome.labels.counts.argmax()
        outcome.codes[blank] = np.where(lenders < 0, commonest, outcome.codes[lenders])
        copies, originals = data.crowded_copies(outcome.labels.rows)
        outcome.codes[copies] = outcome.codes[originals]
        self._publish(data, outcome)
        if not self.converged_:
            warn(
                f"the solve did not converge in {self.n_iter_:,} iterations, so labels may be "
                "wrong; raise max_iter, loosen tol, or use solver='direct'",
                ConvergenceWarning,
            )
        if n_unreached := np.count_nonzero(~outcome.reached):
            warn(
                f"{n_unreached:,} of {data.n_rows:,} rows are not reached by any label; they have "
                "zero scores and the class of the nearest reached row (see reached_). Label some "
                "of them, or raise n_neighbors"
            )

    def _balance(self, data: Data, outcome: Outcome) -> tuple[Array, Array]:
        """Set the prior's offsets. Returns the rows with zero scores, and the rows they follow."""
        informed = np.asarray(outcome.scores.any(axis=1))
        blank = np.flatnonzero(~informed)
        lenders = data.nearest_among(informed, blank)
        shares = class_shares(self.class_prior, outcome.labels.classes)
        outcome.offsets = np.zeros(len(outcome.labels.classes))
        if shares is not None:
            sources = np.arange(len(informed))
            sources[blank] = np.where(lenders < 0, blank, lenders)
            outcome.offsets = _calibration.balancing_offsets(outcome.scores[sources], shares)
        return blank, lenders

    def _publish(self, data: Data, outcome: Outcome) -> None:
        self._data, self._outcome = data, outcome
        self.classes_ = outcome.labels.classes
        self.scores_, self.reached_ = outcome.scores, outcome.reached
        self.transduction_ = self.classes_[outcome.codes]
        self.converged_ = all(member.solution.converged for member in outcome.active())
        self.n_iter_ = max(member.solution.n_iter for member in outcome.active())

    def _new_decisions(self, X: Any) -> Array:
        check_is_fitted(self)
        data, outcome = self._data, self._outcome
        if data.X is None:
            raise ValueError(
                "this model was fitted on a graph with X=None, so it cannot predict new rows"
            )
        with self._working():
            rows = as_matrix(X)
            validate_data(self, X, skip_check_array=True, reset=False)
            rows = in_metric(rows, data.metric)
            width = outcome.width
            neighbors = data.nearest(rows, min(width, data.n_rows - 1)) if width else None
            scores = outcome.extend(rows, neighbors).astype(np.float64)
            far = data.far(rows, neighbors)
        borrowed = np.full(len(scores), outcome.labels.counts.argmax())
        if neighbors is not None:
            nearest = neighbors.indices[:, 0]
            borrowed = np.where(nearest < 0, borrowed, outcome.codes[nearest])
            scores[(nearest < 0) | ~outcome.reached[nearest]] = 0
        if (unsure := far | ~scores.any(axis=1)).any():
            warn(
                f"{unsure.sum():,} of {len(scores):,} new rows (the first is row "
                f"{unsure.argmax()}) are far from every fitted row that a label reached; "
                "their class is a guess"
            )
        return outcome.decisions(scores, borrowed)

    def _leave_one_out(self, request: Request) -> LeaveOneOut:
        outcome = self._outcome
        with self._working():
            result = self._withhold(outcome, request)
        return replace(result, error=error_of(result.scores, outcome.labels.codes, outcome.offsets))

    def _withhold(self, outcome: Outcome, request: Request) -> LeaveOneOut:
        return outcome.active()[0].leave_one_out(request)

    def _withheld_scores(self) -> Array:
        """Leave-one-out scores that are good enough to learn from, computed once."""
        later = self._outcome.later
        if "withheld" not in later:
            later["withheld"] = self._leave_one_out(
                Request(seed=self._seed, decisions=False)
            ).scores
        return later["withheld"]

    def _temperature(self) -> float:
        outcome, labels = self._outcome, self._outcome.labels
        if "temperature" not in outcome.later:
            temperature = _calibration.usual_temperature(outcome.scores)
            withheld = self._withheld_scores()
            # A class's only label is always missed, which says nothing of the unlabelled rows.
            telling = withheld.any(axis=1) & (labels.counts[labels.codes] > 1)
            if telling.any():
                shifted = withheld[telling] + outcome.offsets
                temperature = _calibration.fit_temperature(
                    shifted, labels.codes[telling], temperature
                )
            outcome.later["temperature"] = temperature
        return outcome.later["temperature"]
