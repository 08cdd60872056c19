"""Let only the person who started the server use it, and only from its own page."""

import secrets

from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

OWN_HOSTS = ("127.0.0.1", "localhost")  # any other name may have been pointed here by a web site
MOST_BYTES = 1_000_000
HEADERS = {
    "cache-control": "no-store",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


class Guard:
    def __init__(self, app: ASGIApp, token: str, policy: str) -> None:
        self.app, self.token = app, token.encode()
        own = HEADERS | {"content-security-policy": policy}
        self.headers = [(name.encode(), value.encode()) for name, value in own.items()]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *self.headers]
            await send(message)

        refusal = self._refusal(Request(scope))
        await (PlainTextResponse(*refusal) if refusal else self.app)(
            scope, receive, send_with_headers
        )

    def _refusal(self, request: Request) -> tuple[str, int] | None:
        host = request.headers.get("host", "")
        if (
            host.partition(":")[0] not in OWN_HOSTS
            or not (host.partition(":")[2] or "0").isdecimal()
        ):
            return "This page answers only at 127.0.0.1 or localhost.", 403
        if request.headers.get("origin", f"http://{host}") != f"http://{host}":
            return "This page takes no requests from other sites.", 403
        if not secrets.compare_digest(request.query_params.get("token", "").encode(), self.token):
            return "Open the whole address that 'sparsetc label' printed, with its token.", 403
        size = request.headers.get("content-length", "")
        if request.method == "POST" and not (size.isdecimal() and int(size) <= MOST_BYTES):
            return f"A request can have {MOST_BYTES:,} bytes.", 413
        return None
