"""What a command read and did: gathered once, and printed for people or as JSON."""

import argparse
import json
import sys
import time
from collections.abc import Iterable
from dataclasses import astuple
from typing import Any

import numpy as np

from sparsetc._runtime.atomic import descriptor_of
from sparsetc._runtime.errors import quoted, shortened
from sparsetc._runtime.matrix import Array
from sparsetc.cli._job import Job
from sparsetc.cli._streaming import Streamed
from sparsetc.data._cells import MOST_LISTED, listed
from sparsetc.data._dataset import Dataset, Rows
from sparsetc.data.columns._kinds import CategoryColumn
from sparsetc.data.formats._source import Source
from sparsetc.data.side_files._label_values import class_name
from sparsetc.labeling._error import error_estimate
from sparsetc.model.classes._targets import Classes

STDOUT = 1
MOST_CLASSES_SHOWN = 20  # more would not fit on a few lines
MOST_MODELS_SHOWN = 3  # one line; --json has them all
MANY_NUMBERED_COLUMNS = 32  # fewer than the smallest usual images and embeddings have


class Summary:
    """Make it first: it also times the command."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.started = time.perf_counter()
        self.facts: dict[str, Any] = {}
        self.lines: list[tuple[str, str]] = []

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

    def add_file(self, source: Rows | Source, n_rows: int, n_columns: int) -> None:
        self.add("Read", f"{source.path} ({source.format})", data=source.path, notes=source.notes)
        for note in source.notes:
            self.add("", note)
        self.add("Rows", f"{n_rows:,}", rows=n_rows, columns=n_columns)

    def add_streaming(self, streamed: Streamed | None) -> None:
        if streamed is None:
            unused = "unused, since all rows fit in memory" if self.arguments.scheduler else ""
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

    def add_data(self, data: Dataset, labels: Classes) -> None:
        self.add_rows(data)
        self._add_columns(data)
        if data.edges:
            n_edges = data.edges.adjacency.nnz // 2
            self.add("Edges", f"{n_edges:,}, undirected", edges=n_edges)
        classes, counts = labels.classes.tolist(), labels.counts
        text, alone = f"{len(classes):,}", int(np.count_nonzero(counts == 1))
        if not counts.all():
            text += f", of which {np.count_nonzero(counts):,} have labels"
        elif alone and "n" in self.arguments:
            text += f" found; {alone:,} seen only once, so more may be missing"
        self.add("Classes", text, classes=classes)
        self.add_counts("Labels", "labels_per_class", classes, counts)
        self.add("", "", labels=int(counts.sum()))

    def add_job(self, job: Job) -> None:
        arguments = self.arguments
        self.add_data(job.data, job.fit.targets)
        weights = {name: float(w) for name, w in getattr(job.model, "weights_", {}).items() if w}
        heaviest = sorted(weights.items(), key=lambda item: -item[1])[:MOST_MODELS_SHOWN]
        blend = ", ".join(f"{weight:.0%} {name}" for name, weight in heaviest)
        distance = "" if job.data.features is None else f", {arguments.metric} distance"
        self.add(
            "Method",
            f"{arguments.method}{f' ({blend})' if blend else ''}{distance}",
            method=arguments.method,
            weights=weights,
            metric=arguments.metric,
            seed=arguments.seed,
        )
        cached = job.graph_from_cache
        self.add("Graph", "taken from the cache" if cached else "", graph_from_cache=cached)

    def add_counts(self, heading: str, key: str, classes: Iterable[Any], counts: Array) -> None:
        per_class = dict(zip(map(class_name, classes), counts.tolist(), strict=True))
        shown = [f"{_printable(name)}: {count:,}" for name, count in per_class.items()]
        if len(shown) > MOST_CLASSES_SHOWN:
            shown = [f"from {counts.min():,} to {counts.max():,} per class"]
        text = f"{counts.sum():,} ({', '.join(shown)})" if counts.any() else "0"
        self.add(heading, text, **{key: per_class})

    def add_predictions(self, classes: Array, counts: Array) -> None:
        self.add_counts("Labelled", "rows_per_class", classes.tolist(), counts)

    def add_error(self, job: Job | None) -> None:
        keys = ("expected_error", "expected_error_low", "expected_error_high")
        if job is None or len(job.fit.targets.rows) == 0:
            self.add("Expected error", "unknown, until there are labels", **dict.fromkeys(keys))
            return
        estimate = error_estimate(job.fit)
        self.add("Expected error", str(estimate), **dict(zip(keys, astuple(estimate), strict=True)))

    def show(self) -> None:
        seconds = round(time.perf_counter() - self.started, 2)
        paths = list(filter(None, map(vars(self.arguments).get, ("output", "save", "report"))))
        self.add("Wrote", ", ".join(paths), output=self.arguments.output)
        self.add("Time", f"{seconds:,.1f} s", seconds=seconds, warnings=self.arguments.warnings)
        # Where a result goes to standard output, the summary would become a part of it.
        stream = sys.stderr if STDOUT in map(descriptor_of, paths) else sys.stdout
        if self.arguments.json:
            print(json.dumps(self.facts, indent=2, allow_nan=False), file=stream)
            return
        width = max(len(heading) for heading, _ in self.lines)
        for heading, text in self.lines:
            print(f"{heading:<{width}}  {text}", file=stream)

    def _add_columns(self, data: Dataset) -> None:
        steps = data.preprocessing
        columns = steps.columns or []
        scaled = steps.scale is not None
        text = f"{steps.width:,}, {'standardised' if scaled else 'not scaled'}"
        self.add("Columns", text if steps.width else "none, so only the edges count")
        if own := steps.text_column:
            self.add("", f"{quoted(own.name)} encoded by {own.encoder}", encoder=own.encoder)
        stems = {column.name.rstrip("0123456789") for column in columns}
        by_default = scaled and self.arguments.scale == "auto"
        if by_default and len(columns) >= MANY_NUMBERED_COLUMNS and len(stems) == 1:
            self.add("", "if these are pixels or embeddings, --scale none suits them better")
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
        lines[MOST_LISTED:] = [f"left out: {len(lines) - MOST_LISTED:,} more, which --json lists"]
    return lines


def _printable(text: str) -> str:
    return shortened(text if text.isprintable() else repr(text))
