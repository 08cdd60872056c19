"""Solve many models of one data set through joblib, so that its backends can spread them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from joblib import Parallel, delayed, effective_n_jobs

from sparsetc._runtime.notices import collecting_warnings, warn
from sparsetc._runtime.threads import use_threads

T = TypeVar("T")


def run_batches(
    work: Callable[..., list[T]],
    items: Sequence[Any],
    keys: Sequence[Any],
    *shared: Any,
    n_workers: int | None,
    n_threads: int | None,
) -> list[T]:
    """`work(batch, *shared)` for each batch of items with equal keys, in the items' order."""
    batches = defaultdict(list)
    for place, key in enumerate(keys):
        batches[key].append(place)
    # Workers of one machine share its cores, so each takes one thread.
    spread = effective_n_jobs(n_workers) > 1
    task = _in_worker if spread else _in_process
    threads = 1 if spread and n_workers is not None else n_threads
    calls = (
        delayed(task)(work, threads, [items[p] for p in places], *shared)
        for places in batches.values()
    )
    results: dict[int, T] = {}
    for places, (answers, notes) in zip(batches.values(), Parallel(n_workers)(calls), strict=True):
        results.update(zip(places, answers, strict=True))
        for notice in notes:
            warn(notice)
    return [results[place] for place in range(len(items))]


def _in_process(work: Callable[..., T], n_threads: int | None, *arguments: Any) -> tuple[T, list]:
    with use_threads(n_threads):
        return work(*arguments), []


def _in_worker(work: Callable[..., T], n_threads: int | None, *arguments: Any) -> tuple[T, list]:
    """A worker's warnings would be lost, so they travel back with its results."""
    with collecting_warnings() as notes:
        return _in_process(work, n_threads, *arguments)[0], notes
