"""Labels and identifiers from Parquet and NumPy keep their value and spelling."""

import csv
import datetime
import uuid
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparsetc.data._dataset import read_dataset
from sparsetc.data._output import write_table
from sparsetc.data._settings import Settings
from tests.data.conftest import read_new_rows

UUIDS = [uuid.UUID(int=(2**128 - 1) // divisor) for divisor in (7, 11, 13, 19)]
DAYS = [datetime.date(2024, 1, day) for day in (1, 2, 3, 4)]


@pytest.fixture
def read_parquet(tmp_path):
    def read(columns, **settings):
        columns = {"x": [0.5, 1.5, 2.5, 3.5], "label": ["a", None, "b", None], **columns}
        pq.write_table(pa.table(columns), tmp_path / "t.parquet")
        settings.setdefault("label_column", "label")
        return read_dataset(str(tmp_path / "t.parquet"), Settings(**settings))

    return read


@pytest.mark.parametrize("encode", [pa.array, lambda values: pa.array(values).dictionary_encode()])
@pytest.mark.parametrize(
    "labels",
    [
        ["NA", "EU", None, "AS"],
        ["?", "null", None, "nan"],
        ["1", "1.0", None, "01"],
        ["-1", "0", None, "1"],
        [-1, 0, None, 2],
        [2**53, 2**53 + 1, None, 0],
        [0.5, 1.0, None, 1e-7],
        [True, False, None, True],
    ],
    ids=repr,
)
def test_only_a_null_is_unlabelled(read_parquet, labels, encode):
    assert repr(read_parquet({"label": encode(labels)}).y.tolist()) == repr(labels)


def test_without_nulls_na_is_a_class_unless_it_is_named(read_parquet):
    column = {"label": ["NA", "EU", "NA", "AS"]}
    with pytest.warns(UserWarning, match="'NA' .* is read as a class.*--unlabeled"):
        assert read_parquet(column).y.tolist() == column["label"]
    assert read_parquet(column, unlabeled="NA").y.tolist() == [None, "EU", None, "AS"]


def test_na_is_a_category_of_a_feature(read_parquet, write):
    data = read_parquet({"region": ["NA", "EU", "NA", "EU"]})
    assert data.X[:, 1:].tolist() == [[0, 1], [1, 0], [0, 1], [1, 0]]
    new = read_new_rows(write("x,region\n2,NA\n"), data.preprocessing, Settings())
    assert new.X.tolist() == [[2, 0, 1]]


IDENTIFIERS = {
    "uuid": (pa.array([each.bytes for each in UUIDS], pa.binary(16)), list(map(str, UUIDS))),
    "large": (pa.array([2**64 - 1, 2**53 + 1, 0, 1], pa.uint64()), None),
    "padded": (pa.array(["007", " 7", "NA", "7.0"]), None),
    "decimal": (pa.array(map(Decimal, ["1.10", "2.00", "3.25", "4.00"])), None),
    "date": (pa.array(DAYS), None),
    "bytes": (pa.array([b"p", b"a,b", b'"', b"\xff"]), ["p", "a,b", '"', "ff"]),
}
if hasattr(pa, "uuid"):
    storage, texts = IDENTIFIERS["uuid"]
    IDENTIFIERS["marked uuid"] = (pa.ExtensionArray.from_storage(pa.uuid(), storage), texts)


@pytest.mark.parametrize("name", IDENTIFIERS)
def test_identifiers_are_written_as_they_came_and_match_their_text(read_parquet, tmp_path, name):
    cells, texts = IDENTIFIERS[name]
    data = read_parquet({"key": cells}, id_column="key")
    for output in ("out.csv", "out.parquet"):
        write_table(str(tmp_path / output), {"key": data.ids, "label": data.y})
    assert pq.read_table(tmp_path / "out.parquet")["key"].to_pylist() == cells.to_pylist()
    with open(tmp_path / "out.csv", newline="") as stream:
        written = [row["key"] for row in csv.DictReader(stream)]
    assert written == (texts or list(map(str, cells.to_pylist())))

    labels = [str(tmp_path / "out.csv")]
    again = read_parquet(
        {"key": cells}, id_column="key", label_column=None, labels=labels, ignore=["label"]
    )
    assert again.y.tolist() == data.y.tolist()


def test_a_uuid_column_that_is_not_named_is_left_out(read_parquet):
    with pytest.warns(UserWarning, match="'id' looks like an identifier"):
        assert read_parquet({"id": IDENTIFIERS["uuid"][0]}).X.shape == (4, 1)


def test_npz_ignores_an_object_array_and_guards_its_bytes(tmp_path):
    arrays = {"X": np.eye(3), "y": [b"NA", b"", b"=EU"], "key": [b"=1+1", b"a,b", b"a\0b"]}
    np.savez(tmp_path / "all.npz", **arrays, notes=np.array([{}, None], object))
    data = read_dataset(str(tmp_path / "all.npz"), Settings(label_column="y", id_column="key"))
    write_table(str(tmp_path / "out.csv"), {"key": data.ids, "label": data.y})
    with open(tmp_path / "out.csv", newline="") as stream:
        assert list(csv.reader(stream))[1:] == [["'=1+1", "NA"], ["a,b", ""], ["a\0b", "'=EU"]]
