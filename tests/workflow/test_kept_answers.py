"""No command replaces a person's work, and each may replace its own untouched output."""

import os
import shutil
import sys
from pathlib import Path

import anndata
import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc import Labeler
from sparsetc.exceptions import InputError
from sparsetc.workflow import _kept_answers, _labeler
from sparsetc.workflow._kept_answers import refuse_answers
from tests.workflow.test_answers import ROWS, TRUTH, fill_in

DATA = "data.csv --label-column kind --method laplacian"
COMMANDS = [
    f"fit {DATA} -o",
    f"audit {DATA} -o",
    f"suggest {DATA} -o",
    f"suggest {DATA} --random -o",
    "predict model data.csv -o",
    "certify results.csv check.csv --precision 0.8 -o",
    f"fit {DATA} -o other.csv --save",
    f"fit {DATA} -o other.csv --report",
]
ANSWERS = pd.DataFrame({"row": [3, 50, 7], "line": [5, 52, 9], "label": [None, "é", None]})
WRITERS = {
    "plain.csv": lambda path: ANSWERS.to_csv(path, index=False),
    "indexed.csv": ANSWERS.to_csv,
    "excel.csv": lambda path: ANSWERS.to_csv(path, index=False, sep=";", encoding="cp1252"),
    "wide.csv": lambda path: ANSWERS.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "cyrillic.csv": lambda path: Path(path).write_text("row;label\n3;жалоба\n", "cp1251"),
    "ragged.csv": lambda path: Path(path).write_text('row,label\n3,a,b,c\n4,"b\n'),
    "titled.csv": lambda path: Path(path).write_text("Round 1\n\nRow,Label\n3,a\n4,\n"),
    "ids.csv": lambda path: Path(path).write_text("ticket,label\nT-3,a\n"),
    "list.csv": lambda path: Path(path).write_text("label\n\na\n\n"),
    "renamed.csv": lambda path: ANSWERS.rename(columns={"label": "answer"}).to_csv(path),
    "sure.csv": lambda path: Path(path).write_text("row,label,confidence\n3,a,0.9\n"),
    "typed.parquet": ANSWERS.to_parquet,
    "book.xlsx": lambda path: ANSWERS.to_excel(path, index=False),
    "packed.csv.gz": ANSWERS.to_csv,
    "doccano.jsonl": lambda path: Path(path).write_text('{"text": "a", "label": ["b"]}\n'),
}


@pytest.fixture
def job():
    ROWS.add_prefix("x").assign(kind=TRUTH[:15]).to_csv("data.csv", index=False)
    job = Labeler("data.csv", label_column="kind", method="laplacian")
    job.write("results.csv"), job.save("model"), job.suggest(40, random=True, output="check.csv")
    fill_in("check.csv", "row")
    return job


def saved_anew(path):
    """As an editor does, or a copy: under the same name, without the file's attributes."""
    os.replace(shutil.copyfile(path, "draft"), path)


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize("name", ["plain.csv", "typed.parquet", "book.xlsx"])
def test_every_output_of_every_command_is_refused(run, job, command, name):
    WRITERS[name](name)
    before, files = Path(name).read_bytes(), set(Path().iterdir())
    outcome = run(f"{command} {name}")
    assert outcome.code == 2 and name in outcome.err
    assert Path(name).read_bytes() == before and set(Path().iterdir()) == files


def test_every_method_is_refused_and_through_a_link_too(job):
    Path("link.csv").symlink_to("check.csv")
    for path in ("check.csv", Path("link.csv")):
        for method in (job.write, job.save, job.write_report):
            with pytest.raises(InputError, match="holds answers"):
                method(path)
        for method, arguments in [(job.suggest, []), (job.audit, []), (job.predict, ["data.csv"])]:
            with pytest.raises(InputError, match="holds answers"):
                method(*arguments, output=path)


@pytest.mark.parametrize("name", WRITERS)
def test_answers_are_seen_however_they_were_saved(name):
    WRITERS[name](name)
    with pytest.raises(InputError, match=r"holds? answers"):
        refuse_answers(name)


def test_answers_on_any_sheet_are_seen():
    with pd.ExcelWriter("book.xlsx") as book:
        ANSWERS.assign(label=None).to_excel(book, sheet_name="asked")
        ANSWERS.to_excel(book, sheet_name="done")
    with pytest.raises(InputError, match=r"holds? answers"):
        refuse_answers("book.xlsx")


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 299), st.sampled_from(["0", "a b", "NA", "=1", "?"]), st.booleans())
def test_one_answer_is_seen_wherever_it_stands(tmp_path_factory, line, answer, is_parquet):
    path = str(tmp_path_factory.mktemp("round") / "round")
    table = pd.DataFrame({"row": range(300), "label": "", "text": "two\nlines"})
    write = table.to_parquet if is_parquet else table.to_csv
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_kept_answers, "PIECE_BYTES", 500)
        patch.setattr(_kept_answers, "PIECE_ROWS", 30)
        write(path, index=False)
        refuse_answers(path)
        table.loc[line, "label"] = answer
        write(path, index=False)
        with pytest.raises(InputError, match="holds answers"):
            refuse_answers(path)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet", "out.xlsx"])
def test_any_command_replaces_the_untouched_output_of_any_other(run, job, name):
    can_write = [c for c in COMMANDS if "xlsx" not in name or c.startswith(("aud", "sug", "cer"))]
    for command in [*can_write, can_write[0]]:
        for _ in range(2):
            assert run(f"{command} {name}").code == 0
        saved_anew(name)


def test_shown_columns_are_not_taken_for_answers_and_hide_none(run):
    table = ROWS.add_prefix("x").assign(label=TRUTH[:15], confidence=0.5, category="a")
    table.to_csv("data.csv", index=False)
    data = "data.csv --label-column label --method laplacian --show confidence label category"
    for command in ("fit", "audit", "suggest", "suggest"):
        assert run(f"{command} {data} -o out.csv").code == 0
        saved_anew("out.csv")
    fill_in("out.csv", "row")
    saved_anew("out.csv")
    assert "holds answers" in run(f"suggest {data} -o out.csv").err


@pytest.mark.parametrize("content", ["", "old", "label,confidence\na,0.9\n", "a,b\n1,2\n"])
def test_other_files_are_replaced_as_ever(job, content):
    Path("out.csv").write_text(content)
    job.write("out.csv")
    assert len(pd.read_csv("out.csv")) == len(ROWS)


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("column", ["label", "given"])
def test_results_and_audits_that_were_saved_again_are_kept(job, suffix, column):
    write = job.write if column == "label" else lambda path: job.audit(output=path)
    write(path := f"out.{suffix}")
    table = getattr(pd, f"read_{suffix}")(path)
    table.loc[3, column] = "w"
    getattr(table, f"to_{suffix}")(path, index=False)
    saved_anew(path)
    with pytest.raises(InputError, match="has been edited"):
        write(path)


def test_an_audit_that_gained_answers_in_excel_is_kept(job):
    job.audit(output="audit.xlsx")
    sheet = (book := openpyxl.load_workbook("audit.xlsx")).active
    sheet["H1"], sheet["H3"] = "label", "w"
    book.save("audit.xlsx")
    saved_anew("audit.xlsx")
    with pytest.raises(InputError, match="has been edited"):
        job.audit(output="audit.xlsx")


def test_any_edit_in_place_is_seen_where_files_have_attributes(job):
    job.predict("data.csv", output="new.csv")
    if sys.platform != "linux" or _kept_answers.SEAL not in os.listxattr("new.csv"):
        pytest.skip("this disk has no extended attributes")
    Path("new.csv").write_text(Path("new.csv").read_text().replace("\nx,", "\ny,", 1))
    with pytest.raises(InputError, match="has been edited"):
        job.predict("data.csv", output="new.csv")


def test_annotated_cells_are_kept():
    cells = pd.DataFrame({"kind": TRUTH[:15].astype("category")}, ROWS.index).rename(index=str)
    for name in ("cells.h5ad", "mine.h5ad"):
        anndata.AnnData(obs=cells, obsm={"X_pca": np.asarray(ROWS)}).write_h5ad(name)
    job = Labeler("cells.h5ad", label_column="kind", method="laplacian")
    job.write("out.h5ad"), saved_anew("out.h5ad"), job.write("out.h5ad")
    with pytest.raises(InputError, match="would be overwritten"):
        job.write("mine.h5ad")


def test_answers_that_are_saved_while_the_job_runs_are_kept(job, monkeypatch):
    suggest = _labeler.suggest_rows

    def meanwhile(*arguments):
        shutil.copyfile("check.csv", "round.csv")
        return suggest(*arguments)

    monkeypatch.setattr(_labeler, "suggest_rows", meanwhile)
    with pytest.raises(InputError, match="holds answers"):
        job.suggest(output="round.csv")
    assert Path("round.csv").read_text() == Path("check.csv").read_text()
