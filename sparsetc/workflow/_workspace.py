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

import sparsetc
from sparsetc._runtime import memory
from sparsetc._runtime.atomic import atomic_write, is_stream, writing
from sparsetc._runtime.notices import warn

FACTS = b"sparsetc"


class Workspace:
    """It lies beside the `output`, so that a stopped job can resume; without one it is temporary.

    Nothing is made on disk until `folder` is asked for.
    """

    def __init__(self, output: str | None) -> None:
        self.output = None if output is None or is_stream(output) else Path(output).absolute()

    @cached_property
    def folder(self) -> Path:
        if self.output is None:
            return Path(tempfile.mkdtemp(prefix="sparsetc-"))
        with writing(folder := self.output.with_name(f".{self.output.name[:200]}.blocks")):
            _remove(folder.glob(".*.partial"))
            shutil.rmtree(folder / "text", ignore_errors=True)
            folder.mkdir(exist_ok=True)
        return folder

    def spool(self) -> Path:
        with writing(spool := self.folder / "text"):
            spool.mkdir()
        return spool

    def resume(self, identity: dict[str, Any] | None) -> None:
        """Keep an earlier run's blocks only if it had this `identity`. None matches no run."""
        known = {"version": sparsetc.__version__, "room": memory.room(), "job": identity}
        job, record = json.dumps(known, sort_keys=True).encode(), self.folder / "job.json"
        with writing(self.folder):
            is_same = identity is not None and record.exists() and record.read_bytes() == job
            if not is_same and (blocks := list(self.folder.glob("*.parquet"))):
                reason = (
                    "the options or the files have changed" if identity else "the data is no file"
                )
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
            shutil.rmtree(self.folder / "text" if is_kept else self.folder, ignore_errors=True)

    def _file(self, block: range) -> Path:
        return self.folder / f"{block.start}-{block.stop}.parquet"


def _remove(files: Iterable[Path]) -> None:
    for file in files:
        file.unlink()
