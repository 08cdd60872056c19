import numpy as np
import pytest

from sparsetc._runtime.errors import InputError
from sparsetc.data._settings import Settings
from sparsetc.data.columns import _joining
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.persistence._archive import read_archive, write_archive
from tests.data.conftest import read_new_rows

N = 30
RANDOM = np.random.default_rng(0)
VALUES = RANDOM.normal(size=N).round(3)


def table(**columns):
    columns = {"x": VALUES, **columns, "label": (["a", "b", ""] * N)[:N]}
    rows = zip(*columns.values(), strict=True)
    return "".join(",".join(map(str, row)) + "\n" for row in (columns, *rows))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID", RANDOM.integers(0, 10**6, N)),
        ("customerId", RANDOM.integers(0, 9, N)),
        ("Order no", RANDOM.permutation(500)[:N]),
        ("sample", range(101, 101 + N)),
        ("shuffled", RANDOM.permutation(N)),
        ("file", [f"img_{i}.png" for i in range(N)]),
    ],
)
def test_identifiers_are_left_out_with_a_warning(read, name, cells):
    content = table(**{name: cells})
    with pytest.warns(UserWarning, match=f"column '{name}' .* is left out"):
        assert read(content).X.ravel().tolist() == VALUES.tolist()
    assert read(content, ignore=[name]).X.shape == (N, 1)
    assert read(content, id_column=name).ids.to_pylist() == list(map(str, cells))
    assert read(content, categorical=[name]).X.shape == (N, 1 + len(set(cells)))


def test_a_possible_identifier_is_not_used_silently(read):
    content = table(account=RANDOM.integers(10**7, 10**8, N))
    with pytest.warns(UserWarning, match="'account' is used as a feature"):
        assert read(content).X.shape == (N, 2)
    assert read(content, numeric=["account"]).X.shape == (N, 2)


def test_names_that_merely_contain_id_are_features(read):
    assert read(table(acid=VALUES, width=VALUES, humidity=VALUES)).X.shape == (N, 4)


@pytest.mark.parametrize(
    "cells",
    [
        [*VALUES[:7], "oops", *VALUES[8:]],
        [*VALUES[:7], "12 kg", *VALUES[8:]],
        [*VALUES[:7], *["unknown"] * (N - 7)],
        [0, 1, 0, 1, 1, 0, 0, "yes", *[1] * (N - 8)],
    ],
)
def test_stray_words_do_not_turn_numbers_into_categories(read, cells):
    with pytest.raises(InputError, match=f"line 9, column 'z' is '{cells[7]}' in a column of num"):
        read(table(z=cells), impute=True)
    assert read(table(z=cells), categorical=["z"]).X.shape == (N, 1 + len(set(cells)))


def test_ordinals_are_categories(read):
    data = read(table(deck=["3rd", "3rd", "3rd", "1st", "2nd"] * 6))
    assert data.preprocessing.columns[1].categories == ["1st", "2nd", "3rd"]


def test_missing_values_are_filled_in(read):
    content = "x,city,label\n1,Rome,a\n#DIV/0!,Oslo,b\n9,NA,\n2,Rome,\n"
    data = read(content)
    assert data.X.tolist() == [[1, 0, 0, 1], [2, 0, 1, 0], [9, 1, 0, 0], [2, 0, 0, 1]]
    assert data.n_imputed == 1


def test_infinity_is_not_imputed(read):
    with pytest.raises(InputError, match="line 3, column 'x' is infinite"):
        read("x,label\n1,a\n-inf,b\n", impute=True)


def test_categories_that_look_alike_are_reported(read):
    with pytest.warns(UserWarning, match="'ROME' and 'Rome'"):
        read(table(city=["Rome", "Oslo", "ROME", "Oslo", "Rome"] * 6))
    assert read(table(flag=["True", "false", "TRUE"] * 10)).X.shape == (N, 3)


def test_a_table_needs_a_feature(read):
    with pytest.raises(InputError, match=r"no column left.*'x' is empty"):
        read("x,label\n,a\n,b\n")


def test_numbers_are_standardised_and_categories_are_not(read):
    X = read(table(z=1e9 + 50 * VALUES, same=[0.1] * N, city=["a", "b"] * 15), scale="auto").X
    expected = (VALUES - VALUES.mean()) / VALUES.std()
    np.testing.assert_allclose(X[:, :3].T, [expected, expected, np.zeros(N)], atol=1e-6)
    assert X[:2, 3:].tolist() == [[1, 0], [0, 1]]


def test_a_large_table_is_float32_unless_that_would_lose_a_column(read, monkeypatch):
    monkeypatch.setattr(_joining, "MOST_FLOAT64_VALUES", 10)
    assert read(table(z=VALUES + 50)).X.dtype == np.float32
    assert read(table(z=VALUES + 1e8)).X.dtype == np.float64
    assert read(table(z=VALUES * 1e60)).X.dtype == np.float64


@pytest.fixture
def reread(read, write, tmp_path):
    """Reads new rows with the saved preprocessing of x = 1, 3 and city = Oslo, Rome."""
    data = read("key,x,city,label\np,1,Oslo,a\nq,3,Rome,b\n", id_column="key", scale="auto")
    write_archive(tmp_path / "tree", data.preprocessing.to_tree())
    steps = Preprocessing.from_tree(read_archive(tmp_path / "tree"), 3, "tree")
    return lambda content, **options: read_new_rows(write(content), steps, Settings(**options))


def test_new_rows_are_matched_by_name_and_scaled_like_the_old(reread):
    rows = reread("CITY;note;X;key\nrome;new;4,5;r\n")
    assert (rows.X.tolist(), rows.ids.to_pylist()) == ([[2.5, 0, 1]], ["r"])


def test_new_rows_with_gaps_or_surprises(reread):
    with pytest.warns(UserWarning, match="line 2, column 'city' is 'Bern', which the model has"):
        assert reread("x,city\n2,Bern\n").X.tolist() == [[0, 0, 0]]
    with pytest.raises(InputError, match="no column 'city', which the model names"):
        reread("x,town\n2,Bern\n")
    rows = reread("x,city\n,Oslo\n")
    assert rows.X.tolist() == [[0, 1, 0]] and rows.notes == ["missing numbers filled in: 1"]
    with pytest.warns(UserWarning, match="has only gaps in 'x', which the model uses"):
        reread("x,city\n" + ",Oslo\n" * 10)


def test_the_tree_of_version_1_is_read_for_ever(write):
    tree = {
        "width": 3,
        "columns": [
            {"kind": "number", "name": "x"},
            {"kind": "category", "name": "city", "categories": ["", "Oslo"]},
        ],
        "id_column": None,
        "decimal": "comma",
        "first_index": None,
        "impute": True,
        "fill": np.array([10.0, 0, 0]),
        "offset": np.array([4.0, 0, 0]),
        "scale": np.array([2.0, 1, 1]),
    }
    steps = Preprocessing.from_tree(tree, 3, "tree")
    rows = read_new_rows(write("x;city\n1.004;\n;Oslo\n"), steps, Settings())
    assert rows.X.tolist() == [[500, 1, 0], [3, 0, 1]]
