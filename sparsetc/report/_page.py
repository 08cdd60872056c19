"""What the report says."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from sparsetc._runtime.atomic import PathLike, atomic_write, check_writable
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc.estimators._base import AnyFit, using_any_fit
from sparsetc.labeling import _audit, _queries
from sparsetc.labeling._audit import LabelAudit
from sparsetc.labeling._error import error_estimate
from sparsetc.labeling._real_error import short_number
from sparsetc.labeling._usefulness import weakness
from sparsetc.model._fit import Fit
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.report import _html
from sparsetc.report._accuracy import MARKED_THRESHOLDS, draw_confusion, draw_coverage
from sparsetc.report._assessment import assess, confidence_of, coverage, expected_accuracy, obstacle
from sparsetc.report._classes import class_table, confused_pairs
from sparsetc.report._drawing import import_matplotlib
from sparsetc.report._map import draw_map
from sparsetc.report._real import number_figure, number_sections, tag_figure, tag_sections

LISTED_ROWS = 10
MOST_MATRIX_CLASSES, LONGEST_MATRIX_NAME = 15, 20  # beyond these, its labels collide

Namer = Callable[[Array], list[Any]]
Beside = Callable[[Array], dict[str, list[Any]]]


def write_report(
    model: Any, path: PathLike, *, title: str = "Labelling report", row_names: Any = None
) -> None:
    """Write one self-contained HTML page about a fitted model.

    It shows the expected error, the confused classes, accuracy against coverage, a map of a sample,
    the suspect labels, the rows to label next and a table of the classes. A number and tags have
    plots of their own. `path` holds its old content until the new page is whole.

    Parameters
    ----------
    model : a fitted estimator of sparsetc, or a search or pipeline that ends in one
    path : str or path
    title : str
    row_names : sequence of length n_rows, optional
        What to call the fitted rows, such as a DataFrame's index. The default is their positions.
    """
    check_writable(path)
    with using_any_fit(model, "the report") as fit:
        page = render_report(fit, title=title, row_names=row_names)
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def render_report(
    fit: AnyFit,
    *,
    title: str,
    row_names: Any = None,
    beside: Beside = lambda _: {},
    label_error: float = 0.0,
) -> str:
    """`beside` gives further columns for the rows that are listed."""
    import_matplotlib("figure")
    n_rows = fit.space.n_rows
    named = _namer(row_names, fit)
    audit = _audit.audit(fit)
    n_queries = min(LISTED_ROWS, n_rows - len(audit.rows))
    queries = _queries.queries(fit, n_queries) if n_queries else np.empty(0, int)
    if not isinstance(fit, Fit):
        rows = _real_rows(fit, audit, queries, named, beside)
        return _html.document(str(title), rows)
    rows = [
        _key_figures(fit, audit, label_error),
        *_accuracy(fit),
        [_map(fit, audit.rows[audit.flagged][:LISTED_ROWS], queries)],
        [_suspects(audit, named, beside, weakness(fit))],
        [_next_rows(fit, queries, named, beside)],
        [class_table(fit, None if obstacle(fit) else assess(fit))],
    ]
    return _html.document(str(title), filter(None, rows))


def _real_rows(
    fit: Any, audit: LabelAudit, queries: Array, named: Namer, beside: Beside
) -> list[list[str]]:
    is_number, answers = isinstance(fit, NumberFit), fit.answers(fit.scores[queries])
    if is_number:
        given, suggested, predicted = (
            np.array([short_number(each, 5) for each in own[:LISTED_ROWS]], object)
            for own in (audit.given, audit.suggested, answers)
        )
        shown = replace(audit, given=given, suggested=suggested)
    else:
        shown, predicted = audit, fit.targets.spelt(answers)
    error: Any = error_estimate(fit)
    figure, sections = ("Expected error", "unknown", "too few labels"), []
    if fit.targets.are_enough:
        figure = number_figure(error) if is_number else tag_figure(error)
        sections = number_sections(fit) if is_number else tag_sections(fit)
    kind = "each a number" if is_number else f"with {fit.targets.n_columns:,} tags"
    note = "Typical rows of the regions most in doubt. 'sparsetc suggest' gives more."
    listing = _listing({"Row": named(queries), "Predicted": predicted}, beside(queries))
    return [
        [_html.key_figure(*figure), *_counts(fit, audit, kind)],
        *sections,
        [_suspects(shown, named, beside, weakness(fit))],
        [
            _html.section(
                "Rows to label next", note if len(queries) else "Every row has a label.", listing
            )
        ],
    ]


def _namer(row_names: Any, fit: AnyFit) -> Namer:
    if row_names is None:
        return lambda rows: fit.space.numbered(rows).tolist()
    n_rows = len(fit.all_rows.reached)
    if isinstance(row_names, str) or not hasattr(row_names, "__len__"):
        raise TypeError(f"row_names must be a sequence of names, got {type(row_names).__name__}")
    if len(row_names) != n_rows:
        raise InputError(f"row_names has {len(row_names):,} names, but there are {n_rows:,} rows")
    names = list(row_names)
    return lambda rows: [
        names[row] for row in (rows if fit.all_rows is fit else fit.space.numbered(rows))
    ]


def _key_figures(fit: Fit, audit: LabelAudit, label_error: float) -> list[str]:
    estimate = error_estimate(fit, label_error)
    error = str(estimate).removesuffix(")").split(" (")
    kind = f"in {len(fit.targets.classes):,} classes"
    return [_html.key_figure("Expected error", *error), *_counts(fit, audit, kind)]


def _counts(fit: AnyFit, audit: LabelAudit, kind: str) -> list[str]:
    suspects = f"{audit.flagged.sum():,}", "more likely wrong than right"
    if not audit.score.any():
        suspects = "unknown", "too few labels to check"
    if weakness(fit):
        suspects = "unknown", "the columns tell too little about the labels"
    unreached = np.count_nonzero(~fit.reached)
    reach = f"{unreached:,} not reached by any label" if unreached else "all reached by a label"
    if fit.space.core:
        reach = f"a core of all {fit.space.core.n_rows:,}, which this page describes; {reach}"
    if not fit.predictor.convergence.converged:
        reach += "; the solve did not converge"
    return [
        _html.key_figure("Rows", f"{len(fit.reached):,}", reach),
        _html.key_figure("Labels", f"{len(audit.rows):,}", kind),
        _html.key_figure("Suspect labels", *suspects),
    ]


def _accuracy(fit: Fit) -> list[list[str]]:
    if reason := obstacle(fit):
        return [[_html.section("Accuracy", f"It cannot be estimated by class: {reason}.")]]
    assessment = assess(fit)
    thresholds = np.array([0, *MARKED_THRESHOLDS])
    kept, right = assessment.kept(thresholds)
    fewest = assessment.fewest_kept
    choices = {
        "Confidence": ["any", *(f"≥ {threshold:g}" for threshold in MARKED_THRESHOLDS)],
        "Coverage": [f"{share:.1%}" for share in coverage(fit, assessment, thresholds)],
        "Expected right": [
            "none" if np.isnan(share) else f"{share:.0%}"
            for share in expected_accuracy(fit, thresholds)
        ],
        "Labels right": [
            f"{r / k:.1%}" if k >= fewest else "too few" for r, k in zip(right, kept, strict=True)
        ],
        "Labels": [f"{count:,}" for count in kept],
    }
    note = (
        "Each labelled row, predicted with its own label left out. These figures hold for rows "
        "like the labelled ones; wrong labels and suggested rows make them pessimistic."
    )
    by_coverage = _html.section(
        "Accuracy against coverage",
        "What a threshold on confidence keeps, and how much of that should be right. Beside it are "
        "the labelled rows, each with its own label left out; suggested ones are harder than most.",
        _html.image(lambda ax: draw_coverage(fit, ax), (5.8, 3.2), "Accuracy by coverage"),
        _html.table(choices, numbers=list(choices)),
    )
    sections, classes = [confused_pairs(fit, assessment), by_coverage], fit.targets.classes
    longest = max(len(str(name)) for name in classes)
    if len(classes) <= MOST_MATRIX_CLASSES and longest <= LONGEST_MATRIX_NAME:
        matrix = _html.image(lambda ax: draw_confusion(fit, ax), (5.8, 4.8), "Confusion matrix")
        return [[_html.section("Confusion matrix", note, matrix), by_coverage], sections[:1]]
    return [sections]


def _map(fit: Fit, suspects: Array, queries: Array) -> str:
    return _html.section(
        "Map",
        "A sample of the rows by t-SNE, coloured by given or else predicted class. Near points are "
        "similar rows; the gaps between clusters mean little.",
        _html.image(lambda ax: draw_map(fit, ax, suspects, queries), (11.5, 5), "Map of the rows"),
    )


def _suspects(audit: LabelAudit, named: Namer, beside: Beside, weak: str | None) -> str:
    if weak:
        return _html.section("Suspect labels", f"They cannot be judged: {weak}.")
    listed = np.flatnonzero(audit.given != audit.suggested)[:LISTED_ROWS]
    columns = {
        "Row": named(audit.rows[listed]),
        "Given": audit.given[listed],
        "Suggested": audit.suggested[listed],
        "Score": [f"{score:.3f}" for score in audit.score[listed]],
        "Flagged": ["yes" if flagged else "no" for flagged in audit.flagged[listed]],
    }
    note = (
        "The labels that the rest of the data contradicts most. 'sparsetc audit' lists them all."
        if len(listed)
        else "No label is contradicted by the others, or there are too few to tell."
    )
    return _html.section("Suspect labels", note, _listing(columns, beside(audit.rows[listed])))


def _listing(columns: dict[str, Any], shown: dict[str, list[Any]]) -> str:
    renamed = {f"{name} (data)" if name in columns else name: shown[name] for name in shown}
    return _html.table(columns | renamed, numbers=("Score", "Confidence"))


def _next_rows(fit: Fit, queries: Array, named: Namer, beside: Beside) -> str:
    heading = "Rows to label next"
    if len(queries) == 0:
        return _html.section(heading, "Every row has a label.")
    confidences = zip(confidence_of(fit, queries), fit.reached[queries], strict=True)
    columns = {
        "Row": named(queries),
        "Predicted": fit.targets.classes[fit.decided.codes[queries]],
        "Confidence": [f"{c:.2f}" if reached else "not reached" for c, reached in confidences],
    }
    note = "Typical rows of the regions most in doubt. 'sparsetc suggest' gives more."
    if not fit.targets.usable.any():
        note += " These confidences are not calibrated."
    return _html.section(heading, note, _listing(columns, beside(queries)))
