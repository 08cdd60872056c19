"""`Worker`: the one thread that touches the job, so that no answer waits for a fit."""

import threading
import traceback
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from queue import SimpleQueue
from typing import Any, TypeVar

from sparsetc._runtime import progress
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.workflow._job import Job

T = TypeVar("T")

EXPECTED = (InputError, MemoryError, OSError, ModuleNotFoundError)  # any other is a fault of ours


class Worker:
    """Before each task it calls `refresh`. `doing` and `failure` are for the person to read."""

    def __init__(self, job: Job, refresh: Callable[[], None]) -> None:
        self._job, self._refresh = job, refresh
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._stage, self.failure = "", ""
        self._thread = threading.Thread(target=copy_context().run, args=[self._run], daemon=True)
        self._thread.start()

    @property
    def doing(self) -> str:
        return "compiling, once for this installation" if progress.is_compiling() else self._stage

    def report(self, stage: str, detail: str) -> None:
        self._stage = f"{stage} {detail}".strip()

    def submit(self, task: Callable[[], T]) -> Future[T]:
        self._tasks.put((task, future := Future[T]()))
        return future

    def wake(self) -> Future[None]:
        return self.submit(lambda: None)

    def close(self) -> None:
        self._tasks.put(None)
        self._thread.join()

    def _run(self) -> None:
        while item := self._tasks.get():
            task, future = item
            try:
                with progress.sent_to(self), self._job.reader.working():
                    self._refreshed()
                    with collecting_warnings():  # the refresh has had the same ones
                        future.set_result(task())
            except Exception as error:
                if not isinstance(error, EXPECTED):
                    traceback.print_exc()
                future.set_exception(error)
            self._stage = ""

    def _refreshed(self) -> None:
        try:
            self._refresh()
        except Exception as error:
            self.failure = str(error) or type(error).__name__
            raise
        self.failure = ""
