"""Labels that are no classes, and labels that the columns say nothing of."""

import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, Labeler, TransductiveClassifier, audit_labels
from sparsetc.exceptions import WeakModelWarning
from sparsetc.model.classes._reading import encode_labels

N = 210
X = np.random.default_rng(0).normal(size=(N, 3))
TABLE = pd.DataFrame(X, columns=list("abc"))
PRICES = 5000 * np.round(60 + 18 * X[:, 0]).astype(int)
TAGS = [[tag for tag, on in zip(("joy", "fear", "awe"), row, strict=True) if on] for row in X > 0]
ODD = {
    "semicolons": ("tags", [";".join(tags) or "none" for tags in TAGS]),
    "commas": ("tags", [", ".join(tags) or "none" for tags in TAGS]),
    "lists": ("tags", [str(tags or ["none"]) for tags in TAGS]),
    "prices": ("quantities", PRICES),
    "dollars": ("quantities", [f"${price:,}" for price in PRICES]),
    "tenths": ("quantities", np.round(5 + X[:, 0], 1)),
    "ages": ("quantities", np.round(45 + 12 * X[:, 0]).astype(int)),
    "counter": ("ids", np.arange(N)),
    "some numbers": ("ids", [5000 + row if row < 40 else None for row in range(N)]),
    "some names": ("ids", [f"T-{5000 + row}" if row < 40 else None for row in range(N)]),
}


def messages(work):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        work()
    return [str(each.message) for each in caught]


@pytest.mark.parametrize("name", ODD)
def test_odd_labels_are_named_once_everywhere(name, run):
    word, y = ODD[name]
    (table := TABLE.assign(kind=pd.Series(y, dtype=object))).to_csv("rows.csv", index=False)
    hints = dict.fromkeys(table["kind"].dropna().unique()[:2], X[:, 0])
    for said in (
        messages(lambda: TransductiveClassifier().fit(X, y)),
        messages(lambda: AutoClassifier().fit(X, y, hints=hints)),
        messages(lambda: Labeler(table, label_column="kind", method="laplacian").results()),
        run("fit rows.csv --label-column kind -o out.csv --json").summary["warnings"],
    ):
        found = [text for text in said if "the labels look like" in text]
        assert len(found) == 1 and word in found[0], said


def test_tags_that_are_added_later_are_named():
    y = np.where(X[:, 0] > 0, "joy", "awe")
    with pytest.warns(UserWarning, match="tags"):
        TransductiveClassifier().fit(X, y).add_labels([0], ["awe;joy"])
    with pytest.warns(UserWarning, match="tags"):
        Labeler(TABLE, labels=y).add_labels({0: "awe;joy"}).results()


@pytest.mark.parametrize(
    "classes",
    [
        ["billing", "billing;refund", "billing;fee", "account;login", "account"],
        ["Portland, OR", "Salem, OR", "Portland, ME"],
        ["positive", "negative", "very positive", "very negative", "positive/negative"],
        ["T cell", "B cell", "CD4+ T cell", "CD8+ T cell", "NK cell", "NK T cell"],
        [f"{code:03}" for code in range(40)],
        [f"{code}{part}" for code in range(15) for part in "ab"],
        [0.5 * grade for grade in range(1, 11)],
        [101 + code * code for code in range(40)],
    ],
)
def test_ordinary_classes_raise_no_alarm(classes):
    assert encode_labels(
        classes * 3 + [None] * 200, "auto", 3 * len(classes) + 200
    ).n_columns == len(classes)


@given(st.integers(21, 60), st.integers(0, 1000), st.integers(2, 5), st.integers(0, 99))
def test_many_numbered_classes_are_no_quantities(n_classes, first, per_class, seed):
    generator, codes = np.random.default_rng(seed), np.arange(8 * n_classes) % n_classes
    rows = generator.normal(size=(n_classes, 8))[codes] + generator.normal(size=(len(codes), 8)) / 2
    y = np.where(np.arange(len(codes)) < per_class * n_classes, first + codes, -1)
    assert not [
        text
        for text in messages(lambda: TransductiveClassifier().fit(rows, y))
        if "look like" in text
    ]


def classes_apart(gap, shares, n_labels=120, seed=1):
    generator = np.random.default_rng(seed)
    codes = generator.choice(len(shares), 600, p=shares)
    rows = generator.normal(size=(600, 4)) + gap * np.eye(4)[codes]
    kinds = np.where(np.arange(600) < n_labels, np.array(list("xyz"))[codes], None)
    return pd.DataFrame(rows, columns=list("abcd")).assign(kind=kinds)


@pytest.mark.parametrize("method", ["auto", "laplacian", "poisson"])
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.85, 0.15), (0.6, 0.2, 0.2)])
def test_useless_columns_are_named_and_no_audit_is_advised(run, shares, method):
    classes_apart(0, shares).to_csv("rows.csv", index=False)
    outcome = run(f"fit rows.csv --label-column kind --method {method} -o out.csv")
    assert outcome.code == 0 and "the columns tell little about the labels" in outcome.err
    assert "audit" not in outcome.out + outcome.err


@pytest.mark.slow
def test_useless_columns_are_named_in_nine_draws_of_ten(recwarn):
    warnings.simplefilter("always")
    for seed in range(30):
        Labeler(classes_apart(0, (0.5, 0.5), seed=seed), label_column="kind").estimate_error()
    assert sum(each.category is WeakModelWarning for each in recwarn) >= 27


@pytest.mark.parametrize("step", ["results", "audit", "suggest", "estimate_error"])
def test_each_step_of_a_labeler_names_useless_columns(step):
    with pytest.warns(WeakModelWarning):
        getattr(Labeler(classes_apart(0, (0.5, 0.5)), label_column="kind"), step)()


def test_the_audit_and_the_report_do_not_blame_the_labels(tmp_path):
    with pytest.warns(WeakModelWarning):
        (job := Labeler(classes_apart(0, (0.5, 0.5)), label_column="kind")).write_report("out.html")
    assert "audit" not in (tmp_path / "out.html").read_text()
    with pytest.warns(WeakModelWarning):
        audit_labels(job.model)


def test_hints_that_give_every_row_one_class_are_named():
    with pytest.warns(WeakModelWarning, match="every row the class 'x'"):
        Labeler(TABLE, hints={"x": np.full(N, 0.9), "y": np.full(N, 0.1)}).results()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.9, 0.1), (0.9, 0.05, 0.05)])
def test_a_useful_model_of_unequal_classes_raises_no_alarm(shares, seed):
    job = Labeler(classes_apart(1.8, shares, seed=seed), label_column="kind")
    assert job.estimate_error().error < 0.25
