"""What surrounds a command's work: its paths are checked first, and its limits kept throughout."""

import argparse
from collections.abc import Iterator
from contextlib import contextmanager

from sparsetc._runtime import memory, progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import warn
from sparsetc._runtime.threads import use_threads
from sparsetc.cli._data import threads_of
from sparsetc.cli._results import writes_anndata
from sparsetc.cli._workspace import Workspace
from sparsetc.data._output import check_outputs, check_table_name
from sparsetc.data.formats._source import binary_format
from sparsetc.persistence._cache import prepare_cache

SIDE_FILES = ("classes", "hints", "edges")
ENCODER_BYTES = 200e6  # the default network, with its runtime


@contextmanager
def working_on(arguments: argparse.Namespace) -> Iterator[Workspace]:
    space, limit, is_done = (
        Workspace(arguments, _checked_inputs(arguments)),
        arguments.max_memory,
        False,
    )
    try:
        with (
            progress.showing(True),
            memory.limited_to(limit),
            memory.holding(ENCODER_BYTES if vars(arguments).get("text_column") else 0),
            use_threads(threads_of(arguments)),
        ):
            yield space
        is_done = True
    finally:
        space.close(is_done=is_done)
    if limit and arguments.owns_process and (peak := memory.peak_bytes()) > limit:
        warn(f"the process took {peak / 1e9:,.2f} GB at its peak, which is over --max-memory")


def _checked_inputs(arguments: argparse.Namespace) -> list[str]:
    given = vars(arguments)
    if not writes_anndata(arguments):
        check_table_name(arguments.output)
    elif binary_format(arguments.data) != "h5ad":
        raise InputError(f"{arguments.output} would be a copy of DATA, which is no .h5ad file")
    inputs = {
        "DATA": [arguments.data],
        "MODEL": [arguments.model] if "model" in given else [],
        "--labels": given.get("labels", []),
        **{f"--{name}": [given[name]] for name in SIDE_FILES if given.get(name)},
    }
    check_outputs({f"--{name}": given.get(name) for name in ("output", "save", "report")}, inputs)
    if given.get("cache") is not None:
        prepare_cache(arguments.cache)
    return [path for paths in inputs.values() for path in paths]
