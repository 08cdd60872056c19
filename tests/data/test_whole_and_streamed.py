"""A file that is read whole, and the same file in pieces, give one table or one refusal."""

import gzip
import json
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from sparsetc._runtime.errors import InputError
from sparsetc._runtime.notices import collecting_warnings
from sparsetc.data._batch import table_of
from sparsetc.data._row_source import InMemory
from sparsetc.data._settings import Settings
from sparsetc.data.columns._numbers import NumberReader
from sparsetc.data.delimited import _encoding
from sparsetc.data.formats import _json_lines, _spool
from sparsetc.data.formats._file import DataFile
from sparsetc.data.formats._registry import open_blocks, read_whole

QUICK = settings(derandomize=True, deadline=None, max_examples=30, phases=[Phase.generate])
PIECE_BYTES = 3000  # holds the 200 lines from which the layout is found
ROWS = [f"{row},{row % 7}.5,{'ab'[row % 2]}" for row in range(1000)]


@dataclass
class Outcome:
    text: str
    columns: dict | None = field(default=None, compare=False)


def outcome(read):
    with collecting_warnings() as warnings:
        try:
            table = table_of(read())
        except InputError as error:
            return Outcome(str(error))
    columns = [(name, cells.to_pylist()) for name, cells in table.columns.items()]
    lines = None if table.lines is None else table.lines.tolist()
    typed = {name: repr(cells.to_pylist()) for name, cells in table.typed.items()}
    facts = table.format, table.notes, table.units, table.unread, table.is_regrouped
    return Outcome(repr((columns, typed, lines, facts, list(map(str, warnings)))), dict(columns))


def both_ways(path, piece_bytes=PIECE_BYTES, **options):
    file = DataFile(str(path), Settings(**{"label_column": "label"} | options))

    def streamed():
        source = open_blocks(file, lambda: Path(folder))
        return source.taken(np.arange(source.n_rows), 97)

    whole = outcome(lambda: read_whole(file))
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(_spool, "PIECE_BYTES", piece_bytes),
        patch.object(_json_lines, "PIECE_BYTES", 2 * piece_bytes),
        patch.object(_encoding, "BLOCK_BYTES", 1001),
    ):
        for other in (outcome(streamed), outcome(lambda: read_whole(file))):
            assert other.text.split(",") == whole.text.split(",")
    return whole


def csv_with(changes, end="\n"):
    rows = ["id,x,label", *ROWS]
    for position, line in changes:
        rows.insert(position, line)
    return end.join(rows) + end


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_a_late_accent_decides_the_encoding(write, pack):
    table = both_ways(write(pack(csv_with([(990, "x,1,café")]).encode("cp1252"))))
    assert table.columns["label"][989] == "café"
    refusal = both_ways(write(pack(csv_with([(990, "x,1,привет")]).encode("cp1251"))))
    assert "line 991 is not UTF-8" in refusal.text


def test_a_category_named_total_is_no_footer(write):
    table = both_ways(write(csv_with([(5, "Total,1,a"), (1002, "Total,2,b")])))
    assert table.columns["id"].count("Total") == 2


def test_a_cell_may_be_longer_than_a_piece(write):
    text = 'say ""hello""\r\n' * 1000
    table = both_ways(write(csv_with([(500, f'x,1,"{text}"')], "\r\n")))
    assert table.columns["label"][499] == text.replace('""', '"')


ODD_LINES = st.sampled_from(
    [
        *("", ",,", "id,x,label", "# a comment", "7", "7,1", "Total,9,", "From our survey,,"),
        *('q,1,"two\nlines"', 'q,1,"two\r\nlines"', 'q,1,"a\rb"', "q,1,né", "q,1,€", 'q,1,5" nail'),
    ]
)
FAULTS = st.sampled_from(['q,1,"open', "q,1,a,b", "q,1,\x81"])
PLACES = st.integers(250, 1010) | st.just(2000)


@QUICK
@given(
    st.lists(st.tuples(PLACES, ODD_LINES), max_size=6),
    st.lists(st.tuples(PLACES, FAULTS), max_size=1),
    st.sampled_from(["\n", "\r\n", "\r", "\r\r\n"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(["", "\n" * 4000, "\x1a"]),
    st.integers(PIECE_BYTES, 2 * PIECE_BYTES),
)
def test_any_delimited_text(tmp_path_factory, odd, faults, end, encoding, tail, piece_bytes):
    path = tmp_path_factory.getbasetemp() / "any.csv"
    path.write_bytes((csv_with(odd + faults, end) + tail).encode(encoding, "replace"))
    both_ways(path, piece_bytes)


SCALARS = st.sampled_from(
    [None, float("nan"), True, 0, -1, 2**53 + 1, 2**63, 2**70, 1.0, 0.5, 1e17]
) | st.sampled_from(["a", "7", "", "1990-01-05", "1990-01-05T10:00:00Z"])
VALUES = SCALARS | st.sampled_from([[], [1], [0.5], ["a"], [1, "a"], {"k": 1}, {"j": "1990-01-05"}])


@QUICK
@given(st.lists(st.dictionaries(st.sampled_from(["u", "v", "label"]), VALUES), min_size=2))
def test_any_json_lines(tmp_path_factory, records):
    path = tmp_path_factory.getbasetemp() / "any.jsonl"
    path.write_text("\n".join(json.dumps({"n": n} | each) for n, each in enumerate([{}, *records])))
    both_ways(path, 50)


PARTS = st.sampled_from(
    [
        *([1, 2], [2**53 + 1, None], [0.5, 1.0], [1.0, np.nan], [np.nan, np.nan], [None, None]),
        *(["a", None], [True, False], pa.array([2**63, 1], pa.uint64()), [[1], [2]]),
        pa.array(["a", "b"]).dictionary_encode(),
    ]
)


@QUICK
@given(st.lists(st.tuples(PARTS, PARTS), min_size=1, max_size=3), st.booleans())
def test_any_parquet_parts(parts, is_ignored):
    with tempfile.TemporaryDirectory() as folder:
        for number, (label, other) in enumerate(parts):
            pq.write_table(pa.table({"label": label, "u": other}), f"{folder}/{number}.parquet")
        table = both_ways(folder, ignore=["u"] * is_ignored)
    assert len(table.columns["label"]) == 2 * len(parts)


def test_parquet_with_a_repeated_name_or_a_range_index(tmp_path):
    pq.write_table(pa.table([[1], [2], ["a"]], ["u", "u", "label"]), tmp_path / "twice")
    assert both_ways(tmp_path / "twice").columns == {"u": [1], "u (#2)": [2], "label": ["a"]}
    frame = pd.DataFrame({"label": ["a"] * 300}, pd.RangeIndex(100, 700, 2, name="key"))
    frame.to_parquet(tmp_path / "range", row_group_size=70)
    assert both_ways(tmp_path / "range", id_column="key").columns["key"] == list(frame.index)
    assert list(both_ways(tmp_path / "range").columns) == ["label"]
    assert both_ways(tmp_path / "range", label_column=None, ignore=["label"]).columns == {
        "label": [""] * 300
    }


def test_a_workbook(tmp_path):
    pd.DataFrame({"x": [1, 2], "label": ["a", None]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert both_ways(tmp_path / "a.xlsx").columns == {"x": ["1", "2"], "label": ["a", ""]}


def test_the_top_of_the_file_decides_the_decimal_mark_of_every_piece(write, tmp_path):
    file = DataFile(write("x\tlabel\n1,5\ta\n" + "1,250\tb\n" * 300))
    (tmp_path / "spool").mkdir()
    for source in (open_blocks(file, lambda: tmp_path / "spool"), InMemory(read_whole(file))):
        piece = source.taken(np.arange(250, 252), 2)
        assert NumberReader(piece, ["x"], None).read("x").values.tolist() == [1.25, 1.25]
