import json
import shutil
import threading
import urllib.error
import urllib.request
from contextlib import ExitStack
from urllib.parse import urlencode

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc.page._server import Server, listening
from sparsetc.workflow.live._live_job import LiveJob

WORDS = {
    "billing": ["invoice", "charge", "fee"],
    "delivery": ["parcel", "courier", "late"],
    "refund": ["money", "back", "return"],
}
TEXT = {"id_column": "ticket", "text_column": "body", "encoder": "tfidf"}
QUIET_BROWSER = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
]


def tickets(n=400):
    generator = np.random.default_rng(0)
    truth = generator.choice(list(WORDS), n)
    bodies = [
        f"{' '.join(generator.choice(WORDS[kind], 4))} w{i % 23}" for i, kind in enumerate(truth)
    ]
    return pd.DataFrame({"ticket": [f"{i:05}" for i in range(n)], "body": bodies}), truth.tolist()


TICKETS, TRUTH = tickets()


def kept(path="answers.csv"):
    return pd.read_csv(path, dtype=str, keep_default_na=False)


class Client:
    def __init__(self, address, live=None):
        self.address, self.live = address, live
        self.origin, _, self.token = address.partition("/?token=")

    def send(self, path, body=None, headers=None):
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        request = urllib.request.Request(self.origin + path, data, headers or {})
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read()

    def call(self, route, body=None, /, expect=200, **query):
        code, content = self.send(f"/api/{route}?{urlencode(query | {'token': self.token})}", body)
        assert code == expect, content
        return json.loads(content) if content.startswith(b"{") else content

    def answer(self, labels, seen="", expect=200):
        changes = [
            {"row": row, "seen": seen, "answer": None if text is None else {"label": text}}
            for row, text in labels.items()
        ]
        return self.call("record", {"changes": changes}, expect)

    def settled(self):
        self.live.worker.wake().result(120)
        return self.call("status")["status"]


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """Starts a server on the answers, after it has stopped any earlier one."""
    monkeypatch.chdir(tmp_path)
    TICKETS.to_csv("tickets.csv", index=False)
    with ExitStack() as running:

        def start(data="tickets.csv", **options):
            running.close()
            live = LiveJob(Labeler(data, **(TEXT | options)), "answers.csv")
            running.callback(live.worker.close)
            server = Server(live, running.enter_context(listening(0)))
            (thread := threading.Thread(target=server.run)).start()
            running.callback(thread.join)
            running.callback(server.stop)
            return Client(server.address, live)

        yield start


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    if path is None:
        pytest.skip("the page is tested in the system's Chromium, and there is none")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET_BROWSER)
