"""Run blocks of work on a Dask cluster, which does a lost worker's blocks again."""

import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any, TypeVar

import numpy as np

from sparsetc._runtime.build import build_id
from sparsetc._runtime.errors import InputError, shortened
from sparsetc._runtime.extras import optional
from sparsetc._runtime.memory import reusing_freed
from sparsetc._runtime.options import option
from sparsetc._runtime.threads import use_threads

T = TypeVar("T")

CONNECT_SECONDS = 10
ADDRESS_CURE = "give its address as in tcp://10.0.0.1:8786, or with tls:// if it has certificates"
TLS_CURE = (
    "TLS needs its certificates in Dask's configuration: distributed.comm.tls.ca-file, "
    "client.cert and client.key"
)


def active_client() -> Any:
    """The program's own client, or None. Raises if its cluster cannot run our tasks."""
    if "distributed" not in sys.modules:  # a program that has made one has imported it
        return None
    try:
        client = sys.modules["distributed"].default_client()
    except ValueError:
        return None
    _check_builds(client)
    return client


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or else any active client, or else None."""
    if address is None:
        yield active_client()
        return
    distributed = optional("distributed", "dask", option("scheduler"))
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, RuntimeError, TypeError) as error:  # the last two concern TLS
        cure = TLS_CURE if address.startswith(("tls:", "wss:")) else ADDRESS_CURE
        raise InputError(
            f"no Dask scheduler answers at {address} ({shortened(str(error))}); {cure}",
            option="scheduler",
        ) from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we report its failures
    with client:
        _check_builds(client)
        yield client


def _check_builds(client: Any) -> None:
    """A worker dies of a task that it cannot unpickle, and the job then waits for ever."""

    def own_build() -> str | None:  # nested, so that it travels as code and needs no import
        try:
            import sparsetc
        except ImportError:
            return None
        try:
            from sparsetc._runtime.build import build_id
        except ImportError:
            return getattr(sparsetc, "__version__", None)
        return build_id()

    _require_build("the scheduler", client.run_on_scheduler(own_build), build_id())
    for address, build in client.run(own_build, on_error="ignore").items():
        _require_build(f"the worker {address}", build, build_id())


def _require_build(who: str, found: str | None, wanted: str) -> None:
    if found != wanted:
        own = f"has sparsetc {found}" if found else "lacks sparsetc"
        raise InputError(
            f"{who} {own}; install {wanted}, from the same release or commit as here, on the "
            "scheduler and on every worker, and restart them",
            option="scheduler",
        )


@contextmanager
def importing(client: Any, task: Callable[..., object]) -> Iterator[None]:
    """Have the scheduler and each worker import `task` now, while they would be idle."""
    futures = [
        client.submit(callable, task, workers=worker, allow_other_workers=True, pure=False)
        for worker in (client.nthreads() if client else ())
    ]
    try:
        yield
    finally:
        for future in futures:
            future.release()


def n_workers(client: Any) -> int:
    return len(client.nthreads())


def packed(shared: object) -> tuple[str, Any]:
    """As an array, which Dask passes on without the copies that it makes of bytes."""
    return build_id(), np.frombuffer(pickle.dumps(shared, protocol=5), np.uint8)


def unpacked(build: str, content: Any) -> Any:
    """A task, unlike scattered data, survives the loss of the worker that holds its result."""
    _require_build("a worker", build_id(), build)
    return pickle.loads(content)


def _in_build(build: str, task: Callable[[Any, Any], T], shared: object, block: Any) -> T:
    """A worker that joins later gets `shared` from the others, unpacked already."""
    _require_build("a worker", build_id(), build)
    return task(shared, block)


@contextmanager
def on_worker() -> Iterator[None]:
    with use_threads(1), reusing_freed():  # Dask runs a task on each of its threads
        yield


@contextmanager
def sending_model() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        yield


def completed(
    client: Any, task: Callable[[Any, Any], T], shared: object, blocks: Sequence[Any]
) -> Iterator[tuple[Any, T]]:
    """Each block with `task(shared, block)`, as soon as a worker has it."""
    import distributed

    waiting: dict[Any, Any] = {}
    try:
        client.submit(int, pure=False).result()  # waits for a worker, or has one started
        _check_builds(client)
        with sending_model():
            model = client.submit(unpacked, *packed(shared), pure=False)
        own = partial(_in_build, build_id(), task)
        futures = client.map(own, [model] * len(blocks), blocks, pure=False)
        waiting.update(zip(futures, blocks, strict=True))
        del futures  # a result stays on its worker while a future refers to it
        for future in distributed.as_completed(list(waiting), loop=client.loop):
            yield waiting.pop(future), future.result()
            future.release()
    except distributed.KilledWorker as error:
        raise MemoryError(
            "a block killed every worker that tried it, most likely for lack of memory; give the "
            f"workers more, or lower {option('max_memory')}"
        ) from error
    except (distributed.CancelledError, distributed.comm.CommClosedError) as error:
        raise OSError("the scheduler was lost; run the command again to resume") from error
    finally:
        for future in waiting:
            future.release()
