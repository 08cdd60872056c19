"""What every search engine is asked, and what it answers."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self, TypeAlias

import numpy as np
import scipy.sparse as sp

from sparsetc._runtime.matrix import Array, Matrix, in_one_type, sample_rows
from sparsetc._runtime.threads import ROWS_PER_TASK, map_blas_ranges, map_ranges
from sparsetc.graph._offers import rank_dense, rank_sparse

# Row numbers and squared distances, nearest first, padded with −1 and infinity.
Found: TypeAlias = tuple[Array, Array]

STAGE = "finding neighbours"


@dataclass(frozen=True)
class Task:
    """Find, for the rows `queries` of Q, the k nearest among the rows `members` of X."""

    X: Matrix
    members: Array
    Q: Matrix
    queries: Array
    k: int
    skip_self: bool = False
    stage: str | None = None

    def sample(self, size: int, seed: int) -> Self:
        chosen = sample_rows(len(self.queries), size, seed)
        return replace(self, queries=self.queries[chosen], stage=None)

    def nothing_found(self, n_queries: int) -> Found:
        ids, keys = np.empty((n_queries, self.k), np.int32), np.empty((n_queries, self.k))

        def fill(start: int, stop: int) -> None:  # the first touch of memory is slow
            ids[start:stop], keys[start:stop] = -1, np.inf

        map_ranges(fill, n_queries, step=4 * ROWS_PER_TASK)
        return ids, keys

    def for_all_rows(self, found: Found) -> Found:
        """One list for each row of Q, which is empty where the row is not a query."""
        if len(self.queries) == self.Q.shape[0]:
            return found
        ids, keys = self.nothing_found(self.Q.shape[0])
        ids[self.queries], keys[self.queries] = found
        return ids, keys

    def for_queries(self, found: Found) -> Found:
        """The inverse of `for_all_rows`."""
        if len(self.queries) == self.Q.shape[0]:
            return found
        return found[0][self.queries], found[1][self.queries]

    def run(self, search: Callable[[Array], Found], step: int, order: Array | None = None) -> Found:
        """Call `search` on all cores, `step` queries at a time, taking them in `order`."""
        ids, keys = self.nothing_found(len(self.queries))

        def fill(start: int, stop: int) -> None:
            places = slice(start, stop) if order is None else order[start:stop]
            ids[places], keys[places] = search(self.queries[places])

        map_blas_ranges(fill, len(self.queries), step=step, stage=self.stage)
        return ids, keys

    def rank(self, query_rows: Array, offers: Array) -> Found:
        """The best of `offers`, which are positions in `members`; anything else is padding."""
        valid = (offers >= 0) & (offers < len(self.members))
        rows = np.where(valid, self.members[np.where(valid, offers, 0)], -1)
        found = self.nothing_found(len(query_rows))
        rank = rank_sparse if sp.issparse(self.X) else rank_dense
        offered = query_rows.astype(np.intp), np.ascontiguousarray(rows, np.intp)
        rank(*in_one_type(self.X, self.Q), *offered, self.skip_self, *found)
        return found
