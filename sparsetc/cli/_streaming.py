"""Label a file block by block, here or on a cluster, and join the blocks into the output."""

import argparse
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import scipy.sparse as sp

from sparsetc._runtime import cluster, progress
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.cli._blocks import BlockJob, CoreResults, label_on_worker
from sparsetc.cli._results import writes_anndata
from sparsetc.cli._workspace import Workspace
from sparsetc.data._output import write_tables
from sparsetc.data._parts import Parts
from sparsetc.data._settings import Settings
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.data.formats._anndata import write_anndata
from sparsetc.model._fit import Fit
from sparsetc.model._new_rows import Inference, warn_of_guesses
from sparsetc.model._plan import piece_rows

# Of a new row while it is labelled, beside the row itself.
BYTES_PER_NEW_ROW, BYTES_PER_NEW_SCORE, BYTES_PER_NEW_VALUE = 700, 48, 12


@dataclass(frozen=True)
class Streamed:
    """`workers` is 0 without a cluster, and `seconds` leaves out the joining of the blocks."""

    rows: int
    counts: Array
    unreached: int
    novel: int
    blocks: int
    resumed: int
    workers: int
    seconds: float


def bytes_per_new_row(fit: Fit) -> float:
    X, n_classes = fit.space.X, len(fit.targets.classes)
    width = X.nnz / X.shape[0] if sp.issparse(X) else X.shape[1]
    return float(BYTES_PER_NEW_ROW + BYTES_PER_NEW_SCORE * n_classes + BYTES_PER_NEW_VALUE * width)


def block_job(
    parts: Parts,
    steps: Preprocessing,
    settings: Settings,
    inference: Inference,
    core: CoreResults | None = None,
) -> BlockJob:
    size = piece_rows(parts.row_bytes + bytes_per_new_row(inference.fit))
    return BlockJob(parts, steps, settings, inference, size, core)


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    with cluster.connected(address) as client, cluster.importing(client, label_on_worker):
        yield client


def stream(arguments: argparse.Namespace, job: BlockJob, space: Workspace, client: Any) -> Streamed:
    started, blocks = time.perf_counter(), job.parts.blocks()
    facts = {block: own for block in blocks if (own := space.facts(block))}
    resumed, workers = len(facts), cluster.n_workers(client) if client else 0
    stage = "labelling in blocks" + ", on the cluster" * bool(client)
    waits = ", once a worker joins" * (bool(client) and not workers)
    progress.report(stage, f"{resumed:,} of {len(blocks):,}{waits}")
    for block, (table, own) in _labelled(job, [b for b in blocks if b not in facts], client):
        space.keep(block, table, own)
        facts[block], workers = own, max(workers, cluster.n_workers(client) if client else 0)
        progress.report(stage, f"{len(facts):,} of {len(blocks):,}")
    seconds = time.perf_counter() - started
    _write(arguments, job, map(space.table, blocks))
    in_order = [facts[block] for block in blocks]
    n_rows = job.parts.n_rows - (len(job.core.rows) if job.core else 0)
    _repeat_warnings(job, in_order, n_rows)
    counts, unreached, novel = (
        np.sum([own[key] for own in in_order], axis=0) for key in ("counts", "unreached", "novel")
    )
    totals = n_rows, counts, int(unreached), int(novel)
    return Streamed(*totals, len(blocks), resumed, workers, seconds)


def _labelled(job: BlockJob, blocks: list[range], client: Any) -> Iterator[tuple[range, Any]]:
    if client and blocks:
        longest_first = sorted(blocks, key=len, reverse=True)  # so that the workers end together
        return cluster.completed(client, label_on_worker, job, longest_first)
    return ((block, job.label(block)) for block in blocks)


def _write(arguments: argparse.Namespace, job: BlockJob, tables: Iterator[pa.Table]) -> None:
    progress.report(f"writing {arguments.output}")
    if not writes_anndata(arguments):
        return write_tables(arguments.output, tables)
    whole = pa.concat_tables(table.drop_columns(table.column_names[0]) for table in tables)
    write_anndata(
        arguments.output, job.parts.path, dict(zip(whole.column_names, whole.columns, strict=True))
    )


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
