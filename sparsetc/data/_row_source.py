"""`RowSource`: rows that are read a block at a time, by any process that can see them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, cast

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array, is_mapped
from sparsetc.data._batch import Batch, Vectors, table_of

BLOCKS, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS = 32, 2000, 250_000  # seconds of work, to lose or share
HEAD_ROWS = 200  # show the columns, and how wide a row of X will be


class RowSource(ABC):
    """`row_bytes` is what a row takes while it is read, and `held_bytes` what stays open."""

    path: str
    n_rows: int
    row_bytes: float
    held_bytes: float = 0

    @abstractmethod
    def pieces(self, block: range, size: int) -> Iterator[Batch]:
        """The rows of the block, `size` at a time."""

    @abstractmethod
    def taken(self, rows: Array, size: int) -> Batch:
        """Ascending rows, gathered from pieces of that size."""

    @abstractmethod
    def beside(self, names: Sequence[str], size: int) -> Batch:
        """All rows, with at least these columns."""

    def head(self) -> Batch:
        n_rows = min(self.n_rows, HEAD_ROWS)
        return next(self.pieces(range(n_rows), n_rows))

    def blocks(self) -> list[range]:
        """Ranges of rows. They depend on the data alone, so one run can finish another's."""
        wanted = int(np.clip(self.n_rows // BLOCKS, FEWEST_BLOCK_ROWS, MOST_BLOCK_ROWS))
        starts = [0]
        for cut in self._cuts(wanted):
            if min(cut - starts[-1], self.n_rows - cut) >= 0.7 * wanted:
                starts.append(cut)
        return [range(*ends) for ends in pairwise([*starts, self.n_rows])]

    def _cuts(self, wanted: int) -> Sequence[int]:
        return range(0, self.n_rows, wanted)


class InMemory(RowSource):
    """One batch that holds all rows, or maps them."""

    def __init__(self, batch: Batch) -> None:
        self._batch: Batch | None = batch
        self.path, self.n_rows, table = batch.path, batch.n_rows, table_of(batch)
        self.held_bytes = 2 * sum(cells.nbytes for cells in table.columns.values()) if table else 0
        n_bytes = self.held_bytes
        if isinstance(batch, Vectors):
            X = batch.X
            own = X.data.nbytes + X.indices.nbytes if sp.issparse(X) else X.nbytes
            n_bytes += own
            self.held_bytes += 0 if is_mapped(X) else own
        self.row_bytes = 3 * max(n_bytes, 1) / self.n_rows

    def whole(self) -> Batch:
        assert self._batch is not None
        return self._batch

    def pieces(self, block: range, size: int) -> Iterator[Batch]:
        for start in block[::size]:
            yield self.whole().taken(np.arange(start, min(start + size, block.stop)))

    def taken(self, rows: Array, size: int) -> Batch:
        return self.whole().taken(rows)

    def beside(self, names: Sequence[str], size: int) -> Batch:
        batch = self.whole()
        return replace(batch, notes=list(batch.notes))


class WholeFile(InMemory):
    """A file that its library reads at once, or maps. Each process calls `read` for itself."""

    def __init__(self, read: Callable[[], Batch]) -> None:
        self._read = read
        super().__init__(read())

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_batch": None}

    def whole(self) -> Batch:
        batch = self._batch or self._read()
        # The pages of a map count as the process's own until it is closed.
        self._batch = None if isinstance(batch, Vectors) and is_mapped(batch.X) else batch
        return batch

    def taken(self, rows: Array, size: int) -> Batch:
        batch = self.whole()
        if not (isinstance(batch, Vectors) and is_mapped(batch.X)):
            return batch.taken(rows)
        X = np.empty((len(rows), batch.X.shape[1]), batch.X.dtype)
        for first, last in pairwise(np.searchsorted(rows, range(0, self.n_rows + size, size))):
            progress.report("taking a core of the rows", f"{first / len(rows):.0%}")
            X[first:last] = cast(Vectors, self.whole()).X[rows[first:last]]
        return replace(batch, X=X, file_rows=rows, n_file_rows=self.n_rows)
