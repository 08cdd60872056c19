"""`sparsetc label`: label a table in the browser, while the model learns."""

import argparse
import threading
import webbrowser
from contextlib import suppress

from sparsetc._runtime import progress
from sparsetc._runtime.extras import optional
from sparsetc._runtime.notices import collecting_warnings, warn
from sparsetc.cli._commands import labeler_of
from sparsetc.workflow._answer_file import claimed
from sparsetc.workflow.live._live_job import LiveJob

FIRST_SECONDS = 3.0  # a fault in the columns shows by then, and is told in the terminal


def run(arguments: argparse.Namespace) -> None:
    page = optional("sparsetc.page._server", "page", "the labelling page")
    with claimed(arguments.answers, arguments.data), page.listening(arguments.port) as listener:
        with progress.showing(True, progress.QUIET_SECONDS), collecting_warnings() as notices:
            live = LiveJob(labeler_of(arguments), arguments.answers)
        for notice in notices:
            warn(notice)
            live.reading_notes.append(str(notice))
        with suppress(TimeoutError):
            live.started.result(FIRST_SECONDS)
        server = page.Server(live, listener)
        print(f"Open {server.address}", flush=True)
        print(f"Each answer is saved in {arguments.answers}. Stop with Ctrl-C.", flush=True)
        if not arguments.no_browser:  # a browser in the terminal would not return
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.run()
