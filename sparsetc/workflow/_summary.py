"""`Summary`: what a step of a job read and did, for people and for programs."""

import math
from collections.abc import Iterable
from dataclasses import astuple, dataclass
from html import escape
from typing import Any

import numpy as np

from sparsetc._runtime.errors import quoted, shortened
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import command, full_summary, option
from sparsetc.data._batch import Batch
from sparsetc.data._cells import MOST_LISTED, listed
from sparsetc.data._dataset import Dataset, Rows
from sparsetc.data.columns._dates import DateColumn
from sparsetc.data.columns._kinds import CategoryColumn
from sparsetc.data.side_files._label_values import class_name
from sparsetc.data.side_files._labels import KnownLabels
from sparsetc.data.side_files._tasks import real_labels
from sparsetc.labeling._error import checked_estimate
from sparsetc.labeling._estimate import ErrorEstimate
from sparsetc.labeling._real_error import short_number
from sparsetc.labeling._usefulness import weakness
from sparsetc.model._fit import Fit
from sparsetc.model._space import NO_VIEW
from sparsetc.model._targets import Targets
from sparsetc.model.auto._spec import view_shares
from sparsetc.model.classes._reading import natural_type
from sparsetc.model.classes._targets import Classes
from sparsetc.model.numbers._targets import Numbers
from sparsetc.model.tags._targets import Tags
from sparsetc.selection._certificate import Certificate, shares_of
from sparsetc.selection._promise import Promise
from sparsetc.workflow._job import Fitted
from sparsetc.workflow._options import Options
from sparsetc.workflow._reader import Survey
from sparsetc.workflow._results import Streamed, Tally

MOST_CLASSES_SHOWN = 20  # more would not fit on a few lines
MOST_MODELS_SHOWN = 3  # one line; the facts have them all
MANY_NUMBERED_COLUMNS = 32  # fewer than the smallest usual images and embeddings have


@dataclass(frozen=True, repr=False)
class Summary:
    """What a step of a `Labeler` read and did. Printed, it is what the command line shows.

    Attributes
    ----------
    lines : tuple of (heading, text)
    facts : dict
        The same and more, under the keys of the command line's ``--json``.
    """

    lines: tuple[tuple[str, str], ...]
    facts: dict[str, Any]

    def __repr__(self) -> str:
        width = max(len(heading) for heading, _ in self.lines)
        return "\n".join(f"{heading:<{width}}  {text}" for heading, text in self.lines)

    def _repr_html_(self) -> str:
        left = 'style="text-align: left"'
        rows = (
            f"<tr><th {left}>{escape(heading)}</th><td {left}>{escape(text)}</td></tr>"
            for heading, text in self.lines
        )
        # Without these classes, a notebook would typeset text between dollar signs.
        return f'<table class="tex2jax_ignore mathjax_ignore">{"".join(rows)}</table>'


class SummaryLines:
    """A `Summary` in the making."""

    def __init__(self) -> None:
        self.facts: dict[str, Any] = {}
        self.lines: list[tuple[str, str]] = []

    def finished(self) -> Summary:
        return Summary(tuple(self.lines), self.facts)

    def add(self, heading: str, text: str, **facts: Any) -> None:
        """An empty `text` is for scripts only."""
        self.facts.update(facts)
        if text:
            self.lines.append((heading, text))

    def add_rows(self, rows: Rows) -> None:
        self.add_file(rows, rows.n_file_rows, rows.X.shape[1])
        if rows.file_rows is not None:
            text = f"{len(rows.file_rows):,} rows, with every label, since not all fit in memory"
            self.add("Core", text, core_rows=len(rows.file_rows))

    def add_file(self, read: Rows | Batch, n_rows: int, n_columns: int) -> None:
        self._add_reading(read.path, read.format, read.notes, n_rows)
        self.add("", "", columns=n_columns)

    def add_survey(self, name: str, survey: Survey, labels: KnownLabels, options: Options) -> None:
        """What is known before any column has been turned into numbers."""
        self._add_reading(name, survey.format, survey.notes, survey.n_rows)
        if options.task != "classes":
            own = real_labels(labels.rows, labels.y(survey.n_rows), name, options, needed=False)
            return self._add_labels(own, is_looking=False)
        classes, codes = np.unique(natural_type(labels.values), return_inverse=True)
        self._add_labels(Classes(classes, labels.rows, codes), is_looking=False)

    def _add_reading(self, name: str, format: str, notes: list[str], n_rows: int) -> None:
        self.add("Read", f"{name} ({format})", data=name, notes=list(notes))
        for note in notes:
            self.add("", note)
        self.add("Rows", f"{n_rows:,}", rows=n_rows)

    def add_streaming(self, streamed: Streamed | None, scheduler: str | None) -> None:
        if streamed is None:
            unused = "unused, since all rows fit in memory" if scheduler else ""
            return self.add("Cluster", unused)
        text = f"{streamed.rows:,} rows, in {streamed.blocks:,} blocks"
        text += f", of which {streamed.resumed:,} were done already" * (streamed.resumed > 0)
        text += f", on a cluster of {streamed.workers:,}" * (streamed.workers > 0)
        self.add(
            "Streamed",
            text,
            streamed_rows=streamed.rows,
            blocks=streamed.blocks,
            resumed_blocks=streamed.resumed,
            workers=streamed.workers,
            streaming_seconds=round(streamed.seconds, 2),
        )

    def add_data(
        self, data: Dataset, labels: Targets, options: Options, *, is_looking: bool = False
    ) -> None:
        """With `is_looking`, the user is still looking for classes."""
        self.add_rows(data)
        self._add_columns(data, options)
        if data.edges:
            n_edges = data.edges.adjacency.nnz // 2
            self.add("Edges", f"{n_edges:,}, undirected", edges=n_edges)
        self._add_labels(labels, is_looking)

    def _add_labels(self, labels: Targets, is_looking: bool) -> None:
        self.add("", "", task=labels.task)
        if isinstance(labels, Classes):
            return self._add_classes(labels, is_looking)
        text = f"{len(labels.rows):,}"
        if isinstance(labels, Tags):
            self.add("Tags", f"{labels.n_columns:,}", tags=labels.classes.tolist())
            text += self._per_tag("labels_per_tag", labels, labels.counts)
        elif isinstance(labels, Numbers) and len(labels.rows):
            ends = float(labels.values.min()), float(labels.values.max())
            text += f", from {short_number(ends[0], 4)} to {short_number(ends[1], 4)}"
            text += ", fitted on a logarithmic scale" * bool(labels.warp.knee)
            self.add("", "", label_range=ends, logarithmic=bool(labels.warp.knee))
        self.add("Labels", text, labels=len(labels.rows))

    def _per_tag(self, key: str, tags: Tags, counts: Array) -> str:
        self.facts[key] = per_tag = dict(
            zip(map(str, tags.classes.tolist()), counts.tolist(), strict=True)
        )
        if len(per_tag) > MOST_CLASSES_SHOWN:
            return f" (from {counts.min():,} to {counts.max():,} per tag)"
        shown = ", ".join(f"{_printable(name)}: {count:,}" for name, count in per_tag.items())
        return f" ({shown})" if shown else ""

    def _add_classes(self, labels: Classes, is_looking: bool) -> None:
        classes, counts = labels.classes.tolist(), labels.counts
        text, alone = f"{len(classes):,}", int(np.count_nonzero(counts == 1))
        if not counts.all():
            text += f", of which {np.count_nonzero(counts):,} have labels"
        elif alone and is_looking:
            text += f" found; {alone:,} seen only once, so more may be missing"
        self.add("Classes", text, classes=classes)
        self.add_counts("Labels", "labels_per_class", classes, counts)
        self.add("", "", labels=int(counts.sum()))

    def add_model(self, fitted: Fitted, options: Options, *, is_looking: bool = False) -> None:
        self.add_data(fitted.data, fitted.fit.targets, options, is_looking=is_looking)
        weights = {name: float(w) for name, w in getattr(fitted.model, "weights_", {}).items() if w}
        heaviest = sorted(weights.items(), key=lambda item: -item[1])[:MOST_MODELS_SHOWN]
        blend = ", ".join(f"{weight:.0%} {_printable(name)}" for name, weight in heaviest)
        distance = "" if fitted.data.features is None else f", {options.metric} distance"
        self.add(
            "Method",
            f"{options.method}{f' ({blend})' if blend else ''}{distance}",
            method=options.method,
            weights=weights,
            metric=options.metric,
            seed=options.random_state,
        )
        views = dict.fromkeys(fitted.fit.space.by_view, 0.0) | view_shares(weights)
        views = {name: share for name, share in views.items() if name != NO_VIEW}
        shown = ", ".join(f"{share:.0%} {_printable(name)}" for name, share in views.items())
        if views and (rest := view_shares(weights).get(NO_VIEW)):
            shown += f", {rest:.0%} hints and edges"
        self.add("Views", shown, views=views)
        units = fitted.fit.targets.units
        n_groups = int(units.max(initial=-1)) + 1
        text = f"{n_groups:,} among the labels, each withheld together, as copies are"
        self.add("Groups", text if n_groups < len(units) else "", label_groups=n_groups)
        text = f"{options.label_error:.1%}, which the expected error allows for"
        self.add(
            "Wrong labels", text if options.label_error else "", label_error=options.label_error
        )
        cached = fitted.graph_from_cache
        self.add("Graph", "taken from the cache" if cached else "", graph_from_cache=cached)

    def add_counts(self, heading: str, key: str, classes: Iterable[Any], counts: Array) -> None:
        per_class = dict(zip(map(class_name, classes), counts.tolist(), strict=True))
        shown = [f"{_printable(name)}: {count:,}" for name, count in per_class.items()]
        if len(shown) > MOST_CLASSES_SHOWN:
            shown = [f"from {counts.min():,} to {counts.max():,} per class"]
        text = f"{counts.sum():,} ({', '.join(shown)})" if counts.any() else "0"
        self.add(heading, text, **{key: per_class})

    def add_predictions(self, labels: Targets, counts: Array) -> None:
        """Once the rows have been counted."""
        if isinstance(labels, Classes):
            return self.add_counts("Labelled", "rows_per_class", labels.classes.tolist(), counts)
        per_tag = self._per_tag("rows_per_tag", labels, counts) if isinstance(labels, Tags) else ""
        self.add("Labelled", f"{self.facts['rows']:,}{per_tag}")

    def add_error(self, estimate: ErrorEstimate | None) -> None:
        keys = ("expected_error", "expected_error_low", "expected_error_high")
        if estimate is None or math.isnan(estimate.error):
            more = "more " * bool(self.facts.get("task") != "classes" and self.facts.get("labels"))
            self.add(
                "Expected error", f"unknown, until there are {more}labels", **dict.fromkeys(keys)
            )
            return
        own = [f"expected_{name}" for name in vars(estimate)][len(keys) :]
        facts = dict(zip((*keys, *own), astuple(estimate), strict=True))
        self.add("Expected error", str(estimate), **facts)

    def add_results(self, fitted: Fitted, tally: Tally, options: Options) -> None:
        fit = fitted.fit
        self.add_model(fitted, options)
        self.add_error(checked_estimate(fit, options.label_error))
        self.add_streaming(tally.streamed, options.scheduler)
        self.add_predictions(fit.targets, tally.per_class)
        self.add_unreadable(fitted.data)
        self.add("Unreached rows", f"{tally.unreached:,}", unreached=tally.unreached)
        self.add("", "", converged=bool(fit.predictor.convergence.converged))
        if isinstance(fit, Fit):
            self._add_doubts(fit, tally)

    def add_unreadable(self, rows: Rows) -> None:
        if (causes := rows.unreadable) is not None:
            text = (
                f"{len(causes):,} pictures, whose rows have no label; see the column 'unreadable'"
            )
            self.add("Unreadable", text * bool(causes), unreadable=list(causes.values()))

    def _add_doubts(self, fit: Fit, tally: Tally) -> None:
        labels = fit.targets
        overruled = int(np.count_nonzero(fit.decided.codes[labels.rows] != labels.codes))
        text = f"{overruled:,} of the given labels" if overruled else ""
        if overruled and not weakness(fit):  # a model that knows nothing cannot judge them
            text += f"; see {command('audit')}"
        self.add("Overruled", text, overruled=overruled)
        novel, largest = tally.novel, len(fit.novelty.largest_cluster)
        text = f"{novel:,} may be of no labelled class; see the column 'novelty'" if novel else ""
        self.add("Novel rows", text, novel=novel, largest_novel_cluster=largest)

    def add_certificate(
        self, result: Certificate, n_checked: int, n_unlabeled: int, promise: Promise
    ) -> None:
        level = promise.confidence
        self.add("Checked", f"{n_checked:,} rows", checked=n_checked, unlabeled=n_unlabeled)
        interval = f"{100 * level:g}% interval: {result.low:.1%} to {result.high:.1%}"
        facts = {"error": result.error, "error_low": result.low, "error_high": result.high}
        self.add("Error", f"{result.error:.1%} ({interval})", **facts)
        count, is_finite = int(result.accepted.sum()), math.isfinite(result.threshold)
        text, right = (
            f"{count:,} of {n_unlabeled:,} unlabelled rows",
            f"{100 * promise.precision:g}%",
        )
        if promise.recall is not None:
            text += (
                f"; they hold at least {100 * promise.recall:g}% of those of {quoted(promise.of)}"
            )
        elif promise.per_class:
            text += f"; in each class, at least {right} of them are right"
        else:
            text += f", from a confidence of {result.threshold:.3f} up; "
            text += f"at least {right} of them are right"
        self.add(
            "Accepted",
            text if is_finite else "none",
            accepted=count,
            threshold=result.threshold if is_finite else None,
            precision=promise.precision if promise.recall is None else None,
            confidence=level,
            more_checks_needed=result.n_more,
            recall=promise.recall,
            sequential=promise.sequential,
        )
        counts = {class_name(name): list(own) for name, own in result.accepted_by_class.items()}
        thresholds = {
            class_name(name): own if math.isfinite(own) else None
            for name, own in (result.thresholds or {}).items()
        }
        text = shares_of(result, MOST_CLASSES_SHOWN) if count else ""
        self.add("By class", text, accepted_by_class=counts, thresholds=thresholds or None)

    def _add_columns(self, data: Dataset, options: Options) -> None:
        steps = data.preprocessing
        columns = steps.columns or []
        scaled = steps.scale is not None and options.scale != "none"
        text = f"{steps.width:,}, {'standardised' if scaled else 'not scaled'}"
        self.add("Columns", text if steps.width else "none, so only the edges count")
        used = steps.column_names
        self.add("", f"used: {listed(used)}" if used else "", used=used)
        if texts := steps.texts:
            names, encoder = listed(each.name for each in texts), texts[0].encoder
            self.add("", f"{names} encoded by {encoder}", encoder=encoder)
        if images := steps.images:
            names, encoder = listed(each.name for each in images), images[0].encoder
            self.add("", f"pictures in {names} encoded by {encoder}", image_encoder=encoder)
        dates = [each.name for each in columns if isinstance(each, DateColumn)]
        self.add("", f"as trends and cycles: {listed(dates)}" if dates else "", dates=dates)
        stems = {column.name.rstrip("0123456789") for column in columns}
        by_default = scaled and options.scale == "auto"
        if by_default and len(columns) >= MANY_NUMBERED_COLUMNS and len(stems) == 1:
            self.add(
                "",
                f"if these are pixels or embeddings, {option('scale', 'none')} suits them better",
            )
        coded = {each.name: each.width for each in columns if isinstance(each, CategoryColumn)}
        text = f"one-hot coded: {listed(coded)}" if coded else ""
        self.add("", text, standardized=scaled, one_hot=coded)
        for line in left_out_lines(data):
            self.add("", line)
        filled = f"missing numbers filled in: {data.n_imputed:,}" if data.n_imputed else ""
        self.add("", filled, left_out=data.left_out, imputed=data.n_imputed)


def left_out_lines(data: Dataset) -> list[str]:
    lines = [f"left out: {quoted(name)} {reason}" for name, reason in data.left_out.items()]
    if len(lines) > MOST_LISTED:
        lines[MOST_LISTED:] = [
            f"left out: {len(lines) - MOST_LISTED:,} more, which {full_summary()} lists"
        ]
    return lines


def _printable(text: str) -> str:
    return shortened(text if text.isprintable() else repr(text))
