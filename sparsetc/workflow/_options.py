"""`Options`: the keywords of `Labeler`, checked."""

import difflib
import math
import os
import re
from collections.abc import Collection, Iterable, Mapping
from copy import copy
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import Any, Self

import joblib
import pandas as pd

import sparsetc
from sparsetc._runtime import memory
from sparsetc._runtime.checks import check_choice, check_flag, draw_seed
from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.options import SWITCHES, TASKS, are_flags, option, size_in_bytes
from sparsetc.data._settings import Settings
from sparsetc.data.side_files._label_values import class_name
from sparsetc.encoders._function import NamedFunction
from sparsetc.estimators._base import Estimator
from sparsetc.graph._graph import METRICS
from sparsetc.labeling._error import checked_label_error
from sparsetc.regularizers._registry import BY_METHOD, METHODS, regularizer_class

NAMES = (
    "tag_separator",
    "label_column",
    "id_column",
    "group_column",
    "text_column",
    "sheet",
    "obsm",
    "encoding",
)
LISTS = ("text", "image", "ignore", "categorical", "numeric", "show")
ENCODERS = ("encoder", "image_encoder")
CHOICES = {
    "method": METHODS,
    "metric": METRICS,
    "scale": ("auto", "standard", "none"),
    "task": TASKS,
}
DEFAULTS = {
    "classes": "AutoClassifier",
    "tags": "AutoMultiLabelClassifier",
    "number": "AutoRegressor",
}
ONE_MODEL = {"classes": "TransductiveClassifier", "number": "TransductiveRegressor"}
LABEL_FILE = re.compile(r".*\.(csv|tsv|txt|jsonl|parquet|xlsx|np[yz])(\.\w+)?", re.IGNORECASE)
BYTES_PER_THREAD = 500e6  # its buffers then stay within the margin of the estimates


@dataclass(frozen=True)
class Options(Settings):
    """`labels` holds only paths. Labels that were given in Python are `labels_in_memory`."""

    method: str = "auto"
    metric: str = "euclidean"
    class_prior: Any = None
    label_error: float = 0.0
    classes: Any = None
    hints: Any = None
    labels_in_memory: Any = None
    random_state: int = 0
    max_memory: int | None = None
    scheduler: str | None = None
    n_jobs: int | None = -1
    verbose: bool | str = "auto"

    @classmethod
    def of(cls, **given: Any) -> Self:
        options = cls(**{name: _checked(name, value) for name, value in given.items()})
        if not isinstance(options.labels, tuple):
            options = replace(options, labels=(), labels_in_memory=options.labels)
        if options.hints is not None and options.classes is not None:
            raise InputError(f"give {option('hints')} or {option('classes')}, not both")
        if options.has_hints and options.method != "auto":
            both = f"{option('hints')} and {option('classes')}"
            raise InputError(f"{both} need {option('method', 'auto')}", option="method")
        _check_task(options)
        label_error = checked_label_error(options.label_error, options.task)
        return replace(options, has_views=options.method == "auto", label_error=label_error)

    @property
    def has_hints(self) -> bool:
        return self.hints is not None or self.classes is not None

    @property
    def settings(self) -> Settings:
        """The options of reading alone, which is all that a worker is sent."""
        return Settings(**{each.name: getattr(self, each.name) for each in fields(Settings)})

    @property
    def side_files(self) -> dict[str, list[str]]:
        """The paths beside the data that are read, by the option that names them."""
        given = {name: getattr(self, name) for name in ("classes", "hints", "edges")}
        paths = {option(name): [path] for name, path in given.items() if isinstance(path, str)}
        return {option("labels"): list(self.labels), **paths}

    def n_threads(self) -> int | None:
        """`n_jobs` or, by default, as many as have room to work in."""
        if self.n_jobs != -1 or not memory.is_limited():
            return self.n_jobs
        return int(min(joblib.cpu_count(), max(2, int(memory.room() / BYTES_PER_THREAD))))

    def new_model(self) -> Estimator:
        shared: dict[str, Any] = {
            "metric": self.metric,
            "random_state": self.random_state,
        }
        shared |= {"n_jobs": self.n_threads(), "verbose": "auto" if self.verbose else False}
        if self.task == "classes":
            shared["unlabeled"] = None
        if self.method in BY_METHOD:
            kind = getattr(sparsetc, ONE_MODEL[self.task])
            return kind(regularizer_class(BY_METHOD[self.method])(), **shared)
        name = DEFAULTS[self.task] if self.method == "auto" else "PoissonClassifier"
        return getattr(sparsetc, name)(**shared)


def _check_task(options: Options) -> None:
    task = option("task", options.task)
    if options.task != "tags" and options.tag_separator != Options.tag_separator:
        needs = f"{option('tag_separator')} needs {option('task', 'tags')}"
        raise InputError(needs, option="tag_separator")
    if not options.tag_separator or set(options.tag_separator) & set("[]"):
        fault = f"{option('tag_separator')} cannot be {quoted(options.tag_separator)}"
        raise InputError(f"{fault}; use a character such as ; or |", option="tag_separator")
    if options.task == "classes":
        return
    for name in ("classes", "hints", "class_prior"):
        if getattr(options, name) is not None:
            raise InputError(f"{option(name)} is for classes, and not for {task}", option=name)
    if options.method != "auto" and not (options.method in BY_METHOD and options.task in ONE_MODEL):
        method = option("method", options.method)
        raise InputError(f"{method} does not apply to {task}; leave it out", option="method")


def refuse_unknown(unknown: Collection[str], known: Collection[str], caller: str) -> None:
    for name in unknown:
        renamed = {"seed": ["random_state"], "jobs": ["n_jobs"]}.get(name)
        close = renamed or difflib.get_close_matches(name, list(known), n=1)
        hint = f"did you mean {close[0]!r}?" if close else f"it has {', '.join(known)}"
        raise TypeError(f"{caller} has no option {name!r}; {hint}")


def _checked(name: str, value: Any) -> Any:
    """The option's value, in the form in which the command line gives it."""
    value = os.fspath(value) if isinstance(value, os.PathLike) else value
    if name in CHOICES:
        return check_choice(name, value, CHOICES[name])
    if name in SWITCHES:
        check_flag(name, value)
    elif name in LISTS:
        several = isinstance(value, Iterable) and not isinstance(value, str)
        return tuple(
            _name(name, each) for each in (value if several else [value] * (value is not None))
        )
    elif name == "labels":
        return _label_files(value)
    elif name == "random_state":  # drawn once, so that the job's steps agree
        seed = draw_seed(value)
        return int(value) if isinstance(value, Integral) else seed
    elif value is None or (name in ("hints", "classes") and isinstance(value, str) and not value):
        return None
    elif name in ENCODERS and callable(value):
        return NamedFunction.of(value)
    elif name in (*NAMES, *ENCODERS, "cache"):
        return _name(name, value)
    elif name == "unlabeled":
        return "" if pd.isna(value) is True else class_name(value)
    elif name == "decimal":
        return check_choice(name, value, ("point", "comma"))
    elif name == "max_memory":
        return _size(value)
    elif name in ("hints", "edges", "class_prior"):  # they are read only when a fit needs them
        return _copied(value)
    return value


def _copied(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: copy(each) for key, each in value.items()}
    return value.copy() if isinstance(value, pd.DataFrame | pd.Series) else value


def _name(name: str, value: Any) -> str:
    """A frame's columns may be named by numbers or by tuples."""
    if isinstance(value, bool) or not isinstance(value, str | Real | tuple):
        raise InputError(f"{name} takes a name, got {quoted(value)}", option=name)
    return str(value)


def _label_files(value: Any) -> Any:
    """A tuple of paths; or if these are the labels themselves, those, in any other container."""
    if value is None or isinstance(value, str):
        return () if value is None else (value,)
    if not isinstance(value, list | tuple):
        return value
    if all(isinstance(each, os.PathLike) or _names_file(each) for each in value):
        return tuple(map(os.fspath, value))
    return list(value)


def _names_file(value: Any) -> bool:
    return isinstance(value, str) and (
        are_flags() or bool(LABEL_FILE.fullmatch(value)) or os.path.isfile(value)
    )


def _size(value: Any) -> int:
    size = size_in_bytes(value) if isinstance(value, str) else value
    if isinstance(size, bool) or not isinstance(size, Real) or not 0 < float(size) < math.inf:
        fault = f"max_memory must be a size, such as '8GB', or a number of bytes; got {value!r}"
        raise InputError(fault, option="max_memory")
    return int(float(size))
