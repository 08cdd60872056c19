"""Label new rows with a fitted model, which may have been saved."""

import os
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import pandas as pd
import pyarrow as pa
from pandas.api.types import is_list_like

from sparsetc._runtime import memory, progress
from sparsetc._runtime.errors import InputError, blaming_input
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.saved import values_of
from sparsetc.data._batch import Batch
from sparsetc.data._dataset import for_new_rows, new_rows_of
from sparsetc.data._input import Input, input_of
from sparsetc.data._row_source import InMemory
from sparsetc.data.columns._choosing import Column
from sparsetc.data.columns._kinds import NumberColumn, VectorColumn
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.data.formats._anndata import warn_of_own_axes
from sparsetc.data.formats._file import Reads
from sparsetc.data.formats._picture_folder import with_source
from sparsetc.estimators._base import AnyFit, Estimator, final_classifier, fit_of
from sparsetc.model._new_rows import warn_of_guesses
from sparsetc.persistence._models import read_model, write_model
from sparsetc.workflow._columns import result_columns
from sparsetc.workflow._options import Options
from sparsetc.workflow._results import Results, Tally, with_ids
from sparsetc.workflow._sizes import bytes_per_new_row, fits_whole, read_if_it_fits
from sparsetc.workflow._streaming import block_job, connected, identity_of, stream
from sparsetc.workflow._summary import SummaryLines
from sparsetc.workflow._workspace import Workspace

MEMORY_PER_MODEL_BYTE = 2.0  # the arrays, and what novelty adds to them


@dataclass(frozen=True, eq=False)
class Trained:
    """A `model`, and the `steps` that turn rows into its X. It may be from the file at `path`."""

    model: Any
    steps: Preprocessing
    path: str | None = None
    n_bytes: float = 0

    @classmethod
    def load(cls, path: str) -> Self:
        progress.report(f"reading {path}")
        n_bytes = MEMORY_PER_MODEL_BYTE * os.path.getsize(path)
        if memory.is_limited():
            require_memory(n_bytes, f"using {path}", "allow more")
        model, tree = read_model(path)
        is_ours = isinstance(model, Estimator) or hasattr(model, "predict_proba")
        if not is_ours or not hasattr(model, "n_features_in_"):
            raise InputError(
                f"the {type(model).__name__} in {path} cannot label new rows; save a classifier "
                "that was fitted on X, as 'sparsetc fit --save' does",
                path=path,
            )
        width = model.n_features_in_
        if tree:
            return cls(model, Preprocessing.from_tree(tree, width, path), path, n_bytes)
        # An estimator that was saved by itself takes its columns as they are.
        columns: list[Column] = [
            NumberColumn(name, "") for name in getattr(model, "feature_names_in_", ())
        ]
        return cls(model, Preprocessing(width, columns or None), path, n_bytes)

    def save(self, path: str) -> None:
        progress.report(f"writing {path}")
        write_model(path, self.model, self.steps.to_tree() if self.steps.width else None)

    @property
    def fit(self) -> AnyFit:
        return fit_of(final_classifier(self.model)[0])

    @cached_property
    def inference(self) -> Any:
        if self.fit.space.X is None:
            raise InputError("the model was fitted on edges alone, so it cannot label new rows")
        return result_columns(self.fit).ready_inference()


def from_record(new: Any, steps: Preprocessing) -> Any:
    """A dict or a Series as a frame, and other data as it is. Each may be a row, or columns."""
    if isinstance(new, pd.Series):
        names = set(steps.column_names)
        if str(new.name) in names and (len(names) == 1 or not names <= set(map(str, new.index))):
            return new.to_frame()
        return pd.DataFrame([new.to_dict()], None if new.name is None else [new.name])
    if not isinstance(new, Mapping):
        return new
    vectors = {each.name for each in steps.columns or () if isinstance(each, VectorColumn)}
    read = {key: each for key, each in new.items() if str(key) in steps.column_names} or new
    if not any(_is_column(each, str(key) in vectors) for key, each in read.items()):
        return pd.DataFrame([dict(new)])
    with blaming_input():  # of unequal lengths
        return pd.DataFrame(
            {k: list(v) if getattr(v, "ndim", 1) > 1 else v for k, v in new.items()}
        )


def _is_column(value: Any, of_vectors: bool) -> bool:
    return is_list_like(value) and (not of_vectors or any(map(is_list_like, value)))


def predict_rows(
    trained: Trained, new: Any, options: Options, workspace: Workspace, summary: SummaryLines
) -> tuple[Results, Input]:
    """The results of the `new` rows, and those as an `Input`."""
    path = os.fspath(new) if isinstance(new, str | os.PathLike) else None
    steps, settings = for_new_rows(trained.steps, with_source(options.settings, path))
    reads, inference = Reads.NAMED if steps.columns else Reads.NOT_IGNORED, trained.inference
    data = input_of(new, settings, steps.column_names, steps.id_column, reads)
    kind, targets = result_columns(inference.fit), inference.fit.targets
    is_file = data.path is not None and data.can_be_read_again
    # A cluster is for data that its workers can read themselves.
    with (
        connected(options.scheduler) if is_file else nullcontext() as client,
        memory.holding(trained.n_bytes),
    ):
        if not client and (batch := _read_if_all_fits(data, options, inference.fit)):
            warn_of_own_axes(batch)
            rows = new_rows_of(batch, steps, settings)
            del batch
            columns, guessed = kind.of_new(inference, rows)
            warn_of_guesses(inference.fit, int(guessed.sum()), int(guessed.argmax()), len(guessed))
            tally = Tally(kind.counts(columns), 0, 0)
            results = Results([pa.table(with_ids(rows, kind.spelt(columns)))], tally)
            summary.add_rows(rows)
            summary.add_unreadable(rows)
        else:
            source = data.blocks(workspace.spool)
            if isinstance(source, InMemory):
                warn_of_own_axes(source.whole())
            paths = [path for path in (data.path, trained.path) if path]
            identity = (
                identity_of(options, paths, trained.fit.scores, values_of(targets))
                if data.path and not steps.images  # those may have changed, and are in the cache
                else None
            )
            results = stream(
                block_job(source, steps, settings, inference), workspace, identity, client, data
            )
            head, streamed = source.head(), results.tally.streamed
            head.notes = head.notes + (streamed.notes if streamed else [])
            summary.add_file(head, source.n_rows, steps.width)
            summary.add_streaming(results.tally.streamed, None)
    summary.add_predictions(targets, results.tally.per_class)
    return results, data


def _read_if_all_fits(data: Input, options: Options, fit: AnyFit) -> Batch | None:
    if (batch := read_if_it_fits(data, options)) is None:
        return None
    n_bytes, work = batch.n_rows * bytes_per_new_row(fit), f"labelling {batch.n_rows:,} rows"
    return batch if fits_whole(n_bytes, work, "split them", data, options) else None
