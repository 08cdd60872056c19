"""The report's three plots."""

from importlib import import_module
from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.report._assessment import assess, coverage
from sparsetc.report._embedding import embed
from sparsetc.selection._leave_one_out import fitted_classifier

MOST_CLASSES = 20  # beyond that, neither cells nor colours can be told apart
LONGEST_NAME = 20
MAPPED_ROWS, MAPPED_LABELS = 1200, 100  # t-SNE then takes a few seconds
CURVE_POINTS = 200
FEWEST_KEPT = 10  # labelled rows behind a point of the curve; fewer give mostly noise
MARKED_THRESHOLDS = (0.5, 0.7, 0.9, 0.99)
SMALLEST_MARK_GAP = 0.07  # in coverage, so that the marks' texts stay apart
BLUE, GREY = "#2563a8", "#b8bec6"


def import_matplotlib(module: str) -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            "plots and reports need matplotlib; run: pip install 'sparsetc[all]'", name="matplotlib"
        ) from error


def plot_confusion(model: Any, *, ax: Any = None) -> Any:
    """Draw the leave-one-out confusion matrix, and return the matplotlib axes.

    Cells count labelled rows, and are shaded by their share of the given class. Of more than 20
    classes, those with the most mistakes are shown. Rows that no other label reaches are counted
    in a column of their own.
    """
    model = fitted_classifier(model, "plot_confusion")
    assessment, classes = assess(model), model.classes_
    ax = _axes(ax)
    shown = _largest(np.bincount(assessment.given, ~assessment.right, len(classes)))
    places = np.full(len(classes) + 1, len(shown))
    places[shown], places[-1] = np.arange(len(shown)), len(shown) + 1
    counts = np.zeros((len(shown) + 1, len(shown) + 2), int)
    np.add.at(counts, (places[assessment.given], places[assessment.predicted]), 1)
    names = np.array([*_names(classes[shown]), "(others)", "(not reached)"], object)
    columns = (np.arange(len(names)) < len(shown)) | counts[:-1].any(axis=0)
    counts = counts[:-1, columns]
    shares = counts / counts.sum(axis=1, keepdims=True)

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
    model = fitted_classifier(model, "plot_coverage")
    assessment = assess(model)
    ax = _axes(ax)
    fewest = min(FEWEST_KEPT, len(assessment.given))

    def curve(thresholds: Array) -> tuple[Array, Array, Array]:
        kept, right = assessment.kept(thresholds)
        enough = kept >= fewest
        thresholds = thresholds[enough]
        return thresholds, coverage(model, assessment, thresholds), right[enough] / kept[enough]

    steps = np.quantile(assessment.confidence, np.linspace(0, 1, CURVE_POINTS), method="lower")
    ax.plot(*curve(np.unique([0, *steps, *MARKED_THRESHOLDS]))[1:], color=BLUE, linewidth=2)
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


def plot_map(model: Any, *, ax: Any = None) -> Any:
    """Draw a t-SNE map of a sample of the rows, coloured by class, and return the axes.

    Outlined points are labelled rows, in the colour of their given label.
    """
    model = fitted_classifier(model, "plot_map")
    return draw_map(model, _axes(ax), np.empty(0, int), np.empty(0, int))


def draw_map(model: Any, ax: Any, suspects: Array, queries: Array) -> Any:
    outcome, labels = model._outcome, model._outcome.labels
    given = labels.rows[sample_rows(len(labels.rows), MAPPED_LABELS, model._seed)]
    sample = sample_rows(len(outcome.codes), MAPPED_ROWS, model._seed)
    rows = np.unique(np.concatenate([sample, given, suspects, queries]))
    with model._working():
        progress.report("drawing the map")
        points = embed(model._data, rows, model._seed)
    codes = np.where(outcome.reached, outcome.codes, -1)
    codes[labels.rows] = labels.codes
    codes = codes[rows]

    shown = _largest(np.bincount(outcome.codes, minlength=len(labels.classes)))
    paired = import_matplotlib("cm").tab20.colors
    palette = np.array([*paired[::2], *paired[1::2]])
    colours = np.tile(import_matplotlib("colors").to_rgb(GREY), (len(labels.classes) + 1, 1))
    colours[shown] = palette[: len(shown)]
    entries = []

    def scatter(chosen: Array, name: str | None, **style: Any) -> None:
        if chosen.any():
            marks = ax.scatter(*points[chosen].T, **style)
            if name is not None:
                entries.append((marks, name))

    dot = {"s": 14, "alpha": 0.75, "linewidths": 0}
    for code, name in zip(shown, _names(labels.classes[shown]), strict=True):
        scatter(codes == code, name, color=colours[code], **dot)
    scatter((codes >= 0) & ~np.isin(codes, shown), "(others)", color=GREY, **dot)
    scatter(codes < 0, "(not reached)", color=GREY, marker="s", **dot)
    outlined = np.isin(rows, np.append(given, suspects))
    ring = {"s": 28, "edgecolors": "black", "linewidths": 0.7}
    scatter(outlined, None, color=colours[codes[outlined]], **ring)
    scatter(outlined, "labelled", facecolors="none", **ring)
    hollow = {"facecolors": "none", "linewidths": 1.2}
    scatter(np.isin(rows, suspects), "suspect", marker="s", s=90, edgecolors="#b3261e", **hollow)
    scatter(np.isin(rows, queries), "label next", marker="^", s=80, edgecolors="black", **hollow)

    # Texts are set afterwards, since a legend drops names that start with an underscore.
    handles, names = zip(*entries, strict=True)
    place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(handles, ["-"] * len(names), frameon=False, fontsize=9, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
    ax.set_axis_off()
    return ax


def _axes(ax: Any) -> Any:
    return import_matplotlib("pyplot").subplots(layout="constrained")[1] if ax is None else ax


def _largest(sizes: Array) -> Array:
    return np.sort(np.argsort(-sizes, kind="stable")[:MOST_CLASSES])


def _names(classes: Array) -> list[str]:
    """Short enough for an axis, and free of the control characters that SVG forbids."""
    names = ("".join(c if c.isprintable() else " " for c in str(name)) for name in classes)
    half = LONGEST_NAME // 2
    return [n if len(n) <= LONGEST_NAME else f"{n[:half]}…{n[1 - half :]}" for n in names]
