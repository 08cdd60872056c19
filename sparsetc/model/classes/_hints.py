"""Read hints: a score for each class and row, on any scale, with NaN for no opinion."""

from typing import Any

import numpy as np

from sparsetc._runtime.checks import is_auto
from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc._runtime.notices import collecting_warnings, warn
from sparsetc.model._space import Hints
from sparsetc.model.classes._markers import (
    MINUS_ONE_LEFT_OUT,
    equals_number,
    is_unlabeled,
    minus_one_abstains,
)
from sparsetc.model.classes._reading import label_values, natural_type, unlabeled_rows

SHARPNESS = 3.0  # logits for each standard deviation of scores that are no probabilities
MOST_TOTAL = 1.05  # rounded probabilities may add up to a little over 1
SAMPLED_ROWS = 10_000


def hinted_classes(given: Any) -> list[Any]:
    if not hasattr(given, "keys") and not hasattr(given, "columns"):
        raise InputError(
            "hints must be a dict or a DataFrame, from each class to a score for each row; got "
            f"{type(given).__name__}. For an array, use dict(zip(classes, scores.T))"
        )
    names = list(getattr(given, "column_names", getattr(given, "columns", given)))
    if not names or len(set(names)) < len(names):
        raise InputError("hints must name at least one class, and each class once")
    return names


def without_markers(given: Any, y: Any, unlabeled: Any) -> Any:
    """The hints, less any column for a marker of unlabelled rows, as one-hot votes have."""
    names = np.fromiter(hinted_classes(given), object)
    marks = is_unlabeled(names, "auto")
    if not is_auto(unlabeled):
        marks[~marks] = is_unlabeled(names[~marks], unlabeled)
    elif (minus := ~marks & equals_number(np.where(marks, np.array(None), names), -1)).any():
        values = names[:0] if y is None else label_values(y, len(y))
        with collecting_warnings():  # the fit will give the same ones
            labelled = set(values[~unlabeled_rows(values, unlabeled)].tolist())
        if minus_one_abstains(names[~marks].tolist(), labelled):
            marks |= minus
            warn(f"{MINUS_ONE_LEFT_OUT}; pass unlabeled=None if it is a class")
    return {name: given[name] for name in names[~marks]} if marks.any() else given


def read_hints(given: Any, n_rows: int) -> Hints:
    names = hinted_classes(given)
    classes = natural_type(np.fromiter(names, object))
    order, scores = np.argsort(classes), np.empty((n_rows, len(names)), np.float32)
    for column, position in enumerate(order):
        scores[:, column] = hint_column(given[names[position]], names[position], n_rows)
    return Hints(classes[order], _evidence(scores))


def hint_column(given: Any, name: object, n_rows: int) -> Array:
    try:
        values = np.ma.filled(np.ma.asarray(given, np.float32), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"the hints for {quoted(name)} must be numbers or NaN ({error})"
        ) from error
    if values.shape != (n_rows,):
        raise InputError(
            f"the hints for {quoted(name)} have the shape {values.shape}, for {n_rows:,} rows; "
            "give a score for each row, with NaN for no opinion"
        )
    if np.isposinf(values).any():  # −∞ is the logarithm of a probability of 0
        raise InputError(f"the hints for {quoted(name)} contain infinity")
    return values


def _evidence(scores: Array) -> Array:
    """Probabilities less an even chance. Other scores are made probabilities first."""
    if ((scores == -1) | ~(scores < 0)).all() and ((scores > 0) & (scores < 1)).any():
        scores = np.where(scores == -1, np.nan, scores)  # among probabilities it can only abstain
    has_opinion, even = ~np.isnan(scores), 1 / max(2, scores.shape[1])
    finite = scores[np.isfinite(scores)]
    if len(finite) == 0:
        return np.zeros_like(scores)
    are_votes = ((finite == 0) | (finite == 1)).all()
    are_shares = finite.min() >= 0 and np.nansum(scores, axis=1).max() <= MOST_TOTAL
    if np.isneginf(scores).any() or not (are_votes or are_shares):
        return _from_any_scale(np.maximum(scores, finite.min() - (finite.std() or 1)), has_opinion)
    evidence = np.where(has_opinion, scores - np.float32(even), 0)
    # Rules that all say no, or all say yes, have no opinion either.
    evidence[has_opinion.all(axis=1) & (np.ptp(evidence, axis=1) == 0) & (scores.shape[1] > 1)] = 0
    return evidence


def _from_any_scale(scores: Array, has_opinion: Array) -> Array:
    """A softmax over each row's opinions. A lone one speaks for its class if it is positive."""
    counts, filled = has_opinion.sum(axis=1, keepdims=True), np.nan_to_num(scores)
    gaps = np.where(has_opinion, filled - filled.sum(axis=1, keepdims=True) / counts.clip(1), 0)
    spread = _root_mean_square(gaps[has_opinion & (counts > 1)])
    gaps -= gaps.max(axis=1, keepdims=True)
    odds = has_opinion * np.exp(SHARPNESS / spread * gaps)
    chances = odds / odds.sum(axis=1, keepdims=True).clip(1e-30)
    lone = np.tanh(filled / _root_mean_square(filled[has_opinion & (counts == 1)]))
    return (has_opinion * np.where(counts > 1, chances - 1 / counts.clip(1), lone)).astype("f4")


def _root_mean_square(values: Array) -> float:
    sample = values[sample_rows(len(values), SAMPLED_ROWS)].astype(float)
    return float(np.sqrt(sample @ sample / max(1, len(sample)))) or 1.0
