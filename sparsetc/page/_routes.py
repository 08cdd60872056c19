"""The page's requests. Each is read here, and handed to the `LiveJob`."""

import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any

import numpy as np
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import Route

from sparsetc._runtime.errors import InputError
from sparsetc.page import _views as views
from sparsetc.page._views import Json
from sparsetc.workflow._answer_file import LABEL, Answer
from sparsetc.workflow.live._downloads import NAMES
from sparsetc.workflow.live._ledger import BEFORE, ChangedElsewhereError
from sparsetc.workflow.live._live_job import REVIEWED, STRUCK, LiveJob
from sparsetc.workflow.live._worker import EXPECTED

SMALL, LARGE = 256, 1024  # pixels

Given = Mapping[str, Any]
Handler = Callable[[LiveJob, Given], Json | Response]


def _field(given: Any, name: str, kind: Any) -> Any:
    if not isinstance(given, Mapping) or not isinstance(given.get(name), kind):
        raise InputError(f"the request has no valid {name!r}")
    return given.get(name)


def _row(live: LiveJob, given: Any) -> int:
    text = str(_field(given, "row", int | str))
    if not (text.isdecimal() and len(text) < 20 and int(text) < live.rows.n_rows):
        raise InputError("the data has no such row")
    return int(text)


def _answer(given: Any) -> Answer | None:
    if (own := _field(given, "answer", dict | None)) is None:
        return None
    return {
        name: _field(own, name, str)
        for name in (LABEL, *sorted({STRUCK, REVIEWED, BEFORE} & set(own)))
    }


def _card(live: LiveJob, given: Given) -> Json:
    return {"card": views.card(live, _row(live, given) if "row" in given else live.next_row())}


def _record(live: LiveJob, given: Given) -> Json:
    changes = {_row(live, each): each for each in _field(given, "changes", list)}
    seen = {row: _field(each, "seen", str) for row, each in changes.items()}
    live.answer({row: _answer(each) for row, each in changes.items()}, seen)
    return _card(live, {}) | {"labels": [live.ledger.label_of(row) for row in changes]}


def _rename(live: LiveJob, given: Given) -> Json:
    live.rename(_field(given, "old", str), _field(given, "new", str))
    return views.classes(live)


def _undo_renaming(live: LiveJob, _: Given) -> Json:
    live.undo_renaming()
    return views.classes(live)


def _begin_check(live: LiveJob, given: Given) -> Json:
    live.begin_check(_field(given, "precision", float), _field(given, "perClass", bool))
    return views.check(live)


def _answer_check(live: LiveJob, given: Given) -> Json:
    live.answer_check(_row(live, given), _field(given, "label", str | None))
    return views.check(live)


def _nearest(live: LiveJob, given: Given) -> Json:
    return {
        "cards": views.listing(live, map(int, live.snapshot.nearest_labelled(_row(live, given))))
    }


def _batch(live: LiveJob, given: Given) -> Json:
    return {
        "cards": views.listing(live, live.rows_given(_field(given, "name", str)), views.SCREENFUL)
    }


def _picture(live: LiveJob, given: Given) -> Response:
    """Only a row's own, and only as Pillow has drawn it anew."""
    cells = live.rows.pictures.get(_field(given, "column", str))
    longest = LARGE if given.get("size") == "large" else SMALL
    if (
        cells is None
        or (jpeg := cells.thumbnails(np.array([_row(live, given)]), longest)[0]) is None
    ):
        return Response(status_code=404)
    return Response(jpeg, media_type="image/jpeg")


def _download(live: LiveJob, given: Given) -> Response:
    if (name := _field(given, "name", str)) not in NAMES:
        raise InputError("there is no such download")
    folder = tempfile.mkdtemp(prefix="sparsetc-")
    try:
        live.write(name, path := os.path.join(folder, name))
    except BaseException:
        shutil.rmtree(folder)
        raise
    return FileResponse(path, filename=name, background=BackgroundTask(shutil.rmtree, folder))


# These hold the job's lock, and are quick.
READING: dict[str, Handler] = {
    "status": lambda live, _: {},
    "card": _card,
    "batch": _batch,
    "answers": lambda live, given: views.answers(live, given.get("name", "")),
    "progress": lambda live, _: views.progress(live),
    "check": lambda live, _: views.check(live),
}
CHANGING: dict[str, Handler] = {
    "record": _record,
    "rename": _rename,
    "undo-renaming": _undo_renaming,
    "begin-check": _begin_check,
    "answer-check": _answer_check,
}
# These may take a while, and no answer may wait for them.
WAITING: dict[str, Handler] = {
    "classes": lambda live, _: views.classes(live),
    "search": lambda live, given: views.search(live, _field(given, "query", str)),
    "nearest": _nearest,
    "suspects": lambda live, _: views.suspects(live),
    "strays": lambda live, _: {"cards": views.listing(live, live.open_among(live.strays()))},
    "picture": _picture,
    "download": _download,
}


def _status_code(error: Exception) -> int:
    if isinstance(error, ChangedElsewhereError):
        return 409
    return 400 if isinstance(error, InputError) else 507


def routes(live: LiveJob) -> list[Route]:
    def route(name: str, handler: Handler) -> Route:
        def respond(given: Given) -> Response:
            with nullcontext() if name in WAITING else live.lock:
                found = handler(live, given)
            if isinstance(found, Response):
                return found
            with live.lock:
                return JSONResponse(found | {"status": views.status(live)})

        async def endpoint(request: Request) -> Response:
            try:
                given = await request.json() if name in CHANGING else request.query_params
            except (ValueError, RecursionError):
                return JSONResponse({"error": "the request is not JSON"}, 400)
            try:
                return await run_in_threadpool(respond, given)
            except EXPECTED as error:
                text = str(error).encode(errors="replace").decode()
                return JSONResponse({"error": text}, _status_code(error))

        return Route(f"/api/{name}", endpoint, methods=["POST" if name in CHANGING else "GET"])

    return [route(*each) for each in (READING | CHANGING | WAITING).items()]
