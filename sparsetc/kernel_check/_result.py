"""The outcome of a kernel check, and the rule that turns gaps into a verdict."""

import math
from dataclasses import dataclass

import numpy as np

from sparsetc._runtime.matrix import Array

LINEAR, MULTILINEAR, DEGREE2, GAUSSIAN = "linear", "multilinear", "degree2", "gaussian"
WORTHWHILE_GAP = 0.02  # Huang and Lin's
ONE_SIDED_95 = 1.645


@dataclass(frozen=True)
class Probe:
    """A non-linear model's held-out accuracy, its gap over the linear SVM, and the gap's error."""

    accuracy: float
    gap: float
    standard_error: float


def compare(correct: Array, linear_correct: Array) -> Probe:
    """Pair the models row by row. The added 1 keeps a few agreeing rows from looking certain."""
    differences = correct.astype(float) - linear_correct
    gap = differences.mean()
    error = math.sqrt(np.square(differences - gap).sum() + 1) / len(differences)
    return Probe(float(correct.mean()), float(gap), error)


def shows_gain(probe: Probe) -> bool:
    return probe.gap >= WORTHWHILE_GAP and probe.gap > ONE_SIDED_95 * probe.standard_error


def excludes_gain(probe: Probe) -> bool:
    return probe.gap + ONE_SIDED_95 * probe.standard_error < WORTHWHILE_GAP


@dataclass(frozen=True, repr=False)
class KernelCheck:
    """What `check_kernel` found. Accuracies, gaps and errors are shares: 0.02 is 2 points.

    Attributes
    ----------
    verdict : "linear", "kernel" or "undecided"
    advice : str
        A sentence on what to do next.
    linear_accuracy : float
    probes : dict
        By name ("multilinear", "degree2", and "gaussian" if it ran), each probe's `accuracy`,
        its `gap` over the linear SVM, and the gap's `standard_error`.
    skipped : dict
        By name, why a probe was not run.
    n_labeled, n_validated : int
        The labelled rows, and how many of them the accuracies were measured on.
    """

    linear_accuracy: float
    probes: dict[str, Probe]
    skipped: dict[str, str]
    n_labeled: int
    n_validated: int

    @property
    def verdict(self) -> str:
        if any(map(shows_gain, self.probes.values())):
            return "kernel"
        # MultiLinear misses gains that the others find, so alone it cannot rule one out.
        if set(self.probes) - {MULTILINEAR} and all(map(excludes_gain, self.probes.values())):
            return "linear"
        return "undecided"

    @property
    def advice(self) -> str:
        if self.verdict == "kernel":
            gap, name = max((p.gap, name) for name, p in self.probes.items() if shows_gain(p))
            return (
                f"Use a non-linear model, such as AutoClassifier or an RBF SVC: the {name} probe "
                f"beat a linear SVM by {100 * gap:.1f} points."
            )
        if self.verdict == "linear":
            return (
                "Use a linear model, such as LinearSVC: with these "
                f"{self.n_labeled:,} labels, no probe gains 2 points on it."
            )
        if set(self.probes) <= {MULTILINEAR}:
            return (
                "Check again on a sample of the rows, so that the degree2 probe can run: the "
                "multilinear probe showed no clear gain, but alone it cannot rule one out."
            )
        return (
            f"Label more rows, or try both kinds of model: these {self.n_labeled:,} labels neither "
            "show nor rule out a gain of 2 points."
        )

    def __repr__(self) -> str:
        lines = [
            f"verdict: {self.verdict} ({self.n_labeled:,} labelled rows, "
            f"{self.n_validated:,} validated)",
            f"{'model':<12}{'accuracy':>9}{'gap':>7}{'standard error':>16}",
            f"{'linear':<12}{self.linear_accuracy:>9.1%}",
        ]
        for name, probe in self.probes.items():
            gap, error = 100 * probe.gap, 100 * probe.standard_error
            lines.append(f"{name:<12}{probe.accuracy:>9.1%}{gap:>+7.1f}{error:>16.1f}")
        lines += [f"{name:<12} skipped: {reason}" for name, reason in self.skipped.items()]
        return "\n".join([*lines, self.advice])
