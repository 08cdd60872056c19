"""Label rows block by block, here or on a cluster, and keep the finished blocks."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from sparsetc._runtime import cluster, progress
from sparsetc._runtime.notices import warn
from sparsetc.data._input import Input, stamps_of
from sparsetc.data._row_source import RowSource
from sparsetc.data._settings import Settings
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.model._new_rows import Inference, warn_of_guesses
from sparsetc.model._plan import piece_rows
from sparsetc.model.real._fit import RealInference
from sparsetc.workflow._blocks import BlockJob, CoreResults, label_on_worker
from sparsetc.workflow._copies import Original
from sparsetc.workflow._options import Options
from sparsetc.workflow._results import Results, Streamed, Tally
from sparsetc.workflow._sizes import bytes_per_new_row
from sparsetc.workflow._workspace import Workspace

# A job may resume under other values of these, since no label depends on them.
FREE_OPTIONS = ("n_jobs", "scheduler", "verbose", "cache")


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client for `stream`, or None. Its workers import the package meanwhile."""
    with cluster.connected(address) as client, cluster.importing(client, label_on_worker):
        yield client


def block_job(
    source: RowSource,
    steps: Preprocessing,
    settings: Settings,
    inference: Inference | RealInference,
    core: CoreResults | None = None,
) -> BlockJob:
    size = piece_rows(source.row_bytes + bytes_per_new_row(inference.fit))
    if settings.cache is not None:  # a worker has another working folder
        settings = replace(settings, cache=os.path.abspath(settings.cache))
    return BlockJob(source, steps, settings, inference, size, core)


def identity_of(options: Options, paths: list[str], *decisive: Any) -> dict[str, Any]:
    """All that the labels depend on: the options, the files, and any `decisive` objects."""
    own = {name: value for name, value in vars(options).items() if name not in FREE_OPTIONS}
    return {"options": joblib.hash((own, decisive)), "files": stamps_of(paths)}


def stream(
    job: BlockJob,
    workspace: Workspace,
    identity: dict[str, Any] | None,
    client: Any,
    data: Input,
) -> Results:
    """The results of all rows, whose tables can be read once, while the workspace lasts."""
    workspace.resume(identity)
    data.check_unchanged()
    if client and (path := workspace.spooled or data.path):
        progress.report("taking a digest of the data, for the workers")
        job = replace(job, original=Original.at(str(path)))
    started, blocks = time.perf_counter(), job.source.blocks()
    facts = {block: own for block in blocks if (own := workspace.facts(block))}
    resumed, workers = len(facts), cluster.n_workers(client) if client else 0
    stage = "labelling in blocks" + ", on the cluster" * bool(client)
    waits = ", once a worker joins" * (bool(client) and not workers)
    progress.report(stage, f"{resumed:,} of {len(blocks):,}{waits}")
    try:
        for block, (table, own) in _labelled(job, [b for b in blocks if b not in facts], client):
            data.check_unchanged()
            workspace.keep(block, table, own)
            facts[block], workers = own, max(workers, cluster.n_workers(client) if client else 0)
            progress.report(stage, f"{len(facts):,} of {len(blocks):,}")
    except Exception:
        data.check_unchanged()  # a file that changes under its reader can raise anything
        raise
    n_rows, in_order = (
        job.source.n_rows - (len(job.core.rows) if job.core else 0),
        [facts[b] for b in blocks],
    )
    notes: list[str] = next(filter(None, (own["notes"] for own in in_order)), [])
    streamed = Streamed(n_rows, len(blocks), resumed, workers, time.perf_counter() - started, notes)
    _repeat_warnings(job, in_order, n_rows)
    counts, unreached, novel = (
        np.sum([own[key] for own in in_order], axis=0) for key in ("counts", "unreached", "novel")
    )
    return Results(
        map(workspace.table, blocks), Tally(counts, int(unreached), int(novel), streamed)
    )


def _labelled(job: BlockJob, blocks: list[range], client: Any) -> Iterator[tuple[range, Any]]:
    if client and blocks:
        longest_first = sorted(blocks, key=len, reverse=True)  # so that the workers end together
        return cluster.completed(client, label_on_worker, job, longest_first)
    return ((block, job.label(block)) for block in blocks)


def _repeat_warnings(job: BlockJob, facts: list[dict[str, Any]], n_rows: int) -> None:
    """Once for each kind, where every piece would give its own."""
    kinds: dict[str, list[str]] = {}
    for message in (message for own in facts for message in own["warnings"]):
        kinds.setdefault(re.sub(r"[\d,]+| is '.*'", "", message), []).append(message)
    for first, *others in kinds.values():
        warn(first + " (later blocks have more)" * bool(others))
    firsts = [row for own in facts for row in own["first_guessed"]]
    count, kind = sum(own["guessed"] for own in facts), "streamed" if job.core else "new"
    warn_of_guesses(job.inference.fit, count, min(firsts, default=0), n_rows, kind)
