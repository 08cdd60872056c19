import numpy as np
import pytest
from sklearn.metrics import pairwise_distances

from sparsetc._runtime.errors import InputError
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.persistence._archive import read_archive, write_archive
from tests.data.conftest import read_new_rows

SIGNS = "-1 1:1\n0 1:2\n+1 2:3\n" * 20


def test_svmlights_zero_needs_the_option(write):
    with pytest.raises(InputError, match="to SVMlight 0 means unlabelled; add --unlabeled 0"):
        read_dataset(write(SIGNS), Settings())
    for marker, y in {"0": [-1, None, 1], "-1": [None, 0, 1], "": [-1, 0, 1]}.items():
        assert read_dataset(write(SIGNS), Settings(unlabeled=marker)).y.tolist() == y * 20


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("1:5\n\n2:7\n", [[5, 0], [0, 0], [0, 7]]),
        ("\n 1:5\r\n \r\n", [[0, 0], [5, 0], [0, 0]]),
        ("# new rows\n1:5\n\n2:7", [[5, 0], [0, 0], [0, 7]]),
        ("0 1:5\n\n0\n0 2:7\n\n", [[5, 0], [0, 0], [0, 7]]),
    ],
)
def test_a_blank_line_is_a_row_of_zeros_where_rows_have_no_labels(write, content, rows):
    steps = read_dataset(write("1 1:1\n2 2:1\n"), Settings()).preprocessing
    assert read_new_rows(write(content), steps, Settings()).X.toarray().tolist() == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("0,1 1:2 2:3\n1 1:1\n", "line 1 has several labels: the file is multi-label"),
        ("0 1:2\n1 1:1\n0,1,2 2:3\n", "line 3 has several labels"),
        ("2 3 2\n0,1 1:2\n1 2:1\n", "line 2 has several labels"),
        (f"0 1:2\n1 {10**12}:1\n", "line 2 has an index above"),
    ],
)
def test_what_cannot_be_read_is_named(write, content, message):
    with pytest.raises(InputError, match=message):
        read_dataset(write(content), Settings())


def test_empty_columns_are_dropped_and_distances_kept(write, tmp_path):
    data = read_dataset(write(f"0 1:1 {10**8}:2\n1 5:3\n"), Settings())
    assert data.X.toarray().tolist() == [[1, 0, 2, 0], [0, 3, 0, 0]]
    write_archive(tmp_path / "tree", data.preprocessing.to_tree())
    steps = Preprocessing.from_tree(read_archive(tmp_path / "tree"), 4, "tree")
    new = read_new_rows(write(f"1:2 7:3 9:4 {10**8}:1\n"), steps, Settings())
    whole = pairwise_distances([[2, 0, 3, 4, 1]], [[1, 0, 0, 0, 2], [0, 3, 0, 0, 0]])
    np.testing.assert_allclose(pairwise_distances(new.X, data.X), whole)
