"""A cluster that cannot run our tasks is refused before it gets one."""

import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, contextmanager

import pytest
from distributed import Client, LocalCluster

from sparsetc._runtime import cluster
from sparsetc._runtime.errors import InputError

pytestmark = pytest.mark.slow

WITHOUT = "import sys; sys.modules['sparsetc'] = None"
OLDER = "import sys, sparsetc; sparsetc.__version__ = '0.1.0'; sys.modules['sparsetc._runtime.build'] = None"  # noqa: E501
OTHER = "from sparsetc._runtime import build; build.build_id = lambda: '0.2.0+other'"
WORKER = "Worker({!r}, host='127.0.0.1', nthreads=1, dashboard_address='127.0.0.1:0')"
SCHEDULER = "Scheduler(host='127.0.0.1', port=0, dashboard_address='127.0.0.1:0')"
SERVING = """{setup}
import asyncio
from distributed import Scheduler, Worker
async def serve():
    async with {server} as server:
        print(server.address, flush=True)
        await server.finished()
asyncio.run(serve())
"""


@contextmanager
def serving(server, setup):
    command = [sys.executable, "-c", SERVING.format(setup=setup, server=server)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.stdout.readline().strip()
        finally:
            process.kill()


@pytest.fixture
def address():
    with LocalCluster(
        n_workers=0,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    ) as own:
        yield own.scheduler_address


@pytest.mark.parametrize(
    ("setup", "fault"),
    [(WITHOUT, "lacks sparsetc"), (OLDER, "has sparsetc 0.1.0"), (OTHER, r"has sparsetc 0.2.0\+o")],
    ids=["without", "older", "other"],
)
def test_a_worker_needs_this_build(address, setup, fault):
    with serving(WORKER.format(address), setup) as worker:
        message = f"the worker {worker} {fault}"
        with pytest.raises(InputError, match=message), cluster.connected(address):
            pass
        with Client(address), pytest.raises(InputError, match=message):
            cluster.active_client()


def test_so_does_a_worker_that_the_job_has_waited_for(address):
    with cluster.connected(address) as client, ExitStack() as stack:
        late = serving(WORKER.format(address), WITHOUT)
        threading.Thread(target=stack.enter_context, args=[late]).start()
        with pytest.raises(InputError, match="lacks sparsetc"):
            list(cluster.completed(client, max, 0, [1, 2]))


def test_so_does_the_scheduler():
    refusal = pytest.raises(InputError, match="the scheduler lacks sparsetc")
    with serving(SCHEDULER, WITHOUT) as address, refusal, cluster.connected(address):
        pass


def test_tls_without_certificates_names_their_settings():
    refusal = pytest.raises(InputError, match=r"distributed\.comm\.tls\.ca-file")
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"tls://127.0.0.1:{server.getsockname()[1]}"
        with refusal, cluster.connected(address):
            pass
