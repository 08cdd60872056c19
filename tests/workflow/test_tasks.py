"""Numbers and tags, from a file or a frame to results, new rows and saved models."""

import json

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler, load
from sparsetc._runtime import memory
from sparsetc.exceptions import InputError

N_LABELS = 150


def table(n=500):
    generator = np.random.default_rng(0)
    frame = pd.DataFrame(generator.normal(size=(n, 3)).round(3), columns=list("abc"))
    price = (1500 + 400 * frame["a"] + 200 * frame["b"] + generator.normal(0, 30, n)).round(1)
    tags = [
        [t for t, on in zip(("red", "big one", "new"), row > 0.4, strict=True) if on]
        for row in frame.to_numpy()
    ]
    return frame, price, pd.Series(tags)


FRAME, PRICE, LISTS = table()
JOINED = LISTS.map(lambda tags: ";".join(sorted(tags)) or "[]")


def labelled(values, frame=FRAME):
    return frame.assign(y=values.astype(object).where(frame.index < N_LABELS, None))


@pytest.fixture(scope="module")
def clean():
    given = {"number": PRICE, "tags": JOINED}
    return {
        task: Labeler(labelled(given[task]), label_column="y", task=task).results()
        for task in given
    }


def test_a_number_is_written_with_its_interval(run, clean):
    labelled(PRICE).to_csv("rows.csv", index=False)
    line = "fit rows.csv --label-column y --task number -o out.csv --save m --report r.html --json"
    summary, out = run(line).summary, pd.read_csv("out.csv")
    assert list(out) == ["label", "low", "high", "given", "reached"]
    pd.testing.assert_frame_equal(out, clean["number"], rtol=1e-4)
    error = np.sqrt(np.square(out["label"] - PRICE)[N_LABELS:].mean())
    assert error < 40 and summary["expected_error"] == pytest.approx(error, rel=0.25)
    assert 0.82 < PRICE.between(out["low"], out["high"])[N_LABELS:].mean() < 0.97
    assert run("predict m rows.csv -o new.csv").code == 0
    np.testing.assert_allclose(pd.read_csv("new.csv"), out[["label", "low", "high"]], atol=15)
    with open("r.html", encoding="utf-8") as page:
        assert "Given against predicted" in page.read()


def test_tags_are_written_joined(run, clean):
    labelled(JOINED).to_csv("rows.csv", index=False)
    line = "fit rows.csv --label-column y --task tags -o out.csv --save m --report r.html --json"
    summary, out = run(line).summary, pd.read_csv("out.csv")
    assert list(out) == ["label", "confidence", "maybe", "given", "reached"]
    assert out["label"].tolist() == clean["tags"]["label"].tolist()
    is_right = (out["label"] == JOINED)[N_LABELS:]
    assert is_right.mean() > 0.85
    assert out["confidence"][N_LABELS:].mean() == pytest.approx(is_right.mean(), abs=0.08)
    assert out["given"][:N_LABELS].tolist() == JOINED[:N_LABELS].tolist()
    assert summary["expected_precision"] > 0.85 < summary["expected_recall"]
    assert summary["rows_per_tag"]["red"] == out["label"].str.contains("red").sum()
    assert run("predict m rows.csv -o new.csv").code == 0
    assert (pd.read_csv("new.csv")["label"] == out["label"]).mean() > 0.97
    with open("r.html", encoding="utf-8") as page:
        assert "Precision and recall" in page.read()


TAG_SPELLINGS = {
    "spaces": lambda tags: " ; ".join(tags) or " [ ] ",
    "repeats": lambda tags: ";".join(tags + tags) + ";" if tags else "[]",
    "json": json.dumps,
    "python": str,
    "numpy": lambda tags: str(np.array(tags)),
    "bare": lambda tags: f"[{', '.join(tags)}]",
}


@pytest.mark.parametrize("spelling", TAG_SPELLINGS)
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_tags_may_be_spelt_in_any_usual_way(clean, spelling, separator):
    labelled(LISTS.map(TAG_SPELLINGS[spelling])).to_csv("rows.csv", index=False, sep=separator)
    found = Labeler("rows.csv", label_column="y", task="tags").results()
    assert found["label"].tolist() == clean["tags"]["label"].tolist()


@pytest.mark.parametrize("way", ["frame", "parquet", "jsonl", "dict", "in order", "added", "sets"])
def test_tags_may_be_lists(clean, way):
    frame, options = labelled(LISTS), {"task": "tags", "label_column": "y"}
    frame.to_parquet("rows.parquet")
    frame.to_json("rows.jsonl", orient="records", lines=True)
    make = {
        "frame": lambda: Labeler(frame, **options),
        "sets": lambda: Labeler(labelled(LISTS.map(set)), **options),
        "parquet": lambda: Labeler("rows.parquet", **options),
        "jsonl": lambda: Labeler("rows.jsonl", **options),
        "dict": lambda: Labeler(FRAME, task="tags", labels=dict(LISTS[:N_LABELS])),
        "in order": lambda: Labeler(FRAME, task="tags", labels=frame["y"].tolist()),
        "added": lambda: Labeler(FRAME, task="tags").add_labels(LISTS[:N_LABELS]),
    }
    assert make[way]().results()["label"].tolist() == clean["tags"]["label"].tolist()


@pytest.mark.parametrize(
    ("spell", "separator"),
    [("${:,.2f}".format, ","), ("{} kg".format, ","), (lambda x: str(x).replace(".", ","), ";")],
)
def test_numbers_may_be_spelt_in_any_usual_way(clean, spell, separator):
    labelled(PRICE.map(spell)).fillna("n/a").to_csv("rows.csv", index=False, sep=separator)
    found = Labeler("rows.csv", label_column="y", task="number").results()
    pd.testing.assert_frame_equal(found, clean["number"], rtol=1e-4)


def test_minus_one_is_a_number_unless_it_is_named():
    frame = FRAME.assign(y=PRICE.where(FRAME.index < 490, -1))
    plain, named = (
        Labeler(frame, label_column="y", task="number", unlabeled=own) for own in (None, -1)
    )
    assert (plain.summary().facts["labels"], named.summary().facts["labels"]) == (500, 490)


@pytest.mark.parametrize(("task", "truth"), [("number", PRICE), ("tags", JOINED)])
def test_a_loop_of_suggestions_starts_from_no_labels(run, task, truth):
    FRAME.to_csv("rows.csv", index=False)
    files = ""
    for turn in range(3):
        assert run(f"suggest rows.csv --task {task} {files} -n 25 -o {turn}.csv").code == 0
        asked = pd.read_csv(f"{turn}.csv")
        asked.assign(label=truth[asked["row"]].to_numpy()).to_csv(f"{turn}.csv", index=False)
        files += f" --labels {turn}.csv"
    assert "predicted" in asked
    assert run(f"audit rows.csv --task {task} {files} -o audit.csv --json").summary["labels"] == 75
    audit = pd.read_csv("audit.csv")
    assert audit["given"].tolist() == truth[audit["row"]].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("task", ["number", "tags"])
def test_rows_beyond_memory_are_streamed(run, monkeypatch, task):
    monkeypatch.setattr(memory, "PROCESS_BYTES", 0)
    monkeypatch.setattr(memory, "COMPILER_BYTES", 0)
    frame, price, lists = table(30_000)
    labelled(price if task == "number" else lists, frame).infer_objects().to_parquet("rows.parquet")
    line = (
        f"fit rows.parquet --label-column y --task {task} --max-memory 30MB -o out.parquet --json"
    )
    assert run(line).summary["streamed_rows"] > 10_000
    out = pd.read_parquet("out.parquet")
    assert out["given"].notna().tolist() == (frame.index < N_LABELS).tolist()
    if task == "number":
        assert 0.82 < price.between(out["low"], out["high"]).mean() < 0.97
    else:
        assert (
            out["label"] == lists.map(lambda tags: ";".join(sorted(tags)) or "[]")
        ).mean() > 0.85


def test_a_saved_job_keeps_its_separator():
    frame = labelled(JOINED.str.replace(";", "|"))
    job = Labeler(frame, label_column="y", task="tags", tag_separator="|")
    job.save("model")
    loaded = Labeler.load("model")
    pd.testing.assert_frame_equal(loaded.predict(FRAME), job.predict(FRAME))
    assert "big one|red" in set(loaded.predict(FRAME)["label"]) and "3 tags" in repr(loaded)
    with pytest.warns(UserWarning, match="scaled the columns"):
        assert load("model").classes_.tolist() == ["big one", "new", "red"]


@pytest.mark.parametrize(
    ("labels", "options", "message"),
    [
        (JOINED, "", "--task tags"),
        (PRICE, "", "--task number"),
        (JOINED.str.replace(";", "|"), "--task tags", "--tag-separator"),
        (
            PRICE.astype(object).mask(PRICE.index == 3, "high"),
            "--task number",
            "'high', which is no number",
        ),
        (PRICE.mask(PRICE.index == 3, np.inf), "--task number", "is infinite"),
        (PRICE.map(lambda _: "[]"), "--task tags", "no row with a tag"),
        (PRICE, "--task number --class-prior uniform", "--class-prior is for classes"),
        (PRICE, "--task number --method poisson", "--method poisson does not apply"),
        (JOINED, "--task tags --method laplacian", "--method laplacian does not apply"),
        (JOINED, "--tag-separator ,", "--tag-separator needs --task tags"),
    ],
)
def test_a_mistake_is_named(run, labels, options, message):
    labelled(labels).to_csv("rows.csv", index=False)
    assert message in run(f"fit rows.csv --label-column y {options} -o out.csv").err


@pytest.mark.parametrize(("task", "values"), [("number", PRICE), ("tags", JOINED)])
def test_certify_and_renaming_are_for_classes(run, task, values):
    job = Labeler(labelled(values), label_column="y", task=task)
    for call in (job.certify, job.rename_classes):
        with pytest.raises(InputError, match=f"is for classes, and not for task='{task}'"):
            call({})
    job.write("out.csv")
    job.suggest(output="check.csv", random=True)
    assert "certify is for classes" in run("certify out.csv check.csv -o c.csv").err
