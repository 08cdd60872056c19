"""The columns of results that each task gives. Memory, files and streams all go through these."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.matrix import Array, as_matrix, row_blocks
from sparsetc.data._cells import Cells
from sparsetc.data._dataset import Rows
from sparsetc.model._fit import Fit
from sparsetc.model._new_rows import Inference
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.real._fit import Estimates, RealInference
from sparsetc.model.tags._fit import TagFit

DECIMALS = 6  # finer than any probability here is known
DIGITS = 7  # of a number's spread: all that float32 scores hold
UNREADABLE = "unreadable"
MAYBE = 0.5  # of a tag's threshold

Columns = dict[str, Array]


@dataclass(frozen=True, eq=False)
class ResultColumns(ABC):
    """Columns are flat arrays until they are `spelt`. `not_given` fills `given` for new rows."""

    not_given: ClassVar[Any]

    fit: Any

    @abstractmethod
    def ready_inference(self) -> Any: ...

    @abstractmethod
    def of_fitted(self, without_text: Array) -> Columns: ...

    @abstractmethod
    def labels_of(self, rows: Array) -> Array:
        """Of some fitted rows, as a person reads them."""

    @abstractmethod
    def _of_new(self, new: Any, blank: Array) -> Columns: ...

    @abstractmethod
    def _spelt(self, columns: Columns) -> dict[str, Cells]: ...

    @abstractmethod
    def _counts(self, columns: Columns) -> Array: ...

    def spelt(self, columns: Columns) -> dict[str, Cells]:
        """A row that is `UNREADABLE` has no results."""
        cells = self._spelt(columns)
        if UNREADABLE not in columns:
            return cells
        said = (name for name in cells if name not in (UNREADABLE, "given", "reached"))
        return cells | {
            name: pc.if_else(columns[UNREADABLE], None, pa.array(cells[name])) for name in said
        }

    def counts(self, columns: Columns) -> Array:
        """The rows of each class or tag; for a number, all rows."""
        kept = ~columns[UNREADABLE] if UNREADABLE in columns else slice(None)
        return self._counts({"label": columns["label"][kept]})

    def of_new(
        self, inference: Any, rows: Rows, chosen: Array | None = None
    ) -> tuple[Columns, Array]:
        """The results of new rows, or of those `chosen` beside a core; and which are guesses."""
        new = inference.label(as_matrix(rows.X if chosen is None else rows.X[chosen]))
        blank = rows.without_text if chosen is None else np.isin(chosen, rows.without_text)
        beside_core = {} if chosen is None else {"reached": new.reached}
        columns = flagged(self._of_new(new, blank) | beside_core, rows, chosen)
        return columns, new.guessed & ~columns.get(UNREADABLE, np.False_)

    def _given(self, values: Array, dtype: Any) -> Array:
        given = np.full(len(self.fit.reached), self.not_given, dtype)
        given[self.fit.targets.rows] = values
        return given


class ClassColumns(ResultColumns):
    """`label` and `given` are codes."""

    not_given = -1
    fit: Fit

    def ready_inference(self) -> Inference:
        return Inference.ready(self.fit)

    def of_fitted(self, without_text: Array) -> Columns:
        fit = self.fit
        columns = {
            "label": fit.decided.codes,
            "confidence": _confidence(fit.decided.codes, fit.distributions),
            "given": self._given(fit.targets.codes, np.int32),
            "reached": fit.reached,
            "novelty": rounded(fit.novelty.scores),
        }
        return self._with_guesses(columns, np.setdiff1d(without_text, fit.targets.rows))

    def labels_of(self, rows: Array) -> Array:
        return self.fit.targets.classes[self.fit.decided.codes[rows]]

    def _of_new(self, new: Any, blank: Array) -> Columns:
        chances = self.fit.calibration.probabilities(new.decisions(self.fit))
        confidence, novelty = _confidence(new.codes, chances), rounded(new.novelty)
        columns = {"label": new.codes, "confidence": confidence, "novelty": novelty}
        return self._with_guesses(columns, blank)

    def _spelt(self, columns: Columns) -> dict[str, Cells]:
        names = pa.array(self.fit.targets.classes)
        coded = {name: columns[name] for name in ("label", "given") if name in columns}
        return columns | {
            name: names.take(pa.array(own, mask=own < 0)) for name, own in coded.items()
        }

    def _counts(self, columns: Columns) -> Array:
        return np.bincount(columns["label"], minlength=self.fit.targets.n_columns)

    def _with_guesses(self, columns: Columns, rows: Array) -> Columns:
        """An empty text has a vector like any other, but no label for it deserves trust."""
        columns["confidence"][rows] = round(1 / self.fit.targets.n_columns, DECIMALS)
        columns["novelty"][rows] = 1
        return columns


class _RealColumns(ResultColumns, ABC):
    def ready_inference(self) -> RealInference:
        return RealInference.ready(self.fit)

    def of_fitted(self, without_text: Array) -> Columns:
        fit = self.fit
        columns = self._of_new(fit.estimates(), np.setdiff1d(without_text, fit.targets.rows))
        given = self._given_values()
        return columns | {"given": self._given(given, given.dtype), "reached": fit.reached}

    def labels_of(self, rows: Array) -> Array:
        own = Estimates(*(column[rows] for column in vars(self.fit.estimates()).values()))
        return self._of_new(own, rows[:0])["label"]

    @abstractmethod
    def _given_values(self) -> Array: ...


class NumberColumns(_RealColumns):
    not_given = np.nan
    fit: NumberFit

    def _given_values(self) -> Array:
        return self.fit.targets.values

    def _of_new(self, new: Estimates, blank: Array) -> Columns:
        is_known = new.reached.copy()
        is_known[blank] = False
        bounds = self.fit.bounds(Estimates(new.scores, new.spreads, is_known, new.guessed))
        warp = self.fit.targets.warp
        decimals = DIGITS - int(np.ceil(np.log10(warp.scale * (warp.knee or 1))))
        values = self.fit.answers(new.scores), *bounds.T
        return {
            name: own.round(decimals) if warp.scale != 1 and abs(decimals) < 20 else own
            for name, own in zip(("label", "low", "high"), values, strict=True)
        }

    def _spelt(self, columns: Columns) -> dict[str, Cells]:
        return {name: pa.array(own, from_pandas=True) for name, own in columns.items()}

    def _counts(self, columns: Columns) -> Array:
        return np.array([len(columns["label"])])


class TagColumns(_RealColumns):
    """`confidence` is the chance that all of a row's tags are right. `maybe` has near misses."""

    not_given = None
    fit: TagFit

    def _given_values(self) -> Array:
        return self.fit.targets.spelt(self.fit.targets.values == 1)

    def _of_new(self, new: Estimates, blank: Array) -> Columns:
        fit, parts = self.fit, []
        for rows in row_blocks(new.scores):
            chances = fit.probabilities(new.scores[rows])
            chosen = fit.chosen(chances)
            near = fit.chosen(chances / MAYBE) & ~chosen
            right = np.where(chosen, chances, 1 - chances).prod(axis=1, dtype=float)
            parts.append((fit.targets.spelt(chosen), rounded(right), fit.targets.spelt(near)))
        label, confidence, maybe = map(np.concatenate, zip(*parts, strict=True))
        confidence[blank] = 0
        return {"label": label, "confidence": confidence, "maybe": maybe}

    def _spelt(self, columns: Columns) -> dict[str, Cells]:
        texts = {name: own for name, own in columns.items() if own.dtype == object}
        return columns | {name: pa.array(own, pa.string()) for name, own in texts.items()}

    def _counts(self, columns: Columns) -> Array:
        tags = self.fit.targets
        given = pc.split_pattern(pa.array(columns["label"], pa.string()), tags.separator).flatten()
        codes = pc.index_in(given, pa.array(list(map(str, tags.classes.tolist())))).drop_null()
        return np.bincount(codes.to_numpy(), minlength=tags.n_columns)


BY_TASK: dict[str, type[ResultColumns]] = {
    "classes": ClassColumns,
    "number": NumberColumns,
    "tags": TagColumns,
}


def result_columns(fit: Any) -> ResultColumns:
    return BY_TASK[fit.targets.task](fit)


def flagged(columns: Columns, rows: Rows, chosen: Array | None = None) -> Columns:
    """With the column `UNREADABLE`, if there are pictures."""
    if rows.unreadable is None:
        return columns
    own = np.arange(rows.X.shape[0]) if chosen is None else chosen
    return columns | {UNREADABLE: np.isin(own, rows.unreadable_rows)}


def rounded(values: Array) -> Array:
    return np.round(values.astype(float), DECIMALS)


def _confidence(codes: Array, probabilities: Array) -> Array:
    return rounded(probabilities[np.arange(len(codes)), codes])
