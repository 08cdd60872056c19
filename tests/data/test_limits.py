"""Wide tables, long cells, and the sizes past which a file is refused."""

import gzip
import tracemalloc

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from sparsetc._runtime import memory
from sparsetc._runtime.errors import InputError
from sparsetc.data import _limits
from sparsetc.data._dataset import read_dataset
from sparsetc.data._limits import MOST_COLUMNS, MOST_ROW_BYTES
from sparsetc.data._settings import Settings

WORD = "w" * 2_000_000


@pytest.mark.parametrize(("delimiter", "mark"), [(",", "."), ("\t", "."), (";", ",")])
def test_a_wide_table_is_read_whole(read, delimiter, mark):
    X = np.random.default_rng(0).integers(-9999, 9999, (12, 1000)) / 100
    rows = [[f"g{column}" for column in range(1000)] + ["label"]]
    rows += [[*map(str, row), label] for row, label in zip(X.tolist(), "ab" * 6, strict=True)]
    content = "\n".join(map(delimiter.join, rows)).replace(".", mark)
    assert read(content).X.tolist() == X.tolist()
    rows[5][700] = "oops"
    with pytest.raises(InputError, match="line 6, column 'g700' is 'oops'"):
        read("\n".join(map(delimiter.join, rows)).replace(".", mark))


@pytest.mark.parametrize("start", ["", "x,label\n" + "1.5,a\n2.5,b\n" * 200], ids=["top", "below"])
def test_too_many_columns_are_refused(read, start):
    with pytest.raises(InputError, match=f"has {MOST_COLUMNS + 1:,} columns.*npy"):
        read(start + ("1," * MOST_COLUMNS + "a\n") * 2)


def test_parquet_has_the_same_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(_limits, "MOST_COLUMNS", 2)
    pq.write_table(pa.table({name: [1] for name in "abc"}), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="has 3 columns"):
        read_dataset(str(tmp_path / "t.parquet"), Settings())


def test_an_endless_row_is_refused_before_it_is_unpacked(read):
    n_bytes = 16 * MOST_ROW_BYTES
    content = gzip.compress(b"w" * (n_bytes // 1024)) * 1024
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="has a row of over 64 MB"):
            read(content)
        assert tracemalloc.get_traced_memory()[1] < n_bytes / 4
    finally:
        tracemalloc.stop()


def test_what_would_not_fit_once_unpacked_is_refused(read, tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 1e6)
    np.savez_compressed(tmp_path / "t.npz", X=np.zeros((1 << 18, 2)))
    pq.write_table(pa.table({"x": np.zeros(1 << 18)}), tmp_path / "t.parquet")
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(b"x,label\n" + b"1,a\n" * (1 << 18)))
    for name in ("t.npz", "t.parquet", "t.csv.gz"):
        with pytest.raises(MemoryError, match=f"reading .*{name}"):
            read_dataset(str(tmp_path / name), Settings())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"x,label\n1,a\n2,b\n{WORD},a\n3,b\n", "line 4, column 'x' is 'www.*www' in a column"),
        (f"x,label\n1,{WORD}\n2,\n", "only one class, 'www"),
        (f"x,{WORD}\n1,a\n2,b\n", "has no column 'label'"),
        (f"{WORD},label\n1,a\ninf,b\n", "is infinite"),
    ],
    ids=["number", "label", "header", "name"],
)
def test_a_long_word_is_shortened_in_a_message(read, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read(content)
    assert len(str(caught.value)) < 500
