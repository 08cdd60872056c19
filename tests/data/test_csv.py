"""One table, saved in the many ways that people save it."""

import bz2
import csv
import gzip
import io
import lzma
import pickle
import unicodedata

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparsetc._runtime.errors import InputError
from sparsetc.data._settings import Settings
from sparsetc.data.delimited import _csv, _records
from sparsetc.data.delimited._text import read_text
from tests.data.conftest import read_new_rows

HEADER = ["price", "count", "city", "label"]
ROWS = [
    ["1250.5", "3", "Köln", "café"],
    ["-0.25", "12000", "New York", ""],
    ["7.125", "3", "Köln", "tea, green"],
    ["40", "987", "Paris", ""],
    ["0.5", "0", "Paris", "café"],
]
X = [
    [1250.5, 3, 1, 0, 0],
    [-0.25, 12000, 0, 1, 0],
    [7.125, 3, 1, 0, 0],
    [40, 987, 0, 0, 1],
    [0.5, 0, 0, 0, 1],
]
Y = ["café", None, "tea, green", None, "café"]


def saved(rows=(HEADER, *ROWS), delimiter=",", end="\n", **dialect):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter, lineterminator=end, **dialect).writerows(rows)
    return stream.getvalue()


def numbers_as(spell):
    return [HEADER, *([spell(row[0]), spell(row[1]), *row[2:]] for row in ROWS)]


def blanks_as(marker):
    return [HEADER, *([*row[:3], row[3] or marker] for row in ROWS)]


def grouped(cell, thousands, decimal):
    text = f"{float(cell):,}".removesuffix(".0")
    return text.translate({ord(","): thousands, ord("."): decimal})


def indexed(name, numbers):
    return [[*name, *HEADER], *([n, *row] for n, row in zip(numbers, ROWS, strict=True))]


CLEAN = saved()
DECIMAL_COMMAS = numbers_as(lambda cell: cell.replace(".", ","))
VARIANTS = {
    "clean": CLEAN,
    "crlf": saved(end="\r\n"),
    "cr": saved(end="\r"),
    "doubled cr": saved(end="\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final line end": CLEAN.rstrip(),
    "dos end of file": CLEAN + "\x1a",
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "bars": saved(delimiter="|"),
    "spaces": saved(blanks_as("NA"), " ").replace(" 3 ", "    3 "),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "space before quotes": saved(quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "whole lines quoted": saved([[line] for line in CLEAN.splitlines()]),
    "numbers kept as text": saved(numbers_as(lambda cell: f'="{cell}"')),
    "padded cells": saved([[f" {cell}\xa0" for cell in row] for row in (HEADER, *ROWS)]),
    "decimal commas": saved(DECIMAL_COMMAS, ";"),
    "quoted decimal commas": saved(DECIMAL_COMMAS),
    "thousands commas": saved(numbers_as(lambda cell: grouped(cell, ",", "."))),
    "thousands points": saved(numbers_as(lambda cell: grouped(cell, ".", ",")), ";"),
    "thousands spaces": saved(numbers_as(lambda cell: grouped(cell, "\u202f", ",")), ";"),
    "thousands apostrophes": saved(numbers_as(lambda cell: grouped(cell, "'", ".")), ";"),
    "exponents": saved(numbers_as(lambda cell: f"{float(cell):.6E}")),
    "plus signs": saved(numbers_as(lambda cell: f"{float(cell):+}")),
    "typeset minus": CLEAN.replace("-", "−"),
    "accountant's minus": CLEAN.replace("-0.25", "(0.25)"),
    "trailing minus": CLEAN.replace("-0.25", "0.25-"),
    "full-width digits": CLEAN.replace("987", "９８７"),
    "dollars": saved(numbers_as(lambda cell: f"${cell}".replace("$-", "-$"))),
    "euros": saved(numbers_as(lambda cell: grouped(cell, ".", ",") + " €"), ";"),
    "units": saved(numbers_as(lambda cell: f"{cell} kg")),
    "percent": saved(numbers_as(lambda cell: f"{100 * float(cell):.1f}%")),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "windows-1252": saved(end="\r\n").encode("cp1252"),
    "utf-16 with tabs": saved(delimiter="\t", end="\r\n").encode("utf-16"),
    "utf-16 without a mark": CLEAN.encode("utf-16-le"),
    "utf-16 big-endian": CLEAN.encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzipped utf-16": gzip.compress(CLEAN.encode("utf-16")),
    **{f"bzip2 -{level}": bz2.compress(CLEAN.encode(), level) for level in (1, 5, 9)},
    "two gzip members": gzip.compress(CLEAN[:30].encode()) + gzip.compress(CLEAN[30:].encode()),
    "xz": lzma.compress(CLEAN.encode()),
    "title": "Shop survey, spring 2024\n\n" + CLEAN,
    "padded title": "Shop survey,,,\n,,,\n" + CLEAN,
    "title with commas above semicolons": "Tea, coffee, cake\n" + saved(DECIMAL_COMMAS, ";"),
    "export details": "Exported,2024-01-31\nRows,5\n\n" + CLEAN,
    "comments": "# made by hand, in a hurry\n" + CLEAN.replace("40,", "# checked\n40,"),
    "commented header": "# " + CLEAN,
    "excel's hint": "sep=;\n" + saved(delimiter=";"),
    "group names": "Figures,,Details,\n" + CLEAN,
    "code fence": f"```csv\n{CLEAN}```\n",
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("40,", "   \n40,"),
    "rows of separators": CLEAN.replace("40,", ",,,\n40,") + ",,,\n,,,\n",
    "separator after each line": CLEAN.replace("\n", ",\n"),
    "separator after the header": CLEAN.replace("\n", ",\n", 1),
    "separator after each row": saved([HEADER, *([*row, ""] for row in ROWS)]),
    "rows that end early": CLEAN.replace(",\n", "\n"),
    "two files joined": saved([HEADER, *ROWS[:2], HEADER, *ROWS[2:]]),
    "header in capitals": saved([[name.upper() for name in HEADER], *ROWS]),
    "label first": saved([[row[3], *row[:3]] for row in (HEADER, *ROWS)]),
    "pandas index": saved(indexed([""], [4, 0, 9, 9, 2])),
    "pandas index saved twice": saved(indexed(["Unnamed: 0"], range(5))),
    "r row names": saved(indexed([], range(1, 6))),
    "r filtered": saved(indexed([], "24689"), " ", quoting=csv.QUOTE_ALL),
    "r filtered, with commas": saved(indexed([], "24689"), quoting=csv.QUOTE_ALL),
    "r filtered, unquoted": saved(indexed([], "24689"), "\t"),
    **{f"{word} labels": saved(blanks_as(word)) for word in ("NA", "N/A", "nan", "NULL", "?", " ")},
}
WITH_A_WARNING = {
    "line 2 looks like units": saved([HEADER, ["EUR", "-", "", ""], *ROWS]),
    "line 2 looks like units or": saved([HEADER, ["-", "-", "", ""], *ROWS]),
    "line 7 looks like a total": saved([HEADER, *ROWS, ["Total", "12993", "", ""]]),
    "line 8 looks like a total or a footnote": CLEAN + "\nSource: the till\n",
    "differ only in spaces": CLEAN.replace("café", "café ", 1),
}


@pytest.mark.parametrize("name", VARIANTS)
@pytest.mark.filterwarnings("ignore:labels that differ only in spaces")
def test_a_variant_reads_as_the_clean_file(read, name):
    data = read(VARIANTS[name])
    assert data.X.tolist() == X
    assert data.y.tolist() == Y


@pytest.mark.parametrize("name", VARIANTS)
def test_the_header_is_found_without_a_known_name(write, name):
    table = _csv.read_csv(read_text(write(VARIANTS[name])))
    assert table.n_rows == len(ROWS)
    assert all(map(table.get, HEADER))


@pytest.mark.parametrize("warning", WITH_A_WARNING)
def test_what_is_left_out_or_merged_is_reported(read, warning):
    with pytest.warns(UserWarning, match=warning):
        data = read(WITH_A_WARNING[warning])
    assert (data.X.tolist(), data.y.tolist()) == (X, Y)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "is empty"),
        ("x,label\n", "a header but no rows"),
        ("x,label\n,\n", "a header but no rows"),
        (CLEAN.replace("1250.5", "1250,5"), "line 2 has 5 cells, but the header has 4"),
        ('x,label\n1,a\n2,"b\n3,a\n4,b\n', "line 3 opens a quote"),
        ('x,label\n1,"a\n2,b\n3,"a"\n4,b\n', "line 2 opens a quote"),
        (
            "x;label\n1.234;a\n987;b\n",
            "line 2, column 'x' is '1.234', which could be 1.234 or 1234",
        ),
        ("x\tlabel\n1,234\ta\n5,678\tb\n", "--decimal"),
        ("x,label\n1,кот\n2,пёс\n".encode("cp1251"), "line 2 is not UTF-8.*--encoding"),
        ("x,label\n1,猫\n2,狗\n".encode("gbk"), "--encoding"),
        ("x,label\n1,é\n2,ü\n".encode() + "3,café\n".encode("cp1252"), "line 4 is not UTF-8"),
        (gzip.compress(CLEAN.encode())[:-9], "cut short"),
        (bytes(range(256)) * 9, "is not CSV"),
        ("x,label\n1,5,a\n2,5,b\n1,7,a\n", "most rows are that long.*decimal comma"),
        ('[{"x": 1, "label": "a"}, {"x": 2, "label": "b"}]', "is one JSON document"),
        ("% iris\n@RELATION iris\n@attribute x numeric\n", "is ARFF"),
        (pickle.dumps(ROWS), "is a Python pickle"),
        (gzip.compress(b"X\n\0\0\0\3"), "is R's own data"),
        (b"\x89HDF\r\n\x1a\n\0", "cut short or damaged"),
        ("x,lable\n1,a\n2,b\n", "no column 'label'.*did you mean 'lable'"),
        ("x,kind\n1,a\n2,label\n3,label\n4,b\n", "no column 'label'"),
        ("label,x,label\na,1,a\nb,2,b\n", "several columns named 'label'"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_faulty_or_ambiguous_file_is_refused_with_the_cause(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@pytest.mark.parametrize(("decimal", "value"), [("point", 1.234), ("comma", 1234)])
def test_the_decimal_option_settles_an_ambiguous_file(read, decimal, value):
    assert read("x;label\n1.234;a\n987;b\n", decimal=decimal).X.ravel().tolist() == [value, 987]


def test_a_named_encoding_is_used(read):
    content = "x,label\n1,кот\n2,пёс\n".encode("cp1251")
    assert read(content, encoding="cp1251").y.tolist() == ["кот", "пёс"]
    with pytest.raises(InputError, match="--encoding klingon is unknown"):
        read(content, encoding="klingon")


@pytest.mark.parametrize(
    ("content", "label_column"),
    [("5.1,3.5,a\n4.9,3,b\n", "3"), ("0,1,2\n5.1,3.5,a\n4.9,3,b\n", "2")],
    ids=["no header", "numbered by pandas"],
)
def test_columns_may_have_numbers_for_names(read, content, label_column):
    data = read(content, label_column=label_column)
    assert (data.X.tolist(), data.y.tolist()) == ([[5.1, 3.5], [4.9, 3]], ["a", "b"])


def test_words_without_a_header_are_read_when_columns_are_numbered(read):
    content = "red,big,a\nred,small,b\nblue,big,a\nblue,small,b\n"
    assert read(content, label_column="3").y.tolist() == list("abab")


def test_no_header_settles_a_first_row_that_could_be_names(read):
    content = "green,tiny,c\nred,small,b\nblue,big,a\nblue,small,b\n"
    with pytest.raises(InputError, match=r"has no column '3'.*--no-header"):
        read(content, label_column="3")
    assert read(content, label_column="3", no_header=True).y.tolist() == list("cbab")


@pytest.mark.parametrize(
    ("content", "line"),
    [
        ("Title\n\nx,z,label\n1,2,a\n\n3,inf,b\n", 6),
        ('x,z,label\n1,2,"two\nlines"\n\n3,inf,b\n', 5),
        ("x,z,label\r\n1,2,a\r\n,,\r\n3,inf,b\r\n", 4),
    ],
)
def test_a_line_number_is_that_of_the_file(read, content, line):
    with pytest.raises(InputError, match=f"line {line}, column 'z' is infinite"):
        read(content)


@pytest.mark.parametrize(("end", "gap"), [("\n", ""), ("  \r\n", ""), ("\n", "\t")], ids=repr)
def test_aligned_columns_keep_their_line_numbers(read, end, gap):
    data = read(end.join(["   x  label", " 1.5      a", gap, "12.5      b", ""]))
    assert (data.X.ravel().tolist(), data.y.tolist()) == ([1.5, 12.5], ["a", "b"])
    assert data.lines.tolist() == [2, 4]


def test_wavelengths_are_a_header(read, write):
    content = "".join(
        ",".join(map(str, row)) + "\n" for row in (range(400, 450, 5), *[[0.5] * 10] * 2)
    )
    assert read(content, labels=[write("a\nb\n", "labels.txt")]).X.shape == (2, 10)


def test_a_first_row_that_counts_from_zero_is_no_second_header(read, write):
    data = read("u,v\n0,1\n5,3\n", labels=[write("a\nb\n", "labels.txt")])
    assert data.X.tolist() == [[0, 1], [5, 3]]


def test_most_rows_may_lack_their_last_separator(read):
    assert read("x;label\n1,5;a\n3\n5\n7\n8\n2\n9;b\n").X.ravel().tolist() == [
        1.5,
        3,
        5,
        7,
        8,
        2,
        9,
    ]


def test_faults_far_below_the_first_block_are_seen(read, monkeypatch):
    monkeypatch.setattr(_records, "BLOCK_BYTES", 1000)
    body = "x,label\n" + "1.5,a\n2.5,b\n" * 30_000
    assert read(body + '3.5,"two\nlines"\n').y[-1] == "two\nlines"
    assert read((body + "3.5,café\n").encode("cp1252")).y[-1] == "café"
    with pytest.raises(InputError, match="line 60002, column 'x' is 'oops'"):
        read(body + "oops,a\n")


WORDS = st.text('ab ,;"\n\té', max_size=6).map(lambda text: f"a{text}z")
NUMBERS = st.floats(-1e9, 1e9) | st.integers(-(10**6), 10**6)


@settings(
    derandomize=True, deadline=None, suppress_health_check=[HealthCheck.function_scoped_fixture]
)
@given(
    rows=st.lists(st.tuples(NUMBERS, NUMBERS, WORDS | st.just("")), max_size=8),
    delimiter=st.sampled_from(",;\t"),
    mark=st.sampled_from(".,"),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
@pytest.mark.filterwarnings("ignore:labels that differ")
def test_any_table_comes_back(read, rows, delimiter, mark, end, encoding, quoting):
    rows = [*rows, (0.5, 1, "one"), (2, 3, "two")]
    cells = [[str(u).replace(".", mark), str(v).replace(".", mark), label] for u, v, label in rows]
    content = saved([["u", "v", "label"], *cells], delimiter, end, quoting=quoting)
    # Runs of accents look like another script, so a code page is named.
    named = encoding if encoding == "cp1252" else None
    data = read(content.encode(encoding), numeric=["u", "v"], encoding=named)
    assert data.X.tolist() == [[u, v] for u, v, _ in rows]
    assert data.y.tolist() == [label or None for *_, label in rows]


def test_an_error_carries_its_place_and_option(read):
    with pytest.raises(InputError) as caught:
        read("x,z,label\n1,2,a\n3,oops,b\n4,5,b\n")
    error = caught.value
    assert error.path.endswith("data.csv")
    assert (error.line, error.column, error.option) == (3, "z", "categorical")


def test_numpy_writes_its_header_as_a_comment(read):
    data = read("# u v label\n1.5 2 0\n2.5 4 1\n")
    assert (data.preprocessing.names(), data.y.tolist()) == (["u", "v"], [0, 1])


def test_one_named_column_is_not_split_at_spaces(read, write):
    steps = read("x,label\n1.5 lb,a\n2.5 lb,b\n").preprocessing
    assert read_new_rows(write("x\n11 lb\n"), steps, Settings()).X.tolist() == [[11]]
