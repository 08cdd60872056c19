"""The report's two tables of classes."""

import numpy as np

from sparsetc.labeling._error import sampled_unlabeled
from sparsetc.model._fit import Fit
from sparsetc.report import _html
from sparsetc.report._assessment import Assessment, confidence_of

LISTED_PAIRS = 12
FEWEST_PREDICTED = 5  # the mean confidence of fewer sampled rows says little


def confused_pairs(fit: Fit, assessment: Assessment) -> str:
    mistaken = ~assessment.right & (assessment.predicted >= 0)
    pairs = np.sort(np.column_stack([assessment.given, assessment.predicted])[mistaken], axis=1)
    pairs, counts = np.unique(pairs, axis=0, return_counts=True)
    shown = np.argsort(-counts, kind="stable")[:LISTED_PAIRS]
    columns = {
        "Class": fit.targets.classes[pairs[shown, 0]],
        "Confused with": fit.targets.classes[pairs[shown, 1]],
        "Mistakes": [f"{count:,}" for count in counts[shown]],
    }
    note = (
        f"Labelled rows that get the other class once their own label is left out: "
        f"{counts[shown].sum():,} of all {counts.sum():,} such mistakes."
        if len(counts)
        else "No labelled row gets another class when its own label is left out."
    )
    return _html.section("Most confused pairs", note, _html.table(columns, numbers=["Mistakes"]))


def class_table(fit: Fit, assessment: Assessment | None) -> str:
    labels, rows = fit.targets, sampled_unlabeled(fit)
    codes, n_classes = fit.decided.codes[rows], len(labels.classes)
    sampled = np.bincount(codes, minlength=n_classes)
    right = np.bincount(codes, confidence_of(fit, rows), n_classes) / sampled.clip(1)
    known = sampled >= FEWEST_PREDICTED
    order = np.argsort(np.where(known, right, 2), kind="stable")
    sizes = np.bincount(fit.decided.codes, minlength=n_classes)
    columns = {
        "Class": labels.classes[order],
        "Rows": [f"{count:,}" for count in sizes[order]],
        "Labels": [f"{count:,}" for count in labels.counts[order]],
        "Expected right": [f"{right[code]:.0%}" if known[code] else "few" for code in order],
    }
    note = (
        "The least reliable first. Expected right is the mean confidence of a class's new labels."
    )
    if assessment is not None:
        missed = np.bincount(assessment.given[~assessment.right], minlength=n_classes)
        columns["Labels missed"] = [f"{count:,}" for count in missed[order]]
        note += " A label is missed if the other labels alone give its row another class."
    return _html.section("Classes", note, _html.table(columns, numbers=list(columns)[1:]))
