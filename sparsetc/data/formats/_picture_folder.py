"""A folder of pictures, as a table of their files and of the subfolders that label them."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import TypeVar

import pyarrow as pa

from sparsetc._runtime.notices import warn
from sparsetc.data._cells import listed, tidy
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data._typed import typed_table

S = TypeVar("S", bound=Settings)

PICTURES, FILE, LABEL = "a folder of pictures", "file", "label"
SUFFIXES = (
    *(".jpg", ".jpeg", ".jpe", ".jfif", ".png", ".webp", ".gif", ".bmp", ".tif", ".tiff", ".avif"),
    *(".jp2", ".ppm", ".pgm", ".pbm", ".heic", ".heif"),  # Pillow cannot read the last two
)
UNLABELED = ("unlabeled", "unlabelled")
SPLITS = {"train", "training", "test", "testing", "val", "valid", "validation"}
OF_THE_SYSTEM = ("__MACOSX", "@eaDir", "$RECYCLE.BIN")


def is_picture_folder(path: str) -> bool:
    """One picture's own path stands for a folder with it alone."""
    if not os.path.isdir(path):
        return is_picture(path) and os.path.isfile(path)
    first = (name for name in _files(path) if is_picture(name) or name.endswith(".parquet"))
    return is_picture(next(first, ""))


def is_picture(name: str) -> bool:
    return name.lower().endswith(SUFFIXES)


def picture_files(folder: str) -> list[str]:
    return sorted(filter(is_picture, _files(folder)))


def with_source(settings: S, path: str | None) -> S:
    """The settings for data at this path. A folder of pictures names its own columns."""
    if path is None or not is_picture_folder(path):
        return replace(settings, source=path and os.path.abspath(path))
    own = {"id_column": settings.id_column or FILE, "label_column": settings.label_column or LABEL}
    return replace(settings, source=os.path.abspath(path), image=(FILE,), **own)  # type: ignore[arg-type]


def read_picture_folder(path: str) -> Table:
    every = sorted(_files(path))
    files = [os.fsencode(name).decode(errors="replace") for name in every if is_picture(name)]
    folders = [PurePosixPath(name).parts[:-1] for name in files]
    labels = [tidy(own[0]) if own and own[0].lower() not in UNLABELED else None for own in folders]
    content = pa.table({FILE: files, LABEL: pa.array(labels, pa.string())})
    table = typed_table(content, path, PICTURES)
    if others := [name for name in every if not is_picture(name)]:
        table.notes.append(f"other files, which are left out: {listed(others)}")
    nested = {label for label, own in zip(labels, folders, strict=True) if label and len(own) > 1}
    if nested and {name.lower() for name in nested} <= SPLITS:
        warn(
            f"the labels are the top subfolders of {path}, such as {listed(sorted(nested))}; if "
            "the classes are the folders within those, name one of them as the data"
        )
    elif nested:
        table.notes.append(f"the folders within {listed(sorted(nested))} have their label")
    return table


def _files(folder: str) -> Iterator[str]:
    """Relative to it, and with forward slashes. A folder that links lead to again is read once."""
    if os.path.isfile(folder):
        yield os.path.basename(folder)
    seen = set()
    for root, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(root)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in OF_THE_SYSTEM
        )
        start = os.path.relpath(root, folder).replace(os.sep, "/")
        yield from (
            f"{start}/{name}".removeprefix("./") for name in sorted(files) if name[0] != "."
        )
