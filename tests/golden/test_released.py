"""What a release printed, wrote and predicted, which programs rely on.

`released.json` was recorded from commit 305553d by `observed`, and the default's labels and scores
from 0.2.0. A command may gain JSON keys, and columns at the end.
Only a change that is meant to alter results may record labels anew.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import sparsetc
from sparsetc._runtime import memory
from sparsetc.regularizers import GlobalLinear, Laplacian, LocalLinear
from tests.cli.conftest import run  # noqa: F401
from tests.samples import clouds, communities

RELEASED = Path(__file__).with_name("released.json")
TABLE = "table.csv --label-column kind --id-column key --impute --ignore note"
TEXT = "table.csv --label-column kind --text-column note --encoder tfidf"
LARGE = "large.parquet --label-column kind --max-memory 14MB"
COMMANDS = {
    "fit": [f"fit {TABLE}"],
    "text": [f"fit {TEXT}"],
    "hints": [f"fit {TABLE} --hints hints.csv"],
    "edges": ["fit nodes.csv --label-column kind --id-column key --edges links.csv"],
    "streamed": [f"fit {LARGE}"],
    "predict": [f"fit {TABLE} --save model", "predict model table.csv"],
    "audit": [f"audit {TABLE} --show a"],
    "suggest": [f"suggest {TEXT}"],
    "random": [f"suggest {TABLE} --random"],
    "certify": [f"fit {TABLE}", "certify 0.csv check.csv --precision 0.8"],
}
ESTIMATORS = {
    "auto": sparsetc.AutoClassifier(random_state=0),
    "stack": sparsetc.AutoClassifier([LocalLinear(), GlobalLinear(), Laplacian()], random_state=0),
    "transductive": sparsetc.TransductiveClassifier(random_state=0),
    "poisson": sparsetc.PoissonClassifier(random_state=0),
}
KEPT_ROWS = 150


def write_inputs():
    X, y, truth = clouds(KEPT_ROWS, 4)
    names, generator = np.array([*"abc", None]), np.random.default_rng(0)
    table = pd.DataFrame(X.round(4), columns=list("abcd")).rename_axis("key")
    table["shop"], table["kind"] = generator.choice(["x", "y"], len(y)), names[y]
    table["note"] = [
        " ".join(f"w{word}" for word in generator.integers(4, size=3) + 3 * own) for own in truth
    ]
    table.loc[::25, "b"] = np.nan
    table.to_csv("table.csv")
    pd.DataFrame(np.eye(3)[truth] + generator.normal(size=(len(y), 3)), columns=list("abc")).to_csv(
        "hints.csv", index=False
    )
    pd.Series(names[truth], table.index, name="label")[y < 0].to_csv("check.csv")
    adjacency, y, _ = communities(KEPT_ROWS, 900)
    pd.Series(names[y], table.index, name="kind").to_csv("nodes.csv")
    pd.DataFrame(np.transpose(sp.triu(adjacency).nonzero()), columns=["source", "target"]).to_csv(
        "links.csv", index=False
    )
    X, y, _ = clouds(12_000, 4, per_class=10)
    pd.DataFrame(X, columns=list("abcd")).assign(kind=names[y]).to_parquet("large.parquet")


def observed(name, run):  # noqa: F811
    if name in ESTIMATORS:
        X, y, _ = clouds(KEPT_ROWS)
        model = ESTIMATORS[name].fit(X, y)
        new = model.decision_function(X[:10] + 0.1)
        scores = np.r_[model.scores_[:10], model.label_distributions_[:10], new]
        return {"label": "".join(map(str, model.transduction_)), "scores": scores.round(3).tolist()}
    write_inputs()
    for number, line in enumerate(COMMANDS[name]):
        summary = run(f"{line} --json -o {number}.csv").summary
    table = pd.read_csv(f"{number}.csv")[:KEPT_ROWS]
    found = {"keys": " ".join(summary), "columns": " ".join(table)}
    if "confidence" in table:
        found |= {
            "label": "".join(table["label"]),
            "scores": table["confidence"][:20].round(3).tolist(),
        }
    return found


@pytest.mark.parametrize("name", [*ESTIMATORS, *COMMANDS])
def test_it_gives_what_the_release_gave(name, run, monkeypatch):  # noqa: F811
    monkeypatch.setattr(memory, "PROCESS_BYTES", 0)
    monkeypatch.setattr(memory, "COMPILER_BYTES", 0)
    found, expected = observed(name, run), json.loads(RELEASED.read_text())[name]
    if name in COMMANDS:
        assert set(found["keys"].split()) >= set(expected["keys"].split())
        assert f"{found['columns']} ".startswith(f"{expected['columns']} ")
    if "label" in expected:  # another processor rounds differently, which can tip a close row
        assert sum(map(str.__ne__, found["label"], expected["label"])) <= 2
        assert len(found["label"]) == len(expected["label"])
        np.testing.assert_allclose(found["scores"], expected["scores"], atol=0.02)
