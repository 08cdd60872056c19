"""Serve the page on the loopback address."""

import base64
import hashlib
import secrets
import socket
from importlib.resources import files

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.responses import HTMLResponse
from starlette.routing import Route

from sparsetc._runtime.errors import InputError
from sparsetc.page._guard import Guard
from sparsetc.page._routes import routes
from sparsetc.workflow.live._live_job import LiveJob

LOOPBACK = "127.0.0.1"
SCRIPTS = (
    "dom",
    "api",
    "cards",
    "picker",
    "label",
    "batch",
    "classes",
    "review",
    "chart",
    "check",
    "finish",
    "main",
)


def listening(port: int) -> socket.socket:
    """On a free port, if this one is 0."""
    try:
        return socket.create_server((LOOPBACK, port))
    except OSError as error:
        fault = f"cannot listen on port {port}: {error.strerror}; name another, or leave --port out"
        raise InputError(fault, option="port") from error


class Server:
    def __init__(self, live: LiveJob, listener: socket.socket) -> None:
        token, (page, policy) = secrets.token_urlsafe(24), _page()
        self.address = f"http://{LOOPBACK}:{listener.getsockname()[1]}/?token={token}"
        app = Starlette(
            routes=[Route("/", lambda _: HTMLResponse(page)), *routes(live)],
            middleware=[Middleware(Guard, token, policy)],
        )
        config = uvicorn.Config(
            app, loop="asyncio", ws="none", lifespan="off", log_level="warning", proxy_headers=False
        )
        self._server, self._listener = uvicorn.Server(config), listener

    def run(self) -> None:
        self._server.run([self._listener])

    def stop(self) -> None:
        self._server.should_exit = True


def _page() -> tuple[str, str]:
    """One document, so that nothing is served without the token; and a policy for just its code."""

    def read(name: str) -> str:
        return (files("sparsetc.page") / "static" / name).read_text("utf-8")

    def source(text: str) -> str:
        return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"

    style, script = (
        read("style.css"),
        '"use strict";\n' + "\n".join(read(f"{name}.js") for name in SCRIPTS),
    )
    page = read("index.html").replace("/* style */", style).replace("/* script */", script)
    policy = (
        f"default-src 'none'; script-src {source(script)}; style-src {source(style)}; "
        "connect-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; "
        "frame-ancestors 'none'"
    )
    return page, policy
