"""`sparsetc fit`: a label for every row."""

import argparse
import os
from importlib.util import find_spec

import numpy as np

from sparsetc._runtime import progress
from sparsetc._runtime.atomic import atomic_write
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.cli._job import Job, run_job
from sparsetc.cli._results import confidence, mark_guesses, rounded, write_results
from sparsetc.cli._summary import Summary
from sparsetc.persistence._models import write_model
from sparsetc.tables._cells import as_text

LARGE_CLUSTER, FEWEST_IN_CLUSTER = 0.03, 20  # smaller ones are often the fringe of a known class


def run(arguments: argparse.Namespace) -> None:
    summary = Summary(arguments)
    if arguments.show and arguments.report is None:
        raise InputError("--show is for the report; add --report FILE", option="--report")
    if arguments.report is not None and find_spec("matplotlib") is None:
        raise ModuleNotFoundError("--report needs matplotlib; run: pip install matplotlib")
    with progress.showing(True):
        job = run_job(arguments)
        # The labels come first, so that they are safe whatever becomes of the rest.
        _write_labels(job, arguments)
        if arguments.save is not None:
            progress.report(f"writing {arguments.save}")
            steps = job.data.preprocessing
            write_model(arguments.save, job.model, steps.to_tree() if steps.width else None)
        if arguments.report is not None:
            _write_report(job, arguments.report)
        summary.add_job(job)
        summary.add_error(job)
    _add_outcome(summary, job)
    summary.show()


def _write_labels(job: Job, arguments: argparse.Namespace) -> None:
    model = job.model
    columns = {
        "label": model.transduction_,
        "confidence": confidence(model.classes_, model.transduction_, model.label_distributions_),
        "given": job.data.y,
        "reached": model.reached_,
        "novelty": rounded(job.fit.novelty().scores),
    }
    guessed = np.setdiff1d(job.data.without_text, job.data.labels.rows)
    mark_guesses(columns, guessed, len(model.classes_))
    write_results(arguments, job.data, columns)


def _write_report(job: Job, path: str) -> None:
    from sparsetc.report._page import render_report

    progress.report(f"writing {path}")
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
    with atomic_write(path) as stream:
        stream.write(page.encode(errors="replace"))


def _add_outcome(summary: Summary, job: Job) -> None:
    model, labels = job.model, job.fit.labels
    summary.add_predictions(model.classes_, model.transduction_)
    unreached = int(np.count_nonzero(~model.reached_))
    summary.add("Unreached rows", f"{unreached:,}", unreached=unreached)
    overruled = int((model.transduction_[labels.rows] != labels.classes[labels.codes]).sum())
    text = f"{overruled:,} of the given labels; see 'sparsetc audit'" if overruled else ""
    summary.add("Overruled", text, overruled=overruled, converged=bool(model.converged_))
    novelty = job.fit.novelty()
    novel, cluster = int(np.count_nonzero(novelty.scores > 0.5)), novelty.largest_cluster()
    text = f"{novel:,} may be of no labelled class; see the column 'novelty'" if novel else ""
    summary.add("Novel rows", text, novel=novel, largest_novel_cluster=len(cluster))
    is_large = len(cluster) >= max(FEWEST_IN_CLUSTER, LARGE_CLUSTER * len(novelty.scores))
    if is_large and model.reached_[cluster].any():  # unreached rows have had their warning
        warn(
            f"{len(cluster):,} rows, such as row {cluster[novelty.scores[cluster].argmax()]}, form "
            "a cluster that seems to be of no labelled class, so their labels are probably wrong; "
            "see the column 'novelty', and label some of them"
        )
