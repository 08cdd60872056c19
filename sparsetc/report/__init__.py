"""A page about a fitted model, and its plots. Both need matplotlib, from the `all` extra."""

from sparsetc.report._accuracy import plot_confusion, plot_coverage
from sparsetc.report._map import plot_map
from sparsetc.report._page import write_report

__all__ = ["plot_confusion", "plot_coverage", "plot_map", "write_report"]
