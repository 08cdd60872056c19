"""What surrounds each step of a job: its limits, its progress, and a place for temporary files."""

from collections.abc import Iterator
from contextlib import contextmanager

from sparsetc._runtime import memory, progress
from sparsetc._runtime.notices import advising
from sparsetc._runtime.threads import use_threads
from sparsetc.workflow._advice import advice
from sparsetc.workflow._options import Options
from sparsetc.workflow._workspace import Workspace

ENCODER_BYTES = 200e6  # the default network, with its runtime
IMAGE_ENCODER_BYTES = 600e6  # the same, with PyTorch


@contextmanager
def working(options: Options, output: str | None = None) -> Iterator[Workspace]:
    workspace, is_done = Workspace(output), False
    try:
        with (
            progress.showing(options.verbose),
            advising(advice()),
            memory.limited_to(options.max_memory),
            memory.holding(
                ENCODER_BYTES * bool(options.texts) + IMAGE_ENCODER_BYTES * bool(options.image)
            ),
            use_threads(options.n_threads()),
        ):
            workspace.claim_if_left()
            yield workspace
        is_done = True
    finally:
        workspace.close(is_done=is_done)
