from pathlib import Path

import pandas as pd
import pytest

from sparsetc.cli import _commands
from tests.cli.conftest import read_output

DATA = "wines.csv --id-column bottle"


def test_audit_puts_a_wrong_label_first_and_says_where_it_is(run, wines):
    wines.loc[5, "kind"] = "barbera"
    wines.to_csv("wines.csv", index=False)
    summary = run(f"audit {DATA} --label-column kind -o out.csv --json").summary
    out = read_output("out.csv")
    first = out.drop(columns="score").iloc[0].tolist()
    assert first == ["0005", 5, 7, "barbera", "barolo", True]
    assert len(out) == 178 and out["score"].is_monotonic_decreasing
    assert summary["flagged"] == out["flagged"].sum()


def test_suggested_rows_can_be_filled_in_and_given_back(run, wines):
    summary = run(f"suggest {DATA} --label-column kind -n 12 -o next.csv --json").summary
    chosen = read_output("next.csv")
    assert chosen["row"].tolist() == summary["suggested"]
    assert chosen["row"].nunique() == 12 and (chosen["row"] % 6).all()
    assert chosen["label"].isna().all()

    chosen["label"] = wines["kind"][chosen["row"]].tolist()
    chosen.to_csv("next.csv", index=False)
    assert run(f"fit {DATA} --ignore kind --labels next.csv -o out.csv").code == 0
    given = pd.read_csv("out.csv")["given"].dropna()
    assert given.to_dict() == wines["kind"][chosen["row"]].to_dict()


def test_suggest_needs_an_unlabelled_row(run, wines):
    wines.to_csv("wines.csv", index=False)
    outcome = run(f"suggest {DATA} --label-column kind --method laplacian -o next.csv")
    assert outcome.code == 2 and "every row has a label" in outcome.err


@pytest.mark.parametrize("method", ["auto", "poisson"])
def test_the_report_is_written_beside_the_labels(run, wines, method):
    line = f"fit {DATA} --label-column kind --method {method} -o out.csv --report page.html"
    assert run(line).code == 0
    page = Path("page.html").read_text(encoding="utf-8")
    assert "wines.csv" in page and "grignolino" in page


def test_a_report_that_cannot_be_made_is_refused_first(run, monkeypatch):
    line = "fit absent.csv --label-column kind -o out.csv --report page.html"
    monkeypatch.setattr(_commands, "find_spec", lambda name: None)
    assert "needs matplotlib" in run(line).err
