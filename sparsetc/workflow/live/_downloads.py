"""The files that a finished job gives."""

from collections.abc import Callable

import pyarrow as pa
import pyarrow.compute as pc

from sparsetc.data._output import write_table
from sparsetc.data._typed import is_number
from sparsetc.selection._certificate import Certificate
from sparsetc.workflow._certifying import with_answers_first
from sparsetc.workflow._held_rows import HeldRows
from sparsetc.workflow._labeler import Labeler, job_of
from sparsetc.workflow._labelling import held_results
from sparsetc.workflow._results import with_own_columns

OF_LABELER: dict[str, Callable[[Labeler, str], None]] = {
    "report.html": Labeler.write_report,
    "model.stc": Labeler.save,
}
NAMES = ("labelled.csv", "labelled.xlsx", *OF_LABELER)


def write_labelled(
    labeler: Labeler, rows: HeldRows, checks: dict[int, str], proof: Certificate | None, path: str
) -> None:
    """The results beside the data's own columns. `label` is a person's wherever there is one."""
    job = job_of(labeler)
    plain = held_results(job)
    try:
        if job.options.task == "classes":
            checks = {row: text for row, text in checks.items() if row not in job.labels.rows}
            with_answers_first(job, checks, proof.accepted if proof else False)
        (table,) = held_results(job).tables
    finally:
        job.results = plain  # a further check is of the model's own labels
    columns = {name: table[name] for name in table.column_names}
    if job.options.task != "classes":
        columns["label"] = pc.coalesce(columns["given"], columns["label"])
    shown = job.dataset(needs_labels=False).carried
    own = {
        name: cells
        for name, cells in rows.columns.items()
        if name not in shown and (is_number(cells.type) or pa.types.is_string(cells.type))
    }
    write_table(path, with_own_columns(columns, own))
