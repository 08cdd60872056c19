"""`sparsetc audit`: the labelled rows, most suspect first."""

import argparse

import sparsetc
from sparsetc._runtime import progress
from sparsetc.cli._job import run_job
from sparsetc.cli._results import for_rows, rounded
from sparsetc.cli._summary import Summary
from sparsetc.tables._output import write_table


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    with progress.showing(True):
        job = run_job(arguments)
        audit = sparsetc.audit_labels(job.model)
        columns = {
            "given": audit.given,
            "suggested": audit.suggested,
            "score": rounded(audit.score),
            "flagged": audit.flagged,
        }
        write_table(arguments.output, for_rows(job.data, audit.rows, columns))
    summary.add_job(job)
    flagged = int(audit.flagged.sum())
    summary.add("Flagged", f"{flagged:,} of {len(audit.rows):,} labels", flagged=flagged)
    summary.show()
