"""The steps of a job: labels by key, classes, checks, new rows and files."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import sparsetc
from sparsetc import Labeler
from sparsetc._runtime.atomic import WriteError
from sparsetc._runtime.errors import InputError
from tests.workflow.conftest import KINDS, TABLE, TEXT, flags, tickets

FRAME, TRUTH = tickets()
FREE = FRAME["ticket"][FRAME["kind"].isna()].tolist()
KNOWN = FRAME["ticket"][FRAME["kind"].notna()].tolist()
NO_IDS = TABLE | {"id_column": None, "ignore": ["ticket", "body", "opened"]}


@pytest.fixture
def job():
    return Labeler(FRAME, **TABLE)


def test_from_no_labels_to_a_certified_file():
    job = Labeler(FRAME.drop(columns="kind"), **TEXT | {"label_column": None})
    with pytest.raises(InputError, match=r"label_column='NAME'.*run suggest\(\)"):
        job.results()
    for size in (9, 6):
        batch = job.suggest(size)
        assert batch.equals(FRAME.drop(columns="kind").set_index("ticket").loc[batch.index])
        job.add_labels(TRUTH[batch.index])
    assert job.results()["given"].count() == 15
    check = job.suggest(100, random=True).index
    certificate = job.certify(TRUTH[check], precision=0.9)
    results = job.results()
    assert results["accepted"].tolist() == certificate.accepted.tolist()
    assert (
        results["accepted"].sum() > 150
        and (results["label"] == TRUTH)[results["accepted"]].mean() > 0.9
    )
    job.write("out.parquet")
    assert pd.read_parquet("out.parquet").set_index("ticket").equals(results)
    assert "accepted" not in job.add_labels(TRUTH[check[:1]]).results()


@settings(max_examples=10, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.dictionaries(
            st.sampled_from(KNOWN[:4] + FREE[:4]), st.sampled_from([*KINDS, "new", None])
        ),
        max_size=3,
    )
)
def test_any_changes_give_the_results_of_a_fresh_job(rounds):
    job, frame = Labeler(FRAME, **TABLE), FRAME.set_index("ticket")
    for changes in rounds:
        job.results()
        job.add_labels(changes)
        frame.loc[list(changes), "kind"] = list(changes.values())
    assert job.results().equals(Labeler(frame, **TABLE).results())


def test_new_labels_need_no_new_search_and_leave_the_earlier_model_alone(job, monkeypatch):
    earlier = job.model
    monkeypatch.delattr("sparsetc.graph._index.search_all")
    assert "new" in job.add_labels({FREE[0]: "new"}).model.classes_
    assert "new" not in earlier.classes_


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(240)[::-1],
        pd.Index([f"r{row}" for row in range(240)], name="name"),
        pd.date_range("2020-01-01", periods=240),
        pd.MultiIndex.from_product([range(24), list("abcdefghij")]),
        pd.CategoricalIndex(range(500, 740)),
    ],
    ids=lambda index: type(index).__name__,
)
def test_a_frames_index_is_its_key_and_no_feature(index):
    job = Labeler(FRAME.set_axis(index), **NO_IDS).add_labels({index[1]: "other"})
    results = job.results()
    assert results.index.equals(index) and results["given"].iloc[1] == "other"
    plain = Labeler(FRAME, **NO_IDS).add_labels({1: "other"}).results()
    assert results.reset_index(drop=True).equals(plain)
    assert job.suggest(5).index.isin(index).all() and job.audit().index.isin(index).all()
    job.write("out.csv")
    assert pd.read_csv("out.csv").iloc[:, 0].is_unique and len(pd.read_csv("out.csv").columns) == 6


def test_a_number_finds_a_files_text_and_the_rows_come_back_typed():
    FRAME.to_csv("t.csv", index=False, sep=";", decimal=",")
    job = Labeler("t.csv", **TABLE).add_labels(
        {FREE[0]: "a", float(FREE[1]): "b", str(FREE[2]): "c"}
    )
    assert job.results().loc[list(map(str, FREE[:3])), "given"].tolist() == list("abc")
    batch = job.suggest(30)
    expected = FRAME.set_index("ticket").loc[batch.index.astype(int)]
    np.testing.assert_array_equal(batch[["amount", "days"]], expected[["amount", "days"]])
    assert job.predict(batch)["label"].tolist() == job.predict(expected)["label"].tolist()


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda job: job.add_labels({FREE[0]: "a", 77: "b"}), "the key 77, which no row has"),
        (
            lambda job: job.add_labels({FREE[0]: "a", KNOWN[0]: "b"}),
            f"key {KNOWN[0]}, which several",
        ),
        (lambda job: job.add_labels({FREE[0]: "a", str(FREE[0]): "b"}), "more than once"),
        (
            lambda job: job.add_labels(pd.Series(["a", "b"], FREE[:1] * 2)),
            f"{FREE[0]} more than once",
        ),
        (lambda job: job.add_labels({True: "a"}), "the key True"),
        (lambda job: job.add_labels(["a"] * 240), "a dict or a Series"),
        (lambda job: job.add_labels({FREE[0]: ["a", "b"]}), "only one"),
        (lambda job: job.rename_classes({"refund": "a", "refunds": "b"}), "no class 'refunds'"),
        (lambda job: job.rename_classes({"refund": None}), "'refund' needs a new name"),
        (lambda job: job.certify({FREE[0]: "refund", "x": "refund"}), "the key 'x'"),
        (lambda job: job.certify({KNOWN[1]: "refund"}), f"seen the labels .* {KNOWN[1]}"),
        (lambda job: job.certify({FREE[0]: "refund"}, precision=95), "precision"),
        (lambda job: job.suggest(0), "n must be"),
        (lambda job: job.predict({"amount": 1}), "no column 'days'"),
        (lambda job: job.write("out.xlsx"), "CSV or Parquet"),
    ],
)
def test_a_refused_step_names_its_cause_and_changes_nothing(step, message):
    frame = FRAME.copy()
    frame.loc[239, "ticket"] = KNOWN[0]
    job = Labeler(frame, **TABLE)
    results, model = job.results(), job.model
    with pytest.raises(InputError, match=message):
        step(job)
    assert job.model is model and job.results().equals(results)


def test_a_skipped_row_is_not_asked_again(job):
    first = job.suggest(5).index
    assert not job.add_labels(dict.fromkeys(first)).suggest(5).index.isin(first).any()


def test_an_answer_takes_the_type_and_the_marker_of_the_labels():
    codes = (
        FRAME["kind"].map({name: code for code, name in enumerate(KINDS)}).fillna(-1).astype(int)
    )
    job = Labeler(FRAME.assign(kind=codes), **TABLE).add_labels({FREE[0]: "2", KNOWN[0]: -1})
    found = job.results()["given"]
    assert (
        found[FREE[0]] == 2
        and found[KNOWN[0]] is pd.NA
        and job.model.classes_.tolist() == [0, 1, 2]
    )
    assert job.add_labels({FREE[1]: "other"}).model.classes_.tolist() == ["0", "1", "2", "other"]


def test_classes_are_renamed_swapped_and_merged(job):
    before, swap = job.results()["label"], {"billing": "delivery", "delivery": "billing"}
    assert np.mean(job.rename_classes(swap).results()["label"] == before.replace(swap)) > 0.97
    merged = FRAME.assign(kind=FRAME["kind"].replace(swap).replace("refund", "billing"))
    expected = Labeler(merged, **TABLE).results()
    assert job.rename_classes({"refund": "billing"}).results().equals(expected)


def test_hints_and_the_prior_follow_their_classes():
    hints, prior = (
        pd.get_dummies(TRUTH, dtype=float) * 0.7 + 0.1,
        dict(zip(KINDS, (1, 2, 3), strict=True)),
    )
    job = Labeler(FRAME, **TABLE, hints=hints, class_prior=prior)
    job.results()
    job.rename_classes({"refund": "billing"}).rename_classes({"billing": "money"})
    frame = FRAME.assign(kind=FRAME["kind"].replace(["refund", "billing"], "money"))
    hints = {"money": hints["billing"] + hints["refund"], "delivery": hints["delivery"]}
    fresh = Labeler(frame, **TABLE, hints=hints, class_prior={"money": 4, "delivery": 2})
    pd.testing.assert_frame_equal(job.results(), fresh.results(), atol=1e-3)


def test_an_audit_names_the_wrong_label_by_its_key(run):
    job = Labeler(FRAME, **TEXT, show="days")
    wrong = next(kind for kind in KINDS if kind != TRUTH[KNOWN[3]])
    audit = job.add_labels({KNOWN[3]: wrong}).audit()
    assert audit.columns.tolist() == ["given", "suggested", "score", "flagged", "body", "days"]
    assert audit.index[0] == KNOWN[3] and audit.index.sort_values().tolist() == sorted(KNOWN)
    assert audit.iloc[0][["given", "suggested", "flagged"]].tolist() == [
        wrong,
        TRUTH[KNOWN[3]],
        True,
    ]


def test_certificates_equal_the_command_lines(run, job):
    FRAME.to_csv("t.csv", index=False)
    job.suggest(120, random=True, output="check.csv")
    check = pd.read_csv("check.csv", index_col="ticket").assign(label=TRUTH)
    check.to_csv("check.csv")
    run(f"fit t.csv {flags(TABLE)} -o labels.csv")
    expected = run("certify labels.csv check.csv --precision 0.9 -o safe.csv --json").summary
    for checked in (check["label"], Path("check.csv")):
        assert job.certify(checked, 0.9).accepted.sum() == expected["accepted"] > 0
        assert job.summary().facts.items() <= expected.items()
    job.write("own.csv")
    assert Path("own.csv").read_bytes() == Path("safe.csv").read_bytes()


@pytest.mark.parametrize("options", [TABLE, TEXT], ids=["table", "text"])
def test_models_pass_between_python_and_the_command_line(run, options):
    new, truth = tickets(60, seed=1)
    FRAME.to_csv("t.csv", index=False), new.to_csv("new.csv", index=False)
    run(f"fit t.csv {flags(options)} -o labels.csv --save theirs.stc")
    (job := Labeler(FRAME, **options)).save("ours.stc")
    run("predict ours.stc new.csv -o out.csv")
    expected = pd.read_csv("out.csv", index_col="ticket")
    assert np.mean(expected["label"] == truth) > 0.85
    for each in (job, Labeler.load("theirs.stc"), Labeler.load(Path("ours.stc"))):
        pd.testing.assert_frame_equal(each.predict(new.iloc[:, ::-1]), expected, atol=2e-6)
        assert each.predict("new.csv")["label"].tolist() == expected["label"].tolist()
        for row in (0, 5):  # the second has a gap
            record = each.predict(new.iloc[row].to_dict())
            pd.testing.assert_frame_equal(record, expected[row : row + 1], atol=1e-4)


def test_a_loaded_job_says_that_it_has_no_rows(job):
    job.save("model.stc")
    loaded = Labeler.load("model.stc")
    steps = {
        "add_labels": [{}],
        "rename_classes": [{}],
        "certify": [{}],
        "write": ["o.csv"],
        "write_report": ["o.html"],
    }
    for name in ("results", "suggest", "audit", "estimate_error", *steps):
        with pytest.raises(InputError, match=rf"{name}\(\) needs the input's rows"):
            getattr(loaded, name)(*steps.get(name, ()))
    assert loaded.model.transduction_.tolist() == job.results()["label"].tolist()
    assert "3 classes" in repr(loaded) and "refund" in loaded._repr_html_()


def test_an_estimator_that_was_saved_alone_loads_as_a_job():
    X = FRAME[["amount", "days"]].fillna(0)
    sparsetc.save(model := sparsetc.TransductiveClassifier().fit(X, FRAME["kind"]), "model.stc")
    assert (
        Labeler.load("model.stc").predict(X.iloc[:, ::-1])["label"].tolist()
        == model.predict(X).tolist()
    )


def test_no_output_replaces_an_input():
    FRAME.to_csv("t.csv", index=False), TRUTH[:9].rename("label").to_csv("answers.csv")
    job, before = Labeler("t.csv", **TABLE, labels="answers.csv"), Path("t.csv").read_bytes()
    steps = [job.write, job.save, job.write_report, lambda path: job.suggest(output=path)]
    for step in [
        *steps,
        lambda path: job.audit(output=path),
        lambda path: job.predict(FRAME, output=path),
    ]:
        for path in ("t.csv", "answers.csv"):
            with pytest.raises(InputError, match="would overwrite"):
                step(path)
        with pytest.raises(WriteError):
            step("nowhere/out.csv")
    assert Path("t.csv").read_bytes() == before and "not yet fitted" in repr(job)


def test_the_report_names_rows_by_key(job):
    job.write_report("report.html")
    assert f"<td>{job.suggest(10).index[0]}</td>" in Path("report.html").read_text("utf-8")


def test_showing_a_job_fits_nothing_and_escapes_its_text(job, monkeypatch):
    job.add_labels({FREE[0]: "<b>"})
    with monkeypatch.context() as patch:
        patch.delattr("sparsetc.model._learner.Learner.fit")
        assert (
            repr(job) == "<Labeler of the frame: 240 rows, 36 labels in 4 classes, not yet fitted>"
        )
        assert "&lt;b&gt;: 1" in job._repr_html_() and "<b>" not in job._repr_html_()
        assert all(getattr(job, name, None) is not NotImplemented for name in dir(job))
    job.results()
    assert "Expected error" in job._repr_html_() and repr(job).endswith(" fitted>")


def test_a_fault_in_a_frame_is_placed_by_its_key():
    frame = FRAME.set_axis([f"r{row}" for row in range(len(FRAME))])
    frame.loc["r5", "amount"] = np.inf
    with pytest.raises(InputError, match="the frame, row 5, key 'r5', column 'amount' is infinite"):
        Labeler(frame, **NO_IDS).results()


def test_true_is_not_the_row_one():
    with pytest.raises(InputError, match="the key True"):
        Labeler(FRAME, **NO_IDS).add_labels({True: "a"})


def test_new_rows_may_be_records_or_a_series():
    job = Labeler(FRAME, **TEXT)
    with pytest.warns(UserWarning, match="1 rows have no text"):
        assert job.predict({"body": np.nan})["novelty"].tolist() == [1]
    assert job.predict(FRAME["body"][3:6]).equals(job.predict(FRAME[["body"]][3:6]))
    assert job.predict(FRAME.loc[4, ["body"]]).equals(job.predict(FRAME[["body"]][4:5]))
    records = [{"body": "late parcel"}, {"body": "invoice fee"}]
    assert job.predict(records)["label"].tolist() == ["delivery", "billing"]


def test_results_that_come_back_as_labels_are_pointed_out(job):
    job.write("labels.csv")
    with pytest.warns(UserWarning, match=f"{len(FREE)} of its labels are the model's own"):
        Labeler(FRAME, **TABLE, labels="labels.csv")
