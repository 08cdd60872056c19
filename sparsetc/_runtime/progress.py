"""Progress on standard error: one rewritten line in a terminal, occasional lines in a log."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

QUIET_SECONDS = 2.0  # under verbose="auto", work shorter than this shows nothing
TERMINAL_INTERVAL = 0.2
LOG_INTERVAL = 10.0


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Display:
    def __init__(self, delay: float) -> None:
        self.started = time.monotonic()
        self.delay = delay
        self.rewrites = _is_interactive()
        self.stage = ""
        self.shown_at = 0.0
        self.width = 0

    def show(self, stage: str, detail: str) -> None:
        elapsed = time.monotonic() - self.started
        interval = TERMINAL_INTERVAL if self.rewrites else LOG_INTERVAL
        if elapsed < self.delay or (stage == self.stage and elapsed < self.shown_at + interval):
            return
        self.stage, self.shown_at = stage, elapsed
        line = f"sparsetc [{elapsed:4.0f} s] {stage} {detail}".rstrip()
        self._write(f"\r{line:<{self.width}}" if self.rewrites else f"{line}\n")
        self.width = len(line)

    def close(self) -> None:
        if self.rewrites and self.width:
            self._write(f"\r{'':<{self.width}}\r")

    @staticmethod
    def _write(text: str) -> None:
        if sys.stderr is not None:
            sys.stderr.write(text)
            sys.stderr.flush()


_display: ContextVar[_Display | None] = ContextVar("sparsetc_progress", default=None)


@contextmanager
def showing(verbose: bool | str) -> Iterator[None]:
    """Show the stages reported within. An enclosing display carries on."""
    if isinstance(verbose, str) and verbose != "auto":
        raise ValueError(f"verbose must be 'auto', True or False, got {verbose!r}")
    wanted = _is_interactive() if verbose == "auto" else bool(verbose)
    if not wanted or _display.get() is not None:
        yield
        return
    display = _Display(QUIET_SECONDS if verbose == "auto" else 0.0)
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        display.close()


def report(stage: str, detail: str = "") -> None:
    if (display := _display.get()) is not None:
        display.show(stage, detail)
