"""Kernels on the columns that matter for a number, each scaled by how much."""

from dataclasses import replace
from typing import Any, cast

import numpy as np

from sparsetc._runtime.matrix import Array, sample_rows
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._column_scales import likeliest_scales
from sparsetc.model.predictors._kernel_ridge import Kernel, KernelRidge, fit_kernel_ridge
from sparsetc.model.predictors._random_trees import Shape, grow_bagged
from sparsetc.model.predictors._regression_trees import labelled_table, n_tried
from sparsetc.model.predictors._supervised import RowsOf
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._transforms import LARGEST_GAIN, Affine, Ranks

FOLDS, N_COLUMNS, SCALING_LABELS = 3, 64, 500
N_TREES, SMALLEST_LEAF, MOST_LEAVES = 24, 2, 300
RANKS, ON_RANKS = "ranks", Kernel("exponential", 0.03)


def fit_relevant_kernels(
    training: Training, _: None, wanted: dict[str, str]
) -> dict[str, Predictor]:
    """Each of the `wanted` is a kernel's shape, or RANKS. Trees choose the columns.

    A label is withheld from the kernels by leave-one-out, and from the scales by fold.
    """
    (used, table, y), space, seed = labelled_table(training), training.space, training.seed
    plain = space.representations.plain().transform
    assert isinstance(plain, Affine)
    table = (table - table.mean(axis=0)) * plain.scale
    deviations = np.where(table.std(axis=0) > 1e-12, table.std(axis=0), np.inf)

    def on_ranks(best: Array, importances: Array) -> tuple[Ranks, dict[str, Kernel]]:
        gains = (LARGEST_GAIN * np.sqrt(importances / importances.max())).round().astype(np.int16)
        kernels = {name: ON_RANKS for name, shape in wanted.items() if shape == RANKS}
        return Ranks.of(space.X, used[best[gains > 0]], gains[gains > 0]), kernels

    def on_scales(best: Array, kept: Array) -> tuple[Affine, dict[str, Kernel]]:
        some = kept[sample_rows(len(kept), SCALING_LABELS, seed)]
        scales, ridge = likeliest_scales(table[some][:, best] / deviations[best], y[some])
        axes = np.zeros((space.X.shape[1], len(best)), plain.precision)
        axes[used[best], np.arange(len(best))] = scales / deviations[best]
        kernels = {name: Kernel(shape, ridge) for name, shape in wanted.items() if shape != RANKS}
        return replace(plain, axes=axes), kernels

    def fit(kept: Array) -> dict[str, Predictor]:
        shape = Shape(64, max(SMALLEST_LEAF, len(y) // MOST_LEAVES), n_tried(table))
        importances = grow_bagged(table[kept], y[kept], N_TREES, 1.0, shape, seed)[2] + 1e-30
        best = np.sort(np.argsort(-importances, kind="stable")[:N_COLUMNS])
        ways: list[Any] = [on_ranks(best, importances[best])] * (RANKS in wanted.values())
        ways += [on_scales(best, kept)] if set(wanted.values()) - {RANKS} else []
        found = dict[str, Predictor]()
        for transform, kernels in ways:
            found |= fit_kernel_ridge(training, Points(RowsOf(space), transform), kernels)
        return found

    folds, rows = training.sample.folds(FOLDS, seed), training.sample.rows
    withheld = {name: np.zeros((len(rows), 1), np.float32) for name in wanted}
    for fold in np.unique(folds[folds >= 0]):
        for name, each in fit(np.flatnonzero(folds != fold)).items():
            withheld[name][folds == fold] = each.cross_validate().scores[folds == fold]
    return {
        name: replace(cast(KernelRidge, each), validation=Withheld(rows, withheld[name]))
        for name, each in fit(np.arange(len(rows))).items()
    }
