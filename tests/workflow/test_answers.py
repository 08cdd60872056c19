"""Answers reach the rows that they were given for, keep their type, and are never lost."""

import copy

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc.exceptions import InputError, SparsetcWarning

CODES = pd.Series(np.random.default_rng(0).permutation(90) % 3)
ROWS = pd.DataFrame(np.random.default_rng(1).normal(size=(90, 2)) + 8 * CODES.to_numpy()[:, None])
TRUTH = CODES.map(dict(enumerate("xyz")))
SHUFFLED = ROWS.sample(frac=1, random_state=0)


def fill_in(path, key):
    rows = pd.read_csv(path)
    rows.assign(label=TRUTH[rows[key]].to_numpy()).to_csv(path, index=False)
    return TRUTH[rows[key]].to_dict()


def given(job):
    return job.results()["given"].dropna().to_dict()


def test_suggestions_follow_the_index_or_are_refused_once_rows_have_moved():
    Labeler(SHUFFLED).suggest(9, output="keyed.csv")
    Labeler(ROWS).suggest(9, output="counted.csv")
    keyed, counted = fill_in("keyed.csv", "index"), fill_in("counted.csv", "row")
    assert given(Labeler(SHUFFLED[::-1], labels="keyed.csv")) == keyed
    assert given(Labeler(ROWS, labels="counted.csv")) == counted
    for frame, path in [(ROWS, "keyed.csv"), (SHUFFLED, "counted.csv"), (ROWS[1:], "counted.csv")]:
        with pytest.raises(InputError, match="rows may have moved since"):
            Labeler(frame, labels=path)
    pd.read_csv("keyed.csv").drop(columns="row").to_csv("keyed.csv", index=False)
    assert given(Labeler(ROWS, labels="keyed.csv")) == keyed


@pytest.mark.parametrize("frame", [ROWS, SHUFFLED])
@pytest.mark.parametrize("n_labels", [20, 90])
def test_the_nameless_index_that_pandas_saves_names_the_rows(frame, n_labels):
    labels = TRUTH.sample(n_labels, random_state=1).to_frame("label")
    labels.to_parquet("labels.parquet")
    labels.to_csv("labels.csv")
    labels.sort_index().to_csv("sorted.csv")
    for path in ("labels.parquet", "labels.csv", "sorted.csv"):
        assert given(Labeler(frame, labels=path)) == labels["label"].to_dict()


def test_a_hints_file_follows_the_index():
    pd.get_dummies(TRUTH, dtype=float).to_csv("hints.csv")
    assert Labeler(SHUFFLED, hints="hints.csv").results()["label"].sort_index().equals(TRUTH)


@pytest.mark.parametrize("zone", [None, "Europe/Oslo"])
def test_dates_as_keys_match_however_they_are_spelt(zone):
    days = pd.date_range("2020-01-01", periods=90, tz=zone, name="day")
    labels = TRUTH.set_axis(days)[::7]
    labels.rename("label").to_csv("labels.csv")
    assert given(Labeler(ROWS.set_axis(days), labels="labels.csv")) == labels.to_dict()


@pytest.mark.parametrize("name", ["row", "label"])
def test_identifiers_may_have_the_name_of_one_of_our_columns(name):
    frame = SHUFFLED.rename_axis(name).reset_index()
    Labeler(frame, id_column=name).suggest(9, output="round.csv")
    answers = fill_in("round.csv", "id")
    job = Labeler(frame, id_column=name, labels="round.csv")
    assert given(job) == answers
    job.suggest(40, random=True, output="check.csv")
    fill_in("check.csv", "id")
    assert job.certify("check.csv", precision=0.8).accepted.sum() > 60


def test_a_series_that_could_be_on_either_index_is_warned_of():
    frame, labels = ROWS.assign(id=ROWS.index + 1), TRUTH[5::7]
    with pytest.warns(SparsetcWarning, match="read as values of 'id'"):
        Labeler(frame, id_column="id", labels=labels)
    by_id = labels.set_axis(frame["id"][labels.index])
    assert given(Labeler(frame, id_column="id", labels=by_id)) == by_id.to_dict()


def test_later_changes_to_hints_and_prior_do_not_reach_the_job():
    hints, prior = pd.get_dummies(TRUTH, dtype=float), dict.fromkeys("xyz", 1 / 3)
    job = Labeler(ROWS, hints=hints, class_prior=prior)
    hints.iloc[:] = hints.to_numpy()[:, ::-1].copy()
    prior.clear()
    job.results().index.name = "changed"
    assert job.results()["label"].equals(TRUTH) and job.results().index.name is None


@pytest.mark.parametrize("truth", [CODES, CODES > 0, CODES / 2])
@pytest.mark.parametrize("correction", ["right", None])
def test_classes_regain_their_type_once_a_typo_is_gone(truth, correction):
    job = Labeler(ROWS, labels=truth[:15]).add_labels({20: "oops"})
    job.add_labels({20: correction and truth[20]})
    assert job.results()["label"].equals(truth)


def test_true_and_1_are_the_class_that_the_job_has():
    truth = CODES > 0
    truth[:15].rename("label").to_csv("labels.csv")
    flags, numbers = truth[15:25], truth[15:25].astype(int)
    for labels, more, expected in [
        (truth[:15], numbers, truth),
        (truth[:15].astype(int), flags, truth.astype(int)),
        ("labels.csv", flags, truth.astype(str)),
    ]:
        assert Labeler(ROWS, labels=labels).add_labels(more).results()["label"].equals(expected)


def test_predict_follows_a_change_made_through_a_shallow_copy():
    job = Labeler(ROWS, labels=TRUTH[:15])
    job.predict(ROWS)
    copy.copy(job).rename_classes({"x": "w"})
    assert job.predict(ROWS)["label"].equals(job.results()["label"])


def test_no_change_keeps_the_certificate():
    job = Labeler(ROWS, labels=TRUTH[:15])
    job.certify(TRUTH[job.suggest(40, random=True).index], precision=0.8)
    assert "accepted" in job.add_labels({}).rename_classes({}).results()


def test_a_row_may_have_the_name_of_a_column():
    assert Labeler(ROWS, labels=TRUTH[:15]).predict(ROWS.iloc[0])["label"].equals(TRUTH[:1])


def test_a_date_is_one_class_whatever_holds_it():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(CODES, "D")
    job = Labeler(ROWS, labels=days[:15]).add_labels({20: days[20]})
    assert len(job.model.classes_) == 3


def test_text_that_is_not_unicode_names_its_column():
    with pytest.raises(InputError, match="column 'note' holds text that is not Unicode"):
        Labeler(ROWS.assign(note=pd.Series(["a\ud800"] * 90, dtype=object)))
