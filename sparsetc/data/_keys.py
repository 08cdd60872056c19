"""`Keys`: what names each row, for arguments and results in Python."""

import re
from collections.abc import Hashable, Iterable
from contextlib import suppress
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.options import option
from sparsetc.data._cells import Cells, first_true

WHOLE_NUMBER = re.compile(r"0|-?[1-9]\d*")


class Keys:
    """A row's key is its identifier; or else its entry in a frame's index; or else its position."""

    def __init__(
        self, index: pd.Index, unused_index: pd.Index | None = None, *, are_positions: bool = False
    ) -> None:
        """`unused_index` is the frame's own, where identifiers name its rows instead."""
        self.index, self.unused_index, self.are_positions = index, unused_index, are_positions

    @classmethod
    def of(
        cls, name: str | None, ids: Cells | None, n_rows: int, unused_index: pd.Index | None
    ) -> Self:
        if ids is None:
            return cls(pd.RangeIndex(n_rows), are_positions=True)
        # A gap must not turn long whole numbers into floats.
        values = ids.to_pandas(integer_object_nulls=True)
        return cls(pd.Index(values).rename(name), unused_index)

    def rows_of(self, keys: Iterable[Any], argument: str, *, may_repeat: bool = False) -> Array:
        """The row of each key. Raises InputError, which names the key, unless there is just one."""
        keys = list(keys)
        wanted = pd.Index([self._spelt(key) for key in keys], dtype=object, tupleize_cols=False)
        unique, positions, shared = self._lookup
        found = unique.get_indexer(wanted)
        if (found < 0).any():
            place = first_true(found < 0)
            is_shared = shared.get_indexer(wanted[place : place + 1])[0] >= 0
            fault = f"no row has; the rows' keys are such as {_shown(self.index[0])}"
            if is_shared:
                fault = (
                    "several rows have; give each its own, in the index or by "
                    f"{option('id_column')}"
                )
            raise InputError(f"{argument} names the key {_shown(keys[place])}, which {fault}")
        if not may_repeat and (again := pd.Index(found).duplicated()).any():
            raise InputError(
                f"{argument} names the key {_shown(keys[first_true(again)])} more than once"
            )
        return positions[found]

    @cached_property
    def _lookup(self) -> tuple[pd.Index, Array, pd.Index]:
        """The keys that one row has, those rows, and the keys that several have."""
        flat = self.index.to_flat_index()
        flat = (
            pd.Index(flat.astype(flat.categories.dtype))
            if isinstance(flat, pd.CategoricalIndex)
            else flat
        )
        is_shared = flat.duplicated(keep=False)
        return flat[~is_shared], np.flatnonzero(~is_shared), flat[is_shared].unique()

    @cached_property
    def _kind(self) -> str:
        return str(pd.api.types.infer_dtype(self._lookup[0].append(self._lookup[2][:1])))

    def _spelt(self, key: Any) -> Any:
        """The key in the index's own type, since 1043 in a file is the text "1043"."""
        if self._kind == "string" and isinstance(key, Real) and not isinstance(key, bool):
            return str(key).removesuffix(".0")
        if self._kind == "integer" and isinstance(key, str) and WHOLE_NUMBER.fullmatch(key):
            return int(key)
        if self._kind == "datetime64" and isinstance(key, str):
            with suppress(ValueError):
                return pd.Timestamp(key, tz=self.index.tz)
        is_other = isinstance(key, bool | np.bool_) and self._kind != "boolean"  # or True finds 1
        return repr(key) if is_other or not isinstance(key, Hashable) else key


def is_shuffled(data: Any) -> bool:
    """Whether it is a frame whose rows were numbered once, and are now in another order."""
    if not isinstance(data, pd.DataFrame) or data.index.name is not None:
        return False
    index = data.index  # joined frames repeat their numbers, and keep their order
    return index.dtype.kind in "iu" and index.is_unique and not index.is_monotonic_increasing


def _shown(key: Any) -> str:
    return quoted(key.item() if isinstance(key, np.generic) else key)
