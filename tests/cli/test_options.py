from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsetc
from tests.cli.conftest import read_output

FIT = "fit wines.csv --label-column kind --id-column bottle --method laplacian -o out.csv"


def test_rounds_of_labels_add_up_and_the_later_wins(run, wines):
    Path("a.csv").write_text("bottle,label\n0000,barolo\n0070,barolo\n0177,barbera\n")
    Path("b.csv").write_text("row,label\n70,grignolino\n177,\n")
    line = FIT.replace("--label-column", "--labels a.csv --labels b.csv --ignore")
    (note,) = run(f"{line} --json").summary["notes"]
    assert "b.csv overrules an earlier file: 1, such as row 70, 'grignolino' for 'barolo'" in note
    given = read_output("out.csv")["given"].dropna().to_dict()
    assert given == {0: "barolo", 70: "grignolino", 177: "barbera"}
    assert "would overwrite the file given as --labels" in run(f"{line} --save a.csv").err


def test_another_repeated_option_is_reported(run, wines):
    (warning,) = run(f"{FIT} --seed 1 --seed 2 --method laplacian --json").summary["warnings"]
    assert warning == "--seed is repeated; only the last, 2, counts"


@pytest.mark.parametrize(
    ("text", "prior"),
    [("uniform", "uniform"), ("b,c=3,a=1", {"a": 1, "b,c": 3}), ("a=.9,b,c=1e-1", [0.9, 0.1])],
)
def test_the_class_prior_is_the_librarys(run, text, prior):
    X = np.random.default_rng(0).normal(size=(120, 2))
    y = np.where(np.arange(120) < 12, np.where(X[:, 0] < 0.5, "a", "b,c"), "")
    np.savez("all.npz", X=X, y=y)
    line = f"fit all.npz --label-column y --method local-linear --class-prior {text} -o out.csv"
    assert run(line).code == 0
    model = sparsetc.TransductiveClassifier(random_state=0)
    plain = model.fit(X, y).transduction_.tolist()
    shifted = model.set_params(class_prior=prior).fit(X, y).transduction_.tolist()
    assert read_output("out.csv")["label"].tolist() == shifted != plain


@pytest.mark.parametrize("text", ["even", "barolo=1", "barolo=1,barbera=1,grignolino=0"])
def test_a_wrong_class_prior_lists_the_classes(run, wines, text):
    outcome = run(f"{FIT} --class-prior {text}")
    assert outcome.code == 2 and "each of 'barbera', 'barolo', 'grignolino'" in outcome.err


def test_jobs_reach_the_model_and_change_no_label(run, wines):
    run(f"{FIT} --scale none")
    expected = read_output("out.csv")
    assert run(f"{FIT} --jobs 1 --scale none --save model").code == 0
    assert sparsetc.load("model").n_jobs == 1
    assert read_output("out.csv").equals(expected)
    assert run("predict model wines.csv --jobs 2 -o new.csv").code == 0
    assert run(f"{FIT} --jobs 0").code == 2


def test_no_header_holds_for_fit_and_predict(run, wines):
    wines.to_csv("bare.csv", header=False, index=False)
    line = "bare.csv --no-header --id-column 1 -o out.csv --json"
    fit = run(f"fit {line} --label-column 14 --method laplacian --save model").summary
    assert fit["rows"] == run(f"predict model {line}").summary["rows"] == len(wines)


@pytest.mark.parametrize("classes", [[0.5, 1.0], [1e-7, 2.0], [False, True], ["01", "1"]], ids=repr)
def test_typed_classes_keep_their_type_and_one_spelling(run, classes):
    labels = [*classes * 5, *[None] * 30]
    pd.DataFrame({"x": np.arange(40) % 2 + np.arange(40) / 999, "y": labels}).to_parquet("in")
    line = "fit in --label-column y --method laplacian --json -o"
    run(f"{line} out.parquet")
    assert repr(pd.read_parquet("out.parquet")["label"].tolist()) == repr(classes * 20)
    counts = run(f"{line} out.csv").summary["rows_per_class"]
    assert counts == pd.read_csv("out.csv", dtype=str)["label"].value_counts().to_dict()


def test_a_long_label_is_written_whole_and_shown_short(run, wines):
    word = "w" * 200_000
    wines.replace("barolo", word).to_csv("wines.csv", index=False)
    outcome = run(FIT)
    assert outcome.code == 0 and len(outcome.out + outcome.err) < 2000
    assert read_output("out.csv")["label"][0] == word
