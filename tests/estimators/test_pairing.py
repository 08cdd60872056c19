"""Rows stay with their labels and hints, whatever pandas and Dask do to their order."""

import time

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, Labeler, LeaveOneOutSearch, TransductiveClassifier, certify
from sparsetc._runtime import memory
from sparsetc._runtime.pairing import in_fixed_order
from sparsetc.exceptions import InputError, SolvedOnCoreWarning
from tests.labeling.models import blobs

COLUMNS = list("abcdef")
X, Y, TRUTH = blobs((200, 200, 200))
FRAME = pd.DataFrame(X, columns=COLUMNS)


def merged(X=X, y=Y, truth=TRUTH, **options):
    rows = pd.DataFrame(X, columns=COLUMNS).reset_index().sample(frac=1, random_state=0)
    kinds = pd.DataFrame({"kind": y, "truth": truth}).reset_index().sample(frac=1, random_state=1)
    left, right = (dd.from_pandas(each, 5, sort=False) for each in (rows, kinds))
    return left.merge(right, on="index", **options)


def accuracy(model):
    return np.mean(model.predict(FRAME) == TRUTH)


@pytest.mark.parametrize("method", [None, "disk", "tasks"])
def test_a_merged_frame_is_fitted_searched_and_scored_with_its_own_labels(method):
    table = merged(shuffle_method=method)
    model = AutoClassifier(random_state=0).fit(table[COLUMNS], table.kind)
    search = LeaveOneOutSearch(TransductiveClassifier(), {"C": [1]}).fit(table[COLUMNS], table.kind)
    assert accuracy(model) > 0.98 and accuracy(search) > 0.98
    assert model.score(table[COLUMNS], table.truth) == accuracy(model)


@pytest.mark.parametrize("as_frame", [True, False])
def test_hints_stay_with_the_rows_of_a_merged_frame(as_frame):
    table = merged()
    table = table.assign(**{f"is{code}": table.truth == code for code in range(3)})
    names = ["is0", "is1", "is2"]
    hints = table[names] if as_frame else {name: table[name] for name in names}
    for model in (
        AutoClassifier(random_state=0).fit(table[COLUMNS], hints=hints),
        Labeler(table[COLUMNS], hints=hints, scale="none").model,
    ):
        rows = FRAME if hasattr(model, "feature_names_in_") else X
        assert np.mean(model.predict(rows) == np.array(names)[TRUTH]) > 0.98


def test_a_labeler_pairs_a_merged_frame_with_its_lazy_labels():
    table = merged()
    results = Labeler(table[["index", *COLUMNS]], labels=table.kind, id_column="index").results()
    assert np.mean(results["label"] == TRUTH[results.index]) > 0.98


@pytest.mark.slow
def test_a_merged_frame_is_streamed_with_its_own_labels(monkeypatch):
    table = merged(*blobs((6000, 6000, 6000)))
    monkeypatch.setattr(memory, "PROCESS_BYTES", 0)
    monkeypatch.setattr(memory, "COMPILER_BYTES", 0)
    monkeypatch.setattr(memory, "memory_limit", lambda: 19e6)
    with pytest.warns(SolvedOnCoreWarning):
        model = AutoClassifier(random_state=0).fit(table[COLUMNS], table.kind)
    assert accuracy(model) > 0.98


@given(st.lists(st.integers(0, 9), min_size=4, max_size=40), st.integers(1, 4))
def test_a_shuffled_frame_keeps_the_order_of_its_labels(values, n_parts):
    frame = pd.DataFrame({"value": values, "label": [f"is {value}" for value in values]})
    table = dd.from_pandas(frame, 4).shuffle("value", npartitions=n_parts)
    rows, labels = in_fixed_order(table[["value"]], table.label)
    assert [f"is {value}" for value in rows.compute()["value"]] == labels.tolist()


def test_partitions_that_change_between_runs_are_refused():
    table = merged().map_partitions(lambda part: part.assign(a=time.perf_counter_ns()))
    with pytest.raises(InputError, match="other rows each time"):
        in_fixed_order(table[COLUMNS], table.kind)[0].compute()


@pytest.mark.filterwarnings("ignore:.*different indexes")
def test_what_was_taken_from_a_merged_frame_apart_is_reported():
    table = merged()
    for rows, y in [
        (table[COLUMNS].values, table.kind.values),
        (table[COLUMNS], table.kind.compute()),
    ]:
        with pytest.warns(UserWarning, match="orders rows anew"):
            TransductiveClassifier().fit(rows, y)
    table = table.persist()
    model = TransductiveClassifier().fit(table[COLUMNS], table.kind.compute())
    assert np.mean(model.transduction_ == table.truth.compute()) > 0.98


def on_shuffled_rows():
    frame = FRAME.sample(frac=1, random_state=0)
    return frame, TransductiveClassifier().fit(frame, Y[frame.index])


def test_values_of_the_index_in_place_of_positions_are_reported():
    answers = pd.Series(TRUTH)[20::50]
    for rows, labels in [
        (answers.index, answers),
        (answers.index, answers.to_numpy()),
        (answers.index, 1),
        (list(answers.index), answers),
    ]:
        with pytest.warns(UserWarning, match="values of the index"):
            on_shuffled_rows()[1].add_labels(rows, labels)


@pytest.mark.filterwarnings("ignore:.*(even the surest|more are needed)")
def test_certify_reports_them_too():
    frame, model = on_shuffled_rows()
    checked = pd.Series(TRUTH)[Y[frame.index] < 0][::3]
    with pytest.warns(UserWarning, match="values of the index"):
        certify(model, checked.index, checked)


def test_positions_are_taken_without_a_warning():
    frame, model = on_shuffled_rows()
    truth, rows = pd.Series(TRUTH[frame.index], frame.index), np.arange(20, 600, 50)
    sheet = pd.DataFrame({"row": rows, "label": truth.to_numpy()[rows]})[::2]
    model.add_labels(rows, truth.iloc[rows]).add_labels(sheet["row"], sheet["label"])
    model.add_labels(frame.index.get_indexer(truth.index[:9]), truth[:9])
    assert accuracy(model) > 0.98
    answers = pd.Series(TRUTH)[20::50]
    assert accuracy(model.fit(FRAME, Y).add_labels(answers.index, answers)) > 0.98


def test_hints_that_pandas_would_pair_otherwise_are_reported():
    hints = pd.get_dummies(TRUTH)
    for container in (hints, dict(hints.items())):
        with pytest.warns(UserWarning, match="X and hints have different indexes"):
            AutoClassifier().fit(FRAME[::-1], hints=container)
