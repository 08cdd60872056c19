"""`sparsetc suggest`: the rows to label next, with an empty column to fill in."""

import argparse

import numpy as np

import sparsetc
from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.cli._data import load_data
from sparsetc.cli._job import check_paths, run_job
from sparsetc.cli._results import for_rows
from sparsetc.cli._summary import Summary
from sparsetc.tables._dataset import Dataset
from sparsetc.tables._output import write_table


def run(arguments: argparse.Namespace) -> None:
    summary, columns = Summary(arguments), {}
    with progress.showing(True):
        if arguments.random:  # with no prediction beside it, which would sway the check
            check_paths(arguments)
            summary.add_rows(data := load_data(arguments))
            free = _unlabeled(data)
            generator = np.random.default_rng(arguments.seed)
            rows = generator.choice(free, min(arguments.n, len(free)), replace=False)
        else:
            job = run_job(arguments)
            data = job.data
            rows = sparsetc.suggest_queries(job.model, min(arguments.n, len(_unlabeled(data))))
            columns["predicted"] = job.model.transduction_[rows]
            summary.add_job(job)
            summary.add_error(job)
        columns["label"] = np.full(len(rows), None)
        write_table(arguments.output, for_rows(data, rows, columns))
    summary.add("Suggested", f"{len(rows):,} rows", suggested=rows.tolist())
    summary.show()


def _unlabeled(data: Dataset) -> Array:
    rows = np.delete(np.arange(len(data.y)), data.labels.rows)
    if len(rows) == 0:
        raise InputError("every row has a label already; 'sparsetc audit' finds the wrong ones")
    return rows
