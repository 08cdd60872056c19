"""`ErrorEstimate`: what `estimate_error` returns."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class ErrorEstimate:
    """The share of the unlabelled rows that are wrong, and a 90% interval for it.

    A model of hints alone has an error of NaN, between 0 and 1.
    """

    error: float
    low: float
    high: float

    def __str__(self) -> str:
        if np.isnan(self.error):
            return "unknown (no label has checked the hints)"
        error = f"{self.error:.1%}" if self.error >= 0.001 else "under 0.1%"
        return f"{error} (90% interval: {self.low:.1%} to {max(self.high, 0.001):.1%})"
