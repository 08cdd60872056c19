"""Mark the results that a checked random sample vouches for."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, as_text, listed, spellings, tidy
from sparsetc.data._output import unguarded, write_table
from sparsetc.data._place import Place
from sparsetc.data._row_source import InMemory
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data._typed import typed_table
from sparsetc.data.columns._kinds import NumberColumn
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.columns._text_column import is_blank
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import read_whole
from sparsetc.data.side_files._key_column import ROW
from sparsetc.data.side_files._label_file import read_label_file
from sparsetc.data.side_files._label_values import FLAGS, NO_LABEL, GivenLabels
from sparsetc.data.side_files._shown_columns import Answered
from sparsetc.data.side_files._spreadsheets import NUMBER
from sparsetc.labeling._certify import check_sample
from sparsetc.selection._certificate import Certificate, certificate
from sparsetc.workflow._answers import labels_by_key
from sparsetc.workflow._job import Job
from sparsetc.workflow._kept_answers import replacing, work_in
from sparsetc.workflow._labelling import held_results
from sparsetc.workflow._results import CERTIFIED
from sparsetc.workflow._summary import Summary, SummaryLines

NEEDED = ("label", "confidence", "given")
SOURCES = pa.array(["model", "checked", "given"])
FEWEST_SORTED = 20  # different confidences, which are not all in order by chance


def certify_job(
    job: Job, checked: Any, precision: float, level: float, summary: SummaryLines
) -> Certificate:
    """The job's results gain the `CERTIFIED` columns. `checked` is a path, or labels by key."""
    keys, name = job.reader.keys, checked if isinstance(checked, str) else "the sample"
    if not isinstance(checked, str):
        given = labels_by_key(checked, keys, "certify", may_be_in_order=False)
    results = held_results(job)
    (table,) = results.tables
    if isinstance(checked, str):
        ids = None if table.column_names[0] == "label" else table.column(0)
        data = job.dataset(needs_labels=True)
        # The input may be gone by now, but its text and shown columns are held, unless streamed.
        held = {name: table[name] for name in table.column_names}
        held |= data.shown if data.file_rows is None else {}
        source, key = InMemory(typed_table(pa.table(held), data.path, "")), data.id_column
        settings = replace(job.options.settings, id_column=key, encoding=None)
        given = read_label_file(checked, Answered(source, ids), settings, keeps_blanks=True)
    sample = _Sample(name, given, precision, level, keys.index)
    columns = {name: table[name] for name in table.column_names}
    result, columns = sample.certified(columns, NEEDED, table["confidence"].to_numpy(), summary)
    job.results = replace(results, tables=[pa.table(columns)])
    return result


def certify_file(
    path: str, checked: str, output: str, id_column: str | None, precision: float, level: float
) -> Summary:
    """As `certify_job`, for results that were written to a file, of which `output` is a copy."""
    table = read_whole(DataFile(path, Settings(text_column="label"), NEEDED))
    if isinstance(table, Table) and table.get("reached") and not table.get("novelty"):
        for task, own in (("number", "high"), ("tags", "maybe")):
            if table.get(own):
                raise Place(path).error(f"is of {option('task', task)}, and certify is for classes")
    if not isinstance(table, Table) or not all(map(table.get, NEEDED)):
        fault = f"lacks one of the columns {listed(NEEDED)}; give the output of 'sparsetc fit'"
        raise Place(path).error(fault)
    columns = table.typed or {name: unguarded(cells) for name, cells in table.columns.items()}
    label, confidence, _ = names = tuple(table.find(name, "certify") for name in NEEDED)
    reader = NumberReader(table, [confidence], None)
    confidences = NumberColumn(confidence).read(reader, confidence, False).values[:, 0]

    # `fit` writes its identifiers first, if it has any.
    key = id_column or next(iter(columns))
    ids = None if key == label else columns[table.find(key, option("id_column"))]
    if ids is None and _is_sorted(confidences):
        raise Place(path).error(
            "has been sorted by confidence, and has no identifiers, so its rows cannot be found; "
            "give it as 'sparsetc fit' wrote it"
        )
    settings = Settings(id_column=None if ids is None else key)
    given = read_label_file(checked, Answered(InMemory(table), ids), settings, keeps_blanks=True)
    is_edited = os.path.isfile(path) and work_in(path) is not None
    sample, summary = _Sample(checked, given, precision, level, None, is_edited), SummaryLines()
    columns = sample.certified(columns, names, confidences, summary)[1]
    with replacing(output):
        write_table(output, columns)
    return summary.finished()


@dataclass(frozen=True, eq=False)
class _Sample:
    """A person's `checks`, and the promise that they are to prove. Any `keys` name the rows.

    It `is_edited` if the results are no longer as they were written.
    """

    name: str
    checks: GivenLabels
    precision: float
    level: float
    keys: Any = None
    is_edited: bool = False

    def certified(
        self,
        columns: Mapping[str, Cells],
        names: tuple[str, ...],
        confidences: Array,
        summary: SummaryLines,
    ) -> tuple[Certificate, dict[str, Cells]]:
        """The certificate, and the results with its columns. `names` spells those `NEEDED`."""
        labels, given = columns[names[0]], columns[names[2]]
        classes = sorted({*spellings(labels)[0], *spellings(given)[0]} - {""})
        found, unlabeled = _as_classes(self.checks.cells, classes), is_blank(given)
        if (rows := self.checks.rows) is None:
            rows = np.flatnonzero(found != "")
            found = found[rows]
        check_sample(unlabeled, rows, found == "", self.keys)
        if unknown := sorted(set(found) - {*classes, ""}):
            warn(
                f"{self.name} has classes that the fit lacks, which count as mistakes: "
                f"{listed(unknown)}"
            )
        wrong = found != _as_classes(labels.take(rows), classes)
        promise = self.precision, self.level
        result = certificate(confidences, unlabeled, rows, wrong, *promise, self.is_edited)
        summary.add_certificate(result, len(rows), int(unlabeled.sum()), *promise)

        rows, found = rows[found != ""], found[found != ""]
        sources = np.where(unlabeled, 0, 2)
        sources[rows] = 1
        kept = {name: cells for name, cells in columns.items() if name not in CERTIFIED}
        has_key = next(iter(columns)) != names[0] or ROW in columns
        return result, kept | {
            "accepted": pa.array(result.accepted),
            **({} if has_key else {ROW: pa.array(np.arange(len(sources)))}),
            "final_label": _final_labels(labels, given, unlabeled, rows, found),
            "label_source": SOURCES.take(sources),
            "trusted": pa.array(result.accepted | (sources > 0)),
        }


def _final_labels(
    labels: Cells, given: Cells, unlabeled: Array, rows: Array, found: Array
) -> Cells:
    """The model's labels, overruled by the given ones and by those `found` in `rows`."""
    own = pc.if_else(unlabeled, as_text(labels), as_text(given))
    places = np.arange(len(own))
    places[rows] = len(own) + np.arange(len(rows))
    texts = pa.chunked_array([*own.chunks, pa.array(found, pa.string())]).take(places)
    with suppress(pa.ArrowException):  # a new class may not have the type of the others
        return texts.cast(labels.type)
    return texts


def _as_classes(cells: Cells, classes: list[str]) -> Array:
    """Each label as the class that it means, as 3.0 is 3 and 1 is true. No label is ""."""
    meant = {_meaning(name): name for name in classes}
    if len(meant) < len(classes):  # 007 and 7 are both classes
        meant = {}
    meant = dict.fromkeys([*NO_LABEL, -1], "") | meant
    spelt, (texts, positions) = {tidy(name): name for name in classes}, spellings(cells)
    names = [spelt.get(text) or meant.get(_meaning(text), text) for text in map(tidy, texts)]
    return np.array(names, object)[positions]


def _meaning(text: str) -> object:
    if NUMBER.fullmatch(number := text.replace(",", ".")):
        return Decimal(number)
    return FLAGS.get(text.lower(), text)


def _is_sorted(values: Array) -> bool:
    steps = np.sign(np.diff(values))
    return bool(abs(steps.sum()) == np.count_nonzero(steps) >= FEWEST_SORTED)
