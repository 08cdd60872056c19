"""Whatever a library writes reads back whole, and a damaged file gives our own error."""

import bz2
import csv
import gzip
import io
from contextlib import suppress

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file

from sparsetc._runtime.errors import InputError
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from tests.mutations import mutations

WORDS = st.text("ab1 ,;|#'\"\\\n\té猫", max_size=6).map(lambda text: f"a{text}z")
NUMBERS = st.floats(-1e12, 1e12) | st.integers(-(10**6), 10**6).map(float)


@st.composite
def tables(draw):
    """Columns of numbers, with the columns "key" and "label" anywhere among them."""
    n_rows = draw(st.integers(2, 8))

    def column(cells, unique=False, size=n_rows):
        return draw(st.lists(cells, min_size=size, max_size=size, unique=unique))

    names = draw(
        st.lists(st.sampled_from(["u", "2024", "a b", "x,y", "é;", 'in"']), min_size=1, unique=True)
    )
    columns = {name: column(NUMBERS) for name in names}
    columns["key"] = column(WORDS, unique=True)
    columns["label"] = draw(
        st.permutations(["one", "two", *column(WORDS | st.none(), size=n_rows - 2)])
    )
    return {name: columns[name] for name in draw(st.permutations(list(columns)))}


def by_csv(columns, path, delimiter, **dialect):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        writer = csv.writer(stream, delimiter=delimiter, **dialect)
        writer.writerows([columns, *zip(*columns.values(), strict=True)])


def polars_frame(columns):
    return pytest.importorskip("polars").DataFrame(columns)


WRITERS = {
    "csv": by_csv,
    "csv, quoted": lambda columns, path, sep: by_csv(columns, path, sep, quoting=csv.QUOTE_ALL),
    "pandas": lambda columns, path, sep: pd.DataFrame(columns).to_csv(path, sep=sep),
    "pandas, no index": lambda columns, path, sep: pd.DataFrame(columns).to_csv(
        path, sep=sep, index=False, na_rep="NA", compression="gzip", encoding="utf-16"
    ),
    "pandas, Parquet": lambda columns, path, _: pd.DataFrame(columns).to_parquet(path),
    "polars": lambda columns, path, sep: polars_frame(columns).write_csv(path, separator=sep),
    "polars, Parquet": lambda columns, path, _: polars_frame(columns).write_parquet(path),
}


@pytest.mark.slow
@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.filterwarnings("ignore:labels that differ only in case")
@settings(derandomize=True, deadline=None, max_examples=40)
@given(columns=tables(), delimiter=st.sampled_from(",;\t|"))
def test_a_written_table_reads_back_whole(tmp_path_factory, writer, columns, delimiter):
    path = tmp_path_factory.getbasetemp() / "written"
    WRITERS[writer](columns, path, delimiter)
    names = [name for name in columns if name not in ("key", "label")]
    data = read_dataset(str(path), Settings(label_column="label", id_column="key"))
    assert data.preprocessing.names() == names
    assert data.X.T.tolist() == [columns[name] for name in names]
    assert (data.ids.to_pylist(), data.y.tolist()) == (columns["key"], columns["label"])


def saved(save):
    save(stream := io.BytesIO())
    return stream.getvalue()


X = np.array([[1.5, 0, 2], [0, 3, 0], [4.25, 0, 1], [1, 1, 0]])
Y = np.array([0, -1, 2, 2])
FRAME = pd.DataFrame({"x": X[:, 0], "city": ["Köln", 'a,"b"', "Köln", "c\nd"], "label": Y})
CSV = FRAME.to_csv().encode()
OWN_LABELS = {
    "csv": CSV,
    "spaces": FRAME.to_csv(sep=" ", index=False).encode(),
    "utf-16": FRAME.to_csv(sep=";", decimal=",").encode("utf-16"),
    "gzip": gzip.compress(CSV, mtime=0),
    "bzip2": bz2.compress(CSV),
    "parquet": FRAME.assign(vector=list(X)).to_parquet(),
    "npz": saved(lambda stream: np.savez_compressed(stream, X=X, label=Y)),
    "libsvm": saved(lambda stream: dump_svmlight_file(X, Y, stream)),
}
NPY = saved(lambda stream: np.save(stream, X))
LINES = b"label\na\n\nb\nb\n"
PAIRS = {
    "npy": (NPY, saved(lambda stream: np.save(stream, Y.astype(str)))),
    "sparse": (saved(lambda stream: sp.save_npz(stream, sp.csr_array(X), compressed=False)), LINES),
    "matched": (NPY, b"row,label\n3,a\n0,b\n"),
}


def check_result_or_refusal(path, settings):
    with suppress(InputError, MemoryError):
        data = read_dataset(str(path), settings)
        assert data.X.shape[0] == len(data.y)
        assert np.isfinite(data.X.data if sp.issparse(data.X) else data.X).all()


@pytest.mark.parametrize("name", OWN_LABELS)
@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_damaged_data_is_read_or_refused(tmp_path_factory, name, source):
    path = tmp_path_factory.getbasetemp() / "damaged"
    path.write_bytes(source.draw(mutations(OWN_LABELS[name])))
    check_result_or_refusal(path, Settings(label_column="label", scale="auto"))


@pytest.mark.parametrize("name", PAIRS)
@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.data())
def test_a_damaged_array_or_file_of_labels_is_read_or_refused(tmp_path_factory, name, source):
    paths = [tmp_path_factory.getbasetemp() / part for part in ("rows", "labels")]
    damaged = source.draw(st.sampled_from(paths))
    for path, content in zip(paths, PAIRS[name], strict=True):
        path.write_bytes(source.draw(mutations(content)) if path == damaged else content)
    check_result_or_refusal(paths[0], Settings(labels=[str(paths[1])]))
