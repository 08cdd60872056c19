"""The commands that call a `Labeler`, and print its summary."""

import argparse
import json
import sys
import time
from collections.abc import Iterable
from dataclasses import fields, replace
from importlib.util import find_spec
from typing import Any

from sparsetc._runtime import memory, progress
from sparsetc._runtime.atomic import descriptor_of
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import warn
from sparsetc.selection._promise import Promise
from sparsetc.workflow._certifying import certify_file
from sparsetc.workflow._labeler import KEYWORDS, READING, Labeler
from sparsetc.workflow._outputs import check_outputs, check_results_name, check_table_name
from sparsetc.workflow._summary import Summary

STDOUT = 1
OUTPUTS = ("output", "save", "report")
RENAMED = {"random_state": "seed", "n_jobs": "jobs"}  # keywords whose flags have other names


def run(arguments: argparse.Namespace) -> None:
    started = time.perf_counter()
    with progress.showing(arguments.command != "certify"):
        summary = COMMANDS[arguments.command](arguments)
    limit = vars(arguments).get("max_memory")
    if limit and arguments.owns_process and (peak := memory.peak_bytes()) > limit:
        warn(f"the process took {peak / 1e9:,.2f} GB at its peak, which is over --max-memory")
    _print(summary, arguments, round(time.perf_counter() - started, 2))


def _fit(arguments: argparse.Namespace) -> Summary:
    if arguments.report is not None and find_spec("matplotlib") is None:
        raise ModuleNotFoundError("--report needs matplotlib; run: pip install matplotlib")
    check_results_name(arguments.output, arguments.data)
    job = labeler_of(arguments)
    job.write(arguments.output)  # first, so that the labels are safe whatever becomes of the rest
    if arguments.save is not None:
        job.save(arguments.save)
    if arguments.report is not None:
        job.write_report(arguments.report)
    return job.summary()


def _predict(arguments: argparse.Namespace) -> Summary:
    if arguments.edges is not None:
        raise InputError(
            "a saved model cannot follow new edges; run 'sparsetc fit' on all nodes and edges"
        )
    check_results_name(arguments.output, arguments.data)
    _check_paths(arguments)
    job = Labeler.load(
        arguments.model, **_keywords(arguments, ("max_memory", "scheduler", "n_jobs"))
    )
    job.predict(arguments.data, output=arguments.output, **_keywords(arguments, READING))
    return job.summary()


def _audit(arguments: argparse.Namespace) -> Summary:
    check_table_name(arguments.output)
    job = labeler_of(arguments)
    job.audit(output=arguments.output)
    return job.summary()


def _suggest(arguments: argparse.Namespace) -> Summary:
    check_table_name(arguments.output)
    job = labeler_of(arguments)
    job.suggest(arguments.n, random=arguments.random, find=arguments.find, output=arguments.output)
    return job.summary()


def _certify(arguments: argparse.Namespace) -> Summary:
    checked = arguments.checked or list(filter(None, [arguments.labels]))
    if not checked or (arguments.checked and arguments.labels):
        raise InputError("name one checked sample, from 'sparsetc suggest --random'")
    check_table_name(arguments.output)
    check_outputs({"--output": arguments.output}, {"LABELS": [arguments.data], "CHECKED": checked})
    promise = Promise(**_keywords(arguments, (each.name for each in fields(Promise))))
    return certify_file(arguments.data, checked, arguments.output, arguments.id_column, promise)


COMMANDS = {
    "fit": _fit,
    "predict": _predict,
    "audit": _audit,
    "suggest": _suggest,
    "certify": _certify,
}


def labeler_of(arguments: argparse.Namespace) -> Labeler:
    _check_paths(arguments)
    return Labeler(arguments.data, **_keywords(arguments, KEYWORDS))


def _keywords(arguments: argparse.Namespace, names: Iterable[str]) -> dict[str, Any]:
    flags = {name: RENAMED.get(name, name) for name in names}
    return {name: getattr(arguments, flag) for name, flag in flags.items() if flag in arguments}


def _check_paths(arguments: argparse.Namespace) -> None:
    """All outputs are tried before any input is read, and none may be an input or another."""
    given = vars(arguments)
    inputs = {
        "DATA": [arguments.data],
        "MODEL": [arguments.model] if "model" in given else [],
        "--labels": given.get("labels", []),
        **{f"--{name}": [given[name]] for name in ("classes", "hints", "edges") if given.get(name)},
    }
    check_outputs({f"--{name}": given.get(name) for name in OUTPUTS}, inputs)


def _print(summary: Summary, arguments: argparse.Namespace, seconds: float) -> None:
    paths = list(filter(None, map(vars(arguments).get, OUTPUTS)))
    # Where a result goes to standard output, the summary would become a part of it.
    stream = sys.stderr if STDOUT in map(descriptor_of, paths) else sys.stdout
    if arguments.json:
        own = {"output": arguments.output, "seconds": seconds, "warnings": arguments.warnings}
        print(json.dumps(summary.facts | own, indent=2, allow_nan=False), file=stream)
    else:
        own_lines = ("Wrote", ", ".join(paths)), ("Time", f"{seconds:,.1f} s")
        print(replace(summary, lines=(*summary.lines, *own_lines)), file=stream)
