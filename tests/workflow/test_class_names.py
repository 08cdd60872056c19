"""Names alone label classes of any sizes."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, Labeler
from sparsetc.data.side_files._name_scores import name_scores

WORDS = {
    "billing": ["invoice", "charge", "fee", "payment"],
    "delivery": ["parcel", "courier", "late", "address"],
    "password": ["login", "reset", "locked", "account"],
}


def messages(sizes, seed=0):
    generator, truth = np.random.default_rng(seed), np.repeat(list(WORDS), sizes)
    fillers = ["please help", "thank you", "since monday", "again today", "it is urgent"]
    texts = [
        f"my {name} {' '.join(generator.choice(WORDS[name], 2))} {generator.choice(fillers)}"
        for name in truth
    ]
    return pd.DataFrame({"text": texts}), truth


@pytest.mark.parametrize("sizes", [(240, 16, 16), (12, 400, 40), (150, 150, 12), (90, 90, 90)])
def test_each_class_is_found_whatever_its_size(run, sizes):
    table, truth = messages(sizes)
    table.to_csv("rows.csv", index=False)
    pd.DataFrame({"label": list(WORDS)}).to_csv("names.csv", index=False)
    outcome = run("fit rows.csv --text-column text --encoder tfidf --classes names.csv -o out.csv")
    assert outcome.code == 0, outcome.err
    job = Labeler(table, text_column="text", encoder="tfidf", classes=list(WORDS))
    for labels in (pd.read_csv("out.csv")["label"], job.results()["label"]):
        assert (labels == truth).groupby(truth).mean().min() > 0.9


@given(st.lists(st.sampled_from([0, 15, 40, 250]), min_size=1, max_size=4), st.integers(0, 99))
def test_vectors_near_their_names_are_labelled_at_any_sizes(sizes, seed):
    generator, truth = np.random.default_rng(seed), np.repeat(range(len(sizes) + 1), [250, *sizes])
    names = generator.normal(size=(len(sizes) + 1, 300)) + generator.normal(size=300)
    rows = names[truth] + 2 * generator.normal(size=(len(truth), 300))
    rows, names = (each / np.linalg.norm(each, axis=1, keepdims=True) for each in (rows, names))
    model = AutoClassifier(random_state=0).fit(
        rows, hints=dict(enumerate(name_scores(rows, names).T))
    )
    assert np.mean(model.transduction_ == truth) > 0.95
