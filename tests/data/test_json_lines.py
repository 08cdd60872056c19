import json

import pytest

from sparsetc._runtime.errors import InputError
from tests.data.test_other_programs import FRAME, assert_clean, read

ROWS = FRAME.to_dict("records")


def lines(rows):
    return "\n".join(map(json.dumps, rows))


def test_nan_is_a_gap_among_texts_and_numbers(write):
    rows = [row | {"label": row["label"] or float("nan")} for row in ROWS]
    assert_clean(read(write(lines(rows))))
    rows[3]["u"] = float("nan")
    assert read(write(lines(rows))).n_imputed == 1


@pytest.mark.parametrize(
    "values",
    [[1, "a"], ["a", {"k": "b"}], [{"k": 1}, {"k": "b"}], [[0, 5, "PER"], None], [{}, [{}]]],
)
def test_an_ignored_key_may_hold_anything(write, values):
    rows = [row | {"meta": values[number % 2]} for number, row in enumerate(ROWS)]
    assert_clean(read(write(lines(rows)), ignore=["meta"]))


def test_identifiers_may_be_numbers_and_texts(write):
    rows = [
        row | {"name": row["name"] if number % 2 else number} for number, row in enumerate(ROWS)
    ]
    assert read(write(lines(rows))).ids[:3].to_pylist() == ["0", "n1", "2"]


@pytest.mark.parametrize("line", ["null", "[1]", '{"u": 1', '{"name": "\\ud83d"}', "[" * 5000])
def test_a_faulty_line_is_named(write, line):
    with pytest.raises(InputError, match=r"line 4 .*correct that line"):
        read(write(f"{lines(ROWS[:3])}\n{line}\n{lines(ROWS[3:])}"))


@pytest.mark.parametrize("remark", ["// exported today", "# exported today", "```json"])
def test_a_remark_on_top_does_not_make_it_csv(write, remark):
    with pytest.raises(InputError, match="line 1 is not a row of JSON"):
        read(write(f"{remark}\n{lines(ROWS)}"))
