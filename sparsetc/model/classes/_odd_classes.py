"""Warnings of labels that can be fitted as classes, but look like tags, quantities or ids."""

import re
from collections.abc import Iterable

import numpy as np

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array, Matrix, sample_rows, squared_norms
from sparsetc._runtime.notices import NumbersAsClassesWarning, SparsetcWarning, warn
from sparsetc._runtime.options import are_flags, option
from sparsetc.model.classes._targets import Classes

FEW_CLASSES = 20  # up to this many may be grades or codes, however rarely each is seen
DENSE_CODES = 0.5  # codes that number the classes fill at least this share of their range
MOST_CLASSES_PER_ROW = 0.4  # beyond it, too few rows are left to share a class
ROUND_STEP = 5  # codes are seldom all multiples of this or more, and rounded amounts are
SERIAL = re.compile(r"\d{4}|[0-9a-f]{8}|@")
AMOUNT = re.compile(r"[-+$€£¥\s]{0,3}(?P<number>\d[\d,.]*)\s?(?P<unit>[%$€£¥]|[a-zA-Z]{0,3})")
# One class such as "a;b" shows tags, but single classes are often named "a/b" or "a & b".
TAG_BREAK, LOOSE_BREAK, FEWEST_LOOSE = re.compile(r"[;|,\n]"), re.compile(r"[/+&\s]"), 5
SAMPLED_LABELS = 2000
CLEAR_GAP = 4.0  # in standard errors
SMOOTH_STEP = 0.25  # of the way from a row of the same class to any row; codes make nearly 1
CLEAR_STEP = 30.0  # times the median square within a class; rounding a column alone gives 12


def fit_as_numbers() -> str:
    return f"use {option('task', 'number')}{_in_python('AutoRegressor')}, unless they are codes"


def _in_python(estimator: str) -> str:
    return "" if are_flags() else f" in a Labeler, or {estimator}"


def warn_of_odd_classes(labels: Classes, n_rows: int, hinted: Array | None = None) -> None:
    if notice := _suspicion(labels, n_rows, hinted):
        warn(notice)


def warn_of_ordered_classes(X: Matrix, labels: Classes) -> None:
    """Warn of many whole numbers, such as ages, if the rows of each are like those of the next.

    Nothing in such numbers themselves tells them from codes.
    """
    if X is None or labels.classes.dtype.kind not in "iuf" or labels.usable.sum() <= FEW_CLASSES:
        return
    if np.count_nonzero(labels.counts) <= FEW_CLASSES or _suspicion(labels, X.shape[0], None):
        return
    chosen = np.random.default_rng(0).permutation(sample_rows(len(labels.rows), SAMPLED_LABELS))
    rows, codes = labels.rows[chosen], labels.codes[chosen]
    order = np.argsort(codes, kind="stable")
    far, near = (squared_norms(X[own[1:]] - X[own[:-1]]) for own in (rows, rows[order]))
    steps = np.diff(codes[order]) > 0
    if steps.all() or far.mean() - near.mean() <= CLEAR_GAP * far.std() / len(far) ** 0.5:
        return
    within = near[~steps].mean()
    if np.median(near[steps]) > CLEAR_STEP * np.median(near[~steps]):
        return
    if near[steps].mean() - within < SMOOTH_STEP * (far.mean() - within):
        problem = (
            f"the labels look like quantities: there are {np.count_nonzero(labels.counts):,} "
            "different numbers, and the rows of each are hardly different from those of the next"
        )
        warn(NumbersAsClassesWarning(problem, fit_as_numbers()))


def _suspicion(labels: Classes, n_rows: int, hinted: Array | None) -> SparsetcWarning | None:
    """Classes that hints name are meant as classes, unless there is one for nearly every row."""
    classes, n_labels = labels.classes, len(labels.rows)
    are_numbers = classes.dtype.kind in "iuf"
    if not are_numbers and (example := combination(map(str, classes.tolist()))):
        problem = (
            f"the labels look like lists of tags, such as {quoted(example)}, and each combination "
            "is read as a class of its own"
        )
        return SparsetcWarning(
            problem, f"use {option('task', 'tags')}{_in_python('AutoMultiLabelClassifier')}"
        )
    own = classes if hinted is None else classes[~np.isin(classes, hinted)]
    if len(classes) > max(FEW_CLASSES, MOST_CLASSES_PER_ROW * n_rows) and not _are_amounts(own):
        problem = f"{len(classes):,} different ones for {n_rows:,} rows"
    elif len(own) <= FEW_CLASSES:
        return None
    elif _are_amounts(own):
        problem = (
            f"the labels look like quantities, with {len(own):,} different numbers among "
            f"{n_labels:,}, such as {quoted(own.tolist()[len(own) // 2])}"
        )
        return NumbersAsClassesWarning(problem, fit_as_numbers())
    elif labels.counts.max() == 1 and _are_serials(own):
        problem = f"{len(own):,} different ones, each seen once"
    else:
        return None
    kind = NumbersAsClassesWarning if are_numbers else SparsetcWarning
    like = "ids or quantities" if are_numbers else "ids"
    cure = "a classifier needs classes that many rows share, so check which column they came from"
    return kind(f"the labels look like {like}, with {problem}", cure)


def combination(names: Iterable[str]) -> str | None:
    """A class that joins tags, if there is one.

    A tag also stands alone, or both first and later. The levels of a hierarchy keep their places.
    """
    names = list(names)
    for pattern, fewest in ((TAG_BREAK, 1), (LOOSE_BREAK, max(FEWEST_LOOSE, len(names) / 3))):
        lists = [[part.strip(" []{}()'\"") for part in pattern.split(name)] for name in names]
        lists = [list(filter(None, parts)) for parts in lists]
        first, later = ({tag for own in lists for tag in own[at]} for at in np.s_[:1, 1:])
        tags = {own[0] for own in lists if len(own) == 1} | (first & later)
        joined = [name for name, own in zip(names, lists, strict=True) if len(tags & set(own)) > 1]
        if len(joined) >= fewest:
            return joined[0]
    return None


def _are_amounts(classes: Array) -> bool:
    """Numbers with fractions or in round steps, or texts such as 12.5, $5,000 and 3 kg."""
    if len(classes) == 0:
        return False
    if classes.dtype.kind in "iuf":
        steps = np.diff(classes.astype(float)).clip(max=2**53).astype(np.int64)
        return bool((classes % 1).any() or np.gcd.reduce(steps) >= ROUND_STEP)
    matches = [found for name in classes.tolist() if (found := AMOUNT.fullmatch(str(name)))]
    # Digits alone that stayed text, as 007 does, are codes; so are 1a, 1b, 2a and 1.2.3.
    return (
        len(matches) == len(classes)
        and len({found["unit"] for found in matches}) == 1
        and not all(found[0].isdigit() for found in matches)
        and all(found["number"].count(".") < 2 for found in matches)
    )


def _are_serials(classes: Array) -> bool:
    """Whether they are unlike the numbers or names that one label for each class would have."""
    if classes.dtype.kind in "iuf":
        return bool(len(classes) < DENSE_CODES * (float(classes[-1]) - min(float(classes[0]), 0)))
    return all(SERIAL.search(str(name)) for name in classes.tolist())
