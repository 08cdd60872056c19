"""The map of a sample of the rows."""

from typing import Any

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.estimators._base import using_fit
from sparsetc.model._fit import Fit
from sparsetc.report._drawing import (
    GREY,
    RED,
    axes_or_new,
    import_matplotlib,
    largest_classes,
    short_names,
)
from sparsetc.report._embedding import embed

MAPPED_ROWS, MAPPED_LABELS = 1200, 100  # t-SNE then takes a few seconds
DOT = {"s": 16, "alpha": 0.8, "linewidths": 0}
RING = {"s": 30, "edgecolors": "black", "linewidths": 0.7}
MARK = {"s": 90, "facecolors": "none", "linewidths": 1.2}


def plot_map(model: Any, *, ax: Any = None) -> Any:
    """Draw a t-SNE map of a sample of the rows, coloured by class, and return the axes.

    A labelled row has the colour of its given label, and up to 100 of those are outlined.
    """
    with using_fit(model, "plot_map") as fit:
        return draw_map(fit, axes_or_new(ax), np.empty(0, int), np.empty(0, int))


def draw_map(fit: Fit, ax: Any, suspects: Array, queries: Array) -> Any:
    labels = fit.targets
    given = labels.rows[sample_rows(len(labels.rows), MAPPED_LABELS, fit.seed)]
    sample = sample_rows(len(fit.decided.codes), MAPPED_ROWS, fit.seed)
    rows = np.unique(np.concatenate([sample, given, suspects, queries]))
    progress.report("drawing the map")
    points = embed(fit.space, rows, fit.seed)
    codes = np.where(fit.reached, fit.decided.codes, -1)
    codes[labels.rows] = labels.codes
    codes = codes[rows]
    shown = largest_classes(np.bincount(fit.decided.codes, minlength=len(labels.classes)))
    colours = _colours(shown, len(labels.classes))
    entries = []

    def scatter(chosen: Array, name: str, **style: Any) -> None:
        if chosen.any():
            entries.append((ax.scatter(*points[chosen].T, **style), name))

    for code, name in zip(shown, short_names(labels.classes[shown]), strict=True):
        scatter(codes == code, name, color=colours[code], **DOT)
    scatter((codes >= 0) & ~np.isin(codes, shown), "(others)", color=GREY, **DOT)
    scatter(codes < 0, "(not reached)", color=GREY, marker="s", **DOT)
    outlined = np.isin(rows, np.append(given, suspects))
    ax.scatter(*points[outlined].T, color=colours[codes[outlined]], **RING)
    scatter(outlined, "labelled", facecolors="none", **RING)
    scatter(np.isin(rows, suspects), "suspect", marker="s", edgecolors=RED, **MARK)
    scatter(np.isin(rows, queries), "label next", marker="^", edgecolors="black", **MARK)
    _add_legend(ax, entries)
    ax.set_axis_off()
    return ax


def _colours(shown: Array, n_classes: int) -> Array:
    """matplotlib's twenty, strong ones first, and without the greys, which mean no class here."""
    paired = list(import_matplotlib("cm").tab20.colors)
    paired[14:16] = "navy", "gold"
    colours = np.full(n_classes, GREY, object)
    for code, colour in zip(shown, paired[::2] + paired[1::2], strict=False):
        colours[code] = import_matplotlib("colors").to_hex(colour)
    return colours


def _add_legend(ax: Any, entries: list[tuple[Any, str]]) -> None:
    """The texts are set afterwards, since a legend drops names that start with an underscore."""
    handles, names = zip(*entries, strict=True)
    place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    legend = ax.legend(handles, ["-"] * len(names), frameon=False, fontsize=9, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, parse_math=False)
