import os

import openpyxl
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from sparsetc._runtime.errors import InputError
from sparsetc.data import _workbook_output
from sparsetc.data._output import write_table, write_tables
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import read_whole


def cells_of(path):
    return [list(row) for row in openpyxl.load_workbook(path).active.iter_rows()]


def test_text_stays_text_and_long_numbers_stay_exact(tmp_path):
    texts = ["=1+1", "{=A1}", "http://example.org", "007", "1990-01-05", "é", "<r>&</r>"]
    numbers = [0, -5, 2**63 - 1, 1305950000000000001, 10**11, 10**11 - 1, None]
    path = str(tmp_path / "a.xlsx")
    write_table(path, {"=text": texts, "id": numbers, "label": pa.nulls(len(texts))})
    first, second, _ = zip(*cells_of(path), strict=True)
    assert [(cell.value, cell.data_type) for cell in first] == [(t, "s") for t in ["=text", *texts]]
    assert [cell.value for cell in second[1:]] == [0, -5, *map(str, numbers[2:5]), *numbers[5:]]
    assert openpyxl.load_workbook(path).active.column_dimensions["A"].number_format == "@"


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.lists(st.text('a1=+-@ ,;"\t\n\x01é<>&_x0'), min_size=1))
@example(["_x0041_", "<r></r>", "a\nb"])
def test_any_text_comes_back(tmp_path_factory, texts):
    path = str(tmp_path_factory.getbasetemp() / "texts.xlsx")
    write_table(path, {"row": range(len(texts)), "text": texts})
    table = read_whole(DataFile(path, known_names=["row", "text"]))
    assert table.columns["text"].to_pylist() == [" ".join(text.splitlines()) for text in texts]


def test_what_excel_cannot_hold_is_named(tmp_path, monkeypatch):
    with pytest.warns(UserWarning, match="cut to Excel's 32,767 characters"):
        write_table(str(tmp_path / "a.xlsx"), {"text": ["w" * 40_000]})
    monkeypatch.setattr(_workbook_output, "MOST_ROWS", 3)
    with pytest.raises(InputError, match=r"over 3 rows.*CSV or Parquet"):
        write_tables(str(tmp_path / "b.xlsx"), iter([pa.table({"x": [1, 2]})] * 2))
    assert os.listdir(tmp_path) == ["a.xlsx"]
