import csv
import errno
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc._runtime.atomic import WriteError
from sparsetc._runtime.errors import InputError
from sparsetc.data._output import unguarded, write_table
from sparsetc.workflow._outputs import check_outputs


def read_back(path):
    with open(path, newline="", encoding="utf-8") as stream:
        return list(csv.reader(stream))


def test_text_cannot_become_a_formula_but_numbers_stay_numbers(tmp_path):
    risky = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1"]
    harmless = ["-1", "+2.5", "a=b", "it's"]
    write_table(str(tmp_path / "a.csv"), {"=name": risky + harmless})
    cells = [cell for (cell,) in read_back(tmp_path / "a.csv")]
    assert cells == ["'=name", *(f"'{text}" for text in risky), *harmless]
    write_table(str(tmp_path / "a.parquet"), {"=name": risky})
    assert pq.read_table(tmp_path / "a.parquet").to_pydict() == {"=name": risky}


@settings(derandomize=True, deadline=None)
@given(st.lists(st.text('a1=+-@ ,;"\t\r\né'), min_size=1))
def test_any_text_comes_back(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "texts.csv"
    write_table(str(path), {"row": range(len(texts)), "text": texts})
    cells = [cell for _, cell in read_back(path)[1:]]
    assert unguarded(pa.array(cells)).to_pylist() == texts
    assert not any(cell.lstrip().startswith(("=", "@")) for cell in cells)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_recognised_under_another_name(tmp_path, link):
    (tmp_path / "data.csv").write_text("kept")
    link(tmp_path / "data.csv", tmp_path / "out.csv")
    with pytest.raises(InputError, match="would overwrite the file given as DATA"):
        check_outputs({"-o": str(tmp_path / "out.csv")}, {"DATA": [str(tmp_path / "data.csv")]})


def test_a_full_disk_keeps_the_old_file(tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "a.csv").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(WriteError, match=r"a\.csv.*the disk is full"):
        write_table(str(tmp_path / "a.csv"), {"x": [1]})
    assert (tmp_path / "a.csv").read_text() == "old"
    assert os.listdir(tmp_path) == ["a.csv"]
