"""Fit an X that is too large for memory: solve on a core, and label the other rows from it."""

from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import memory, progress
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.lazy import LazyRows
from sparsetc._runtime.matrix import Matrix
from sparsetc._runtime.notices import Notice, warn
from sparsetc.model._core import AllRows, Core, core_rows, core_size
from sparsetc.model._decisions import Decided
from sparsetc.model._fit import Fit
from sparsetc.model._labels import Labels, encode_labels
from sparsetc.model._learner import Learner
from sparsetc.model._new_rows import Labeller, NewRows, warn_of_guesses
from sparsetc.model._suspicions import warn_of_index

MOST_NEIGHBORS = 200  # with more, it is they that do not fit, and a core would hide the mistake
BYTES_PER_RESULT, BYTES_PER_SCORE = 60, 8  # both in pieces and joined


def fit_any_size(learner: Learner, X: Any, y: Any, graph: Any, seed: int, hints: Any) -> Fit:
    """A graph and hints are for all rows, so they leave no choice."""
    may_sample = graph is None and hints is None and learner.width <= MOST_NEIGHBORS
    if may_sample and is_dask(X):
        rows = LazyRows(X)
        # Collecting holds the parts and their union at once.
        if _bytes_for(learner, rows, 2, 0, rows.n_rows) + 8 * rows.n_rows * rows.n_columns > (
            memory.room()
        ):
            return _fit_and_stream(learner, rows, y, seed)
    X, y = (each.compute() if is_dask(each) else each for each in (X, y))
    try:
        space, labels = learner.prepare(X, y, graph, seed, hints)
    except MemoryError:
        if not may_sample:
            raise
        warn_of_index(X, y)
        return _fit_and_stream(learner, LazyRows(X), y, seed)
    return learner.fit(space, labels, seed)


def fit_core(
    learner: Learner, X: Any, y: Any, graph: Any, seed: int, hints: Any, core: Core
) -> Fit:
    """X and y are those of the core's rows."""
    space, labels = learner.prepare(X, y, graph, seed, hints)
    fit = learner.fit(replace(space, is_core=True), labels, seed)
    fit.core = core
    return fit


def _bytes_for(learner: Learner, rows: LazyRows, n_classes: int, n_labels: int, size: int) -> float:
    X = rows.matrix
    per_row = 12 * X.nnz / rows.n_rows if X is not None and sp.issparse(X) else 8 * rows.n_columns
    return size * per_row + learner.memory_needed(size, n_classes, n_labels)


def _fit_and_stream(learner: Learner, rows: LazyRows, y: Any, seed: int) -> Fit:
    n_rows, labels = rows.n_rows, encode_labels(y, learner.unlabeled, rows.n_rows)
    counts = len(labels.classes), len(labels.rows)
    results = n_rows * (BYTES_PER_RESULT + BYTES_PER_SCORE * len(labels.classes))
    work = f"holding the scores of {n_rows:,} rows and {len(labels.classes):,} classes"
    memory.require_memory(results, work, "use 'sparsetc fit', which writes labels as it goes")
    size = core_size(
        lambda size: results + _bytes_for(learner, rows, *counts, size), n_rows, counts[1]
    )
    progress.report("taking a core of the rows")
    chosen = core_rows(n_rows, labels.rows, size, seed)
    own = Labels(labels.classes, np.searchsorted(chosen, labels.rows), labels.codes)
    given = np.full(size, None)
    given[own.rows] = own.classes[own.codes].tolist()
    space, _ = replace(learner, unlabeled=None).prepare(rows.taken(chosen), given, None, seed)
    fit = learner.fit(replace(space, is_core=True), own, seed)
    problem = (
        f"all {n_rows:,} rows do not fit in memory, so the model was solved on a core of {size:,}, "
        "with every label; the others were labelled from their neighbours in it"
    )
    warn(Notice(problem, n_rows=n_rows - size))
    fit.core = Core(chosen, n_rows, _all_rows(fit, rows, chosen))
    return fit


def _all_rows(fit: Fit, rows: LazyRows, chosen: Any) -> AllRows:
    labeller, fit.known_features = Labeller.ready(fit), None
    new = NewRows.joined(rows.mapped(_compact, labeller))
    informed, decided = new.reached.copy(), fit.decided
    new.scores[chosen], new.codes[chosen], new.guessed[chosen] = fit.scores, decided.codes, False
    new.reached[chosen], informed[chosen] = fit.reached, decided.informed
    new.novelty[chosen] = fit.novelty().scores
    count, first = int(new.guessed.sum()), int(new.guessed.argmax())
    warn_of_guesses(fit, count, first, rows.n_rows - len(chosen), "other")
    all_decided = Decided(informed, decided.offsets, new.codes)
    return AllRows(new.scores, new.reached, new.novelty, all_decided)


def _compact(labeller: Labeller, rows: Matrix) -> NewRows:
    new = labeller.label(rows)
    return replace(new, scores=new.scores.astype(np.float32), codes=new.codes.astype(np.int32))
