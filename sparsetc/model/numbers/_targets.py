"""`Numbers`: one real value for each row."""

from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.stats import skew

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import LARGEST_VALUE, Array
from sparsetc._runtime.notices import PlaceholderWarning, warn
from sparsetc.model._space import Space
from sparsetc.model.classes._reading import label_values
from sparsetc.model.numbers._warp import Warp
from sparsetc.model.predictors._kernel_ridge import Kernel, fit_kernel_ridge
from sparsetc.model.predictors._training import Training
from sparsetc.model.real._targets import Columns, RealTargets

SKEWED, VERY_SKEWED = 1.0, 2.0
COMPARED_LABELS, COMPARING = 800, Kernel("exponential", 0.1)
FEWEST_PLACEHOLDERS = 20


@dataclass(frozen=True, eq=False)
class Numbers(RealTargets):
    task = "number"

    warp: Warp

    @classmethod
    def of(cls, rows: Array, values: Array) -> Self:
        return cls(rows, values, Warp.plain(values))

    def _table(self) -> Array:
        return self.warp.scores(self.values)[:, None]

    def loss(self, scores: Array, offsets: Array | float = 0.0) -> float:
        """The root mean squared error, in the values' own units."""
        return float(np.sqrt(np.mean(np.square(self.warp.values(scores[:, 0]) - self.values))))

    def on_scale_for(self, space: Space, seed: int) -> Self:
        """Skewed values get a logarithm, if a quick model then misses them by less."""
        plain = replace(self, warp=Warp.plain(self.values))
        if not self.are_enough or not plain.table.any() or skew(plain.table[:, 0]) < SKEWED:
            return plain
        bent = replace(self, warp=Warp.logarithmic(self.values))
        if space.X is None:
            return bent if skew(plain.table[:, 0]) > VERY_SKEWED else plain
        both = [each.sample(COMPARED_LABELS, seed) for each in (plain, bent)]
        columns = Columns(
            both[0].rows, np.hstack([each.table for each in both]), groups=both[0].groups
        )
        training = Training(space, columns, columns, columns, seed)
        model = fit_kernel_ridge(training, space.representations.ranked(), {"": COMPARING})[""]

        def miss(each: Self, scores: Array) -> float:
            """The mean square alone would rest on a few labels."""
            errors = np.abs(each.warp.values(scores) - each.values) / plain.warp.scale
            return float(errors.mean() * np.sqrt(np.square(errors).mean()))

        misses = map(miss, both, model.cross_validate().scores.T)
        return plain if next(misses) < next(misses) else bent


def number_values(y: Any, n_rows: int) -> Array:
    """y as floats, with NaN where it is unknown."""
    values = label_values(y, n_rows, marker="NaN")
    if values.dtype.kind in "OUS":
        is_missing = pd.isna(values) | (values.astype(object) == "")
        for row in np.flatnonzero(~is_missing).tolist():
            if not isinstance(values[row], Real | Decimal | np.bool_):
                raise InputError(
                    f"row {row} of y is {quoted(values[row])}, which is no number; convert or "
                    "remove it, or use a classifier"
                )
        values = np.where(is_missing, np.nan, values.astype(object))
    elif values.dtype.kind not in "biuf":
        raise InputError(f"y holds {values.dtype}; convert it to real numbers in one unit")
    values = values.astype(float)
    if (is_huge := np.abs(values) > LARGEST_VALUE).any():
        row = int(is_huge.argmax())
        fault = "infinity" if np.isinf(values[row]) else f"{values[row]:g}, too large to square"
        raise InputError(f"row {row} of y is {fault}; mark an unknown value with NaN")
    return values


def read_numbers(y: Any, n_rows: int) -> Numbers:
    values = number_values(y, n_rows)
    rows = np.flatnonzero(~np.isnan(values))
    numbers = Numbers.of(rows, values[rows])
    if not numbers.can_be_fitted:
        raise InputError(f"y has {len(rows)} known values; give at least 2, and NaN for the others")
    warn_of_minus_ones(numbers, n_rows, "NaN")
    return numbers


def warn_of_minus_ones(numbers: Numbers, n_rows: int, marker: str) -> None:
    """A classifier reads −1 as unlabelled, so people mark numbers that way too."""
    is_minus = numbers.values == -1
    count, others = int(is_minus.sum()), numbers.values[~is_minus]
    if count >= max(FEWEST_PLACEHOLDERS, n_rows / 2) and len(np.unique(others)) > 2:
        problem = f"{count:,} of {n_rows:,} rows have the number -1, which is read as a value"
        warn(PlaceholderWarning(problem, f"mark unlabelled rows with {marker}", n_rows=count))
