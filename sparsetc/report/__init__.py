"""A page about a fitted model, and its plots. Both need matplotlib, from the `all` extra."""

from sparsetc.report._page import write_report
from sparsetc.report._plots import plot_confusion, plot_coverage, plot_map

__all__ = ["plot_confusion", "plot_coverage", "plot_map", "write_report"]
