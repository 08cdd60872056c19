"""Refuse bad paths for results before the work starts."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from sparsetc._runtime.atomic import check_writable
from sparsetc._runtime.errors import InputError
from sparsetc._runtime.options import are_flags
from sparsetc.data._workbook_output import workbook_writer
from sparsetc.data.formats._picture_folder import is_picture_folder
from sparsetc.data.formats._registry import binary_format
from sparsetc.workflow._kept_answers import refuse_answers

OTHER_FORMATS = (".xlsx", ".xls", ".json", ".jsonl", ".h5ad", ".npy", ".npz", ".tsv", ".gz", ".zip")


def check_outputs(outputs: Mapping[str, str | None], inputs: Mapping[str, Sequence[str]]) -> None:
    """Raise unless each output can be written, and replaces no input and nobody's answers.

    The keys are the options.
    """
    taken = [(name, path) for name, paths in inputs.items() for path in paths]
    for name, path in outputs.items():
        if path is None:
            continue
        for other, other_path in taken:
            if _is_same_file(path, other_path):
                raise InputError(
                    f"{name} {path} would overwrite the file given as {other}; name another file",
                    path=path,
                )
            refuse_within(other_path, name, path)
        check_writable(path)
        refuse_answers(path)
        taken.append((name, path))


def refuse_within(data: str, name: str, path: str) -> None:
    if os.path.isdir(data) and _would_be_read(path, data):
        raise InputError(
            f"{name} {path} would become a part of {data}; write it elsewhere", path=path
        )


def check_table_name(path: str) -> None:
    """For a table that a person reads, which may be a workbook."""
    if path.lower().endswith(".xlsx"):
        workbook_writer(path)  # a missing extra is told before the work
    else:
        _refuse_other_format(path, ", or in .xlsx for Excel")


def _refuse_other_format(path: str, alternative: str = "") -> None:
    if path.lower().endswith(OTHER_FORMATS):
        raise InputError(
            f"the output is CSV or Parquet, so {path} should end in .csv or .parquet{alternative}",
            path=path,
        )


def _would_be_read(path: str, folder: str) -> bool:
    if is_picture_folder(folder):  # a Parquet file might make it a folder of those
        return path.lower().endswith(".parquet") and Path(path).resolve().is_relative_to(
            Path(folder).resolve()
        )
    steps = os.path.relpath(os.path.realpath(path), os.path.realpath(folder)).split(os.sep)
    return not any(step.startswith((".", "_")) for step in steps)


def _is_same_file(first: str, second: str) -> bool:
    if os.path.exists(first) and os.path.exists(second):
        return os.path.samefile(first, second) and os.path.isfile(first)
    return os.path.realpath(first) == os.path.realpath(second)


def is_anndata(path: str) -> bool:
    return path.lower().endswith(".h5ad")


def check_results_name(path: str, data: str | None) -> None:
    """For the results of every row of the file `data`, which may be added to a copy of it."""
    if not is_anndata(path):
        _refuse_other_format(path)  # they may be more rows than a sheet holds
    elif data is None or binary_format(data) != "h5ad":
        raise InputError(f"{path} would be a copy of {data_name()}, which is no .h5ad file")


def data_name() -> str:
    return "DATA" if are_flags() else "the data"
