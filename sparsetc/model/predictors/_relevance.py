"""A kernel on the ranks of the columns that trees find important, each weighted by that."""

from dataclasses import replace
from typing import cast

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.model.predictors._base import Predictor, Withheld
from sparsetc.model.predictors._forest import SortedColumns
from sparsetc.model.predictors._kernel_ridge import Kernel, KernelRidge, fit_kernel_ridge
from sparsetc.model.predictors._supervised import RowsOf
from sparsetc.model.predictors._training import Training
from sparsetc.model.representations._representations import Points
from sparsetc.model.representations._transforms import LARGEST_GAIN, Ranks

FOLDS, N_COLUMNS = 3, 64
KERNEL = Kernel("exponential", 0.3)


def fit_relevant_ranks(training: Training, _: None) -> Predictor:
    """A label is withheld from the kernel by leave-one-out, and from the importances by fold."""
    labels, X, seed = training.sample, training.space.X, training.seed
    table, folds = SortedColumns.of(X[labels.rows]), labels.folds(FOLDS, seed)

    def fit(kept: Array) -> KernelRidge:
        importances = table.importances(labels, np.flatnonzero(kept), seed) + 1e-30
        best = np.sort(np.argsort(-importances, kind="stable")[:N_COLUMNS])
        gains = (LARGEST_GAIN * importances[best] / importances.max()).round().astype(np.int16)
        ranks = Ranks.of(X, table.used[best[gains > 0]], gains[gains > 0])
        points = Points(RowsOf(training.space), ranks)
        return cast(KernelRidge, fit_kernel_ridge(training, points, {"": KERNEL})[""])

    withheld = np.zeros((len(folds), labels.n_columns), np.float32)
    for fold in np.unique(folds[folds >= 0]):
        withheld[folds == fold] = fit(folds != fold).cross_validate().scores[folds == fold]
    return replace(fit(np.ones(len(folds), bool)), validation=Withheld(labels.rows, withheld))
