"""Answers reach the rows that they were given for, whatever befell the data or their file."""

import json
import re
from contextlib import suppress
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc import Labeler
from sparsetc.data._dataset import read_dataset
from sparsetc.data._settings import Settings
from sparsetc.exceptions import InputError, SparsetcWarning
from tests.workflow.conftest import flags, tickets
from tests.workflow.test_answers import CODES, ROWS, SHUFFLED, TRUTH

TEXTS = ["ticket {}", "café n°{} “déjà”", "жалоба {}", "投诉{}号", "=A{}\nsecond line", "- item {}"]
TEXT = {"text_column": "body", "encoder": "tfidf"}


def table_of(texts=TEXTS[0]):
    return ROWS.add_prefix("x").assign(body=[texts.format(row) for row in ROWS.index], kind=TRUTH)


def answered(data, path="round.csv", **options):
    """Suggest rows of `data`, a file that `table_of` made, and fill them in as text."""
    Labeler(data, ignore="kind", **options).suggest(20, random=True, output=path)
    lines = pd.read_csv(path, dtype=str, keep_default_na=False)
    lines.assign(label=TRUTH[lines["row"].astype(int)].to_numpy()).to_csv(path, index=False)
    return lines["row"].astype(int).tolist()


def labels_of(data, path="round.csv", **options):
    labels = Labeler(data, labels=path, ignore="kind", **options)._job.labels
    return dict(zip(labels.rows.tolist(), labels.values, strict=True))


def with_new_row(table):
    new = table[:1].assign(body="new", x0=0.123, x1=0.456)
    return pd.concat([new, table], ignore_index=True)


@pytest.mark.parametrize("texts", TEXTS)
@pytest.mark.parametrize("options", [TEXT, {"show": "body"}, {"show": ["x0", "x1"]}])
def test_answers_follow_their_rows_in_a_new_export(texts, options):
    table = table_of(texts).drop(columns=[] if "body" in str(options) else "body")
    table.to_csv("data.csv", index=False)
    expected = {row + 1: TRUTH[row] for row in answered("data.csv", **options)}
    moved = with_new_row(table).assign(key=range(500, 591))
    moved.to_csv("data.csv", index=False), moved.to_parquet("data.parquet")
    for data in ("data.csv", "data.parquet", moved):
        assert labels_of(data, **options) == expected
        assert labels_of(data, **options, id_column="key") == expected
    assert labels_of("data.csv") == expected  # the columns need not be named again


def test_a_frame_that_was_numbered_afresh_is_matched_by_its_text():
    frame = table_of().sample(frac=1, random_state=0)
    Labeler(frame, ignore="kind", **TEXT).suggest(20, random=True, output="round.csv")
    lines = pd.read_csv("round.csv")
    lines.assign(label=lines["body"]).to_csv("round.csv", index=False)
    afresh = frame.reset_index(drop=True)
    for later in (afresh, afresh[::-1]):
        found = labels_of(later, **TEXT)
        assert len(found) == 20 and later["body"].iloc[list(found)].tolist() == [*found.values()]


def test_the_command_line_finds_them_and_says_so(run):
    (table := table_of()).to_csv("data.csv", index=False)
    rows = answered("data.csv", **TEXT)
    table[::-1].to_csv("data.csv", index=False)
    line = f"fit data.csv {flags(TEXT)} --labels round.csv --method laplacian --show body"
    assert "found by 'body'" in str(run(f"{line} --json -o out.csv").summary["notes"])
    found = pd.read_csv("out.csv").dropna().set_index("body")["given"]
    assert found.to_dict() == table.loc[rows].set_index("body")["kind"].to_dict()


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(st.data())
def test_no_answer_lands_on_a_row_with_another_text(tmp_path_factory, data):
    words = st.sampled_from(["late", "lost", "ёж", "é", "7", "refund"])
    texts = data.draw(st.lists(st.lists(words, min_size=1, max_size=3).map(" ".join), min_size=6))
    rows = data.draw(st.lists(st.integers(0, len(texts) - 1), min_size=2, max_size=5, unique=True))
    later = [*["a new one"] * data.draw(st.integers(0, 1)), *data.draw(st.permutations(texts))]
    folder = tmp_path_factory.mktemp("moved")
    asked = pd.DataFrame({"row": rows, "label": [f"c{row}" for row in rows]})
    asked.assign(body=[texts[row] for row in rows]).to_csv(folder / "round.csv", index=False)
    is_unique = all(texts.count(texts[row]) == 1 for row in rows)
    try:
        found = labels_of(pd.DataFrame({"body": later, "kind": 0}), folder / "round.csv", **TEXT)
    except (InputError, SparsetcWarning):
        assert not is_unique
    else:
        assert sorted(found.values()) == sorted(asked["label"])
        assert all(later[row] == texts[int(label[1:])] for row, label in found.items())


@pytest.mark.parametrize("change", ["copied", "removed", "vague"])
def test_answers_that_fit_no_one_row_are_refused(change):
    table = table_of().assign(desk=np.arange(90) % 7)
    options = TEXT if change != "vague" else {"show": "desk"}
    table = table.drop(columns="body") if change == "vague" else table
    first = answered(table, **options)[0]
    later = {"copied": pd.concat([table.loc[[first]], table]), "removed": table.drop(index=first)}
    later = with_new_row(later.get(change, table)) if change != "removed" else later[change][::-1]
    with pytest.raises(InputError, match=r"line 2, column .* seem to have moved"):
        labels_of(later.reset_index(drop=True), **options)


def test_a_shown_column_finds_the_rows_though_it_is_now_ignored():
    table = table_of()
    expected = {row + 1: TRUTH[row] for row in answered(table, show="body")}
    (moved := with_new_row(table)).to_parquet("data.parquet")
    for data in (moved, "data.parquet"):
        job = Labeler(data, labels="round.csv", ignore=["kind", "body"], method="laplacian")
        assert job.results()["given"].dropna().to_dict() == expected


def test_identifiers_as_the_first_release_spelt_them_are_found():
    table = table_of().assign(key=[f"19{row + 10}-01-05" for row in ROWS.index])
    table.to_json("data.jsonl", orient="records", lines=True)
    Path("round.csv").write_text("key,label\n1913-01-05 00:00:00,a\n1910-01-05 00:00:00,b\n")
    assert labels_of("data.jsonl", id_column="key") == {3: "a", 0: "b"}


def test_a_column_that_was_brought_up_to_date_moves_nothing():
    table = table_of().assign(state=np.where(np.arange(90) % 2, "open", "shut"))
    expected = TRUTH[answered(table, **TEXT, show="state")].to_dict()
    assert labels_of(table.assign(state=table["state"][::-1].to_numpy()), **TEXT) == expected


SHORTENED = {
    "1305950000000{:03}123": lambda text: f"{float(text):.5E}",
    "13{:03}50000000001123": lambda text: f"{float(text):.5E}".replace(".", ","),
    "1305950000{:03}001123": lambda text: text[:15] + "0000",
    "{:05}": lambda text: str(int(text)),
    "café-{}": lambda text: text.encode().decode("cp1252"),
    "ёж-{}": lambda text: text.replace("ёж", "??"),
    "20{:02}-03-07": lambda text: f"3/7/{text[:4]}",
}


@pytest.mark.parametrize("pattern", SHORTENED)
def test_identifiers_that_a_spreadsheet_respelt_are_matched_by_row(pattern):
    table = table_of().assign(key=[pattern.format(row) for row in ROWS.index])
    table.to_csv("data.csv", index=False)
    rows = answered("data.csv", id_column="key", **TEXT)
    lines = pd.read_csv("round.csv", dtype=str)
    lines["key"] = lines["key"].map(SHORTENED[pattern])
    lines.to_csv("round.csv", index=False, sep=";")
    lines.drop(columns="body").to_csv("bare.csv", index=False, sep=";")
    for path in ("round.csv", "bare.csv"):
        assert labels_of("data.csv", path, id_column="key", **TEXT) == TRUTH[rows].to_dict()
    table[::-1].to_csv("data.csv", index=False)
    expected = {89 - row: TRUTH[row] for row in rows}
    assert labels_of("data.csv", id_column="key", **TEXT) == expected
    if not pattern.startswith("130595"):  # those are too alike to show that they have moved
        with suppress(InputError):
            assert labels_of("data.csv", "bare.csv", id_column="key") == expected


@pytest.mark.parametrize("texts", TEXTS[1:4])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "bytes"])
def test_accents_that_excel_read_as_windows_1252_are_mended(texts, encoding):
    table = table_of(texts)
    Labeler(table, **TEXT).suggest(3, random=True, output="round.csv")
    rows, raw = pd.read_csv("round.csv")["row"], Path("round.csv").read_bytes()
    for answer in ("Rückgabe".encode("cp1252"), "Rückgabe".encode(), b"other"):  # typed; copied
        raw = re.sub(rb"(?m)^(\d+),,", rb"\1," + answer + b",", raw, count=1)
    seen = "".join(bytes([each]).decode("cp1252", "ignore") or chr(each) for each in raw)
    Path("round.csv").write_bytes(raw if encoding == "bytes" else seen.encode(encoding))
    expected = dict(zip(rows + 1, ["Rückgabe", "Rückgabe", "other"], strict=True))
    assert labels_of(with_new_row(table), **TEXT) == expected


def test_suggestions_go_through_a_workbook_unharmed(run):
    table = table_of(TEXTS[4]).assign(key=[f"1305950000000{row:03}123" for row in ROWS.index])
    table.to_csv("data.csv", index=False)
    data = f"data.csv {flags(TEXT)} --id-column key --method laplacian"
    assert run(f"suggest {data} --random -n 20 -o round.xlsx").code == 0
    header, *lines = (book := openpyxl.load_workbook("round.xlsx")).active.rows
    for line in lines:
        line[[cell.value for cell in header].index("label")].value = TRUTH[line[1].value]
    book.save("round.xlsx")
    with_new_row(table).assign(key=["1", *table["key"]]).to_csv("data.csv", index=False)
    assert run(f"audit {data} --labels round.xlsx -o audit.xlsx").code == 0
    audit = pd.read_excel("audit.xlsx")
    assert len(audit) == 20 and audit["given"].tolist() == TRUTH[audit["row"] - 1].tolist()


def test_one_label_twice_is_one_label_and_two_are_refused():
    Path("round.csv").write_text("row,label\n3,\n3,7\n5,8\n3,7.0\n5,\n")
    assert labels_of(table_of()) == {3: 7, 5: 8}
    Path("round.csv").write_text("row,label\n3,7\n5,8\n3,8\n")
    with pytest.raises(InputError, match=r"line 4, .* with another label"):
        labels_of(table_of())
    job = Labeler(ROWS, labels=pd.concat([TRUTH[:15], TRUTH[:5]])).add_labels(TRUTH[[20, 20]])
    assert job.results()["given"].count() == 16
    with pytest.raises(InputError, match="key 20 more than once, with different labels"):
        job.add_labels(pd.Series(["x", "y"], [20, 20]))


@pytest.mark.parametrize("truth", [TRUTH, CODES, CODES > 0])
def test_a_list_of_one_label_is_that_label(truth):
    lists = [[label] * (row < 15) for row, label in enumerate(truth.tolist())]
    table = ROWS.add_prefix("x").assign(label=lists)
    table.to_json("data.jsonl", orient="records", lines=True), table.to_parquet("data.parquet")
    table[["label"]].rename_axis("row").reset_index()[::-1].to_parquet("labels.parquet")
    jobs = [Labeler(data, label_column="label") for data in ("data.jsonl", "data.parquet", table)]
    jobs += [Labeler(ROWS, labels=each) for each in ("labels.parquet", table["label"])]
    for job in [*jobs, Labeler(ROWS).add_labels(dict(enumerate(lists)))]:
        assert job.results()["given"].dropna().to_dict() == truth[:15].to_dict()


def test_an_export_of_doccano_is_matched_by_its_text():
    table = table_of()
    lines = [
        {"id": 900 + n, "text": table["body"][row], "label": [TRUTH[row]], "Comments": []}
        for n, row in enumerate([40, 2, 77])
    ]
    Path("all.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    data, options = table.rename(columns={"body": "text"}), TEXT | {"text_column": "text"}
    assert labels_of(data, "all.jsonl", **options) == TRUTH[[40, 2, 77]].to_dict()
    lines[1]["label"] = ["x", "y"]
    Path("all.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    with pytest.raises(InputError, match=r"row 1, .* has several labels"):
        labels_of(data, "all.jsonl", **options)


def test_a_shuffled_frames_series_is_matched_by_its_index():
    labels = TRUTH[SHUFFLED.index]
    job = Labeler(SHUFFLED, labels=labels[:15]).add_labels(labels[15:30].sort_index())
    assert job.results()["given"].dropna().to_dict() == labels[:30].to_dict()
    with pytest.warns(SparsetcWarning, match="is read as positions"):
        Labeler(SHUFFLED.to_numpy(), labels=labels)


@pytest.mark.filterwarnings("ignore:.*tell little about the labels")
@pytest.mark.parametrize("id_column", [None, "key"])
def test_a_file_in_order_for_a_shuffled_frame_is_warned_of(id_column):
    frame = SHUFFLED.assign(key=SHUFFLED.index + 500) if id_column else SHUFFLED
    TRUTH.rename("label").to_csv("lines.csv", index=False), np.save("y.npy", CODES)
    TRUTH.to_frame("label").reset_index(drop=True).to_parquet("table.parquet")
    pd.get_dummies(TRUTH, dtype=float).to_csv("hints.csv", index=False)
    files = [{"labels": name} for name in ("lines.csv", "y.npy", "table.parquet")]
    for options in [*files, {"hints": "hints.csv"}]:
        with pytest.warns(SparsetcWarning, match="shuffled or sorted"):
            Labeler(frame, id_column=id_column, **options).results()
        Labeler(frame.sort_index(), id_column=id_column, **options).results()


@pytest.mark.parametrize(
    ("first", "later", "classes"),
    [([True, False], ["TRUE", "0"], [True, False]), ([0.5, 1.0], ["0.50", "1"], [0.5, 1.0])],
)
def test_files_and_add_labels_merge_types_by_one_rule(first, later, classes):
    table = ROWS.add_prefix("x").assign(kind=pd.Series(first, dtype=object))
    table.to_parquet("data.parquet")
    pd.DataFrame({"row": [2, 3], "label": later}).to_csv("round.csv", index=False)
    read = read_dataset("data.parquet", Settings(label_column="kind", labels=["round.csv"]))
    job = Labeler(table, label_column="kind").add_labels(dict(zip([2, 3], later, strict=True)))
    assert repr(read.y[:4].tolist()) == repr(classes * 2)
    assert repr(job._job.labels.values.tolist()) == repr(classes * 2)


def test_a_class_named_na_is_told_its_option(run):
    for names, code in [(["NA", "EU", "AS"], 0), (["NA", "EU", "EU"], 2)]:
        table = ROWS.add_prefix("x").assign(kind=CODES[:15].map(dict(enumerate(names))))
        table.to_csv("data.csv", index=False)
        line = "fit data.csv --label-column kind --method laplacian -o out.csv"
        outcome = run(line)
        assert outcome.code == code and 'add --unlabeled ""' in outcome.out + outcome.err
        assert "NA" in run(f"{line} --json --unlabeled=").summary["classes"]


def test_predict_takes_a_dict_of_columns_or_a_record_with_a_vector():
    frame = tickets()[0][["amount", "days", "kind"]].dropna(subset="amount")
    frame["vector"] = list(frame[["amount", "days"]].to_numpy())
    for names in (["amount", "days"], ["vector"], ["amount", "vector"]):
        job = Labeler(frame[[*names, "kind"]], label_column="kind", method="laplacian")
        new = frame[names][:2].reset_index(drop=True)
        expected = job.predict(new)
        pd.testing.assert_frame_equal(job.predict(new.to_dict("list")), expected)
        pd.testing.assert_frame_equal(job.predict(new.to_dict("records")[0]), expected[:1])
    with pytest.raises(InputError, match="same length"):
        job.predict({"amount": [1, 2], "vector": [[1, 2]]})
