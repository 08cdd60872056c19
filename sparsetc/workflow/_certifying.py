"""Mark the results that a checked random sample vouches for."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, listed, spellings, tidy
from sparsetc.data._output import unguarded, write_table
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import NumberColumn
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import read_whole
from sparsetc.data.side_files._label_file import read_label_file
from sparsetc.data.side_files._label_values import GivenLabels, spelt_value
from sparsetc.labeling._certify import check_sample
from sparsetc.selection._certificate import Certificate, certificate
from sparsetc.workflow._answers import labels_by_key
from sparsetc.workflow._job import Job
from sparsetc.workflow._kept_answers import keep_answers
from sparsetc.workflow._labelling import held_results
from sparsetc.workflow._summary import Summary, SummaryLines

NEEDED = ("label", "confidence", "given")


def certify_job(
    job: Job, checked: Any, precision: float, level: float, summary: SummaryLines
) -> Certificate:
    """The job's results gain the column `accepted`. `checked` is a path, or labels by key."""
    keys = job.reader.keys
    given = (
        None
        if isinstance(checked, str)
        else labels_by_key(checked, keys, "certify", may_be_in_order=False)
    )
    results = held_results(job)
    (table,) = results.tables
    columns = {name: table[name] for name in table.column_names if name != "accepted"}
    if given is None:
        ids = None if table.column_names[0] == "label" else table.column(0)
        key = None if ids is None else job.dataset(needs_labels=True).id_column
        settings = Settings(id_column=key, index_name=job.options.index_name)
        given = read_label_file(checked, len(table), ids, settings)
    confidences, name = (
        table["confidence"].to_numpy(),
        checked if isinstance(checked, str) else "the sample",
    )
    sample = _Sample(name, given, precision, level, keys.index)
    result = sample.certificate(table["label"], confidences, table["given"], summary)
    job.results = replace(results, tables=[pa.table(columns | {"accepted": result.accepted})])
    return result


def certify_file(
    path: str, checked: str, output: str, id_column: str | None, precision: float, level: float
) -> Summary:
    """As `certify_job`, for results that were written to a file, of which `output` is a copy."""
    table = read_whole(DataFile(path, known_names=NEEDED))
    if not isinstance(table, Table) or not all(map(table.get, NEEDED)):
        fault = f"lacks one of the columns {listed(NEEDED)}; give the output of 'sparsetc fit'"
        raise Place(path).error(fault)
    columns = table.typed or {name: unguarded(cells) for name, cells in table.columns.items()}
    label, confidence, given = (table.find(name, "certify") for name in NEEDED)
    reader = NumberReader(table, [confidence], None)
    confidences = NumberColumn(confidence).read(reader, confidence, False).values[:, 0]

    # `fit` writes its identifiers first, if it has any.
    key = id_column or next(iter(columns))
    ids = None if key == label else columns[table.find(key, option("id_column"))]
    settings = Settings(id_column=None if ids is None else key)
    sample = _Sample(
        checked, read_label_file(checked, table.n_rows, ids, settings), precision, level
    )
    summary = SummaryLines()
    result = sample.certificate(columns[label], confidences, columns[given], summary)
    kept = {name: cells for name, cells in columns.items() if name != "accepted"}
    keep_answers(output)
    write_table(output, kept | {"accepted": pa.array(result.accepted)})
    return summary.finished()


@dataclass(frozen=True, eq=False)
class _Sample:
    """A person's `checks`, and the promise that they are to prove. Any `keys` name the rows."""

    name: str
    checks: GivenLabels
    precision: float
    level: float
    keys: Any = None

    def certificate(
        self, labels: Cells, confidences: Array, given: Cells, summary: SummaryLines
    ) -> Certificate:
        found, predicted, unlabeled = (
            _values(self.checks.cells),
            _values(labels),
            _values(given) == "",
        )
        if (rows := self.checks.rows) is None:
            rows = np.flatnonzero(found != "")
            found = found[rows]
        check_sample(unlabeled, rows, found == "", self.keys)
        if unknown := sorted(set(found) - set(predicted) - {""}, key=str):
            warn(
                f"{self.name} has classes that the fit lacks, which count as mistakes: "
                f"{listed(unknown)}"
            )
        wrong = found != predicted[rows]
        result = certificate(confidences, unlabeled, rows, wrong, self.precision, self.level)
        summary.add_certificate(result, len(rows), int(unlabeled.sum()), self.precision, self.level)
        return result


def _values(cells: Cells) -> Array:
    """Labels in one spelling, so that 3 and 3.0 agree. A blank is ""."""
    texts, positions = spellings(cells)
    return np.array([spelt_value(tidy(text)) for text in texts], object)[positions]
