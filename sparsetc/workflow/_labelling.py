"""The results of a job's own rows, whether it solved all of them or a core."""

from contextlib import nullcontext
from dataclasses import replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from sparsetc._runtime import cluster, memory
from sparsetc._runtime.errors import quoted
from sparsetc._runtime.memory import require_memory
from sparsetc._runtime.notices import NovelClusterWarning, warn
from sparsetc._runtime.options import are_flags
from sparsetc.data._cells import Cells
from sparsetc.model._fit import Fit
from sparsetc.model._novelty import NOVEL_ABOVE
from sparsetc.workflow._blocks import CoreResults
from sparsetc.workflow._columns import flagged, result_columns
from sparsetc.workflow._job import Job
from sparsetc.workflow._results import Results, Tally, with_ids
from sparsetc.workflow._streaming import block_job, connected, identity_of, stream
from sparsetc.workflow._workspace import Workspace

LARGE_CLUSTER, FEWEST_IN_CLUSTER = 0.03, 20  # smaller ones are often a part of a known class
BYTES_PER_RESULT = 200  # of a row with its key, in Arrow and in pandas


def label_rows(job: Job, workspace: Workspace) -> Results:
    """The tables of streamed rows can be read only while the workspace lasts."""
    options = job.options
    may_stream = options.scheduler is not None or not job.reader.is_whole
    with connected(options.scheduler) if may_stream else nullcontext() as client:
        fitted = job.fitted()
        fit, data = fitted.fit, fitted.data
        kind = result_columns(fit)
        columns = flagged(kind.of_fitted(data.without_text), data)
        if (core := fit.space.core) is None:
            table = pa.table(with_ids(data, kind.spelt(columns)))
            novel = (
                int(np.count_nonzero(fit.novelty.scores > NOVEL_ABOVE))
                if isinstance(fit, Fit)
                else 0
            )
            tally = Tally(kind.counts(columns), int(np.count_nonzero(~fit.reached)), novel)
            results = Results([table], tally)
        else:
            fit.release()  # the pieces need their memory
            memory.release_freed()
            # Every piece must be read as the core was, whatever its own cells suggest.
            settings = replace(
                options.settings, decimal=options.decimal or data.preprocessing.decimal
            )
            source, known = job.reader.source(), CoreResults(core.rows, columns)
            blocks = block_job(source, data.preprocessing, settings, kind.ready_inference(), known)
            results = stream(
                blocks,
                workspace,
                _identity(job),
                client or cluster.active_client(),
                job.reader.input,
            )
    if isinstance(fit, Fit):
        _warn_of_cluster(fit, data.ids)
    return results


def held_results(job: Job) -> Results:
    """The results of all rows, as one table that the job keeps."""
    if job.results is None:
        if not job.reader.is_whole:
            n_rows = job.reader.survey().n_rows
            work = f"holding the results of {n_rows:,} rows"
            require_memory(BYTES_PER_RESULT * n_rows, work, "write() saves them as it goes")
        job.results = label_rows(job, job.reader.workspace).held()
    return job.results


def _identity(job: Job) -> dict[str, Any] | None:
    if (path := job.reader.input.path) is None or job.options.image:  # those may have changed
        return None
    paths = [path, *chain.from_iterable(job.options.side_files.values())]
    options, labels = replace(job.options, labels_in_memory=None), job.labels
    return identity_of(
        options, paths, labels.rows, repr(labels.values.tolist()), repr(job.renamings)
    )


def _warn_of_cluster(fit: Fit, ids: Cells | None) -> None:
    novelty = fit.novelty
    rows = np.flatnonzero(novelty.clustered & fit.reached)  # unreached rows have had their warning
    if len(rows) < max(FEWEST_IN_CLUSTER, LARGE_CLUSTER * len(fit.reached)):
        return
    typical = rows[novelty.scores[rows].argmax()]
    row = f"{fit.space.numbered(typical)}"
    if ids is not None and not are_flags():  # results in Python are found by key
        row += f" (key {quoted(ids[typical].as_py())})"
    problem = (
        f"{len(rows):,} rows{' of the core' * bool(fit.space.core)}, such as row {row}, form a "
        "cluster or several, with few labels for their size. They may be an outlying part of a "
        "known class, or a class that has no label"
    )
    warn(
        NovelClusterWarning(
            problem, "see the column 'novelty', and label some of them", n_rows=len(rows)
        )
    )
