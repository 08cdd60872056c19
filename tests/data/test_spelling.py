"""Whatever identifiers and classes go in, in any format, the same come out, in any format."""

import csv
import json
from decimal import Decimal

import anndata
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sparsetc import Labeler
from sparsetc.data._cells import as_spelt_now
from sparsetc.data._output import write_tables
from sparsetc.data._settings import Settings
from sparsetc.data.columns._kinds import CategoryColumn
from sparsetc.data.columns._preprocessing import Preprocessing
from tests.cli.test_anndata import save
from tests.data.conftest import read_new_rows

N = 12
X = np.arange(N) % 2 * 10 + np.linspace(0, 1, N)
KINDS = {
    "whole": st.integers(0, 2**63 - 1) | st.integers(2**53, 2**53 + 99),
    "unsigned": st.integers(2**63, 2**64 - 1),
    "huge": st.integers(2**64, 10**30),
    "whole floats": st.integers(10**10, 10**15 - 1).map(float),
    "floats": st.integers(0, 10**13).map(lambda number: number + 0.5),
    "decimals": st.integers(0, 20).map(lambda number: Decimal(number).scaleb(-9)),
    "dates": st.dates().map(str),
    "times": st.datetimes().map(lambda time: f"{time.replace(microsecond=0).isoformat()}Z"),
    "codes": st.from_regex(r"\A(00[0-9]{1,3}|[1-9]E[1-9]|[0-9]{20}|é[a-c],[0-9])\Z"),
}


def spelt(value):
    if isinstance(value, Decimal):
        return f"{value:f}"
    return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)


def as_csv(columns, path):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        cells = ([v if v is None else spelt(v) for v in each] for each in columns.values())
        csv.writer(stream).writerows([columns, *zip(*cells, strict=True)])


def records(columns):
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def as_json_lines(columns, path):
    path.write_text("\n".join(json.dumps(row, default=spelt) for row in records(columns)))


def arrow(columns):
    kind = pa.uint64() if type(columns["key"][0]) is int else None
    return pa.table({n: pa.array(v, None if n == "x" else kind) for n, v in columns.items()})


def as_workbook(columns, path):
    book = openpyxl.Workbook()
    for row in [list(columns), *zip(*columns.values(), strict=True)]:
        book.active.append([v if isinstance(v, float | None) else spelt(v) for v in row])
    book.save(path)


def as_npz(columns, path):
    labels = ["" if each is None else spelt(each) for each in columns["label"]]
    keys = np.array(columns["key"])
    keys = np.array(list(map(spelt, keys))) if keys.dtype == object else keys
    with open(path, "wb") as stream:
        np.savez(stream, X=X[:, None], key=keys, label=labels)


def as_h5ad(columns, path):
    labels = [each if isinstance(each, float | None) else spelt(each) for each in columns["label"]]
    index = pd.Index(map(spelt, columns["key"]), name="key")
    obs = pd.DataFrame({"label": pd.Categorical(labels)}, index)
    save(anndata.AnnData(obs=obs, obsm={"X_pca": X[:, None]}), path)


# Each writes the file, or returns the data.
INPUTS = {
    "csv": as_csv,
    "jsonl": as_json_lines,
    "parquet": lambda columns, path: pq.write_table(arrow(columns), path),
    "xlsx": as_workbook,
    "npz": as_npz,
    "h5ad": as_h5ad,
    "pandas": lambda columns, _: pd.DataFrame(columns, dtype=object),
    "polars": lambda columns, _: pl.from_arrow(arrow(columns)),
    "records": lambda columns, _: records(columns),
}


def from_csv(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


def from_workbook(path):
    names, *rows = openpyxl.load_workbook(path).active.values
    return [dict(zip(names, row, strict=True)) for row in rows]


OUTPUTS = {
    "csv": from_csv,
    "parquet": lambda path: pq.read_table(path).to_pylist(),
    "xlsx": from_workbook,
}


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=2, phases=[Phase.generate])
@given(st.data())
def test_every_pair_of_formats(tmp_path_factory, kind, source):
    keys = source.draw(st.lists(KINDS[kind], min_size=N, max_size=N, unique=True))
    labels = keys[:2] * 2 + [None] * (N - 4)
    folder, columns = (
        tmp_path_factory.mktemp("pairs"),
        {"key": keys, "x": X.tolist(), "label": labels},
    )
    for name, make in INPUTS.items():
        if kind == "huge" and name in ("parquet", "polars"):
            continue  # they have no such type
        data = make(columns, path := folder / f"data.{name}")
        options = {"label_column": "label", "id_column": "key", "method": "global-linear"}
        job = Labeler(path if data is None else data, **options)
        job.write(folder / "out.csv")
        job.write(folder / "out.parquet")
        write_tables(str(folder / "out.xlsx"), iter([pq.read_table(folder / "out.parquet")]))
        for ending, read in OUTPUTS.items():
            rows = read(folder / f"out.{ending}")
            assert [spelt(row["key"]) for row in rows] == list(map(spelt, keys)), (name, ending)
            found = [spelt(row["label"]) for row in rows]
            expected = list(map(spelt, keys[:2])) * (N // 2)
            assert found == expected, (name, ending)


def test_a_decimal_zero_is_the_class_zero(tmp_path):
    labels = pa.array([Decimal(0), Decimal(1)] * 2 + [None] * (N - 4), pa.decimal128(38, 18))
    job = Labeler(pa.table({"x": X, "y": labels}), label_column="y", method="global-linear")
    assert job.results()["label"].tolist() == [0, 1] * (N // 2)


def test_what_an_earlier_release_respelled_is_still_found():
    saved = [
        "1.2345678901e+10",
        "0E-18",
        "1990-01-05 00:00:00",
        "1990-01-05 09:00:00",
        "7",
        "1e+11",
    ]
    texts = ["12345678901", f"{0:.18f}", "1990-01-05", "1990-01-05T10:00:00+01:00", "007"]
    assert as_spelt_now(saved, texts) == [*texts[:4], "7", "1e+11"]


def test_a_model_keeps_the_categories_that_an_earlier_release_respelled(write):
    rows = [{"day": day} for day in ("1990-01-06", "1990-01-05")]
    steps = Preprocessing(
        2, [CategoryColumn("day", ["1990-01-05 00:00:00", "1990-01-06 00:00:00"])]
    )
    new = read_new_rows(write("\n".join(map(json.dumps, rows))), steps, Settings())
    assert new.X.tolist() == [[0, 1], [1, 0]]
