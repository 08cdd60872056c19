"""`Workspace`: the folder in which streamed work keeps its finished blocks."""

import json
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from filelock import FileLock, Timeout

from sparsetc._runtime import memory
from sparsetc._runtime.atomic import atomic_write, is_stream, writing
from sparsetc._runtime.build import build_id
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import warn

FACTS = b"sparsetc"


class Workspace:
    """It lies beside the `output`, so that a stopped job can resume; without one it is temporary.

    Nothing is made on disk until `folder` is asked for. It then belongs to this job alone.
    """

    def __init__(self, output: str | None) -> None:
        self.output = None if output is None or is_stream(output) else Path(output).resolve()
        self._lock: FileLock | None = None

    @cached_property
    def folder(self) -> Path:
        if (folder := self._beside_output()) is None:
            return Path(tempfile.mkdtemp(prefix="sparsetc-"))
        with writing(folder):
            folder.mkdir(exist_ok=True)
            try:  # the system ends the lock with its process, however that dies
                self._lock = FileLock(folder / "lock", thread_local=False)
                self._lock.acquire(blocking=False)
            except Timeout:
                raise InputError(
                    f"another job is writing {self.output}; wait for it, or name another output",
                    path=str(self.output),
                ) from None
            _remove(folder.glob(".*.partial"))
            shutil.rmtree(folder / "text", ignore_errors=True)
        return folder

    def claim_if_left(self) -> None:
        """Take the folder of another job now, so that one that still runs is told at once."""
        if (folder := self._beside_output()) and folder.is_dir():
            _ = self.folder

    @property
    def spooled(self) -> Path | None:
        """The folder of `spool`, if text has been copied there."""
        return spool if (spool := self.folder / "text").is_dir() else None

    def spool(self) -> Path:
        with writing(spool := self.folder / "text"):
            spool.mkdir()
        return spool

    def resume(self, identity: dict[str, Any] | None) -> None:
        """Keep an earlier run's blocks only if it had this `identity`. None matches no run."""
        known = {"version": build_id(), "room": memory.room(), "job": identity}
        job, record = json.dumps(known, sort_keys=True).encode(), self.folder / "job.json"
        with writing(self.folder):
            is_same = identity is not None and record.exists() and record.read_bytes() == job
            if not is_same and (blocks := list(self.folder.glob("*.parquet"))):
                changes = "the options, the files or sparsetc itself have changed"
                reason = changes if identity else "the data is no file"
                warn(f"{reason}, so the last job is not resumed")
                _remove(blocks)
        with atomic_write(record) as stream:
            stream.write(job)

    def keep(self, block: range, table: pa.Table, facts: dict[str, Any]) -> None:
        with atomic_write(self._file(block)) as stream:
            pq.write_table(table.replace_schema_metadata({FACTS: json.dumps(facts)}), stream)

    def facts(self, block: range) -> dict[str, Any] | None:
        """None unless the block is finished."""
        with suppress(OSError, pa.ArrowException), open(self._file(block), "rb") as stream:
            return dict(json.loads(pq.read_schema(stream).metadata[FACTS]))
        return None

    def table(self, block: range) -> pa.Table:
        with open(self._file(block), "rb") as stream, pq.ParquetFile(stream) as file:
            return file.read(use_threads=False).replace_schema_metadata()

    def close(self, *, is_done: bool) -> None:
        if "folder" in vars(self):
            resumes = not is_done and self.output is not None
            is_kept = resumes and any(self.folder.glob("*.parquet"))
            shutil.rmtree(self.folder / "text", ignore_errors=True)
            if not is_kept:
                with suppress(OSError):  # first, while the lock still keeps other jobs out
                    _remove([*self.folder.glob("*.parquet"), *self.folder.glob("*.json")])
                shutil.rmtree(self.folder, ignore_errors=True)
            if self._lock is not None:
                self._lock.release()

    def _beside_output(self) -> Path | None:
        return self.output and self.output.with_name(f".{self.output.name[:200]}.blocks")

    def _file(self, block: range) -> Path:
        return self.folder / f"{block.start}-{block.stop}.parquet"


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink()
