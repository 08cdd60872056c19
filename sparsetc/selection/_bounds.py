"""Tests of the share of mistakes in a set of rows, from a random sample of them."""

from bisect import bisect_left
from typing import Any

import numpy as np
from scipy.special import bdtr, betaincinv, gammaln, logsumexp

from sparsetc._runtime.matrix import Array

# What the mistakes may truly be, as shares of the fewest that would break the promise.
ALTERNATIVES = np.array([0.05, 0.2, 0.35, 0.45, 0.55, 0.65, 0.75, 0.85, 0.93])
FIRST_RISK = 0.6  # of the risk; each later check has this share of what is left


def risk_of_check(number: int, confidence: float) -> float:
    """For checks of one model after another, from 0, whose promises must all hold at once."""
    return (1 - confidence) * FIRST_RISK * (1 - FIRST_RISK) ** number


class FixedSample:
    """The exact binomial test, for a sample whose size was chosen before any of it was read."""

    def p_values(self, mistakes: Any, checked: Any, sizes: Any, rate: float) -> Array:
        """That more than the share `rate` of so many rows are mistakes."""
        return np.asarray(bdtr(mistakes, checked, rate))

    def interval(self, k: int, n: int, size: int, level: float) -> tuple[float, float]:
        """Clopper and Pearson's, for k mistakes in n checks."""
        tail = (1 - level) / 2
        low = float(betaincinv(k, n - k + 1, tail)) if k else 0.0
        return low, float(betaincinv(k + 1, n - k, 1 - tail)) if k < n else 1.0


class GrowingSample:
    """A test that may be repeated after every check, and stopped at any.

    It is the prior-posterior ratio martingale of Waudby-Smith and Ramdas (2020), "Confidence
    sequences for sampling without replacement", with its prior on the ALTERNATIVES alone. While the
    promise is false, Ville's inequality keeps it from ever reaching 1/α, but with a chance of α.
    """

    def p_values(self, mistakes: Any, checked: Any, sizes: Any, rate: float) -> Array:
        return self.of_count(mistakes, checked, sizes, np.floor(rate * np.asarray(sizes) + 1e-9))

    def of_count(self, mistakes: Any, checked: Any, sizes: Any, allowed: Any) -> Array:
        """The p-value that more than `allowed` of the rows are mistakes."""
        k, n, size, breaking = (
            np.asarray(each, float)[..., None] for each in (mistakes, checked, sizes, allowed + 1)
        )
        mixed = logsumexp(_log_chance(k, n, size, np.floor(ALTERNATIVES * breaking)), axis=-1)
        if_broken = _log_chance(k, n, size, breaking)[..., 0]
        ratios = np.exp(np.minimum(if_broken - mixed.clip(-1e300) + np.log(len(ALTERNATIVES)), 0))
        return np.where((k >= breaking)[..., 0], 1.0, ratios)

    def interval(self, k: int, n: int, size: int, level: float) -> tuple[float, float]:
        def most(count: int) -> float:
            def is_proved(allowed: int) -> bool:
                return bool(self.of_count(count, n, size, allowed) <= (1 - level) / 2)

            return bisect_left(range(size), True, key=is_proved) / size

        return 1 - most(n - k), most(k)


def _log_chance(k: Array, n: Array, size: Array, total: Array) -> Array:
    """Of k mistakes in n draws from `size` rows with this `total`, up to a shared factor."""
    is_possible = (k <= total) & (n - k <= size - total)
    total = np.clip(total, k, size - n + k)
    logs = gammaln(total + 1) - gammaln(total - k + 1)
    logs += gammaln(size - total + 1) - gammaln(size - total - n + k + 1)
    return np.where(is_possible, logs, -np.inf)
