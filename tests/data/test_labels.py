import numpy as np
import pandas as pd
import pytest

from sparsetc._runtime.errors import InputError
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings

DATA = "key,x\np,0.5\nq,1.5\nr,2.5\ns,3.5\n"


def column(*labels):
    return "x,label\n" + "".join(f"{row}.5,{label}\n" for row, label in enumerate(labels))


@pytest.mark.parametrize(
    ("cells", "marker", "y"),
    [
        (["1.0", "", "2", "+1"], None, [1, None, 2, 1]),
        (["1.00E+00", "", "２", "3E5"], None, ["1.00E+00", None, "２", "3E5"]),
        (["1.00E+00", "", "２"], None, [1, None, 2]),
        (["0", "-1", "2", "-1.0"], None, [0, None, 2, None]),
        (["cat", "-1", "dog"], None, ["cat", None, "dog"]),
        (["-1", "", "1"], None, [-1, None, 1]),
        (["-1", "+1", "1"], None, [-1, 1, 1]),
        (["-1", "0", "1", "0.0"], "0", [-1, None, 1, None]),
        (["NA", "EU", ""], "", ["NA", "EU", None]),
        (["None", "mild", "todo"], "todo", ["None", "mild", None]),
        (["007", "7", "1.10", "1.1"], None, ["007", "7", "1.10", "1.1"]),
        (["9007199254740993", "9007199254740992"], None, ["9007199254740993", "9007199254740992"]),
    ],
)
def test_classes_and_markers(read, cells, marker, y):
    assert repr(read(column(*cells), unlabeled=marker).y.tolist()) == repr(y)


@pytest.mark.parametrize(
    ("cells", "warning"),
    [
        (["cat", "Cat", "dog"], "separate classes: 'Cat' and 'cat'"),
        (["sea lion", "sea  lion", "dog"], "'sea  lion' and 'sea lion'"),
        (["-1", "0", "0", "1"], "--unlabeled 0"),
    ],
)
def test_doubtful_labels_are_reported(read, cells, warning):
    with pytest.warns(UserWarning, match=warning):
        read(column(*cells))


@pytest.mark.parametrize(
    ("cells", "marker", "message"),
    [
        (["", ""], None, "no labelled rows"),
        (["cat", ""], None, "only one class, 'cat'"),
        (["a", "b", ""], "x", "line 4, column 'label' is blank"),
        (np.linspace(0, 1, 50), None, "50 different labels in 50 rows"),
    ],
)
def test_unusable_labels_are_refused(read, cells, marker, message):
    with pytest.raises(InputError, match=message):
        read(column(*cells), unlabeled=marker)


@pytest.mark.parametrize(
    "content",
    [
        "cat\n\ndog\n\n",
        "cat\r\nNA\r\ndog\r\n \r\n",
        "label\ncat\n\ndog\n\n",
        "label,\ncat,\n\ndog,\n,\n",
        "Pets\n\nLabel\ncat\n\ndog\n\n",
        "class\ncat\n\ndog\n\n",
        "label\ncat\n\ndog\n\n\n\n",
        'species\ncat\n""\ndog\n""\n',
        "species\ncat\nNA\ndog\nNA\n",
        "cat\n\ndog\n\n".encode("utf-16"),
        ",species\n0,cat\n1,\n2,dog\n3,\n",
        "key,species\nr,dog\np,cat\n",
        "Label;KEY;note\ndog;r;sure\n;s;\ncat;p;\n",
        "row,predicted,label\n2,cat,dog\n0,cat,cat\n",
    ],
)
def test_a_file_of_labels(read, write, content):
    data = read(DATA, labels=[write(content, "labels.csv")], id_column="key")
    assert data.y.tolist() == ["cat", None, "dog", None]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("cat\n\ndog\n", "3 labels for 4 rows"),
        ("label\ncat\n\ndog\n", "3 labels for 4 rows"),
        ("digit\n1\n\n2\n", "3 labels for 4 rows"),
        ("cat\ndog\ncat\ndog\ncat\n", "5 labels for 4 rows"),
        ("cat\n\ndog\n\n\n", "line 1, 'cat', could be a header or a label"),
        ("key,label\np,cat\nz,dog\n", "line 3, column 'key' is 'z', which no row"),
        ("key,label\np,cat\nkey,dog\n", "'key', .* first line was read as its header"),
        ("key,label\np,cat\np,dog\n", "line 3, column 'key' is 'p', as on an earlier line"),
        ("name,label\ns,cat\nr,\nq,dog\np,\n", "--id-column"),
        ("a,b,c\nx,y,z\n", "name the one with the labels 'label'"),
    ],
)
def test_labels_that_might_land_on_the_wrong_rows_are_refused(read, write, content, message):
    with pytest.raises(InputError, match=message):
        read(DATA, labels=[write(content, "labels.csv")], id_column="key")


def test_files_of_labels_are_merged_as_one_type(read, write):
    files = [write("1\n\n2\n\n", "a.txt"), write("key,label\nq,other\ns,2\n", "b.csv")]
    assert read(DATA, labels=files, id_column="key").y.tolist() == ["1", "other", "2", "2"]


def test_a_class_that_a_spreadsheet_respelt_is_reported(read, write):
    files = [write("007\n\n012\n\n", "a.txt"), write("row,label\n1,7\n", "b.csv")]
    with pytest.warns(UserWarning, match="'7', which is how a spreadsheet respells '007'"):
        read(DATA, labels=files, id_column="key")


def test_minus_one_means_the_same_in_every_file(read, write):
    files = [write("3\n-1\n2\n-1\n", "a.txt"), write("\n-1\n\n2\n", "b.txt")]
    with pytest.raises(InputError, match=r"unlabelled in .*a.txt, but be a class in .*b.txt"):
        read(DATA, labels=files, id_column="key")
    assert read(DATA, labels=files, id_column="key", unlabeled="-1").y.tolist() == [3, None, 2, 2]


def test_a_first_line_that_may_be_a_header_is_reported(read, write):
    with pytest.warns(UserWarning, match="line 1, 'pet', is read as a label"):
        read(
            DATA + "t,4.5\n", labels=[write("pet\ncat\ndog\ncat\ndog\n", "y.txt")], id_column="key"
        )


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("y.npy", lambda path: np.save(path, [3, -1, 5, -1])),
        ("y.npy", lambda path: np.save(path, np.array([[3], [np.nan], [5], [np.nan]], ">f4"))),
        ("y.npy", lambda path: np.save(path, ["3", "", "5", ""])),
        ("y.npz", lambda path: np.savez(path, X=np.eye(4), y=[3, -1, 5, -1])),
        ("y.txt", lambda path: np.savetxt(path, [3, np.nan, 5, np.nan])),
        ("y.csv", lambda path: pd.Series([3, None, 5, None]).to_csv(path, index=False)),
        ("y.csv", lambda path: pd.Series([3, None, 5, None]).to_csv(path)),
        ("y.parquet", lambda path: pd.DataFrame({"kind": [3, None, 5, None]}).to_parquet(path)),
    ],
)
def test_labels_as_programs_save_them(tmp_path, name, save):
    np.save(tmp_path / "X.npy", np.eye(4))
    save(tmp_path / name)
    data = read_dataset(str(tmp_path / "X.npy"), Settings(labels=[str(tmp_path / name)]))
    assert repr(data.y.tolist()) == "[3, None, 5, None]"
