"""`Form`: the matrix R of eq. 2, held in whatever way suits it. It knows nothing of labels."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sparsetc._runtime.matrix import Array
from sparsetc.linalg._system import Anchors, Settings, System


class Form(ABC):
    n_rows: int

    @abstractmethod
    def weights(self) -> Any:
        """A of eq. 15 as a CSR array, or None."""

    @abstractmethod
    def tocsr(self) -> Any: ...

    @abstractmethod
    def system(self, anchors: Anchors, settings: Settings) -> System: ...

    def components(self) -> Array:
        """For each row, the number of its connected component."""
        return np.zeros(self.n_rows, np.int32)

    def unanchored(self, anchors: Anchors) -> Array:
        """The entry of C that each row has, or would have, without a label."""
        return np.full(self.n_rows, anchors.C_u)

    def links(self, rows: Array) -> Any:
        """Sparse weights for how closely each two of `rows` are coupled; None if all are alike."""
        return None

    def reached(self, rows: Array) -> Array:
        """Which rows share a component with one of `rows`."""
        components = self.components()
        return np.bincount(components[rows], minlength=components.max() + 1)[components] > 0
