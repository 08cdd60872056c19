"""The two plots of leave-one-out accuracy."""

from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.estimators._base import using_fit
from sparsetc.model._fit import Fit
from sparsetc.report._assessment import assess, coverage, expected_accuracy
from sparsetc.report._drawing import (
    BLUE,
    GREY,
    axes_or_new,
    import_matplotlib,
    largest_classes,
    short_names,
)

CURVE_POINTS = 200
MARKED_THRESHOLDS = (0.5, 0.7, 0.9, 0.99)
SMALLEST_MARK_GAP = 0.07  # in coverage, so that the marks' texts stay apart


def plot_confusion(model: Any, *, ax: Any = None) -> Any:
    """Draw the leave-one-out confusion matrix, and return the matplotlib axes.

    Cells count labelled rows, and are shaded by their share of the given class. Of more than 20
    classes, those with the most mistakes are shown. Rows that no other label reaches are counted
    in a column of their own.
    """
    with using_fit(model, "plot_confusion") as fit:
        return draw_confusion(fit, ax)


def draw_confusion(fit: Fit, ax: Any) -> Any:
    assessment, classes = assess(fit), fit.targets.classes
    ax = axes_or_new(ax)
    shown = largest_classes(np.bincount(assessment.given, ~assessment.right, len(classes)))
    places = np.full(len(classes) + 1, len(shown))
    places[shown], places[-1] = np.arange(len(shown)), len(shown) + 1
    counts = np.zeros((len(shown) + 1, len(shown) + 2), int)
    np.add.at(counts, (places[assessment.given], places[assessment.predicted]), 1)
    names = np.array([*short_names(classes[shown]), "(others)", "(not reached)"], object)
    columns = (np.arange(len(names)) < len(shown)) | counts[:-1].any(axis=0)
    counts = counts[:-1, columns]
    shares = counts / counts.sum(axis=1, keepdims=True).clip(1)

    ax.pcolormesh(shares, cmap="Blues", vmin=0, vmax=1, edgecolors="white", linewidth=0.5)
    size = min(9, 300 / (counts.shape[1] * max(3, len(str(counts.max())))))
    for row, column in np.argwhere(counts):
        colour = "white" if shares[row, column] > 0.55 else "black"
        text = str(counts[row, column])
        ax.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=size)
    slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
    slant = slanted if max(map(len, names[columns])) > 3 else {}
    ax.set_xticks(np.arange(columns.sum()) + 0.5, names[columns], parse_math=False, **slant)
    ax.set_yticks(np.arange(len(shown)) + 0.5, names[: len(shown)], parse_math=False)
    ax.set(xlabel="Predicted without its label", ylabel="Given label", ylim=(len(shown), 0))
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return ax


def plot_coverage(model: Any, *, ax: Any = None) -> Any:
    """Draw accuracy against coverage as the confidence threshold varies, and return the axes.

    Coverage is the share of unlabelled rows that are at least that confident. Accuracy is that of
    the labelled rows that are, by leave-one-out.
    """
    with using_fit(model, "plot_coverage") as fit:
        return draw_coverage(fit, ax)


def draw_coverage(fit: Fit, ax: Any) -> Any:
    assessment = assess(fit)
    ax = axes_or_new(ax)

    def curve(thresholds: Array) -> tuple[Array, Array, Array]:
        kept, right = assessment.kept(thresholds)
        enough = kept >= assessment.fewest_kept
        thresholds = thresholds[enough]
        return thresholds, coverage(fit, assessment, thresholds), right[enough] / kept[enough]

    steps = np.quantile(assessment.confidence, np.linspace(0, 1, CURVE_POINTS), method="lower")
    steps = np.unique([0, *steps, *MARKED_THRESHOLDS])
    ax.plot(*curve(steps)[1:], color=BLUE, linewidth=2, label="on the labelled rows")
    if not np.isnan(expected := expected_accuracy(fit, steps)).all():
        shares = coverage(fit, assessment, steps)
        ax.plot(shares, expected, "--", color="black", linewidth=1, label="expected on the others")
        ax.legend(frameon=False, fontsize=9, loc="lower left")
    last = np.inf
    for threshold, share, accuracy in zip(*curve(np.array(MARKED_THRESHOLDS)), strict=True):
        if last - share >= SMALLEST_MARK_GAP:
            last = share
            ax.plot(share, accuracy, "o", color=BLUE, markeredgecolor="white", markersize=8)
            ax.annotate(
                f"≥ {threshold:g}", (share, accuracy), (4, 6), textcoords="offset points", size=9
            )
    percent = import_matplotlib("ticker").PercentFormatter
    lowest = min(0.95, ax.get_ylim()[0])
    ax.set(xlabel="Coverage: rows kept", ylabel="Accuracy on the rows kept", xlim=(0, 1.04))
    ax.set_ylim(max(lowest, -0.01), 1 + 0.06 * (1 - lowest))
    ax.set_yticks([tick for tick in ax.get_yticks() if max(lowest, 0) <= tick <= 1 + 1e-9])
    ax.xaxis.set_major_formatter(percent(1))
    ax.yaxis.set_major_formatter(percent(1))
    ax.grid(color=GREY, alpha=0.4)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
