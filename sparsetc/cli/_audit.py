"""`sparsetc audit`: the labelled rows, most suspect first."""

import argparse

from sparsetc.cli._job import fit_job, read_job
from sparsetc.cli._results import for_rows, rounded
from sparsetc.cli._summary import Summary
from sparsetc.cli._working import working_on
from sparsetc.data._output import write_table
from sparsetc.estimators._base import using_fit
from sparsetc.labeling._audit import checked_audit


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    with working_on(arguments) as space:
        job = fit_job(arguments, *read_job(arguments, space)[:2])
        with using_fit(job.model):
            audit = checked_audit(job.fit)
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
