"""`sparsetc suggest`: the rows to label next, with an empty column to fill in."""

import argparse
from dataclasses import replace

import numpy as np

from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, in_metric
from sparsetc.cli._job import fit_job, read_job
from sparsetc.cli._results import for_rows, in_file
from sparsetc.cli._summary import Summary
from sparsetc.cli._working import working_on
from sparsetc.data._dataset import Dataset
from sparsetc.data._output import write_table
from sparsetc.estimators._base import using_fit
from sparsetc.labeling._first_queries import first_rows
from sparsetc.labeling._queries import queries
from sparsetc.model._space import unsearched_space


def run(arguments: argparse.Namespace) -> None:
    summary, columns = Summary(arguments), {}
    with working_on(arguments) as workspace:
        data, hints, _ = read_job(arguments, workspace, needs_labels=False)
        free = _unlabeled(data)
        n = min(arguments.n, len(free))
        # A person who skipped a row would skip it again.
        barred = np.intersect1d(free, np.append(data.skipped, data.without_text))
        barred = barred if n <= len(free) - len(barred) else barred[:0]
        if arguments.random:  # with no prediction beside it, which would sway the check
            summary.add_rows(data)
            rows = np.random.default_rng(arguments.seed).choice(free, n, replace=False)
        elif len(data.labels.classes) < 2:
            space = unsearched_space(data.features, data.edges, arguments.metric)
            if space.X is not None:
                space = replace(space, X=in_metric(space.X, space.metric))
            rows = first_rows(space, n, data.labels.rows, barred, draw_seed(arguments.seed))
            summary.add_data(data, data.labels)
            summary.add_error(None)
        else:
            job = fit_job(arguments, data, hints)
            with using_fit(job.model) as fit:
                rows = queries(fit, n, barred)
            columns["predicted"] = job.model.transduction_[rows]
            summary.add_job(job)
            summary.add_error(job)
        columns["label"] = np.full(len(rows), None)
        write_table(arguments.output, for_rows(data, rows, columns))
    summary.add("Suggested", f"{len(rows):,} rows", suggested=in_file(data, rows).tolist())
    summary.show()


def _unlabeled(data: Dataset) -> Array:
    rows = np.delete(np.arange(len(data.y)), data.labels.rows)
    if len(rows) == 0:
        raise InputError("every row has a label already; 'sparsetc audit' finds the wrong ones")
    return rows
