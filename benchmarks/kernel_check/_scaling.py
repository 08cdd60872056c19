"""The appendix's figure I: a linear SVM's 5-fold accuracy against C, under three scalings."""

import numpy as np
from matplotlib.figure import Figure

from benchmarks.kernel_check._data import load
from benchmarks.kernel_check._results import Results, print_table, save_figure
from sparsetc._runtime.matrix import Array
from sparsetc.kernel_check._folds import N_FOLDS, deal_folds
from sparsetc.kernel_check._newton import held_out_quality
from sparsetc.kernel_check._scaling import scaled
from sparsetc.kernel_check._svm import fold_problems

CASES = ("australian", "german", "pima", "wdbc", "spambase", "magic", "segment", "satimage")
SCALINGS = {"none": None, "feature": "feature", "row": "row"}
LOG2_C = range(-30, 21)
# The tolerance is relative to the gradient at zero, which one large unscaled column can dominate.
TOLERANCE = 1e-8


def measure(case: str) -> Results:
    X, y = load(case)
    return {name: _accuracies(scaled(X, scaling), y) for name, scaling in SCALINGS.items()}


def _accuracies(X: Array, y: Array) -> list[float]:
    folds = deal_folds(y, N_FOLDS, seed=0)
    problems = fold_problems(np.column_stack([X, np.ones(len(y))]), y, folds, N_FOLDS, TOLERANCE)
    accuracies = []
    for exponent in LOG2_C:
        problems.solve(2.0**exponent)
        correct, _ = held_out_quality(problems.scores.reshape(N_FOLDS, -1, len(y)), folds, y)
        accuracies.append(100 * correct / len(y))
    if not problems.converged:
        raise RuntimeError("a solve did not converge, so the curve would be wrong")
    return accuracies


def report(results: Results) -> None:
    print_table(
        ("set", *SCALINGS),
        ((case, *(f"{max(r[name]):.1f}" for name in SCALINGS)) for case, r in results.items()),
    )
    figure = Figure(figsize=(11, 5.2), layout="constrained")
    for axes, (case, curves) in zip(figure.subplots(2, 4).flat, results.items(), strict=False):
        for name, accuracies in curves.items():
            axes.plot(LOG2_C, accuracies, label=name)
        axes.set_title(case)
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside right upper", title="scaling"
    )
    figure.supxlabel("log₂ C")
    figure.supylabel("5-fold accuracy (%)")
    save_figure(figure, "scaling")
