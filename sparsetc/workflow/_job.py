"""`Job`: the state behind a `Labeler`. Each stage is made when it is first needed."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime import memory
from sparsetc._runtime.checks import draw_seed
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import UnequalUnitsWarning, advising, collecting_warnings, warn
from sparsetc._runtime.pairing import in_fixed_order
from sparsetc.data._dataset import Dataset, encoded_labels
from sparsetc.data.side_files._label_values import class_name
from sparsetc.data.side_files._labels import KnownLabels
from sparsetc.data.side_files._tasks import count_columns, warn_of_real_labels
from sparsetc.estimators._base import AnyFit, Estimator, fit_of, learner_of, note_columns, publish
from sparsetc.labeling._usefulness import warn_if_weak
from sparsetc.model._input_checks import warn_of_placeholder, warn_of_units
from sparsetc.model._space import Core, Space
from sparsetc.model.classes._hints import hinted_classes
from sparsetc.model.classes._odd_classes import warn_of_ordered_classes
from sparsetc.model.classes._targets import Classes
from sparsetc.model.real._targets import RealTargets
from sparsetc.persistence._cache import cached_graph, prepare_cache
from sparsetc.workflow._answers import renamed_keys
from sparsetc.workflow._hints import class_texts, hint_scores, merged_hints, typed_hints
from sparsetc.workflow._options import Options
from sparsetc.workflow._prior import read_prior
from sparsetc.workflow._reader import Reader
from sparsetc.workflow._results import Results


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model, the `data` that it was fitted to, and whether its graph came from the cache.

    It `is_rough` if it was made from an earlier fit, and so may differ a little from a fresh one.
    """

    data: Dataset
    model: Estimator
    graph_from_cache: bool
    is_rough: bool = False

    @property
    def fit(self) -> AnyFit:
        return fit_of(self.model)


class Job:
    """The rows are read, then made into a `dataset`, and then `fitted`.

    A change to the labels keeps X and its graph, unless those are a core's, which must hold them,
    or the labels show that a column must go.
    `results` holds the results of all rows once they have been asked for in memory.
    """

    def __init__(self, data: Any, options: Options) -> None:
        if options.cache is not None:
            prepare_cache(options.cache)
        data, options = _paired(data, options)
        self.class_texts, self.reader = class_texts(options), Reader(data, options)
        self.options = self.reader.options
        self.renamings: list[dict[str, Any]] = []
        self.current: Fitted | None = None
        self.results: Results | None = None
        self._changed: KnownLabels | None = None
        self._data: Dataset | None = None
        self._hints: dict[str, Array] | None = None
        self._space: Space | None = None
        self._last: AnyFit | None = None
        self._has_outsized_columns = False

    @property
    def labels(self) -> KnownLabels:
        return self._changed or self.reader.survey().labels

    def relabel(self, labels: KnownLabels, renaming: dict[str, Any] | None = None) -> None:
        may_choose_again = self.reader.input.can_be_read_again
        if (
            self._data
            and self._data.file_rows is None
            and not (may_choose_again and self._data.would_leak(labels.rows))
        ):
            self._data = self._data.with_labels(labels.y(len(self._data.y)), self.options)
        else:
            self._data = self._space = self._last = None
        if renaming:
            self._last = None
        self._changed, self.current, self.results = labels, None, None
        self.renamings += [renaming] if renaming else []

    def class_names(self) -> set[str]:
        """Those of the labels, and of any hints."""
        if self.options.hints is not None:
            self.dataset(needs_labels=False)
        hinted = renamed_keys(
            self.class_texts or self._hints or {}, self.renamings, lambda one, _: one
        )
        return {*hinted, *map(class_name, set(self.labels.values))}

    def dataset(self, *, needs_labels: bool) -> Dataset:
        options, survey = self.options, self.reader.survey()
        needs_labels = needs_labels and not options.has_hints
        if needs_labels and survey.refusal and not self._changed:
            raise survey.refusal
        if self._data is None:
            data = self.reader.dataset(self.labels, needs_labels=needs_labels)
            memory.release_freed()
            steps = data.preprocessing
            # The model would know neither the columns' names, nor that they have been scaled.
            if steps.width and steps.scale is None and not (steps.texts or steps.images):
                self._has_outsized_columns = warn_of_units(data.X, steps.names())
            self._hints = hint_scores(self.reader, data, self.class_texts)
            self._data = data
        elif needs_labels and not self._data.labels.can_be_fitted:
            encoded_labels(self._data.y, self._data.path, options, True)  # refuses them
        return self._data

    def fitted(self, *, roughly: bool = False) -> Fitted:
        """`roughly` is quicker, for a loop that goes on adding labels."""
        if self.current is None or (self.current.is_rough and not roughly):
            data = self.dataset(needs_labels=True)
            self.current = self._fitted(data, self._last if roughly else None)
            self._space, self._last = self.current.fit.space, self.current.fit if roughly else None
        return self.current

    def require_refits(self, work: str, n_labels: int = 0) -> None:
        """Raise MemoryError unless all rows can be solved. Only a `dataset` shows that surely."""
        labelled = count_columns(self.labels.values, self.options) if self.reader.known else 0
        self.reader.require_whole(work, max(2, len(self.class_texts or ()), labelled), n_labels)

    def _fitted(self, data: Dataset, last: AnyFit | None) -> Fitted:
        options, model, hints = self.options, self.options.new_model(), None
        y = data.y if isinstance(data.labels, Classes) else data.labels
        if isinstance(data.labels, RealTargets):
            warn_of_real_labels(data.labels, data.n_file_rows, options)
        elif self._hints is not None:
            assert isinstance(data.labels, Classes)
            scores = renamed_keys(self._hints, self.renamings, merged_hints)
            hints = typed_hints(scores, data.labels, options)
        if options.class_prior is not None and isinstance(data.labels, Classes):
            classes = sorted({*data.labels.classes.tolist(), *(hints or ())})
            model.set_params(class_prior=read_prior(options.class_prior, classes, self.renamings))
        if options.has_views:
            model.set_params(views=data.preprocessing.views)
        note_columns(model, data.features)
        learner, seed, is_cached = learner_of(model), draw_seed(options.random_state), False
        if self._space is not None:
            own_hints, labels = learner.read_targets(y, hints, len(data.y))
            space = self._space.with_hints(own_hints)
            work = f"fitting {space.n_rows:,} rows and {labels.n_columns:,} classes"
            require_memory(
                learner.bytes_for(space, labels), work, "start a new job, to solve a core"
            )
        else:
            space, labels = learner.check(data.features, y, data.edges, hints, data.groups)
            if data.edges is None and options.cache is not None and learner.n_neighbors:
                space, is_cached = _with_cached_graphs(space, learner.n_neighbors, options)
            with advising({UnequalUnitsWarning: None}):  # `dataset` has seen to that
                space = learner.search(space, labels, seed)
            if data.file_rows is not None:
                space = replace(space, core=Core(data.file_rows, data.n_file_rows))
        publish(model, learner.fit(space, labels, seed, last))
        with collecting_warnings() as causes:
            if isinstance(labels, Classes):
                if options.unlabeled != "":  # or else it has been told that every label is a class
                    warn_of_placeholder(space, labels)
                warn_of_ordered_classes(space.X, labels)
        for notice in causes:
            warn(notice)
        if not causes and not self._has_outsized_columns:  # their cures come first
            warn_if_weak(fit_of(model))
        return Fitted(data, model, is_cached, last is not None)


def _with_cached_graphs(space: Space, n_neighbors: int, options: Options) -> tuple[Space, bool]:
    """The space with a graph in each view, and whether the cache had them all."""
    assert options.cache is not None
    search = n_neighbors, options.metric, options.random_state
    found = {
        view: cached_graph(options.cache, own.X, *search) for view, own in space.by_view.items()
    }
    space = space.with_each_view(lambda view, own: replace(own, graph=found[view][0]))
    return space, all(is_cached for _, is_cached in found.values())


def _paired(data: Any, options: Options) -> tuple[Any, Options]:
    """The data, and options whose lazy labels and hints are computed, in the order of its rows."""
    hints = options.hints
    if is_dask(hints):
        hints = {name: hints[name] for name in hinted_classes(hints)}
    columns = dict(hints) if isinstance(hints, Mapping) else {}
    given = [options.labels_in_memory, *columns.values()]
    places = [
        i for i, each in enumerate(given) if is_dask(each) or isinstance(each, np.ndarray | list)
    ]
    data, *values = in_fixed_order(data, *(given[i] for i in places))
    for i, own in zip(places, values, strict=True):
        given[i] = own.array if isinstance(own, pd.Series) else own  # a Series would go by key
    hints = dict(zip(columns, given[1:], strict=True)) if columns else hints
    return data, replace(options, labels_in_memory=given[0], hints=hints)
