"""`sparsetc certify`: mark the labels that a checked random sample vouches for."""

import argparse
import math

import numpy as np
import pyarrow as pa

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.cli._summary import Summary
from sparsetc.data._cells import Cells, listed, spellings, tidy
from sparsetc.data._output import check_outputs, check_table_name, unguarded, write_table
from sparsetc.data._place import Place
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import NumberColumn
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.formats._source import read_source
from sparsetc.data.side_files._label_file import read_label_file
from sparsetc.data.side_files._label_values import spelt_value
from sparsetc.labeling._certify import check_sample
from sparsetc.selection._certificate import certificate

NEEDED = ("label", "confidence", "given")


def run(arguments: argparse.Namespace) -> None:
    summary, sample = Summary(arguments), arguments.checked or arguments.labels
    if not sample or (arguments.checked and arguments.labels):
        raise InputError("name one checked sample, from 'sparsetc suggest --random'")
    check_table_name(arguments.output)
    check_outputs({"--output": arguments.output}, {"LABELS": [arguments.data], "CHECKED": [sample]})
    table = read_source(arguments.data, Settings(), NEEDED)
    if not isinstance(table, Table) or not all(map(table.get, NEEDED)):
        fault = f"lacks one of the columns {listed(NEEDED)}; give the output of 'sparsetc fit'"
        raise Place(arguments.data).error(fault)
    columns = table.typed or {name: unguarded(cells) for name, cells in table.columns.items()}
    label, confidence, given = (table.find(name, "certify") for name in NEEDED)
    reader = NumberReader(table, [confidence], None)
    confidences = NumberColumn(confidence).read(reader, confidence, False).values[:, 0]
    unlabeled = _values(columns[given]) == ""

    # `fit` writes its identifiers first, if it has any.
    key = arguments.id_column or next(iter(columns))
    ids = None if key == label else columns[table.find(key, "--id-column")]
    settings = Settings(id_column=None if ids is None else key)
    checks = read_label_file(sample, table.n_rows, ids, settings)
    found = _values(checks.cells)
    rows = np.flatnonzero(found != "") if checks.rows is None else checks.rows
    found = found[rows] if checks.rows is None else found
    check_sample(unlabeled, rows, found == "")
    predicted = _values(columns[label])
    if unknown := sorted(set(found) - set(predicted) - {""}, key=str):
        warn(f"{sample} has classes that the fit lacks, which count as mistakes: {listed(unknown)}")
    precision, level = arguments.precision, arguments.confidence
    result = certificate(confidences, unlabeled, rows, found != predicted[rows], precision, level)

    kept = {name: cells for name, cells in columns.items() if name != "accepted"}
    write_table(arguments.output, kept | {"accepted": pa.array(result.accepted)})
    summary.add("Checked", f"{len(rows):,} rows", checked=len(rows), unlabeled=int(unlabeled.sum()))
    interval = f"{100 * level:g}% interval: {result.low:.1%} to {result.high:.1%}"
    facts = {"error": result.error, "error_low": result.low, "error_high": result.high}
    summary.add("Error", f"{result.error:.1%} ({interval})", **facts)
    count, is_finite = int(result.accepted.sum()), math.isfinite(result.threshold)
    text = (
        f"{count:,} of {unlabeled.sum():,} unlabelled rows, from a confidence of "
        f"{result.threshold:.3f} up; at least {100 * precision:g}% of them are right"
    )
    summary.add(
        "Accepted",
        text if is_finite else "none",
        accepted=count,
        threshold=result.threshold if is_finite else None,
        precision=precision,
        confidence=level,
        more_checks_needed=result.n_more,
    )
    summary.show()


def _values(cells: Cells) -> Array:
    """Labels in one spelling, so that 3 and 3.0 agree. A blank is ""."""
    texts, positions = spellings(cells)
    return np.array([spelt_value(tidy(text)) for text in texts], object)[positions]
