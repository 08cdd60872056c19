"""Mark the results that a checked random sample vouches for."""

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd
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
from sparsetc.data.side_files._label_values import FLAGS, NO_LABEL, GivenLabels, class_name
from sparsetc.data.side_files._shown_columns import Answered
from sparsetc.data.side_files._spreadsheets import NUMBER
from sparsetc.labeling._certify import check_sample, known_class
from sparsetc.model._fit import Fit
from sparsetc.selection._certificate import SKIPPED, UNKNOWN, Certificate, Checked, certificate
from sparsetc.selection._promise import Promise
from sparsetc.workflow._answers import labels_by_key
from sparsetc.workflow._columns import UNREADABLE, rounded
from sparsetc.workflow._job import Job
from sparsetc.workflow._kept_answers import replacing, work_in
from sparsetc.workflow._labelling import held_results
from sparsetc.workflow._results import CERTIFIED
from sparsetc.workflow._summary import Summary, SummaryLines

NEEDED = ("label", "confidence", "given")
SOURCES = pa.array(["model", "checked", "given"])
FEWEST_SORTED = 20  # different confidences, which are not all in order by chance


def certify_job(job: Job, checked: Any, promise: Promise, summary: SummaryLines) -> Certificate:
    """The job's results gain the `CERTIFIED` columns. `checked` is paths, or labels by key."""
    keys, paths = job.reader.keys, _paths(checked)
    if not paths:
        given = [labels_by_key(checked, keys, "certify", may_be_in_order=False)]
    results = held_results(job)
    (table,) = results.tables
    if paths:
        ids = None if table.column_names[0] == "label" else table.column(0)
        data = job.dataset(needs_labels=True)
        # The input may be gone by now, but its text and shown columns are held, unless streamed.
        held = {name: table[name] for name in table.column_names}
        held |= data.shown if data.file_rows is None else {}
        source, key = InMemory(typed_table(pa.table(held), data.path, "")), data.id_column
        settings = replace(job.options.settings, id_column=key, encoding=None)
        given = _read_checks(paths, Answered(source, ids), settings)
    fit = job.fitted().fit
    assert isinstance(fit, Fit)
    sample = _Sample(" with ".join(paths) or "the sample", given, promise, keys.index, fit=fit)
    columns = {name: table[name] for name in table.column_names}
    result, columns = sample.certified(columns, NEEDED, table["confidence"].to_numpy(), summary)
    job.results = replace(results, tables=[pa.table(columns)])
    return result


def certify_file(
    path: str, checked: Sequence[str], output: str, id_column: str | None, promise: Promise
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
    confidences = (
        NumberColumn(confidence).read(reader, confidence, bool(table.get(UNREADABLE))).values[:, 0]
    )

    # `fit` writes its identifiers first, if it has any.
    key = id_column or next(iter(columns))
    ids = None if key == label else columns[table.find(key, option("id_column"))]
    if ids is None and _is_sorted(confidences):
        raise Place(path).error(
            "has been sorted by confidence, and has no identifiers, so its rows cannot be found; "
            "give it as 'sparsetc fit' wrote it"
        )
    settings = Settings(id_column=None if ids is None else key)
    given = _read_checks(checked, Answered(InMemory(table), ids), settings)
    is_edited = os.path.isfile(path) and work_in(path) is not None
    sample, summary = (
        _Sample(" with ".join(checked), given, promise, None, is_edited),
        SummaryLines(),
    )
    columns = sample.certified(columns, names, confidences, summary)[1]
    with replacing(output):
        write_table(output, columns)
    return summary.finished()


def _paths(checked: Any) -> list[str]:
    several = checked if isinstance(checked, list | tuple) else [checked]
    are_paths = all(isinstance(each, str | os.PathLike) for each in several)
    return list(map(os.fspath, several)) if are_paths else []


def _read_checks(paths: Sequence[str], data: Answered, settings: Settings) -> list[GivenLabels]:
    return [read_label_file(path, data, settings, keeps_blanks=True) for path in paths]


@dataclass(frozen=True, eq=False)
class _Sample:
    """A person's `checks`, and the promise that they are to prove. Any `keys` name the rows.

    It `is_edited` if the results are no longer as they were written. A `fit` knows more of them.
    """

    name: str
    checks: list[GivenLabels]
    promise: Promise
    keys: Any = None
    is_edited: bool = False
    fit: Fit | None = None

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
        (rows, found), unlabeled = self._answers(classes), is_blank(given)
        check_sample(unlabeled, rows, found == "", self.keys)
        if unknown := sorted(set(found) - {*classes, ""}):
            warn(
                f"{self.name} has classes that the fit lacks, which count as mistakes: "
                f"{listed(unknown)}"
            )
        known = pd.Index(classes)
        codes = known.get_indexer(_as_classes(labels, classes))
        # A row without a label, as for a picture that cannot be read, is in no promise.
        unlabeled, is_kept = unlabeled & (codes >= 0), codes[rows] >= 0
        rows, found, codes = rows[is_kept], found[is_kept], codes.clip(0)
        own = np.where(found == "", SKIPPED, known.get_indexer(found).clip(UNKNOWN))
        check = Checked(classes, codes, confidences, unlabeled, rows, own, None, self.is_edited)
        result = certificate(*self._with_fit(check))
        summary.add_certificate(result, len(rows), int(unlabeled.sum()), self.promise)

        vouches = self.promise.recall is None
        return result, _with_checks(columns, names, rows, found, result.accepted, vouches)

    def _answers(self, classes: list[str]) -> tuple[Array, Array]:
        """The checked rows and their classes. A later file wins, but a blank overrules nothing."""
        answers = dict[int, str]()
        for each in self.checks:
            found = _as_classes(each.cells, classes)
            rows = np.flatnonzero(found != "") if each.rows is None else each.rows
            for row, name in zip(
                rows.tolist(), found[rows] if each.rows is None else found, strict=True
            ):
                answers[row] = name or answers.get(row, "")
        return np.array(list(answers), np.intp), np.array(list(answers.values()), object)

    def _with_fit(self, check: Checked) -> tuple[Checked, Promise]:
        """With the classes in the fit's own type, and with its chances if those are needed."""
        typed = (
            {class_name(each): each for each in self.fit.targets.classes.tolist()}
            if self.fit
            else {}
        )
        classes, promise = [typed.get(name, name) for name in check.classes], self.promise
        if promise.of is None:
            return replace(check, classes=classes), promise
        wanted = _as_classes(pa.array([class_name(promise.of)]), check.classes)[0]
        code = check.classes.index(known_class(wanted, check.classes, "of"))
        if self.fit and not self.fit.space.core and len(typed) > 2:
            places = [list(typed).index(name) for name in check.classes]
            check = replace(check, chances=rounded(self.fit.distributions[:, places]))
        return replace(check, classes=classes), replace(promise, of=classes[code])


def with_answers_first(job: Job, checks: Mapping[int, str], accepted: Array | bool) -> None:
    """The job's results gain the `CERTIFIED` columns, and `label` too is each row's final one.

    `accepted` says which of the model's own labels a promise covers.
    """
    results = held_results(job)
    (table,) = results.tables
    columns = {name: table[name] for name in table.column_names}
    rows, found = np.array(list(checks), np.intp), np.array(list(checks.values()), object)
    accepted = is_blank(columns["given"]) & ~is_blank(columns["label"]) & accepted
    accepted[rows] = False
    columns = _with_checks(columns, NEEDED, rows, found, accepted, vouches=True)
    is_answered = pc.not_equal(columns["label_source"], SOURCES[0])
    own = {
        "label": columns["final_label"],
        "confidence": pc.if_else(is_answered, 1.0, columns["confidence"]),
    }
    job.results = replace(results, tables=[pa.table(columns | own)])


def _with_checks(
    columns: Mapping[str, Cells],
    names: tuple[str, ...],
    rows: Array,
    found: Array,
    accepted: Array,
    vouches: bool,
) -> dict[str, Cells]:
    """The results with the `CERTIFIED` columns. Being accepted `vouches` for a label, or not."""
    labels, given = columns[names[0]], columns[names[2]]
    rows, found, unlabeled = rows[found != ""], found[found != ""], is_blank(given)
    sources = np.where(unlabeled, 0, 2)
    sources[rows] = 1
    kept = {name: cells for name, cells in columns.items() if name not in CERTIFIED}
    has_key = next(iter(columns)) != names[0] or ROW in columns
    return kept | {
        "accepted": pa.array(accepted),
        **({} if has_key else {ROW: pa.array(np.arange(len(sources)))}),
        "final_label": _final_labels(labels, given, unlabeled, rows, found),
        "label_source": SOURCES.take(sources),
        "trusted": pa.array((accepted & vouches) | (sources > 0)),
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
        return pc.if_else(pc.equal(texts, ""), None, texts).cast(labels.type)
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
