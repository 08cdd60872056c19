"""Whether to check a model now, or to give it more labels first. No promise depends on this."""

from dataclasses import dataclass

import numpy as np
from scipy.special import rel_entr

MIXTURE_COST = 0.9  # in nats, for not knowing the true error
FALL = 0.8  # the power of the suggested labels by which the error falls; real sets had 0.3 to 1.5
MORE_LABELS = np.array([0.05, 0.1, 0.2, 0.4, 0.8, 1.6])  # as shares of those that there are


@dataclass(frozen=True)
class Standing:
    """Of the `n_free` rows that the model labels, `n_allowed` may be wrong."""

    n_labels: int
    n_free: int
    n_allowed: int

    def calls_to_prove(self, error: float, evidence: float) -> float:
        """The checks that it takes to gain so many nats, if the model has this error."""
        return float(self._checks(np.array(error), np.array(self.n_free), evidence))

    def calls_if_taught(self, error: float, evidence: float, fewest: int) -> float:
        """The same, and the labels, if at least `fewest` more come first, and as many as pay."""
        more = np.maximum(MORE_LABELS * self.n_labels, fewest).clip(
            max=self.n_free - self.n_allowed
        )
        errors = error * (self.n_labels / (self.n_labels + more)) ** FALL
        return float(np.min(more + self._checks(errors, self.n_free - more, evidence)))

    def _checks(self, errors: np.ndarray, n_free: np.ndarray, evidence: float) -> np.ndarray:
        limit = (self.n_allowed + 1) / (n_free + 2)
        gain = (rel_entr(errors, limit) + rel_entr(1 - errors, 1 - limit)) * (errors < limit)
        # A sample that nears all rows learns faster, and corrects what it finds.
        checks = -n_free * np.expm1(-(evidence + MIXTURE_COST) / (gain * n_free + 1e-9))
        return np.asarray(np.minimum(checks, n_free - self.n_allowed))
