"""`sparsetc suggest`: the rows to label next, with an empty column to fill in."""

import argparse

import numpy as np

import sparsetc
from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc.cli._job import run_job
from sparsetc.cli._results import for_rows
from sparsetc.cli._summary import Summary
from sparsetc.tables._output import write_table


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    with progress.showing(True):
        job = run_job(arguments)
        n_unlabeled = len(job.data.y) - len(job.data.labels.rows)
        if n_unlabeled == 0:
            raise InputError("every row has a label already; 'sparsetc audit' finds the wrong ones")
        rows = sparsetc.suggest_queries(job.model, min(arguments.n, n_unlabeled))
        columns = {"predicted": job.model.transduction_[rows], "label": np.full(len(rows), None)}
        write_table(arguments.output, for_rows(job.data, rows, columns))
    summary.add_job(job)
    summary.add("Suggested", f"{len(rows):,} rows", suggested=rows.tolist())
    summary.show()
