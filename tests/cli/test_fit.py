import os

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn.datasets import load_digits

import sparsetc
from sparsetc.persistence import _cache
from sparsetc.regularizers._registry import METHODS
from tests.cli.conftest import read_output

FIT = "fit wines.csv --label-column kind --id-column bottle"
QUICK = f"{FIT} --method laplacian"


@pytest.mark.parametrize("method", METHODS)
def test_each_method_labels_a_table_and_its_saved_model_labels_it_again(run, wines, method):
    summary = run(f"{FIT} --method {method} -o out.csv --save model --json").summary
    out = read_output("out.csv")
    assert list(out) == ["bottle", "label", "confidence", "given", "reached", "novelty"]
    assert out["bottle"].tolist() == wines["bottle"].tolist()
    assert out["given"].equals(pd.read_csv("wines.csv")["kind"])
    assert (out["label"] == wines["kind"]).mean() > 0.8
    assert out["confidence"].between(1 / 3, 1).all() and out["reached"].all()
    assert (summary["rows"], summary["columns"], summary["unreached"]) == (178, 12, 0)
    assert summary["labels_per_class"] == out["given"].value_counts().to_dict()
    assert summary["rows_per_class"] == out["label"].value_counts().to_dict()
    assert (
        summary["expected_error_low"] < summary["expected_error"] < summary["expected_error_high"]
    )

    new = wines.drop(columns="kind").iloc[::-1, ::-1]
    new.to_csv("new.csv", sep=";", decimal=",", index=False)
    assert run("predict model new.csv -o again.csv --json").summary["rows"] == 178
    again = read_output("again.csv")[::-1].reset_index()
    assert again["bottle"].equals(out["bottle"])
    assert (again["label"] == out["label"]).mean() > 0.9


def test_the_summary_is_on_stdout_and_plain_progress_on_stderr(run, wines):
    outcome = run(f"{QUICK} -o out.parquet")
    headings = [line.split("  ")[0] for line in outcome.out.splitlines()]
    wanted = ["Rows", "Columns", "Classes", "Labels", "Expected error", "Unreached rows", "Time"]
    assert set(wanted) <= set(headings)
    assert "reading wines.csv" in outcome.err
    assert not {"\r", "\x1b"} & set(outcome.err)
    assert pd.read_parquet("out.parquet")["given"].count() == 30


@pytest.mark.parametrize("sparse", [False, True])
def test_vectors_get_the_labels_that_the_library_gives(run, sparse):
    X, truth = (part[:300] for part in load_digits(return_X_y=True))
    y = np.where(np.arange(300) < 40, truth, -1)
    name, X = ("X.npz", sp.csr_array(X)) if sparse else ("X.npy", X)
    (sp.save_npz if sparse else np.save)(name, X)
    np.save("y.npy", y)
    line = f"fit {name} --labels y.npy --method local-linear --metric cosine --seed 3 -o out.csv"
    summary = run(f"{line} --json").summary
    model = sparsetc.TransductiveClassifier(metric="cosine", random_state=3).fit(X, y)
    out = read_output("out.csv")
    assert out["label"].tolist() == model.transduction_.tolist()
    np.testing.assert_allclose(out["confidence"], model.label_distributions_.max(axis=1), atol=1e-5)
    assert summary["expected_error"] == pytest.approx(sparsetc.estimate_error(model).error)


def test_unreached_rows_are_marked_counted_and_warned_of(run):
    X = np.random.default_rng(0).normal(size=(90, 2)) + np.repeat([0, 100, 300], 30)[:, None]
    np.savez("all.npz", X=X, y=np.select([np.arange(90) < 3, np.arange(90) // 3 == 10], [0, 1], -1))
    summary = run("fit all.npz --label-column y --method laplacian -o out.csv --json").summary
    assert read_output("out.csv")["reached"].tolist() == [True] * 60 + [False] * 30
    assert summary["unreached"] == 30
    (warning,) = summary["warnings"]
    assert "30 of 90 rows" in warning and "_" not in warning  # no name from the Python interface


def test_unscaled_columns_get_one_warning_with_their_name_and_the_option(run, wines):
    wines.assign(ash=1e4 * wines["ash"]).to_csv("wines.csv", index=False)
    assert run(f"{QUICK} -o out.csv --json").summary["warnings"] == []
    (warning,) = run(f"{QUICK} --scale none -o out.csv --json").summary["warnings"]
    assert "'ash'" in warning and "--scale standard" in warning


def test_a_model_saved_from_python_predicts_by_column_name(run, wines):
    X = wines[["alcohol", "flavanoids", "hue"]]
    model = sparsetc.TransductiveClassifier(random_state=0).fit(X[::2], wines["kind"][::2])
    sparsetc.save(model, "model")
    assert run("predict model wines.csv -o out.csv --json").summary["warnings"] == []
    assert read_output("out.csv")["label"].tolist() == model.predict(X).tolist()

    sparsetc.save(sparsetc.neighbor_graph(X), "graph")
    assert "the NeighborGraph in graph cannot" in run("predict graph wines.csv -o out.csv").err


@pytest.mark.parametrize("method", ["auto", "laplacian"])
def test_the_cache_changes_nothing_and_serves_new_labels(run, wines, method, monkeypatch):
    line = f"{FIT} --method {method} --json"
    run(f"{line} -o plain.csv")
    assert not run(f"{line} --cache kept -o first.csv").summary["graph_from_cache"]
    monkeypatch.delattr(_cache, "Index")
    assert run(f"{line} --cache kept -o second.csv").summary["graph_from_cache"]
    for name in ("first.csv", "second.csv"):
        assert read_output(name).equals(read_output("plain.csv"))
    wines.to_csv("wines.csv", index=False)
    assert run(f"{line} --cache kept -o second.csv").summary["graph_from_cache"]


def test_the_cache_is_not_used_for_other_rows_or_settings(run, wines):
    line = f"{QUICK} --cache kept --json -o out.csv"
    for change in ("", "--seed 1", "--metric cosine", "--scale none", "--ignore ash"):
        assert not run(f"{line} {change}").summary["graph_from_cache"]
    wines.loc[177, "hue"] += 0.01
    wines.to_csv("wines.csv", index=False)
    assert not run(line).summary["graph_from_cache"]


def test_a_damaged_cache_is_replaced(run, wines):
    line = f"{QUICK} --cache kept --json -o out.csv"
    run(line)
    (name,) = os.listdir("kept")
    os.truncate(f"kept/{name}", 999)
    assert "cannot be read" in run(line).summary["warnings"][0]
    assert run(line).summary["graph_from_cache"]


def test_the_demo_beats_its_baseline(run):
    outcome = run("demo")
    ours, theirs = (float(line.split("%")[0]) for line in outcome.out.splitlines() if "%" in line)
    assert outcome.code == 0 and ours > theirs
