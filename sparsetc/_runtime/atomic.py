"""Write a file so that, whenever the process dies, its path holds the old or the whole new one."""

import errno
import io
import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, TypeAlias

PathLike: TypeAlias = str | os.PathLike[str]

MOST_LINKS = 40  # Linux follows no more

_drafts: set[Path] = set()


class WriteError(OSError):
    """A file could not be written. Whatever was at its path is still there."""

    def __str__(self) -> str:
        full = self.errno in (errno.ENOSPC, errno.EDQUOT)
        advice = "; the disk is full, so free some space or write elsewhere" if full else ""
        return f"cannot write {self.filename}: {self.strerror}{advice}"


@contextmanager
def atomic_write(path: PathLike) -> Iterator[BinaryIO]:
    """A binary stream that takes the place of `path` once the block has ended without an error."""
    with writing(path):
        descriptor = descriptor_of(path)
        if is_stream(path):
            # Opening /dev/stdout anew would empty the file to which the shell appends it.
            raw = _Forward(path if descriptor is None else os.dup(descriptor), "w")
            with io.BufferedWriter(raw) as stream:
                yield stream
            return
        with atomic_path(path) as draft, open(draft, "wb") as file:
            yield file


@contextmanager
def atomic_path(path: PathLike) -> Iterator[Path]:
    """As `atomic_write`, for a library that opens the file itself. It starts empty."""
    with writing(path):
        target = _checked_target(path)
        with _draft_beside(target) as draft, open(draft, "xb") as file:
            with suppress(OSError):  # there may be no old file, or no modes on this disk
                shutil.copymode(target, draft)
            yield draft
            os.fsync(file.fileno())
            file.close()  # Windows renames no open file
            os.replace(draft, target)


def check_writable(path: PathLike) -> None:
    """Raise now the `WriteError` that `atomic_write` would raise after the work."""
    with writing(path):
        if (descriptor := descriptor_of(path)) is not None:
            os.write(descriptor, b"")
        elif not _is_device(path):
            with _draft_beside(_checked_target(path)) as draft:
                draft.write_bytes(b"\n")  # a full disk still has room for an empty file


def discard_drafts() -> None:
    """Remove unfinished files, for a process that is about to exit without unwinding."""
    for draft in list(_drafts):
        with suppress(OSError):
            draft.unlink()


def is_stream(path: PathLike) -> bool:
    """Whether it is standard output, a pipe or a device, beside which nothing can be kept."""
    return descriptor_of(path) is not None or _is_device(path)


def descriptor_of(path: PathLike) -> int | None:
    """The open file that a path such as /dev/stdout or /dev/fd/3 stands for, or None."""
    folders = {os.path.realpath(folder) for folder in ("/dev/fd", "/proc/thread-self/fd")}
    link = Path(path)
    for _ in range(MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) in folders:
            return int(link.name)
        if not os.path.islink(link):
            break
        link = link.parent / link.readlink()
    return None


class _Forward(io.FileIO):
    """Refuses to seek: in a file that is open for appending, a seek succeeds and has no effect."""

    def seekable(self) -> bool:
        return False


def _is_device(path: PathLike) -> bool:
    """Pipes and devices, such as /dev/null, must be written to and not replaced."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _checked_target(path: PathLike) -> Path:
    target = Path(os.path.realpath(path))  # a symbolic link stays one
    if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
        raise OSError(errno.EISDIR, "it is a folder; name a file")
    if not target.parent.is_dir():
        raise OSError(errno.ENOENT, f"there is no folder {target.parent}")
    if target.exists() and not os.access(target, os.W_OK):
        raise OSError(errno.EACCES, "the file is read-only")
    return target


@contextmanager
def _draft_beside(target: Path) -> Iterator[Path]:
    # In the same folder, because only a rename within one file system is atomic.
    draft = target.with_name(f".{target.name[:50]}.{secrets.token_hex(4)}.partial")
    _drafts.add(draft)
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()
        _drafts.discard(draft)


@contextmanager
def writing(path: PathLike) -> Iterator[None]:
    """Turn any OSError into a `WriteError`."""
    try:
        yield
    except (WriteError, BrokenPipeError):
        raise
    except OSError as error:
        raise WriteError(error.errno, error.strerror or str(error), os.fspath(path)) from error
