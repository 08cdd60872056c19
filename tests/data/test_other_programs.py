"""Parquet folders, JSON lines, workbooks and vectors in cells, as other programs write them."""

import datetime
import gzip
import json

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc._runtime.errors import InputError
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from sparsetc.data._table import Table
from sparsetc.data.columns._vector_cells import spelt_vectors
from tests.data.conftest import read_new_rows

N = 36
X = np.random.default_rng(0).normal(size=(N, 3)).round(5)
Y = [None if row % 3 or row < 9 else "ab"[row % 2] for row in range(N)]
FRAME = pd.DataFrame(X, columns=["u", "v", "w"]).assign(name=[f"n{i}" for i in range(N)], label=Y)
SETTINGS = {"label_column": "label", "id_column": "name"}


def read(path, **settings):
    return read_dataset(str(path), Settings(**SETTINGS | settings))


def assert_clean(data):
    np.testing.assert_allclose(data.X, X, atol=1e-6)
    assert data.y.tolist() == Y and data.ids.to_pylist() == FRAME["name"].tolist()


def save_as_spark(folder):
    folder.mkdir()
    for part in range(12):  # the first parts have no label, and so a column of the type null
        rows = FRAME[3 * part : 3 * part + 3].to_dict("records")
        rows = [row | {"label": row["label"] if pd.notna(row["label"]) else None} for row in rows]
        pq.write_table(pa.Table.from_pylist(rows), folder / f"part-{part}.snappy.parquet")
    pq.write_table(pa.table({"u": pa.array([], pa.string())}), folder / "part-12.snappy.parquet")
    (folder / "_SUCCESS").touch()
    (folder / ".part-0.snappy.parquet.crc").write_bytes(b"crc")


def save_with_dask(folder):
    import dask.dataframe as dd

    dd.from_pandas(FRAME, npartitions=12).to_parquet(folder, write_metadata_file=True)


@pytest.mark.parametrize("save", [save_as_spark, save_with_dask])
def test_a_folder_of_parts_is_one_table_in_the_order_of_their_numbers(tmp_path, save):
    save(tmp_path / "parts.parquet")
    assert_clean(read(tmp_path / "parts.parquet"))


@pytest.mark.parametrize(
    "save",
    [
        lambda path: pq.write_to_dataset(pa.table(FRAME), path, ["label"]),
        lambda path: pl.DataFrame(pa.table(FRAME)).write_parquet(path, partition_by="label"),
    ],
)
def test_a_partition_s_key_is_a_column_and_labels_in_order_are_refused(tmp_path, write, save):
    save(tmp_path / "parts")
    data = read(tmp_path / "parts")
    rows = [int(name[1:]) for name in data.ids.to_pylist()]
    np.testing.assert_array_equal(data.X, X[rows])
    assert data.y.tolist() == [Y[row] for row in rows] and "original order" in data.notes[0]
    with pytest.raises(InputError, match="has reordered its rows"):
        read(tmp_path / "parts", labels=[write("a\nb\n" * (N // 2), "labels.txt")])


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda path: (path / "_delta_log").mkdir(), "Delta Lake table"),
        (lambda path: (path / "README").write_text("hello"), "'README' in it is not Parquet"),
        (lambda path: (path / "part-3.snappy.parquet").write_bytes(b"PAR1\x15"), "part-3.*damaged"),
        (lambda path: pq.write_table(pa.table({"u": ["x"]}), path / "z"), "columns disagree"),
        (lambda path: pq.write_table(pa.table({"u": [np.inf]}), path / "z"), "row 36, column 'u'"),
        (lambda path: [each.unlink() for each in path.glob("part*")], "without Parquet files"),
    ],
)
def test_a_faulty_folder_is_refused_with_the_cause(tmp_path, spoil, message):
    save_as_spark(tmp_path / "parts")
    spoil(tmp_path / "parts")
    with pytest.raises(InputError, match=message):
        read(tmp_path / "parts")


def sparse_objects():
    rows = ({key: v for key, v in row.items() if pd.notna(v)} for row in FRAME.to_dict("records"))
    return "\ufeff" + "\r\n\r\n".join(map(json.dumps, rows))


@pytest.mark.parametrize(
    "content",
    [
        FRAME.to_json(orient="records", lines=True),
        pl.DataFrame(pa.table(FRAME)).write_ndjson(),
        sparse_objects(),
        sparse_objects().encode("utf-16-le"),
        gzip.compress(sparse_objects().encode()),
    ],
    ids=["pandas", "polars", "keys-left-out", "utf-16", "gzip"],
)
def test_json_lines_read_as_a_table(write, content):
    assert_clean(read(write(content)))


def test_json_lines_may_nest_and_hold_vectors_and_serve_as_labels(write):
    rows = [{"meta": {"name": f"n{i}"}, "vector": x.tolist()} for i, x in enumerate(X)]
    labels = [{"meta.name": f"n{i}", "label": y} for i, y in enumerate(Y) if y][::-1]
    data, file = (write("\n".join(map(json.dumps, r)), n) for r, n in ((rows, "d"), (labels, "l")))
    assert_clean(read(data, id_column="meta.name", label_column=None, labels=[file]))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"label": 1}\n\n{"label": 2}\n{"label": "a"}\n', "line 4 .*give each key one type"),
        ('{"label": 1}\n{"label": 2}\n{"label": }\n', "line 3 is not a row of JSON"),
        (FRAME.to_json(), "one JSON document"),
        (FRAME.to_json(orient="records", indent=1), "one JSON document"),
    ],
)
def test_other_json_is_refused_with_the_cause(write, content, message):
    with pytest.raises(InputError, match=message):
        read(write(content))


def test_a_workbook_reads_as_the_clean_table_wherever_it_stands(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        pd.DataFrame({"About": ["Exported for you"]}).to_excel(book, sheet_name="Notes")
        FRAME.to_excel(book, sheet_name="Data", startrow=3, startcol=1, index=False)
        book.sheets["Data"]["B2"] = "Measurements; spring, 2024"
    data = read(path)
    assert_clean(data)
    assert data.lines[0] == 5 and data.format == "Excel, sheet 'Data'"


def test_of_two_sheets_with_the_columns_one_must_be_named(tmp_path):
    path = tmp_path / "book.xlsx"
    with pd.ExcelWriter(path, engine="openpyxl") as book:
        FRAME[::-1].to_excel(book, sheet_name="Old")
        FRAME.to_excel(book, sheet_name="New")
    with pytest.raises(InputError, match="sheets 'Old', 'New'; name the data's with --sheet"):
        read(path)
    assert_clean(read(path, sheet="new"))


def test_a_workbook_s_whole_numbers_dates_and_errors_read_as_in_csv(tmp_path, write):
    book = openpyxl.Workbook()
    book.active.append(["name", "day", "x", "label"])
    for row in range(12):
        book.active.append([1000 + row, datetime.date(2024, 1, 1 + row), row / 7, row % 2])
    book.active["C4"] = "#DIV/0!"
    book.save(tmp_path / "book.xlsx")
    data = read(tmp_path / "book.xlsx", has_views=True)
    assert data.n_imputed == 1 and data.preprocessing.columns[0].span == [19_723, 19_734]
    assert data.ids[0].as_py() == "1000" and data.y[:2].tolist() == [0, 1]
    assert data.X[1, -1] == pytest.approx(1 / 7, rel=1e-14)


def test_labels_may_be_filled_in_in_a_workbook(tmp_path, write):
    FRAME[["name", "label"]].dropna()[::-1].to_excel(tmp_path / "labels.xlsx", index=False)
    data = write(FRAME.drop(columns="label").to_csv(index=False))
    assert_clean(read(data, label_column=None, labels=[str(tmp_path / "labels.xlsx")]))


SPELLINGS = {
    "list": lambda x: x.tolist(),
    "array": lambda x: x,
    "scalars": lambda x: list(x.astype(np.float32)),
    "tuple": lambda x: tuple(x.tolist()),
    "repr": lambda x: repr(x.astype(np.float32)),
    "postgres": lambda x: "{" + ",".join(map(str, x)) + "}",
    "tensor": lambda x: f"tensor({x.tolist()}, device='cuda:0')",
}


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("spell", SPELLINGS.values(), ids=SPELLINGS)
def test_vectors_in_cells_are_features_and_are_not_scaled(write, spell, separator):
    wide = np.tile(X, 20)  # NumPy breaks such a vector into lines
    frame = FRAME[["name", "label"]].assign(embedding=[spell(x) for x in wide])
    path = write(frame.to_csv(sep=separator, index=False))
    data = read(path, scale="auto")
    np.testing.assert_allclose(data.X, wide, atol=1e-6)
    np.testing.assert_array_equal(read_new_rows(path, data.preprocessing, Settings()).X, data.X)


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        (np.arange(2000.0), "line 7, .* printed with '...'"),
        ([1.0, 2.0], "line 7, .* has 2 numbers, and not 3"),
        (None, "line 7, .* has 0 numbers"),
        ("[1.0, 2.0, oops]", "line 7, .* in a column of vectors"),
        ([1.0, np.nan, 2.0], "line 7, .* missing value"),
    ],
)
def test_a_faulty_vector_is_named(write, cell, message):
    cells = [cell if row == 5 else x.tolist() for row, x in enumerate(X)]
    with pytest.raises(InputError, match=message):
        read(write(FRAME[["name", "label"]].assign(embedding=cells).to_csv(index=False)))


def test_ranges_stay_categories(write):
    data = read(write(FRAME.assign(age=["[0, 10]", "[10, 20]"] * (N // 2)).to_csv(index=False)))
    assert data.preprocessing.columns[-1].categories == ["[0, 10]", "[10, 20]"]


@given(st.lists(st.floats(allow_nan=False), min_size=2))
def test_any_list_of_floats_is_read_back_exactly(values):
    table = Table("t", "", {"v": pa.chunked_array([[str(values)]])}, 1)
    assert spelt_vectors(table, "v")[0].as_py() == values


def test_a_few_whole_numbers_get_a_hint_until_they_are_settled(write):
    rows = np.arange(N)
    path = write(FRAME.assign(region=rows % 4, flag=rows % 2, step=rows % 3 / 2).to_csv())
    (note,) = read(path).notes
    assert "values: 'region';" in note and "--categorical" in note
    assert read(path, numeric=["region"]).notes == read(path, categorical=["region"]).notes == []
