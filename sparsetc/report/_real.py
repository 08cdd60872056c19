"""The parts of the report that show a number, or tags."""

from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.labeling._real_error import NumberError, TagError, short_number
from sparsetc.model.numbers._fit import NumberFit
from sparsetc.model.tags._fit import TagFit
from sparsetc.report import _html
from sparsetc.report._drawing import BLUE, GREY, RED, largest_classes, short_names

DRAWN_LABELS, SURVEYED_ROWS, N_BINS = 600, 50_000, 40
CHANCE_BINS, FEWEST_IN_BIN = np.array([0, 0.02, 0.1, 0.25, 0.5, 0.75, 0.9, 1.001]), 10
MOST_LISTED_TAGS = 200
SIZE = (5.8, 4.2)


def number_figure(error: NumberError) -> tuple[str, str, str]:
    ends = " to ".join(map(short_number, (error.low, error.high)))
    return "Expected error", short_number(error.error), f"root mean square; 90% interval: {ends}"


def tag_figure(error: TagError) -> tuple[str, str, str]:
    note = f"precision {error.precision:.1%}, recall {error.recall:.1%}"
    return "Expected F1", f"{1 - error.error:.1%}", note


def number_sections(fit: NumberFit) -> list[list[str]]:
    misses = _html.section(
        "Given against predicted",
        "Each labelled row, predicted with its own label left out, and its 90% interval. Red rows "
        "lie outside theirs.",
        _html.image(lambda ax: _draw_withheld(fit, ax), SIZE, "Given against predicted values"),
    )
    values = _html.section(
        "Values",
        "Estimates are pulled towards the middle where the columns say little, so they vary less "
        "than the labels do.",
        _html.image(lambda ax: _draw_values(fit, ax), SIZE, "Histograms of the values"),
    )
    return [[misses, values]]


def tag_sections(fit: TagFit) -> list[list[str]]:
    tags, chances = fit.targets, fit.probabilities(fit.withheld())
    chosen = fit.chosen(chances) & tags.known
    right = (chosen & (tags.values == 1)).sum(axis=0)
    precision, recall = (
        right / np.where(own, own, np.nan) for own in (chosen.sum(axis=0), tags.counts)
    )
    quality = _html.section(
        "Precision and recall",
        "Of the commonest tags, on the labelled rows, each with its own label left out.",
        _html.image(lambda ax: _draw_tags(fit, precision, recall, ax), SIZE, "Each tag's quality"),
    )
    calibration = _html.section(
        "Probabilities",
        "How often a withheld row has a tag, against the probability that it was given.",
        _html.image(lambda ax: _draw_chances(fit, chances, ax), SIZE, "Calibration"),
    )
    shares = fit.answers(fit.scores[sample_rows(len(fit.scores), SURVEYED_ROWS)]).mean(axis=0)
    order = np.argsort(-tags.counts, kind="stable")[:MOST_LISTED_TAGS]
    columns = {
        "Tag": tags.classes[order],
        "Labels": [f"{count:,}" for count in tags.counts[order]],
        "Rows given it": [f"{share:.1%}" for share in shares[order]],
        "Precision": _percent(precision[order]),
        "Recall": _percent(recall[order]),
    }
    note = f"The {len(order):,} commonest." if len(order) < tags.n_columns else "Commonest first."
    table = _html.section("Tags", note, _html.table(columns, numbers=list(columns)[1:]))
    return [[quality, calibration], [table]]


def _percent(shares: Array) -> list[str]:
    return ["none" if np.isnan(share) else f"{share:.0%}" for share in shares]


def _tidy(ax: Any, **settings: Any) -> None:
    ax.set(**settings)
    ax.grid(color=GREY, alpha=0.4)
    ax.set_axisbelow(True)
    ax.spines[["top", "right"]].set_visible(False)


def _scale_of(fit: NumberFit) -> str:
    return "log" if fit.targets.warp.knee and fit.targets.values.min() > 0 else "linear"


def _draw_withheld(fit: NumberFit, ax: Any) -> None:
    own, some = fit.withheld_estimates(), sample_rows(len(fit.targets.rows), DRAWN_LABELS)
    given, (low, high) = fit.targets.values[some], fit.bounds(own)[some].T
    colours = np.where((low <= given) & (given <= high), BLUE, RED)
    ax.vlines(given, low, high, color=GREY, linewidth=0.5, zorder=1)
    ax.scatter(given, fit.answers(own.scores)[some], s=10, c=colours, linewidths=0, zorder=2)
    ends = given.min(), given.max()
    ax.plot(ends, ends, color="black", linewidth=0.8)
    scale = _scale_of(fit)
    _tidy(ax, xlabel="Given", ylabel="Predicted without its label", xscale=scale, yscale=scale)


def _draw_values(fit: NumberFit, ax: Any) -> None:
    given = fit.targets.values
    found = fit.answers(fit.scores[sample_rows(len(fit.scores), SURVEYED_ROWS)])
    edges = np.histogram_bin_edges(fit.targets.table, N_BINS)
    edges = (
        fit.targets.warp.values(edges)
        if _scale_of(fit) == "log"
        else np.histogram_bin_edges(given, N_BINS)
    )
    for values, name, style in (
        (found, "all rows, estimated", {"fill": True, "color": GREY}),
        (given, "labels", {"color": BLUE}),
    ):
        counts = np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
        ax.stairs(100 * counts / len(values), edges, label=name, **style)
    ax.legend(frameon=False, fontsize=9)
    _tidy(ax, xlabel="Value", ylabel="Percent of rows", xscale=_scale_of(fit))


def _draw_tags(fit: TagFit, precision: Array, recall: Array, ax: Any) -> None:
    shown = largest_classes(fit.targets.counts)
    shown = shown[np.argsort(fit.targets.counts[shown], kind="stable")]
    places = np.arange(len(shown))
    ax.plot(100 * precision[shown], places, "o", color=BLUE, label="precision")
    ax.plot(100 * recall[shown], places, "x", color="black", label="recall")
    ax.set_yticks(places, short_names(fit.targets.classes[shown]), parse_math=False, size=9)
    ax.legend(frameon=False, fontsize=9, ncols=2, loc="lower left", bbox_to_anchor=(0, 1))
    _tidy(ax, xlabel="Percent", xlim=(-3, 103))


def _draw_chances(fit: TagFit, chances: Array, ax: Any) -> None:
    known = fit.targets.known
    bins, has_tag = np.digitize(chances[known], CHANCE_BINS), fit.targets.values[known]
    counts = np.bincount(bins)
    is_shown = counts >= FEWEST_IN_BIN
    means = (
        np.bincount(bins, own)[is_shown] / counts[is_shown] for own in (chances[known], has_tag)
    )
    ax.plot((0, 1), (0, 1), color="black", linewidth=0.8)
    ax.plot(*means, "o-", color=BLUE)
    _tidy(ax, xlabel="Probability", ylabel="Share that have the tag")
