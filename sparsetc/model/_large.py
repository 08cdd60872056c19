"""Fit an estimator's X of any size: whole if that fits, else a core, which labels the rest."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsetc._runtime import memory, progress
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.lazy import LazyRows
from sparsetc._runtime.matrix import Array, Matrix, as_matrix
from sparsetc._runtime.notices import SolvedOnCoreWarning, warn
from sparsetc._runtime.pairing import computed_together, in_fixed_order
from sparsetc.model._fit import AllRows, Fit
from sparsetc.model._groups import read_groups
from sparsetc.model._learner import Learner
from sparsetc.model._new_rows import Inference, NewRows, warn_of_guesses
from sparsetc.model._plan import Plan
from sparsetc.model._targets import Targets
from sparsetc.model.classes._decisions import Decided
from sparsetc.model.real._fit import Estimates, RealFit, RealInference

MOST_NEIGHBORS = 200  # with more, it is they that do not fit, and a core would hide the mistake
BYTES_PER_RESULT, BYTES_PER_SCORE = 60, 8  # both in pieces and joined


def fit_any_size(
    learner: Learner, X: Any, y: Any, graph: Any, seed: int, hints: Any, groups: Any
) -> Any:
    # A graph and hints are for all rows, so they leave no choice.
    may_sample = graph is None and hints is None and learner.n_neighbors <= MOST_NEIGHBORS
    if may_sample and is_dask(X):
        rows = LazyRows(X)
        # Collecting holds the parts and their union at once.
        n_bytes = 2 * rows.n_rows * rows.row_bytes + learner.memory_needed(rows.n_rows, 2)
        if n_bytes > memory.room():
            X, y, groups = in_fixed_order(X, y, groups)
            labels = learner.read_targets(y, None, rows.n_rows)[1]
            return _fit_core(learner, LazyRows(X), labels, groups, seed)
    X, y, groups = computed_together(X, y, groups)
    space, labels = learner.check(X, y, graph, hints, groups)
    if may_sample and not memory.fits(learner.bytes_for(space, labels)):
        return _fit_core(
            learner, LazyRows(as_matrix(X) if space.views else space.X), labels, groups, seed
        )
    return learner.fit(
        learner.search(space, labels, seed, getattr(X, "columns", None)), labels, seed
    )


def _fit_core(learner: Learner, rows: LazyRows, labels: Targets, groups: Any, seed: int) -> Any:
    n_rows, n_classes, n_labels = rows.n_rows, labels.n_columns, len(labels.rows)
    results = n_rows * (BYTES_PER_RESULT + BYTES_PER_SCORE * n_classes)
    work = f"holding the scores of {n_rows:,} rows and {n_classes:,} classes"
    memory.require_memory(
        results, work, "use Labeler.write or 'sparsetc fit', which write as they go"
    )

    def core_bytes(size: int) -> float:
        return results + size * rows.row_bytes + learner.memory_needed(size, n_classes, n_labels)

    core = Plan.largest(n_rows, n_labels, core_bytes).core(labels.rows, seed)
    progress.report("taking a core of the rows")
    groups = None if groups is None else read_groups(groups, n_rows)[core.rows]
    space = replace(learner.space_of(rows.taken(core.rows), None), core=core, groups=groups)
    labels = labels.renumbered(core.rows)
    fit = learner.fit(learner.search(space, labels, seed), labels, seed)
    problem = (
        f"all {n_rows:,} rows do not fit in memory, so the model was solved on a core of "
        f"{len(core.rows):,}, with every label; the others were labelled from their neighbours "
        "in it"
    )
    warn(SolvedOnCoreWarning(problem, n_rows=n_rows - len(core.rows)))
    if isinstance(fit, RealFit):
        return replace(fit, beyond_core=_all_estimates(fit, rows, core.rows))
    return replace(fit, beyond_core=_all_rows(fit, rows, core.rows))


def _all_rows(fit: Fit, rows: LazyRows, chosen: Array) -> AllRows:
    inference = Inference.ready(fit)
    fit.release()
    new = NewRows.joined(rows.mapped(_compact, inference))
    informed, decided = new.reached.copy(), fit.decided
    new.scores[chosen], new.codes[chosen], new.guessed[chosen] = fit.scores, decided.codes, False
    new.reached[chosen], informed[chosen] = fit.reached, decided.informed
    new.novelty[chosen] = fit.novelty.scores
    count, first = int(new.guessed.sum()), int(new.guessed.argmax())
    warn_of_guesses(fit, count, first, rows.n_rows - len(chosen), "other")
    all_decided = Decided(informed, decided.offsets, new.codes)
    return AllRows(new.scores, new.reached, new.novelty, all_decided)


def _all_estimates(fit: RealFit, rows: LazyRows, chosen: Array) -> Estimates:
    inference, own = RealInference.ready(fit), fit.estimates()
    fit.release()
    new = Estimates.joined(rows.mapped(_compact_estimates, inference))
    new.scores[chosen], new.spreads[chosen] = own.scores, own.spreads
    new.reached[chosen], new.guessed[chosen] = own.reached, False
    count, first = int(new.guessed.sum()), int(new.guessed.argmax())
    warn_of_guesses(fit, count, first, rows.n_rows - len(chosen), "other")
    return new


def _compact_estimates(inference: RealInference, rows: Matrix) -> Estimates:
    new = inference.label(rows)
    return replace(new, scores=new.scores.astype(np.float32))


def _compact(inference: Inference, rows: Matrix) -> NewRows:
    new = inference.label(rows)
    return replace(new, scores=new.scores.astype(np.float32), codes=new.codes.astype(np.int32))
