"""Small files that unpack to gigabytes are refused at once, or that part of them is never read."""

import anndata
import h5py
import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from sparsetc import Labeler
from sparsetc.data import _cells
from sparsetc.data._cells import distinct, taken
from sparsetc.data._typed import typed_table
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import whole_reading
from tests.cli.test_anndata import save

N = 20_000
COLUMNS = {"x": np.arange(N) % 2 * 9 + np.linspace(0, 1, N), "label": ["a", "b"] + [None] * (N - 2)}
OPTIONS = {"label_column": "label", "max_memory": "1GB", "method": "global-linear"}
LONG = pa.DictionaryArray.from_arrays(np.zeros(N, np.int32), ["w" * 1_000_000])


@pytest.mark.parametrize("keeps_types", [True, False])
@pytest.mark.parametrize("nested", [True, False])
def test_a_string_that_parquet_stores_once(tmp_path, keeps_types, nested):
    notes = pa.ListArray.from_arrays(np.arange(N + 1), LONG) if nested else LONG
    pq.write_table(
        pa.table(COLUMNS | {"notes": notes}), path := tmp_path / "t", store_schema=keeps_types
    )
    with pytest.raises(MemoryError):
        Labeler(path, **OPTIONS).results()
    job = Labeler(path, ignore=["notes"], **OPTIONS)
    assert job.results()["label"].tolist() == ["a", "b"] * (N // 2)
    assert list(job.suggest(2, random=True)) == ["x", "label"]
    assert len(job.predict(path)) == N


def test_a_column_that_is_too_long_for_any_core_is_named(tmp_path):
    notes = pa.DictionaryArray.from_arrays(np.zeros(N, np.int32), ["w" * 100_000])
    pq.write_table(pa.table(COLUMNS | {"notes": notes}), tmp_path / "t")
    with pytest.raises(MemoryError, match="Column 'notes' takes 100,00"):
        Labeler(tmp_path / "t", **OPTIONS).results()


def test_a_string_that_parquet_stores_as_a_prefix(tmp_path):
    table = pa.table(COLUMNS | {"notes": pa.repeat("w" * 4000, N)})
    encoding = {"use_dictionary": False, "column_encoding": {"notes": "DELTA_BYTE_ARRAY"}}
    pq.write_table(table, tmp_path / "t", **encoding)
    assert whole_reading(DataFile(str(tmp_path / "t")))[0] > table.nbytes


def test_a_new_key_in_every_line_of_json(tmp_path):
    rows = pd.DataFrame(COLUMNS).assign(words=[{f"w{row}": 1} for row in range(N)])
    rows.to_json(path := tmp_path / "t.jsonl", orient="records", lines=True)
    with pytest.raises(MemoryError):
        Labeler(path, **OPTIONS)
    assert len(Labeler(path, ignore=["words"], **OPTIONS).results()) == N


def test_a_category_in_a_frame():
    frame = pd.DataFrame(COLUMNS).assign(notes=LONG.to_pandas())
    with pytest.raises(MemoryError):
        Labeler(frame, **OPTIONS)
    assert len(Labeler(frame, ignore=["notes"], **OPTIONS).results()) == N


def test_columns_that_are_not_needed_are_still_shown(tmp_path):
    frame = pd.DataFrame(COLUMNS)[:50].assign(notes=[f"note {row}" for row in range(50)])
    frame.to_parquet(tmp_path / "t.parquet")
    frame.index = frame.index.astype(str)
    save(anndata.AnnData(obs=frame, obsm={"X_pca": frame[["x"]].values}), tmp_path / "t.h5ad")
    for name, options in (("t.parquet", {"ignore": ["notes"]}), ("t.h5ad", {})):
        rows = Labeler(tmp_path / name, **options, **OPTIONS).suggest(3, random=True)
        assert rows["notes"].tolist() == [f"note {row}" for row in rows.index]


def test_a_stray_cell_in_a_sheet(tmp_path):
    book = openpyxl.Workbook()
    for row in [["x", "label"], [0, "a"], [9, "b"], [1, None]]:
        book.active.append(row)
    other = book.create_sheet("Other")
    other["A1"], other["XFD1048576"] = "notes", 1
    book.save(path := tmp_path / "book.xlsx")
    assert Labeler(path, **OPTIONS).results()["label"].tolist() == ["a", "b", "a"]
    with pytest.raises(MemoryError, match="sheet 'Other' reaches XFD1048576"):
        Labeler(path, sheet="Other", **OPTIONS)


def test_a_string_that_a_workbook_stores_once(tmp_path):
    with xlsxwriter.Workbook(path := tmp_path / "book.xlsx") as book:
        book.add_worksheet().write_column(0, 0, ["w" * 32_000] * 5000)
    with pytest.raises(MemoryError, match="whose sheet"):
        Labeler(path, **OPTIONS)


def test_a_huge_column_of_obs(tmp_path):
    obs = pd.DataFrame(COLUMNS, list(map(str, range(N)))).assign(notes=0)
    save(anndata.AnnData(obs=obs, obsm={"X_pca": obs[["x"]].values}), path := tmp_path / "t.h5ad")
    with h5py.File(path, "r+") as file:
        attributes = dict(file["obs/notes"].attrs)
        del file["obs/notes"]
        file["obs"].create_dataset("notes", (N,), "S1000000", chunks=(1,)).attrs.update(attributes)
    with pytest.raises(MemoryError, match="obs/notes is the largest"):
        Labeler(path, show=["notes"], **OPTIONS)
    Labeler(path, **OPTIONS).write(tmp_path / "out.h5ad")
    with h5py.File(tmp_path / "out.h5ad") as file:
        assert file["obs/notes"].dtype == "S1000000" and "sparsetc_label" in file["obs"]


@pytest.mark.parametrize("kind", [pa.large_string(), pa.dictionary(pa.int32(), pa.string())])
def test_strings_beyond_one_array_are_split(monkeypatch, kind):
    monkeypatch.setattr(_cells, "ARRAY_BYTES", 200)
    texts = [f"text {row % 60}" for row in range(100)]
    cells = typed_table(pa.table({"t": pa.array(texts, kind)}), "t", "").columns["t"]
    assert cells.to_pylist() == texts and max(each.nbytes for each in cells.chunks) <= 200
    for rows in (np.array([99, 3, 50, 3]), np.arange(10, 90), np.arange(0)):
        assert taken(cells, rows).to_pylist() == [texts[row] for row in rows]
    assert distinct(cells)[1].tolist() == [row % 60 for row in range(100)]
