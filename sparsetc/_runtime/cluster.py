"""Run blocks of work on a Dask cluster, which does a lost worker's blocks again."""

import logging
import pickle
import sys
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

import numpy as np

import sparsetc
from sparsetc._runtime.errors import InputError, shortened
from sparsetc._runtime.extras import optional
from sparsetc._runtime.memory import reusing_freed
from sparsetc._runtime.options import option
from sparsetc._runtime.threads import use_threads

T = TypeVar("T")

CONNECT_SECONDS = 10


def active_client() -> Any:
    """A program that has made a client has imported its library."""
    if "distributed" not in sys.modules:
        return None
    try:
        return sys.modules["distributed"].default_client()
    except ValueError:
        return None


@contextmanager
def connected(address: str | None) -> Iterator[Any]:
    """A client of the scheduler at `address`, or else any active client, or else None."""
    if address is None:
        yield active_client()
        return
    distributed = optional("distributed", "dask", option("scheduler"))
    try:
        client = distributed.Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Dask scheduler answers at {address} ({shortened(str(error))}); give its address "
            "as in tcp://10.0.0.1:8786",
            option="scheduler",
        ) from error
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # we report its failures
    with client:
        yield client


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
    return sparsetc.__version__, np.frombuffer(pickle.dumps(shared, protocol=5), np.uint8)


def unpacked(version: str, content: Any) -> Any:
    """A task, unlike scattered data, survives the loss of the worker that holds its result."""
    if version != sparsetc.__version__:
        raise InputError(f"a worker has sparsetc {sparsetc.__version__}; install {version} there")
    return pickle.loads(content)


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

    with sending_model():
        model = client.submit(unpacked, *packed(shared), pure=False)
    futures = client.map(task, [model] * len(blocks), blocks, pure=False)
    waiting = dict(zip(futures, blocks, strict=True))
    del futures  # a result stays on its worker while a future refers to it
    try:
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
