"""What `fit`, `audit` and `suggest` share: check the paths, read the data and fit a model."""

import argparse
import warnings
from dataclasses import dataclass
from typing import Any

import scipy.sparse as sp

import sparsetc
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array, Matrix, is_mapped
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import UnequalUnits
from sparsetc.cli._data import settings_of
from sparsetc.cli._hints import class_names, hints_of
from sparsetc.cli._prior import read_prior
from sparsetc.cli._results import writes_anndata
from sparsetc.estimators._base import Classifier, fit_of, learner_of
from sparsetc.model._fit import Fit
from sparsetc.model._suspicions import warn_of_placeholder, warn_of_units
from sparsetc.persistence._cache import cached_graph, prepare_cache
from sparsetc.regularizers._registry import BY_METHOD, regularizer_class
from sparsetc.tables._dataset import Dataset, read_dataset
from sparsetc.tables._output import check_outputs, check_table_name
from sparsetc.tables._source import binary_format

SIDE_FILES = ("classes", "hints", "edges")
READ_IN_PLACE = ("float64", "float32", "float16", "int8", "uint8")  # the estimators widen others


@dataclass(frozen=True)
class Job:
    data: Dataset
    model: Classifier
    graph_from_cache: bool

    @property
    def fit(self) -> Fit:
        return fit_of(self.model)


def check_paths(arguments: argparse.Namespace) -> None:
    given = vars(arguments)
    if not writes_anndata(arguments):
        check_table_name(arguments.output)
    elif binary_format(arguments.data) != "h5ad":
        raise InputError(f"{arguments.output} would be a copy of DATA, which is no .h5ad file")
    check_outputs(
        {f"--{name}": given.get(name) for name in ("output", "save", "report")},
        {
            "DATA": [arguments.data],
            "MODEL": [arguments.model] if "model" in given else [],
            "--labels": given.get("labels", []),
            **{f"--{name}": [given[name]] for name in SIDE_FILES if given.get(name)},
        },
    )
    if given.get("cache") is not None:
        prepare_cache(arguments.cache)


def run_job(arguments: argparse.Namespace) -> Job:
    return fit_job(arguments, *read_job(arguments))


def read_job(
    arguments: argparse.Namespace, *, needs_labels: bool = True
) -> tuple[Dataset, dict[Any, Array] | None]:
    """The data, and any hints."""
    check_paths(arguments)
    model, names = _new_model(arguments), class_names(arguments)
    data = read_dataset(
        arguments.data,
        settings_of(arguments),
        check_size=lambda X, n_classes: _check_memory(model, X, n_classes, arguments),
        needs_labels=needs_labels and not (names or arguments.hints),
    )
    _warn_of_units(data)
    return data, hints_of(arguments, data, names)


def fit_job(arguments: argparse.Namespace, data: Dataset, hints: dict[Any, Array] | None) -> Job:
    model = _new_model(arguments)
    if arguments.class_prior is not None:
        classes = sorted({*data.labels.classes.tolist(), *(hints or ())})
        model.set_params(class_prior=read_prior(arguments.class_prior, classes))
    graph: Any = data.edges
    from_cache = False
    if graph is None and arguments.cache is not None and (width := learner_of(model).width):
        graph, from_cache = cached_graph(
            arguments.cache, data.X, width, arguments.metric, arguments.seed
        )
    advice = {} if hints is None else {"hints": hints}
    job = Job(data, model.fit(data.features, data.y, graph=graph, **advice), from_cache)
    if arguments.unlabeled != "" and hints is None:  # it has been told that every label is a class
        warn_of_placeholder(job.fit.space, job.fit.labels)
    return job


def _warn_of_units(data: Dataset) -> None:
    """In place of the model, which knows neither the names nor that scaling has been done."""
    steps = data.preprocessing
    if steps.width and steps.scale is None and steps.text_column is None:
        warn_of_units(data.X, steps.names())
    warnings.simplefilter("ignore", UnequalUnits)


def _new_model(arguments: argparse.Namespace) -> Classifier:
    shared = {"metric": arguments.metric, "unlabeled": None, "random_state": arguments.seed}
    shared["n_jobs"] = arguments.jobs
    if arguments.method in BY_METHOD:
        regularizer = regularizer_class(BY_METHOD[arguments.method])()
        return sparsetc.TransductiveClassifier(regularizer, **shared)
    blends = arguments.method == "auto"
    return (sparsetc.AutoClassifier if blends else sparsetc.PoissonClassifier)(**shared)


def _check_memory(
    model: Classifier, X: Matrix, n_classes: int, arguments: argparse.Namespace
) -> None:
    n_rows = X.shape[0]
    held = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else _bytes_held(X, arguments)
    cheaper = "--method local-linear, " if arguments.method == "auto" else ""
    require_memory(
        held + learner_of(model).memory_needed(n_rows, n_classes),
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
