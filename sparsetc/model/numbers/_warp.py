"""`Warp`: the scale on which a number is fitted."""

from dataclasses import dataclass, replace

import numpy as np

from sparsetc._runtime.matrix import Array

KNEE_QUANTILE = 0.05
POSITIVE_DEPTH = 8  # with no zero to reach, the knee can lie below the values
REACH = 0.25  # of the labels' range on a logarithmic scale, beyond which a score is not believed


@dataclass(frozen=True)
class Warp:
    """A score is (g(value) − centre) / scale, and lies between `lowest` and `highest`.

    Without a `knee`, g changes nothing. With one, g is asinh((value − origin) / knee): a logarithm
    that is also defined at zero and below.
    """

    origin: float = 0.0
    knee: float = 0.0
    centre: float = 0.0
    scale: float = 1.0
    lowest: float = -1e30
    highest: float = 1e30

    @classmethod
    def plain(cls, values: Array) -> "Warp":
        return _standardising(cls(), values)

    @classmethod
    def logarithmic(cls, values: Array) -> "Warp":
        """The values must differ."""
        origin = 0.0 if values.min() >= 0 else float(np.median(values))
        sizes = np.abs(values - origin)
        knee = float(np.quantile(sizes[sizes > 0], KNEE_QUANTILE if origin == 0 else 0.5))
        knee /= POSITIVE_DEPTH if values.min() > 0 else 1
        warp = _standardising(cls(origin, knee), values)
        scores = warp.scores(values)
        margin = REACH * np.ptp(scores)
        return replace(
            warp, lowest=float(scores.min() - margin), highest=float(scores.max() + margin)
        )

    def scores(self, values: Array) -> Array:
        bent = np.arcsinh((values - self.origin) / self.knee) if self.knee else values
        return np.asarray((bent - self.centre) / self.scale)

    def values(self, scores: Array) -> Array:
        bent = self.centre + self.scale * scores.astype(float).clip(self.lowest, self.highest)
        return np.asarray(self.origin + self.knee * np.sinh(bent) if self.knee else bent)


def _standardising(warp: Warp, values: Array) -> Warp:
    bent = warp.scores(values)
    if len(bent) == 0 or np.ptp(bent) == 0:
        return replace(warp, centre=float(bent[0]) if len(bent) else 0.0)
    return replace(warp, centre=float(bent.mean()), scale=float(bent.std()) or 1.0)
