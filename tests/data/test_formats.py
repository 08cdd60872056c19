import gzip
import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.matrix import is_mapped
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from tests.data.conftest import read_new_rows

X = np.array([[1.5, 0, 0, 2], [0, 0, 3, 0], [0, 4.25, 0, 1]])
Y = [0, None, 2]


@pytest.fixture
def load(tmp_path):
    np.save(tmp_path / "y.npy", [0, -1, 2])

    def load(name, **settings):
        if "label_column" not in settings:
            settings.setdefault("labels", [str(tmp_path / "y.npy")])
        return read_dataset(str(tmp_path / name), Settings(**settings))

    return load


def dense(matrix):
    return matrix.toarray() if sp.issparse(matrix) else matrix


SAVERS = {
    "x.npy": np.save,
    "images.npy": lambda path, X: np.save(path, X.reshape(3, 2, 2)),
    "fortran.npy": lambda path, X: np.save(path, np.asfortranarray(X, ">f4")),
    "x.npz": np.savez_compressed,
    "csr.npz": lambda path, X: sp.save_npz(path, sp.csr_matrix(X)),
    "coo.npz": lambda path, X: sp.save_npz(path, sp.coo_array(X)),
    "x.txt": np.savetxt,
    "x.csv.gz": lambda path, X: np.savetxt(path, X, delimiter=",", header="a,b,c,d"),
    "frame.csv": lambda path, X: pd.DataFrame(X).to_csv(path),
    "x.parquet": lambda path, X: pd.DataFrame(X, [7, 2, 5], list("abcd")).to_parquet(path),
    "lists.parquet": lambda path, X: pd.DataFrame({"vector": list(X)}).to_parquet(path),
    "zero.svm": lambda path, X: dump_svmlight_file(X, [0, 0, 0], str(path), comment="mine"),
    "one.txt": lambda path, X: dump_svmlight_file(X, [0, 0, 0], str(path), zero_based=False),
}


@pytest.mark.parametrize("name", SAVERS)
def test_each_format_gives_the_same_rows(tmp_path, load, name):
    SAVERS[name](tmp_path / name, X)
    data = load(name)
    assert (dense(data.X).tolist(), data.y.tolist()) == (X.tolist(), Y)
    assert sp.issparse(data.X) == (name in ("csr.npz", "coo.npz", "zero.svm", "one.txt"))

    is_table = name in ("x.txt", "x.csv.gz", "frame.csv", "x.parquet")
    assert np.array_equal(dense(load(name, scale="auto").X), X) != is_table
    scaled = load(name, scale="standard")
    np.testing.assert_allclose(dense(scaled.X).std(axis=0), 1, rtol=1e-6)
    again = read_new_rows(str(tmp_path / name), scaled.preprocessing, Settings())
    np.testing.assert_array_equal(dense(again.X), dense(scaled.X))


@pytest.mark.parametrize("name", ["x.npy", "csr.npz", "lists.parquet", "one.txt"])
def test_gaps_in_vectors_are_named_or_imputed(tmp_path, load, name):
    if name == "one.txt":
        (tmp_path / name).write_text("0 1:1.5 4:2\n0 3:3 4:nan\n0 2:4.25 4:1\n")
    else:
        SAVERS[name](tmp_path / name, np.where([[0] * 4, [0, 0, 0, 1], [0] * 4], np.nan, X))
    before = (tmp_path / name).read_bytes()
    with pytest.raises(InputError, match=r"row 1, column (3|'vector').*--impute"):
        load(name)
    data = load(name, impute=True)
    assert data.X[1, 3] == (0 if sp.issparse(data.X) else 1.5)
    assert (tmp_path / name).read_bytes() == before


@pytest.mark.parametrize("dtype", ["float64", "float16", "int8", "uint8"])
@pytest.mark.parametrize("shape", [(3, 4), (3, 2, 2)])
def test_npy_stays_on_disk(tmp_path, load, dtype, shape):
    np.save(tmp_path / "x.npy", X.astype(dtype).reshape(shape))
    data = load("x.npy", scale="auto", impute=True)
    again = read_new_rows(str(tmp_path / "x.npy"), data.preprocessing, Settings())
    assert all(is_mapped(rows) and rows.dtype == dtype for rows in (data.X, again.X))


def test_filling_gaps_keeps_a_narrow_type(tmp_path, load):
    np.save(tmp_path / "x.npy", np.array([[6e4], [np.nan], [5e4]], np.float16))
    filled = load("x.npy", impute=True).X
    assert filled.dtype == np.float16
    assert filled[1, 0] == pytest.approx(5.5e4, rel=1e-3)


def test_a_model_of_unnamed_columns_takes_a_table_by_position(tmp_path, load, write):
    np.save(tmp_path / "x.npy", X)
    steps = load("x.npy").preprocessing
    for name in ("frame.csv", "lists.parquet"):
        SAVERS[name](tmp_path / name, X)
        assert read_new_rows(str(tmp_path / name), steps, Settings()).X.tolist() == X.tolist()
    path = write("key,a,b,c,d\np,1,2,3,4\n")
    assert read_new_rows(path, steps, Settings(id_column="key")).X.tolist() == [[1, 2, 3, 4]]
    with pytest.raises(InputError, match="fitted on 4 columns without names"):
        read_new_rows(path, steps, Settings())


def test_npz_may_hold_labels_and_identifiers(tmp_path, load):
    np.savez(tmp_path / "all.npz", X=X, y=[0, -1, 2], names=["p", "q", "r"])
    data = load("all.npz", label_column="y", id_column="names")
    assert (data.y.tolist(), data.ids.to_pylist()) == (Y, ["p", "q", "r"])


def test_libsvm_brings_its_labels_and_new_files_keep_its_columns(write):
    data = read_dataset(write(gzip.compress(b"+1 1:2\n 3:1\n-1\n? 2:5 # why\r\n")), Settings())
    assert data.y.tolist() == [1, None, -1, None]
    assert data.X.toarray().tolist() == [[2, 0, 0], [0, 0, 1], [0, 0, 0], [0, 5, 0]]
    steps = data.preprocessing
    assert read_new_rows(write("0 2:7\n"), steps, Settings()).X.toarray().tolist() == [[0, 7, 0]]
    with pytest.warns(UserWarning, match="outside the indices 1 to 3"):
        assert read_new_rows(write("0 2:7 9:1\n"), steps, Settings()).X.shape == (1, 3)
    with pytest.raises(InputError, match="line 3 is not LIBSVM"):
        read_dataset(write("1 1:2\n0 2:1\n1 1:x\n0 1:1\n"), Settings())


def test_parquet_reads_as_the_same_table_in_csv(tmp_path, load):
    frame = pd.DataFrame(
        {
            "n": pd.array([1, None, 7], "Int64"),
            "flag": [True, False, True],
            "city": pd.Categorical(["Oslo", None, "Rome"]),
            "label": pd.Categorical(["a", None, "b"]),
        }
    )
    frame.to_parquet(tmp_path / "t.parquet")
    frame.to_csv(tmp_path / "t.csv")
    first, second = (
        load(name, label_column="label", impute=True) for name in ("t.parquet", "t.csv")
    )
    assert first.X.shape == (3, 6)
    assert (first.X.tolist(), first.y.tolist()) == (second.X.tolist(), second.y.tolist())


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "csr.npz", "x.parquet", "x.csv.gz"])
def test_a_file_cut_anywhere_is_refused_by_name(tmp_path, load, name):
    SAVERS[name](tmp_path / name, X)
    whole = (tmp_path / name).read_bytes()
    for length in range(0, len(whole), len(whole) // 12):
        (tmp_path / name).write_bytes(whole[:length])
        with pytest.raises(InputError, match=name):
            load(name)


def save_workbook(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")


@pytest.mark.parametrize(
    ("name", "save", "message"),
    [
        ("x.npy", lambda path: np.save(path, X.astype(object)), "Python objects"),
        ("x.npz", lambda path: np.savez(path, X.astype(object)), "Python objects"),
        ("x.npy", lambda path: np.save(path, X.astype(str)), "real numbers"),
        ("x.npy", lambda path: np.save(path, X[:0]), "real numbers"),
        ("x.npz", lambda path: np.savez(path, a=X, b=X), "holds the arrays 'a', 'b'"),
        ("x.xlsx", save_workbook, "cut short or damaged"),
        ("x.parquet", pd.DataFrame({"v": [[1], [1, 2], [3]]}).to_parquet, "row 1.* has 2 numbers"),
        ("x.parquet", pd.DataFrame({"v": [{"a": 1}] * 3}).to_parquet, "'v' .* --ignore"),
    ],
)
def test_other_content_is_refused_with_the_cause(tmp_path, load, name, save, message):
    save(tmp_path / name)
    with pytest.raises(InputError, match=message):
        load(name)
