"""The folder beside the output in which a streamed job keeps its finished blocks."""

import argparse
import json
import os
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

import sparsetc
from sparsetc._runtime import memory
from sparsetc._runtime.atomic import atomic_write, is_stream, writing
from sparsetc._runtime.notices import warn

# A job may resume under other values of these, since no label depends on them.
FREE_OPTIONS = (
    "jobs",
    "scheduler",
    "json",
    "save",
    "report",
    "show",
    "cache",
    "given",
    "warnings",
    "owns_process",
)
FACTS = b"sparsetc"


@dataclass
class Workspace:
    """Nothing is made on disk until `folder` is asked for."""

    arguments: argparse.Namespace
    inputs: list[str]

    @cached_property
    def folder(self) -> Path:
        if is_stream(self.arguments.output):
            return Path(tempfile.mkdtemp(prefix="sparsetc-"))
        output = Path(self.arguments.output).absolute()
        folder = output.with_name(f".{output.name[:200]}.blocks")
        job, record = json.dumps(self._job(), sort_keys=True).encode(), folder / "job.json"
        with writing(folder):
            if record.exists() and record.read_bytes() != job:
                if any(folder.glob("*.parquet")):
                    warn("the options or the files have changed, so the last job is not resumed")
                self._clear(folder, "*.parquet")
            self._clear(folder, ".*.partial")
            shutil.rmtree(folder / "text", ignore_errors=True)
            folder.mkdir(exist_ok=True)
        with atomic_write(record) as stream:
            stream.write(job)
        return folder

    def spool(self) -> Path:
        with writing(spool := self.folder / "text"):
            spool.mkdir()
        return spool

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
            resumes = not is_done and not is_stream(self.arguments.output)
            is_kept = resumes and any(self.folder.glob("*.parquet"))
            shutil.rmtree(self.folder / "text" if is_kept else self.folder, ignore_errors=True)

    def _file(self, block: range) -> Path:
        return self.folder / f"{block.start}-{block.stop}.parquet"

    def _job(self) -> dict[str, Any]:
        options = {k: v for k, v in vars(self.arguments).items() if k not in FREE_OPTIONS}
        paths = (Path(path).absolute() for path in self.inputs)
        files = [file for path in paths for file in (_parts_of(path) if path.is_dir() else [path])]
        stamps = {str(file): (file.stat().st_size, file.stat().st_mtime_ns) for file in files}
        return {"version": sparsetc.__version__, "room": memory.room(), **options, "files": stamps}

    @staticmethod
    def _clear(folder: Path, pattern: str) -> None:
        for file in folder.glob(pattern):
            os.remove(file)


def _parts_of(folder: Path) -> list[Path]:
    """Without the hidden files, among which this job's own may be."""
    steps = {file: file.relative_to(folder).parts for file in folder.rglob("*") if file.is_file()}
    return [file for file in steps if not any(step[0] in "._" for step in steps[file])]
