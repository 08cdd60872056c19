"""What `fit`, `audit` and `suggest` share: check the paths, read the data and fit a model."""

import argparse
import warnings
from dataclasses import dataclass
from typing import Any

import scipy.sparse as sp

import sparsetc
from sparsetc._runtime.matrix import Array, Matrix, is_mapped
from sparsetc._runtime.memory import require_memory
from sparsetc.cli._data import settings_of
from sparsetc.cli._options import REGULARIZERS
from sparsetc.cli._prior import read_prior
from sparsetc.estimators._data import warn_of_units
from sparsetc.persistence._cache import cached_graph, prepare_cache
from sparsetc.tables._dataset import Dataset, read_dataset
from sparsetc.tables._output import check_outputs, check_table_name

READ_IN_PLACE = ("float64", "float32", "float16", "int8", "uint8")  # the estimators widen others


@dataclass(frozen=True)
class Job:
    data: Dataset
    model: Any
    graph_from_cache: bool


def check_paths(arguments: argparse.Namespace) -> None:
    given = vars(arguments)
    check_table_name(arguments.output)
    check_outputs(
        {f"--{name}": given.get(name) for name in ("output", "save", "report")},
        {
            "DATA": [arguments.data],
            "MODEL": [arguments.model] if "model" in given else [],
            "--labels": given.get("labels", []),
        },
    )
    if given.get("cache") is not None:
        prepare_cache(arguments.cache)


def run_job(arguments: argparse.Namespace) -> Job:
    check_paths(arguments)
    model = _new_model(arguments)
    data = read_dataset(
        arguments.data,
        settings_of(arguments),
        check_size=lambda X, n_classes: _check_memory(model, X, n_classes, arguments),
    )
    if arguments.class_prior is not None:
        prior = read_prior(arguments.class_prior, data.labels.classes.tolist())
        model.set_params(class_prior=prior)
    _warn_of_units(data)
    graph, from_cache = None, False
    if arguments.cache is not None and (width := model._graph_width()):
        graph, from_cache = cached_graph(
            arguments.cache, data.X, width, arguments.metric, arguments.seed
        )
    return Job(data, model.fit(data.X, data.y, graph=graph), from_cache)


def _warn_of_units(data: Dataset) -> None:
    """In place of the model, which knows neither the names nor that scaling has been done."""
    if data.preprocessing.scale is None:
        warn_of_units(data.X, data.preprocessing.names())
    warnings.filterwarnings("ignore", ".* will all but decide which rows are neighbours")


def _new_model(arguments: argparse.Namespace) -> Any:
    shared = {"metric": arguments.metric, "unlabeled": None, "random_state": arguments.seed}
    shared["n_jobs"] = arguments.jobs
    if arguments.method in REGULARIZERS:
        regularizer = getattr(sparsetc.regularizers, REGULARIZERS[arguments.method])()
        return sparsetc.TransductiveClassifier(regularizer, **shared)
    blends = arguments.method == "auto"
    return (sparsetc.AutoClassifier if blends else sparsetc.PoissonClassifier)(**shared)


def _check_memory(model: Any, X: Matrix, n_classes: int, arguments: argparse.Namespace) -> None:
    n_rows, n_columns = X.shape
    if sp.issparse(X):
        n_columns, held = X.nnz // n_rows + 1, X.data.nbytes + X.indices.nbytes
    else:
        held = _bytes_held(X, arguments)
    cheaper = "--method local-linear, " if arguments.method == "auto" else ""
    require_memory(
        held + model._memory_needed(n_rows, n_columns, n_classes),
        f"labelling {n_rows:,} rows of {X.shape[1]:,} columns",
        f"use {cheaper}fewer rows or a larger machine",
    )


def _bytes_held(X: Array, arguments: argparse.Namespace) -> int:
    """The memory that dense rows take: none while they can be read from their file."""
    # Rows of a narrow type are brought to unit length as they are read.
    rescaled = arguments.scale == "standard" or (arguments.metric == "cosine" and X.itemsize > 2)
    if rescaled or X.dtype.name not in READ_IN_PLACE:
        return X.size * max(4, X.itemsize)
    may_be_filled = arguments.impute and X.dtype.kind == "f"
    return X.nbytes if may_be_filled or not is_mapped(X) else 0
