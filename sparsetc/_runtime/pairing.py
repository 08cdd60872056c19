"""Keep the rows of Dask collections paired, though a shuffle orders them anew in each run."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from sparsetc._runtime import cluster
from sparsetc._runtime.containers import is_dask
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import SparsetcWarning, warn

CURE = "take the rows and their labels from one Dask DataFrame, after its persist() or to_parquet()"


def computed_together(*given: Any) -> list[Any]:
    """The same, with every Dask collection computed in one run, also those within a dict."""
    leaves = _leaves(given)
    if not any(map(is_dask, leaves)):
        return list(given)
    import dask

    _warn_if_shuffled_apart(leaves)
    frames = [each for each in leaves if _is_frame(each)]
    arrays = [each for each in leaves if is_dask(each) and not _is_frame(each)]
    values = *dask.compute(*frames), *dask.compute(*arrays)  # Dask does not mix the two
    return _replaced(given, dict(zip(map(id, frames + arrays), values, strict=True)))


def in_fixed_order(X: Any, *beside: Any) -> list[Any]:
    """X, still lazy, and what is `beside` it, computed. X keeps their order in every later run."""
    leaves = _leaves(beside)
    frames = [each for each in leaves if _is_frame(each)]
    if not (frames and _is_frame(X) and _shuffles(X)):
        _warn_if_shuffled_apart([X, *leaves])
        return [X, *computed_together(*beside)]
    import dask
    import dask.dataframe as dd

    cluster.active_client()  # refuses workers that could not run our tasks
    # The optimiser would give each collection a shuffle of its own columns.
    parts, *others = (each.to_delayed(optimize_graph=False) for each in (X, *frames))
    hashes, others = dask.compute([dask.delayed(_row_hashes)(part) for part in parts], others)
    ordered = [dask.delayed(_reordered)(*pair) for pair in zip(parts, hashes, strict=True)]
    values = dict(zip(map(id, frames), map(pd.concat, others), strict=True))
    X = dd.from_delayed(ordered, dd.utils.make_meta(X), verify_meta=False)
    return [X, *_replaced(beside, values)]


def _is_frame(given: Any) -> bool:
    """A Dask DataFrame or Series."""
    return is_dask(given) and hasattr(type(given), "divisions")


def _leaves(given: tuple[Any, ...]) -> list[Any]:
    """A dict stands for its values only if they are lazy, as hints may be."""
    groups = (each.values() if _holds_dask(each) else [each] for each in given)
    return [leaf for group in groups for leaf in group if leaf is not None]


def _holds_dask(given: Any) -> bool:
    return isinstance(given, Mapping) and any(map(is_dask, given.values()))


def _replaced(given: tuple[Any, ...], values: dict[int, Any]) -> list[Any]:
    return [
        {name: values.get(id(leaf), leaf) for name, leaf in each.items()}
        if _holds_dask(each)
        else values.get(id(each), each)
        for each in given
    ]


def _shuffles(given: Any) -> frozenset[str]:
    """The barriers in its graph. Behind one, rows come in the order in which tasks finished."""
    keys = given.__dask_graph__() if is_dask(given) else ()
    return frozenset(name for name in map(str, keys) if "barrier-" in name)


def _warn_if_shuffled_apart(leaves: list[Any]) -> None:
    in_order = [each for each in leaves if not isinstance(each, str | Mapping)]
    if not all(map(_is_frame, in_order)) and len(set(map(_shuffles, in_order))) > 1:
        problem = (
            "Dask orders rows anew each time that it computes a merge or a shuffle, so these rows "
            "may be paired with the wrong labels"
        )
        warn(SparsetcWarning(problem, CURE))


def _row_hashes(part: pd.DataFrame) -> Array:
    return pd.util.hash_pandas_object(part, index=False).to_numpy()


def _reordered(part: pd.DataFrame, wanted: Array) -> pd.DataFrame:
    """The rows in the order of the `wanted` hashes. Equal rows may swap, which changes nothing."""
    hashes = _row_hashes(part)
    order, places = np.argsort(hashes, kind="stable"), np.argsort(wanted, kind="stable")
    if not np.array_equal(hashes[order], wanted[places]):
        raise InputError(f"a partition holds other rows each time that Dask computes it; {CURE}")
    return part.iloc[order[np.argsort(places)]]
