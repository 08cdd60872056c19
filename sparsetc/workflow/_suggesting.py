"""Choose the rows to label next, and rank the labels to check."""

from dataclasses import replace

import numpy as np

from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, in_metric
from sparsetc._runtime.options import command
from sparsetc.data._cells import Cells
from sparsetc.labeling._audit import checked_audit
from sparsetc.labeling._error import error_estimate
from sparsetc.labeling._first_queries import first_rows
from sparsetc.labeling._queries import queries
from sparsetc.model._space import unsearched_space
from sparsetc.workflow._columns import result_columns, rounded
from sparsetc.workflow._job import Job
from sparsetc.workflow._results import in_file
from sparsetc.workflow._summary import SummaryLines


def suggest_rows(
    job: Job, n: int, at_random: bool, summary: SummaryLines
) -> tuple[Array, dict[str, Cells]]:
    """Rows of the job's data set, and the columns to show beside them."""
    data, options = job.dataset(needs_labels=False), job.options
    free = np.delete(np.arange(len(data.y)), data.labels.rows)
    if len(free) == 0:
        raise InputError(f"every row has a label already; {command('audit')} finds the wrong ones")
    n, columns = min(n, len(free)), {}
    # A person who skipped a row would skip it again.
    skipped = np.flatnonzero(np.isin(in_file(data, np.arange(len(data.y))), job.labels.skipped))
    barred = np.intersect1d(free, np.append(skipped, data.without_text))
    barred = barred if n <= len(free) - len(barred) else barred[:0]
    if at_random:  # with no prediction beside it, which would sway the check
        rows = np.random.default_rng(options.random_state).choice(free, n, replace=False)
        summary.add_rows(data)
    elif not data.labels.can_be_fitted:
        space = unsearched_space(data.features, data.edges, options.metric)
        if space.X is not None:
            space = replace(space, X=in_metric(space.X, space.metric))
        rows = first_rows(space, n, data.labels.rows, barred, draw_seed(options.random_state))
        summary.add_data(data, data.labels, options, is_looking=True)
        summary.add_error(None)
    else:
        fitted = job.fitted()
        rows = queries(fitted.fit, n, barred)
        columns["predicted"] = result_columns(fitted.fit).labels_of(rows)
        summary.add_model(fitted, options, is_looking=True)
        summary.add_error(error_estimate(fitted.fit))
    summary.add("Suggested", f"{len(rows):,} rows", suggested=in_file(data, rows).tolist())
    return rows, columns | {"label": np.full(len(rows), None)}


def audit_rows(job: Job, summary: SummaryLines) -> tuple[Array, dict[str, Cells]]:
    """The labelled rows of the job's data set, most suspect first, and the audit's columns."""
    fitted = job.fitted()
    audit = checked_audit(fitted.fit)
    summary.add_model(fitted, job.options)
    flagged = int(audit.flagged.sum())
    summary.add("Flagged", f"{flagged:,} of {len(audit.rows):,} labels", flagged=flagged)
    classes = {"given": audit.given, "suggested": audit.suggested}
    return audit.rows, classes | {"score": rounded(audit.score), "flagged": audit.flagged}
