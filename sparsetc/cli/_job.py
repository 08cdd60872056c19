"""What `fit`, `audit` and `suggest` share: read the data, or a core of it, and fit a model."""

import argparse
import os
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import scipy.sparse as sp

import sparsetc
from sparsetc._runtime.matrix import Array, Matrix, is_mapped
from sparsetc._runtime.memory import is_limited, release_freed, require_memory
from sparsetc._runtime.notices import UnequalUnits
from sparsetc.cli._data import settings_of, threads_of
from sparsetc.cli._hints import class_names, hints_of
from sparsetc.cli._prior import read_prior
from sparsetc.cli._workspace import Workspace
from sparsetc.data._core_data import read_core
from sparsetc.data._dataset import Dataset, read_dataset
from sparsetc.data._parts import Parts
from sparsetc.data.formats._spool import open_parts
from sparsetc.estimators._base import Classifier, fit_as_core, fit_of, learner_of
from sparsetc.model._fit import Fit
from sparsetc.model._input_checks import warn_of_placeholder, warn_of_units
from sparsetc.model._learner import Learner
from sparsetc.model._space import Core
from sparsetc.persistence._cache import cached_graph
from sparsetc.regularizers._registry import BY_METHOD, regularizer_class

READ_IN_PLACE = ("float64", "float32", "float16", "int8", "uint8")  # the estimators widen others


@dataclass(frozen=True)
class Job:
    data: Dataset
    model: Classifier
    graph_from_cache: bool

    @property
    def fit(self) -> Fit:
        return fit_of(self.model)


def read_job(
    arguments: argparse.Namespace, space: Workspace, *, needs_labels: bool = True
) -> tuple[Dataset, dict[Any, Array] | None, Parts | None]:
    """The data, and any hints. If the data is only a core, also the parts of its file."""
    learner, names = learner_of(_new_model(arguments)), class_names(arguments)
    settings, data, parts = settings_of(arguments), None, None
    needs_labels = needs_labels and not (names or arguments.hints)
    try:
        check_size = partial(_check_memory, learner, arguments)
        data = read_dataset(arguments.data, settings, check_size, needs_labels=needs_labels)
    except MemoryError as error:
        require_streamable(arguments, error)
    release_freed()
    if data is None:  # only here is all that the attempt held freed
        parts = open_parts(arguments.data, settings, (), space.spool)
        fit_bytes = partial(_core_bytes, learner, arguments.metric)
        data = read_core(parts, settings, arguments.seed, fit_bytes, needs_labels=needs_labels)
        release_freed()
    _warn_of_units(data)
    return data, hints_of(arguments, data, names), parts


def can_be_read_again(path: str) -> bool:
    return os.path.isfile(path) or os.path.isdir(path)


def require_streamable(arguments: argparse.Namespace, error: MemoryError) -> None:
    for option in ("edges", "hints"):
        if vars(arguments).get(option):
            raise MemoryError(
                f"{error} (--{option} is for all rows, so no core will do)"
            ) from error
    if not can_be_read_again(arguments.data):
        raise MemoryError(f"{error}; a file could be read in blocks, unlike a pipe") from error


def fit_job(arguments: argparse.Namespace, data: Dataset, hints: dict[Any, Array] | None) -> Job:
    model = _new_model(arguments)
    if arguments.class_prior is not None:
        classes = sorted({*data.labels.classes.tolist(), *(hints or ())})
        model.set_params(class_prior=read_prior(arguments.class_prior, classes))
    graph: Any = data.edges
    from_cache = False
    if graph is None and arguments.cache is not None and (width := learner_of(model).n_neighbors):
        graph, from_cache = cached_graph(
            arguments.cache, data.X, width, arguments.metric, arguments.seed
        )
    if data.file_rows is None:
        model.fit(data.features, data.y, graph, **({} if hints is None else {"hints": hints}))
    else:
        fit_as_core(model, data.X, data.y, graph, hints, Core(data.file_rows, data.n_file_rows))
    job = Job(data, model, from_cache)
    if arguments.unlabeled != "":  # or else it has been told that every label is a class
        warn_of_placeholder(job.fit.space, job.fit.targets)
    return job


def _warn_of_units(data: Dataset) -> None:
    """In place of the model, which knows neither the names nor that scaling has been done."""
    steps = data.preprocessing
    if steps.width and steps.scale is None and steps.text_column is None:
        warn_of_units(data.X, steps.names())
    warnings.simplefilter("ignore", UnequalUnits)


def _new_model(arguments: argparse.Namespace) -> Classifier:
    shared = {"metric": arguments.metric, "unlabeled": None, "random_state": arguments.seed}
    shared["n_jobs"] = threads_of(arguments)
    if arguments.method in BY_METHOD:
        regularizer = regularizer_class(BY_METHOD[arguments.method])()
        return sparsetc.TransductiveClassifier(regularizer, **shared)
    blends = arguments.method == "auto"
    return (sparsetc.AutoClassifier if blends else sparsetc.PoissonClassifier)(**shared)


def _core_bytes(
    learner: Learner, metric: str, n_rows: int, row_bytes: float, n_classes: int, n_labels: int
) -> float:
    copies = 2 if metric == "cosine" else 1
    return copies * n_rows * row_bytes + learner.memory_needed(n_rows, n_classes, n_labels)


def _check_memory(
    learner: Learner, arguments: argparse.Namespace, X: Matrix, n_classes: int, n_labels: int
) -> None:
    n_rows = X.shape[0]
    held = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else _bytes_held(X, arguments)
    cheaper = "--method local-linear, " if arguments.method == "auto" else ""
    require_memory(
        held + learner.memory_needed(n_rows, n_classes, n_labels),
        f"labelling {n_rows:,} rows of {X.shape[1]:,} columns",
        f"use {cheaper}fewer rows or a larger machine",
    )


def _bytes_held(X: Array, arguments: argparse.Namespace) -> int:
    """The memory that dense rows take: none while they can be read from their file."""
    # Rows of a narrow type are brought to unit length as they are read.
    rescaled = arguments.scale == "standard" or (arguments.metric == "cosine" and X.itemsize > 2)
    # The system can drop a map's pages, but until it does they count towards --max-memory.
    own = X.nbytes if is_limited() or not is_mapped(X) else 0
    if rescaled or X.dtype.name not in READ_IN_PLACE:
        return own + X.size * max(4, X.itemsize)
    may_be_filled = arguments.impute and X.dtype.kind == "f" and is_mapped(X)
    return own + X.nbytes * may_be_filled
