"""What `certify` writes can be handed on, and what it promises is what the check showed."""

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler, TransductiveClassifier, certify
from sparsetc.exceptions import SparsetcWarning
from tests.workflow.test_answers import CODES, ROWS, SHUFFLED, TRUTH

DATA = "data.csv --label-column kind --method laplacian"
ADDED = ["accepted", "row", "final_label", "label_source", "trusted"]


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_the_output_has_the_text_the_row_and_the_best_label(run, suffix):
    kinds = TRUTH[:30].copy()
    kinds[0] = next(each for each in "xyz" if each != TRUTH[0])  # the model overrules it
    table = ROWS.add_prefix("x").assign(kind=kinds, body=[f"=a, {n}" for n in range(90)], row="r")
    table.to_csv("data.csv", index=False)
    data = f"{DATA} --ignore body row"
    assert run(f"fit {data} --show body row -o labels.{suffix}").code == 0
    assert run(f"suggest {data} --random -n 50 -o check.csv").code == 0
    check = pd.read_csv("check.csv").assign(label=lambda own: TRUTH[own["row"]].to_numpy())
    check.loc[:1, "label"] = ["new", None]
    check.to_csv("check.csv", index=False)
    for old, new in [(f"labels.{suffix}", "safe"), ("safe.parquet", "again")]:
        assert run(f"certify {old} check.csv --precision 0.8 -o {new}.parquet").code == 0
    safe, answers = pd.read_parquet("safe.parquet"), check.set_index("row")["label"].dropna()
    assert list(safe)[5:] == ["body", "row (data)", *ADDED]
    assert safe["body"].equals(table["body"]) and safe["row"].tolist() == list(range(90))
    assert safe["final_label"].to_dict() == {**TRUTH, **kinds, **answers}
    sources = dict.fromkeys(range(90), "model") | dict.fromkeys(answers.index, "checked")
    assert safe["label_source"].to_dict() == sources | dict.fromkeys(range(30), "given")
    assert safe["trusted"].equals(safe["accepted"] | (safe["label_source"] != "model"))
    assert not safe["accepted"][:30].any() and not safe["trusted"][check["row"][1]]
    pd.testing.assert_frame_equal(pd.read_parquet("again.parquet")[list(safe)], safe)

    options = {"ignore": ["body", "row"], "show": ["body", "row"], "method": "laplacian"}
    job = Labeler("data.csv", label_column="kind", **options)
    with pytest.warns(SparsetcWarning, match="count as mistakes"):
        job.certify("check.csv", precision=0.8)
    pd.testing.assert_frame_equal(job.results()[list(safe)[5:]], safe.iloc[:, 5:])


@pytest.mark.parametrize(
    ("truth", "spell"),
    [
        (CODES > 0, int),
        (CODES > 0, lambda each: str(each).upper()),
        (CODES.clip(0, 1), bool),
        (CODES / 2, "{:.2f}".format),
        (CODES, float),
    ],
)
def test_an_answer_in_another_spelling_is_no_mistake(run, truth, spell):
    job = Labeler(ROWS, labels=truth[:30], method="laplacian")
    job.write("labels.csv"), job.write("labels.parquet")
    answers = truth[job.suggest(40, random=True).index].map(spell)
    answers.rename("label").rename_axis("row").to_csv("check.csv")
    for name in ("labels.csv", "labels.parquet"):
        assert (
            run(f"certify {name} check.csv --precision 0.8 -o a.csv --json").summary["error"] == 0
        )
    for sample in (answers, "check.csv"):
        assert job.certify(sample, precision=0.8).error == 0
        assert job.results()["final_label"].equals(truth)
    if not isinstance(answers.iloc[0], str):
        assert certify(job.model, answers.index, answers.to_numpy(), precision=0.8).error == 0


def test_a_shuffled_frames_index_is_not_taken_for_positions_in_silence():
    labels = CODES[SHUFFLED.index]
    model = TransductiveClassifier().fit(SHUFFLED, labels.where(np.arange(90) < 15, -1))
    answers = labels[15:][labels.index[15:] >= 15]
    with pytest.warns(SparsetcWarning) as caught:
        certify(model, answers.index, answers)
    assert any("positions" in str(each.message) for each in caught)


def overlapping(gap):
    generator = np.random.default_rng(0)
    truth = pd.Series(np.arange(1500) % 3)
    X = generator.normal(size=(1500, 3)) + gap * np.eye(3)[truth]
    job = Labeler(pd.DataFrame(X), labels=truth[:90])
    answers = truth[job.suggest(400, random=True).index].rename("label").rename_axis("row")
    job.write("labels.csv"), answers.to_csv("check.csv")
    return job, answers


@pytest.mark.parametrize("share", [1, 0.7])
def test_labels_that_were_corrected_from_the_check_are_warned_of(run, share):
    job, answers = overlapping(2.4)
    line = "certify labels.csv check.csv --precision 0.85 -o safe.csv --json"
    assert run(line).summary["warnings"] == []
    labels, corrected = pd.read_csv("labels.csv"), answers[: int(share * len(answers))]
    labels.loc[corrected.index, "label"] = corrected
    labels.to_csv("labels.csv", index=False)
    assert "where the confidences expect" in run(line).err
    with pytest.warns(SparsetcWarning, match="found no mistakes"):
        job.certify(job.results()["label"][answers.index])


def test_a_model_that_is_simply_right_is_not_warned_of(run):
    overlapping(12)
    assert run("certify labels.csv check.csv -o safe.csv --json").summary["warnings"] == []


def test_sorted_results_without_identifiers_are_refused(run):
    overlapping(2.4)
    pd.read_csv("labels.csv").sort_values("confidence").to_csv("labels.csv", index=False)
    assert "sorted by confidence" in run("certify labels.csv check.csv -o safe.csv").err
