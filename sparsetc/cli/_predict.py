"""`sparsetc predict`: label new rows with a saved model."""

import argparse
import os
from typing import Any

import numpy as np

from sparsetc._runtime import memory, progress
from sparsetc._runtime.errors import InputError
from sparsetc.cli._blocks import new_columns
from sparsetc.cli._data import settings_of
from sparsetc.cli._job import can_be_read_again, require_streamable
from sparsetc.cli._results import spelt, write_results
from sparsetc.cli._streaming import block_job, bytes_per_new_row, connected, stream
from sparsetc.cli._summary import Summary
from sparsetc.cli._working import working_on
from sparsetc.data._dataset import for_new_rows, read_new_rows
from sparsetc.data._parts import WholeFile
from sparsetc.data._settings import Settings
from sparsetc.data.columns._choosing import Column
from sparsetc.data.columns._kinds import NumberColumn
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.data.formats._anndata import warn_of_own_axes
from sparsetc.data.formats._arrays import Vectors
from sparsetc.data.formats._source import Source
from sparsetc.data.formats._spool import open_parts
from sparsetc.estimators._base import final_classifier, fit_of
from sparsetc.model._new_rows import Inference, warn_of_guesses
from sparsetc.persistence._models import read_model

MEMORY_PER_MODEL_BYTE = 2.0  # the arrays, and what novelty adds to them


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    if arguments.edges is not None:
        raise InputError(
            "a saved model cannot follow new edges; run 'sparsetc fit' on all nodes and edges",
            option="--edges",
        )
    with working_on(arguments) as space, connected(arguments.scheduler) as client:
        progress.report(f"reading {arguments.model}")
        n_bytes = MEMORY_PER_MODEL_BYTE * os.path.getsize(arguments.model)
        if memory.is_limited():
            memory.require_memory(n_bytes, f"using {arguments.model}", "allow more")
        model, tree = read_model(arguments.model)
        steps = _preprocessing(model, tree, arguments.model)
        steps, settings = for_new_rows(steps, settings_of(arguments))
        inference = Inference.ready(fit_of(final_classifier(model)[0]))
        with memory.holding(n_bytes):
            in_blocks = client and can_be_read_again(arguments.data)
            if in_blocks or not _label_at_once(arguments, steps, settings, inference, summary):
                parts = open_parts(arguments.data, settings, steps.column_names, space.spool)
                if isinstance(parts, WholeFile) and isinstance(
                    whole := parts.beside((), 0), Vectors
                ):
                    warn_of_own_axes(whole)
                streamed = stream(
                    arguments, block_job(parts, steps, settings, inference), space, client
                )
                summary.add_file(parts.head(), parts.n_rows, steps.width)
                summary.add_streaming(streamed)
                summary.add_predictions(model.classes_, streamed.counts)
    summary.show()


def _label_at_once(
    arguments: argparse.Namespace,
    steps: Preprocessing,
    settings: Settings,
    inference: Inference,
    summary: Summary,
) -> bool:
    """False if the rows are too many for that."""
    classes = inference.fit.targets.classes

    def check_size(source: Source) -> None:
        n_bytes = source.n_rows * bytes_per_new_row(inference.fit)
        memory.require_memory(n_bytes, f"labelling {source.n_rows:,} rows", "split them")

    try:
        data = read_new_rows(arguments.data, steps, settings, check_size)
    except MemoryError as error:
        require_streamable(arguments, error)
        return False
    columns, guessed = new_columns(inference, data)
    warn_of_guesses(inference.fit, int(guessed.sum()), int(guessed.argmax()), len(guessed))
    write_results(arguments, data, spelt(columns, classes))
    summary.add_rows(data)
    summary.add_predictions(classes, np.bincount(columns["label"], minlength=len(classes)))
    return True


def _preprocessing(model: Any, tree: dict[str, Any] | None, path: str) -> Preprocessing:
    """How rows become the model's X. A model that was saved from Python has no `tree`."""
    if not hasattr(model, "predict_proba") or not hasattr(model, "n_features_in_"):
        raise InputError(
            f"the {type(model).__name__} in {path} cannot label new rows; save a classifier "
            "that was fitted on X, as 'sparsetc fit --save' does",
            path=path,
            option="--save",
        )
    if tree:
        return Preprocessing.from_tree(tree, model.n_features_in_, path)
    columns: list[Column] = [NumberColumn(name) for name in getattr(model, "feature_names_in_", ())]
    return Preprocessing(model.n_features_in_, columns or None)
