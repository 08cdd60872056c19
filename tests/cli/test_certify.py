import numpy as np
import pandas as pd
import pytest

from tests.cli.conftest import read_output
from tests.labeling.test_novelty import with_a_stranger

DATA = "wines.csv --label-column kind --id-column bottle --scale standard"


@pytest.fixture
def checked(run, wines):
    """Fits the wines, and checks a random sample of them."""
    assert run(f"fit {DATA} -o labels.csv").code == 0
    assert run(f"suggest {DATA} --random -n 80 -o sample.csv").code == 0
    sample = read_output("sample.csv")
    sample["label"] = wines.set_index("bottle")["kind"][sample["bottle"]].to_numpy()
    sample.to_csv("sample.csv", index=False)
    return sample


def test_certify_adds_last_columns_and_changes_nothing_else(run, wines, checked):
    assert "predicted" not in checked
    summary = run("certify labels.csv sample.csv --precision 0.85 -o safe.csv --json").summary
    safe = read_output("safe.csv")
    pd.testing.assert_frame_equal(safe.iloc[:, :-4], read_output("labels.csv"))
    assert summary["accepted"] == safe["accepted"].sum() > 100
    assert (safe["label"] == wines["kind"])[safe["accepted"]].mean() > 0.85
    predicted = safe.set_index("bottle")["label"][checked["bottle"]].to_numpy()
    assert summary["error"] == pytest.approx(np.mean(predicted != checked["label"]))


def test_too_few_checks_say_how_many_more(run, checked):
    checked[checked["bottle"].isin(checked["bottle"][:15])].to_csv("few.csv", index=False)
    outcome = run("certify labels.csv few.csv --precision 0.9 -o safe.csv --json")
    assert outcome.summary["accepted"] == 0 and outcome.summary["threshold"] is None
    assert f"about {outcome.summary['more_checks_needed']} more are needed" in outcome.err


def test_a_sample_that_went_into_the_fit_is_refused(run, checked):
    assert run(f"fit {DATA} --labels sample.csv -o labels.csv").code == 0
    outcome = run("certify labels.csv sample.csv -o safe.csv")
    assert outcome.code == 2 and "the fit has seen the labels of 80" in outcome.err


def test_a_file_that_fit_did_not_write_is_refused(run, checked):
    outcome = run("certify wines.csv sample.csv -o safe.csv")
    assert outcome.code == 2 and "give the output of 'sparsetc fit'" in outcome.err


def test_shown_text_is_no_feature_and_stays_text(run, wines, tmp_path):
    table = read_output("wines.csv").assign(note=[f"=1+{row} <b>x</b>" for row in range(178)])
    table.loc[0, "kind"] = "barbera"
    table.to_csv("wines.csv", index=False)
    for command in ("suggest", "audit"):
        assert run(f"{command} {DATA} --show note -o rows.csv").code == 0
        rows = read_output("rows.csv")
        assert rows["note"].tolist() == [f"'=1+{int(row)} <b>x</b>" for row in rows["bottle"]]
    assert run(f"fit {DATA} --show note -o labels.csv --report report.html").code == 0
    page = (tmp_path / "report.html").read_text()
    assert "=1+0 &lt;b&gt;x&lt;/b&gt;" in page and "<b>x" not in page


def test_the_summary_warns_of_a_cluster_without_labels(run):
    X, y, strange = with_a_stranger(5)
    pd.DataFrame(X).add_prefix("x").assign(label=np.where(y < 0, None, y)).to_csv(
        "rows.csv", index=False
    )
    outcome = run("fit rows.csv --label-column label -o labels.csv --json")
    assert outcome.summary["largest_novel_cluster"] == pytest.approx(300, abs=40)
    assert "form a cluster" in outcome.err
    assert np.mean((read_output("labels.csv")["novelty"] > 0.5) == strange) > 0.9


def test_a_sparse_region_that_has_its_labels_raises_no_warning(run):
    truth = np.arange(3000) % 2
    X = np.random.default_rng(0).normal(size=(len(truth), 10))
    X[:, 0] += 6 * truth
    X[:300] = 4 * X[:300] + 25 * np.eye(10)[1]
    np.save("X.npy", X)
    np.save("y.npy", np.where(np.arange(len(X)) % 5 == 0, truth, -1))
    outcome = run("fit X.npy --labels y.npy -o labels.csv --json")
    assert outcome.summary["novel"] <= 30
    assert "form a cluster" not in outcome.err
