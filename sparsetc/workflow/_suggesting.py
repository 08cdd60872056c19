"""Choose the rows to label next, and rank the labels to check."""

from dataclasses import replace
from typing import Any

import numpy as np

from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, in_metric
from sparsetc._runtime.options import command
from sparsetc.data._cells import Cells
from sparsetc.data._dataset import Dataset
from sparsetc.data.side_files._label_values import class_name
from sparsetc.estimators._base import AnyFit
from sparsetc.labeling._audit import checked_audit
from sparsetc.labeling._certify import known_class
from sparsetc.labeling._error import checked_estimate, error_estimate
from sparsetc.labeling._finding import likeliest_rows, rows_like
from sparsetc.labeling._first_queries import NO_ROWS, first_rows
from sparsetc.labeling._queries import queries
from sparsetc.model._space import Space, unsearched_space
from sparsetc.workflow._columns import result_columns, rounded
from sparsetc.workflow._job import Job
from sparsetc.workflow._results import in_file
from sparsetc.workflow._summary import SummaryLines


def suggest_rows(
    job: Job, n: int, at_random: bool, find: Any, summary: SummaryLines
) -> tuple[Array, dict[str, Cells]]:
    """Rows of the job's data set, and the columns to show beside them."""
    data, options = job.dataset(needs_labels=False), job.options
    columns: dict[str, Cells] = {}
    if at_random:  # with no prediction beside it, which would sway the check
        rows = random_order(unlabeled_rows(data), options.random_state)[:n]
        summary.add_rows(data)
    elif not data.labels.can_be_fitted and (find is None or not options.has_hints):
        rows = rows_to_label(job, None, n, find)
        summary.add_data(data, data.labels, options, is_looking=True)
        summary.add_error(None)
    else:
        fitted = job.fitted()
        rows = rows_to_label(job, fitted.fit, n, find)
        columns = {"predicted": result_columns(fitted.fit).labels_of(rows)}
        summary.add_model(fitted, options, is_looking=True)
        # Rows that were sought are not meant to resemble the others.
        estimate = checked_estimate if find is None else error_estimate
        summary.add_error(estimate(fitted.fit, options.label_error))
    summary.add("Suggested", f"{len(rows):,} rows", suggested=in_file(data, rows).tolist())
    return rows, columns | {"label": np.full(len(rows), None)}


def unlabeled_rows(data: Dataset) -> Array:
    free = np.delete(np.arange(len(data.y)), np.append(data.labels.rows, data.unreadable_rows))
    if len(free) == 0:
        raise InputError(f"every row has a label already; {command('audit')} finds the wrong ones")
    return free


def random_order(rows: Array, seed: Any) -> Array:
    """A sample is the start of it, so that a larger one extends a smaller."""
    return np.random.default_rng(seed).permutation(rows)


def rows_to_label(
    job: Job, fit: AnyFit | None, n: int, find: Any = None, answered: Array = NO_ROWS
) -> Array:
    """At most `n` rows, by the `fit` if there is one. Those `answered` are never among them."""
    data, options = job.dataset(needs_labels=False), job.options
    answered = np.append(answered, data.unreadable_rows)
    free = np.setdiff1d(unlabeled_rows(data), answered)
    # A person who skipped a row would skip it again.
    skipped = np.flatnonzero(np.isin(in_file(data, np.arange(len(data.y))), job.labels.skipped))
    n, barred = min(n, len(free)), np.intersect1d(free, np.append(skipped, data.without_text))
    barred = barred if n <= len(free) - len(barred) else barred[:0]
    free, barred = np.setdiff1d(free, barred), np.union1d(barred, answered).astype(np.intp)
    labels: Any = fit.targets if fit else data.labels
    if find is not None:
        names = list(map(class_name, labels.classes.tolist()))
        column = names.index(known_class(class_name(find), names, "find"))
        if fit:
            return likeliest_rows(fit, column, free)[:n]
        return rows_like(_unsearched(data, options.metric), labels.rows, free)[:n]
    if fit:
        rows = queries(fit, n, barred)
    else:
        space, seed = _unsearched(data, options.metric), draw_seed(options.random_state)
        rows = first_rows(space, n, labels.rows, barred, seed)
    rows = rows[~np.isin(rows, answered)]  # they tie with copies, once only those are left
    return np.append(rows, np.setdiff1d(free, rows)[: n - len(rows)])


def _unsearched(data: Dataset, metric: str) -> Space:
    space = unsearched_space(data.features, data.edges, metric)
    return space if space.X is None else replace(space, X=in_metric(space.X, space.metric))


def audit_rows(job: Job, summary: SummaryLines) -> tuple[Array, dict[str, Cells]]:
    """The labelled rows of the job's data set, most suspect first, and the audit's columns."""
    fitted = job.fitted()
    audit = checked_audit(fitted.fit)
    summary.add_model(fitted, job.options)
    flagged = int(audit.flagged.sum())
    summary.add("Flagged", f"{flagged:,} of {len(audit.rows):,} labels", flagged=flagged)
    classes = {"given": audit.given, "suggested": audit.suggested}
    return audit.rows, classes | {"score": rounded(audit.score), "flagged": audit.flagged}
