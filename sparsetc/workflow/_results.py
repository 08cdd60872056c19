"""The tables of results, and writing them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import pandas as pd
import pyarrow as pa

from sparsetc._runtime import progress
from sparsetc._runtime.matrix import Array
from sparsetc.data._cells import Cells, folded, taken
from sparsetc.data._dataset import Dataset, Rows
from sparsetc.data._input import Input
from sparsetc.data._output import write_tables
from sparsetc.data.formats._anndata import write_anndata
from sparsetc.data.side_files._shown_columns import SUFFIX
from sparsetc.workflow._kept_answers import replacing
from sparsetc.workflow._outputs import is_anndata

FITTED = ("label", "confidence", "given", "reached", "novelty")
OF_OTHER_TASKS = ("low", "high", "maybe")
CERTIFIED = ("accepted", "final_label", "label_source", "trusted")
NULLABLE = {pa.int64(): pd.Int64Dtype(), pa.bool_(): pd.BooleanDtype()}


@dataclass(frozen=True, eq=False)
class Tally:
    """Counts over the results of all rows."""

    per_class: Array
    unreached: int
    novel: int
    streamed: "Streamed | None" = None


@dataclass(frozen=True)
class Streamed:
    """`workers` is 0 without a cluster, and `seconds` leaves out the joining of the blocks."""

    rows: int
    blocks: int
    resumed: int
    workers: int
    seconds: float
    notes: list[str]  # on coding the first piece that needed any


@dataclass(frozen=True, eq=False)
class Results:
    """Every row's results, in order, as `tables` that begin with any identifiers."""

    tables: Iterable[pa.Table]
    tally: Tally

    def held(self) -> Self:
        """The same, as one table in memory."""
        return replace(self, tables=[pa.concat_tables(self.tables)])

    def write(self, path: str, data: Input) -> None:
        """An .h5ad output is a copy of the `data`, which has any shown columns already."""
        progress.report(f"writing {path}")
        with replacing(path):
            if not is_anndata(path):
                return write_tables(path, iter(self.tables))
            data.check_unchanged()
            whole = pa.concat_tables(self.tables)
            ours = *FITTED, *CERTIFIED, *(() if "novelty" in whole.column_names else OF_OTHER_TASKS)
            names = [name for name in whole.column_names[1:] if name in ours]
            write_anndata(path, str(data.path), {name: whole[name] for name in names})


def results_frame(table: pa.Table, keys: pd.Index) -> pd.DataFrame:
    """The table without its identifiers, indexed by key."""
    table = table.select(table.column_names[table.column_names.index("label") :])
    frame = table.to_pandas()
    if "given" in frame and table["given"].null_count:  # a gap must not make floats of classes
        frame["given"] = table["given"].to_pandas(types_mapper=NULLABLE.get)
    return frame.set_axis(keys.copy())


def new_rows_frame(table: pa.Table, data: Input) -> pd.DataFrame:
    name = None if table.column_names[0] == "label" else table.column_names[0]
    return results_frame(table, data.keys(name, table[name] if name else None, len(table)).index)


def with_ids(data: Rows, columns: dict[str, Cells]) -> dict[str, Cells]:
    """The `columns` of all rows, after any identifiers and before any columns to be shown."""
    table = _after_ids(data, columns, None)
    carried = {name: cells for name, cells in data.carried.items() if name != data.id_column}
    return with_own_columns(table, carried)


def with_own_columns(results: dict[str, Cells], own: dict[str, Cells]) -> dict[str, Cells]:
    """The results, and after them columns of the data, under names that are not ours."""
    return _beside(results, own, (*FITTED, *CERTIFIED, "row"))


def _after_ids(data: Rows, columns: dict[str, Cells], rows: Array | None) -> dict[str, Cells]:
    if data.ids is None or data.id_column is None:
        return columns
    name = "id" if data.id_column in (*columns, *CERTIFIED[1:]) else data.id_column
    return {name: data.ids if rows is None else taken(data.ids, rows), **columns}


def in_file(data: Rows, rows: Array) -> Array:
    return rows if data.file_rows is None else data.file_rows[rows]


def for_rows(data: Dataset, rows: Array, columns: dict[str, Cells]) -> dict[str, Cells]:
    """`columns` of chosen rows, between what finds those rows in their file and what they hold."""
    lines = {} if data.lines is None else {"line": data.lines[rows]}
    return with_shown(
        data, rows, _after_ids(data, {"row": in_file(data, rows), **lines, **columns}, rows)
    )


def with_shown(data: Dataset, rows: Array, columns: dict[str, Cells]) -> dict[str, Cells]:
    """`columns` of chosen rows, and then the data's own columns that are to be shown."""
    return _beside(columns, {name: taken(cells, rows) for name, cells in data.shown.items()}, ())


def _beside(
    ours: dict[str, Cells], theirs: dict[str, Cells], reserved: tuple[str, ...]
) -> dict[str, Cells]:
    in_use = set(map(folded, (*ours, *reserved)))
    return ours | {name + SUFFIX * (folded(name) in in_use): own for name, own in theirs.items()}
