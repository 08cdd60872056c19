"""`sparsetc fit`: a label for every row."""

import argparse
import os
from dataclasses import replace
from importlib.util import find_spec

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import atomic_write
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.memory import release_freed
from sparsetc._runtime.notices import warn
from sparsetc.cli._blocks import BlockJob, CoreResults
from sparsetc.cli._data import settings_of
from sparsetc.cli._job import Job, fit_job, read_job
from sparsetc.cli._results import confidence, mark_guesses, rounded, spelt, write_results
from sparsetc.cli._streaming import Streamed, block_job, connected, stream
from sparsetc.cli._summary import Summary
from sparsetc.cli._working import working_on
from sparsetc.data._cells import as_text
from sparsetc.data._parts import Parts
from sparsetc.estimators._base import using_fit
from sparsetc.model._fit import Fit
from sparsetc.model._new_rows import Inference
from sparsetc.persistence._models import write_model

LARGE_CLUSTER, FEWEST_IN_CLUSTER = 0.03, 20  # smaller ones are often the fringe of a known class
# A sparse region stands out however many labels it has. With this many, its classes are known.
FEWEST_WITHIN, SHARE_OF_USUAL = 3, 0.5


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    if arguments.show and arguments.report is None:
        raise InputError("--show is for the report; add --report FILE", option="--report")
    if arguments.report is not None and find_spec("matplotlib") is None:
        raise ModuleNotFoundError("--report needs matplotlib; run: pip install matplotlib")
    with working_on(arguments) as space, connected(arguments.scheduler) as client:
        data, hints, parts = read_job(arguments, space)
        job, streamed = fit_job(arguments, data, hints), None
        columns = _columns(job)
        # The labels come first, so that they are safe whatever becomes of the rest.
        if parts is None:
            write_results(arguments, data, spelt(columns, job.model.classes_))
        else:
            streamed = stream(arguments, _block_job(arguments, job, parts, columns), space, client)
        if arguments.save is not None:
            progress.report(f"writing {arguments.save}")
            steps = job.data.preprocessing
            write_model(arguments.save, job.model, steps.to_tree() if steps.width else None)
        if arguments.report is not None:
            _write_report(job, arguments.report)
        summary.add_job(job)
        summary.add_error(job)
    summary.add_streaming(streamed)
    _add_outcome(summary, job, streamed)
    summary.show()


def _columns(job: Job) -> dict[str, Array]:
    fit = job.fit
    given = np.full(len(fit.reached), -1, np.int32)
    given[fit.targets.rows] = fit.targets.codes
    with using_fit(job.model):
        columns = {
            "label": fit.decided.codes,
            "confidence": confidence(fit.decided.codes, fit.distributions),
            "given": given,
            "reached": fit.reached,
            "novelty": rounded(fit.novelty.scores),
        }
    mark_guesses(
        columns, np.setdiff1d(job.data.without_text, fit.targets.rows), len(fit.targets.classes)
    )
    return columns


def _block_job(
    arguments: argparse.Namespace, job: Job, parts: Parts, columns: dict[str, Array]
) -> BlockJob:
    fit, steps = job.fit, job.data.preprocessing
    assert fit.space.core is not None
    fit.release()  # the pieces need their memory
    release_freed()
    # Every piece must be read as the core was, whatever its own cells suggest.
    settings = replace(settings_of(arguments), decimal=arguments.decimal or steps.decimal)
    return block_job(
        parts, steps, settings, Inference.ready(fit), CoreResults(fit.space.core.rows, columns)
    )


def _write_report(job: Job, path: str) -> None:
    from sparsetc.report._page import render_report

    progress.report(f"writing {path}")
    release_freed()
    data = job.data
    names = None
    if data.ids is not None:
        names = as_text(data.ids).to_pylist()
    elif data.lines is not None:
        names = [f"line {line}" for line in data.lines.tolist()]
    shown = {name: as_text(cells) for name, cells in data.shown.items()}

    def beside(rows: Array) -> dict[str, list[str]]:
        return {name: cells.take(rows).to_pylist() for name, cells in shown.items()}

    page = render_report(job.fit, title=os.path.basename(data.path), row_names=names, beside=beside)
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))


def _add_outcome(summary: Summary, job: Job, streamed: Streamed | None) -> None:
    model, labels = job.model, job.fit.targets
    counts = np.bincount(job.fit.decided.codes, minlength=len(labels.classes))
    summary.add_predictions(labels.classes, streamed.counts if streamed else counts)
    unreached = streamed.unreached if streamed else int(np.count_nonzero(~model.reached_))
    summary.add("Unreached rows", f"{unreached:,}", unreached=unreached)
    overruled = int((model.transduction_[labels.rows] != labels.classes[labels.codes]).sum())
    text = f"{overruled:,} of the given labels; see 'sparsetc audit'" if overruled else ""
    summary.add("Overruled", text, overruled=overruled, converged=bool(model.converged_))
    novelty = job.fit.novelty
    novel, cluster = int(np.count_nonzero(novelty.scores > 0.5)), novelty.largest_cluster()
    novel = streamed.novel if streamed else novel
    text = f"{novel:,} may be of no labelled class; see the column 'novelty'" if novel else ""
    summary.add("Novel rows", text, novel=novel, largest_novel_cluster=len(cluster))
    _warn_of_cluster(job.fit, cluster)


def _warn_of_cluster(fit: Fit, cluster: Array) -> None:
    novelty, share = fit.novelty, len(cluster) / len(fit.reached)
    if len(cluster) < FEWEST_IN_CLUSTER or share < LARGE_CLUSTER:
        return
    if not fit.reached[cluster].any():  # unreached rows have had their warning
        return
    usual = share * len(fit.targets.rows)
    if novelty.labels_within(cluster) >= max(FEWEST_WITHIN, SHARE_OF_USUAL * usual):
        return
    row = fit.space.numbered(cluster[novelty.scores[cluster].argmax()])
    warn(
        f"{len(cluster):,} rows{' of the core' * bool(fit.space.core)}, such as row {row}, form "
        "a cluster with few labels for its size. It may be an outlying part of a known class, or "
        "a class that has no label; see the column 'novelty', and label some of them"
    )
