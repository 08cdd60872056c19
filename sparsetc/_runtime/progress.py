"""Progress on standard error: one rewritten line in a terminal, occasional lines in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from contextvars import ContextVar
from typing import Protocol

from sparsetc._runtime.errors import InputError

QUIET_SECONDS = 2.0  # under verbose="auto", work shorter than this shows nothing
TICK_SECONDS = 0.2  # a terminal's line changes no faster than it can be read
LOG_INTERVAL = 20.0  # leaves a margin below the promised line every 30 s
COMPILING = "compiling", "kernels, once for this installation; see 'sparsetc compile'"

_compilations: list[None] = []  # those under way, on any thread


def _is_interactive() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class _Display:
    """Shows a stage when it first starts, and the current one whenever the last line is old."""

    def __init__(self, delay: float) -> None:
        self.started = time.monotonic()
        self.delay = delay
        self.rewrites = _is_interactive()
        self.current = ("working", "")
        self.shown: set[str] = set()
        self.shown_at = 0.0
        self.width = 0
        self.closed = threading.Event()
        # A thread of its own, since a factorisation reports nothing for minutes.
        self.clock = threading.Thread(target=self._tick, daemon=True)
        self.clock.start()

    def report(self, stage: str, detail: str) -> None:
        self.current = (stage, detail)
        if stage not in self.shown:
            self._show(stage, detail, after=0.0)

    def close(self) -> None:
        self.closed.set()
        self.clock.join()
        if self.rewrites and self.width:
            self._write(f"\r{'':<{self.width}}\r")

    def _tick(self) -> None:
        with suppress(OSError):  # the work's own next line meets the same error, and reports it
            while not self.closed.wait(TICK_SECONDS):
                if _compilations and (self.rewrites or COMPILING[0] not in self.shown):
                    self._show(*COMPILING, after=0.0)
                else:
                    self._show(*self.current, after=TICK_SECONDS if self.rewrites else LOG_INTERVAL)

    def _show(self, stage: str, detail: str, after: float) -> None:
        elapsed = time.monotonic() - self.started
        if elapsed < max(0.0 if stage == COMPILING[0] else self.delay, self.shown_at + after):
            return
        self.shown.add(stage)
        self.shown_at = elapsed
        line = f"sparsetc [{elapsed:4.0f} s] {stage} {detail}".rstrip()
        self._write(f"\r{line:<{self.width}}" if self.rewrites else f"{line}\n")
        self.width = len(line)

    @staticmethod
    def _write(text: str) -> None:
        if sys.stderr is not None:
            sys.stderr.write(text)
            sys.stderr.flush()


class Listener(Protocol):
    def report(self, stage: str, detail: str) -> None: ...


_display: ContextVar[Listener | None] = ContextVar("sparsetc_progress", default=None)


@contextmanager
def showing(verbose: bool | str, delay: float = 0.0) -> Iterator[None]:
    """Show the stages reported within, after `delay` seconds. An enclosing display carries on."""
    if isinstance(verbose, str) and verbose != "auto":
        raise InputError(f"verbose must be 'auto', True or False, got {verbose!r}")
    wanted = _is_interactive() if verbose == "auto" else bool(verbose)
    if not wanted or _display.get() is not None:
        yield
        return
    display = _Display(QUIET_SECONDS if verbose == "auto" else delay)
    token = _display.set(display)
    try:
        yield
    finally:
        _display.reset(token)
        display.close()


@contextmanager
def sent_to(listener: Listener | None) -> Iterator[None]:
    """Within, the stages go to the listener, in place of any display."""
    token = _display.set(listener)
    try:
        yield
    finally:
        _display.reset(token)


def hidden() -> AbstractContextManager[None]:
    """For a step that is repeated many times, and whose own stages would flicker."""
    return sent_to(None)


def is_compiling() -> bool:
    return bool(_compilations)


@contextmanager
def compiling() -> Iterator[None]:
    """Every display says so meanwhile, as compiling holds up all threads."""
    _compilations.append(None)
    try:
        yield
    finally:
        _compilations.pop()


def report(stage: str, detail: str = "") -> None:
    """Say what is being done. Whatever changes within a stage belongs in `detail`."""
    if (display := _display.get()) is not None:
        display.report(stage, detail)
