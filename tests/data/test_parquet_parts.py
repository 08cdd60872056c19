"""Parts that were written one at a time, each with its own types and name."""

import io
import uuid

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse as sp

from sparsetc import Labeler
from sparsetc._runtime.errors import InputError
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import read_whole
from tests.data.test_other_programs import FRAME, N, assert_clean, read

UUIDS = [uuid.UUID(int=(2**128 - 1) // divisor) for divisor in (7, 11, 13)]


def save_parts(folder, names):
    for name, start in zip(names, range(0, N, N // 3), strict=True):
        FRAME[start : start + N // 3].to_parquet(folder / f"{name}.parquet", index=False)


def test_chunks_without_a_label_have_floats(tmp_path):
    for number, chunk in enumerate(pd.read_csv(io.StringIO(FRAME.to_csv()), chunksize=4)):
        chunk.to_parquet(tmp_path / f"{number}.parquet")
    assert_clean(read(tmp_path))


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([[2**53 + 1], [3.0, np.nan]], [2**53 + 1, 3, None]),
        ([[2**53 + 1], [0.5]], ["9007199254740993", "0.5"]),
        ([[1], pa.array([2**63], pa.uint64())], [1, 2**63]),
        ([[-1], pa.array([2**63], pa.uint64())], ["-1", str(2**63)]),
        ([[1], [2.0, np.nan], ["other"]], ["1", "2", None, "other"]),
        ([[np.nan], [True]], [None, True]),
        ([[1], [0.5]], [1.0, 0.5]),
    ],
)
def test_no_value_changes_in_the_common_type(tmp_path, parts, expected):
    for number, cells in enumerate(parts):
        pq.write_table(pa.table({"key": cells}), tmp_path / f"{number}.parquet")
    assert repr(read_whole(DataFile(str(tmp_path))).typed["key"].to_pylist()) == repr(expected)


@pytest.mark.parametrize(
    "names",
    [
        [f"{each.hex}-0" for each in UUIDS],
        [f"data_{each}" for each in UUIDS],
        [f"part-0000{part}-{UUIDS[job]}-c000" for job, part in ((0, 0), (0, 1), (1, 0))],
    ],
    ids=["pyarrow", "duckdb", "spark, appended"],
)
def test_random_names_give_no_order(tmp_path, names):
    save_parts(tmp_path, names)
    with pytest.raises(InputError, match="has reordered its rows"):
        Labeler(tmp_path, labels=np.arange(N) % 2, ignore=["name", "label"])
    with pytest.raises(InputError, match="lost the order of its rows"):
        Labeler(tmp_path, label_column="label", edges=sp.eye_array(N, k=1))
    assert "random names" in read(tmp_path).notes[0]


@pytest.mark.parametrize(
    "names",
    [
        [f"{UUIDS[0].hex}-{part}" for part in range(3)],
        [f"part-0000{part}-{UUIDS[0]}-c000" for part in range(3)],
        [f"train-0000{part}-of-00003-{UUIDS[part].hex[:16]}" for part in range(3)],
        ["20240101", "20240102", "20240110"],
    ],
    ids=["pyarrow, once", "spark", "hugging face", "dates"],
)
def test_numbered_names_keep_the_order(tmp_path, names):
    save_parts(tmp_path, names)
    assert_clean(data := read(tmp_path))
    assert data.notes == []


def test_the_order_of_other_names_is_told(tmp_path):
    save_parts(tmp_path, ["jan", "feb", "mar"])
    assert "'feb.parquet', 'jan.parquet', 'mar.parquet'" in read(tmp_path).notes[0]


def test_a_range_index_names_the_rows_of_the_data_the_labels_and_new_rows(tmp_path):
    frame = FRAME.drop(columns="name").set_axis(pd.RangeIndex(500, 500 + N, name="key"))
    frame.drop(columns="label").to_parquet(data := tmp_path / "data.parquet")
    frame[["label"]][::-1].to_parquet(labels := tmp_path / "labels.parquet")
    job = Labeler(data, id_column="key", labels=labels, method="global-linear")
    assert job.results()["given"].dropna().to_dict() == frame["label"].dropna().to_dict()
    assert job.predict(data).index.tolist() == list(frame.index)


def test_a_folder_of_other_files_is_not_told_to_move_them(tmp_path):
    FRAME.to_csv(tmp_path / "a.csv")
    with pytest.raises(InputError, match="without Parquet files"):
        read(tmp_path)
