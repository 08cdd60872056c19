"""`sparsetc predict`: label new rows with a saved model."""

import argparse
import warnings
from typing import Any

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc.cli._data import settings_of
from sparsetc.cli._job import check_paths
from sparsetc.cli._results import mark_guesses, rounded, write_results
from sparsetc.cli._summary import Summary
from sparsetc.labeling._novelty import novelty_scores
from sparsetc.persistence._models import read_model
from sparsetc.tables._columns import NumberColumn
from sparsetc.tables._dataset import read_new_rows
from sparsetc.tables._features import Column
from sparsetc.tables._preprocessing import Preprocessing


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    if arguments.edges is not None:
        raise InputError(
            "a saved model cannot follow new edges; run 'sparsetc fit' on all nodes and edges",
            option="--edges",
        )
    check_paths(arguments)
    with progress.showing(True):
        progress.report(f"reading {arguments.model}")
        model, tree = read_model(arguments.model)
        steps = _preprocessing(model, tree, arguments.model)
        getattr(model, "best_estimator_", model).set_params(n_jobs=arguments.jobs)
        data = read_new_rows(arguments.data, steps, settings_of(arguments))
        with warnings.catch_warnings():  # the columns have been matched by name already
            warnings.filterwarnings("ignore", "X does not have valid feature names")
            probabilities, novelty = model.predict_proba(data.X), novelty_scores(model, data.X)
        labels = model.classes_[probabilities.argmax(axis=1)]
        columns = {"label": labels, "confidence": rounded(probabilities.max(axis=1))}
        columns["novelty"] = rounded(novelty)
        mark_guesses(columns, data.without_text, len(model.classes_))
        write_results(arguments, data, columns)
    summary.add_rows(data)
    summary.add_predictions(model.classes_, labels)
    summary.show()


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
