"""Columns that the commands' output tables share."""

import argparse

import numpy as np
import pyarrow as pa

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import Cells, folded
from sparsetc.data._dataset import Dataset, Rows
from sparsetc.data._output import write_table
from sparsetc.data.formats._anndata import write_anndata

DECIMALS = 6  # finer than any probability here is known


def writes_anndata(arguments: argparse.Namespace) -> bool:
    labels_every_row = arguments.module.endswith(("._fit", "._predict"))
    return bool(labels_every_row and arguments.output.lower().endswith(".h5ad"))


def write_results(arguments: argparse.Namespace, data: Rows, columns: dict[str, Cells]) -> None:
    progress.report(f"writing {arguments.output}")
    if writes_anndata(arguments):
        write_anndata(arguments.output, data.path, columns)
    else:
        write_table(arguments.output, with_ids(data, columns))


def with_ids(data: Rows, columns: dict[str, Cells], rows: Array | None = None) -> dict[str, Cells]:
    """`columns`, after the identifiers of `rows` or of all rows."""
    if data.ids is None or data.id_column is None:
        return columns
    name = "id" if data.id_column in columns else data.id_column
    return {name: data.ids if rows is None else data.ids.take(rows), **columns}


def in_file(data: Rows, rows: Array) -> Array:
    return rows if data.file_rows is None else data.file_rows[rows]


def for_rows(data: Dataset, rows: Array, columns: dict[str, Cells]) -> dict[str, Cells]:
    """`columns` of chosen rows, between what finds those rows in their file and what they hold."""
    lines = {} if data.lines is None else {"line": data.lines[rows]}
    table = with_ids(data, {"row": in_file(data, rows), **lines, **columns}, rows)
    taken = set(map(folded, table))
    for name, cells in data.shown.items():
        table[f"{name} (data)" if folded(name) in taken else name] = cells.take(rows)
    return table


def confidence(codes: Array, probabilities: Array) -> Array:
    return rounded(probabilities[np.arange(len(codes)), codes])


def spelt(columns: dict[str, Array], classes: Array) -> dict[str, Cells]:
    """The columns, with classes in place of their codes, among which −1 is none."""
    names = pa.array(classes)
    coded = {name: columns[name] for name in ("label", "given") if name in columns}
    return columns | {name: names.take(pa.array(own, mask=own < 0)) for name, own in coded.items()}


def mark_guesses(columns: dict[str, Array], rows: Array, n_classes: int) -> None:
    """An empty text has a vector like any other, but no label for it deserves trust."""
    columns["confidence"][rows], columns["novelty"][rows] = round(1 / n_classes, DECIMALS), 1


def rounded(values: Array) -> Array:
    return np.round(values.astype(float), DECIMALS)
