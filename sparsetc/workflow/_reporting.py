"""Write the report of a job, which can name its rows and show their columns."""

import os
from typing import Any

from sparsetc._runtime import memory, progress
from sparsetc._runtime.atomic import atomic_write
from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import as_text, taken
from sparsetc.report._html import Thumbnail
from sparsetc.workflow._job import Fitted

THUMBNAIL = 128  # pixels


def write_job_report(fitted: Fitted, path: str, label_error: float) -> None:
    from sparsetc.report._page import render_report

    progress.report(f"writing {path}")
    memory.release_freed()
    data, names = fitted.data, None
    if data.ids is not None:
        names = as_text(data.ids).to_pylist()
    elif data.lines is not None:
        names = [f"line {line}" for line in data.lines.tolist()]
    shown = {name: as_text(cells) for name, cells in data.shown.items()}

    def beside(rows: Array) -> dict[str, list[Any]]:
        texts = {name: taken(cells, rows).to_pylist() for name, cells in shown.items()}
        return texts | {
            f"{each.name} (picture)": [
                Thumbnail(own) if own else "" for own in each.thumbnails(rows, THUMBNAIL)
            ]
            for each in data.pictures
        }

    title = os.path.basename(data.path) if os.path.exists(data.path) else "Labelling report"
    page = render_report(
        fitted.fit, title=title, row_names=names, beside=beside, label_error=label_error
    )
    with atomic_write(path) as file:
        file.write(page.encode(errors="replace"))
