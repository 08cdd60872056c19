"""What marks a row as unlabelled abstains among hints."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import AutoClassifier, Labeler
from tests.labeling.models import blobs

X, Y, TRUTH = blobs((50, 50, 50), labeled=4)
TABLE = pd.DataFrame(X, columns=list("abcdef"))
FIRES = np.arange(len(X)) % 4 == 0
VOTES = np.where(FIRES, TRUTH, -1)


def labels_from(votes, path="votes.csv", **options):
    frame = votes if isinstance(votes, pd.DataFrame) else pd.DataFrame({"label": votes})
    frame = frame.rename(columns=str).assign(row=frame.index)
    frame.to_csv(path, index=False) if path.endswith("csv") else frame.to_parquet(path)
    return Labeler(TABLE, hints=path, **options).results()["label"].to_numpy()


@pytest.mark.parametrize("flags", ["", "--unlabeled=-1", "--label-column kind"])
def test_minus_one_abstains_on_the_command_line(run, flags):
    (TABLE.assign(kind=Y) if "kind" in flags else TABLE).to_csv("rows.csv", index=False)
    pd.DataFrame({"label": VOTES}).to_csv("votes.csv", index=False)
    summary = run(f"fit rows.csv --hints votes.csv -o out.csv --json {flags}").summary
    assert summary["classes"] == [0, 1, 2] and not summary["warnings"]
    assert "'-1' among the hints means no opinion" in summary["notes"]
    assert np.mean(pd.read_csv("out.csv")["label"] == TRUTH) > 0.97


@given(
    st.sampled_from([(-1, None), (-1.0, None), (-1, -1), (99, 99), ("abstain", "abstain")]),
    st.sampled_from(["votes.csv", "votes.parquet"]),
    st.booleans(),
)
def test_any_marker_is_as_good_as_a_blank(marking, path, with_labels):
    marker, named = marking
    labels = {row: int(Y[row]) for row in np.flatnonzero(Y >= 0)} if with_labels else None
    expected = labels_from(np.where(FIRES, TRUTH, np.nan), labels=labels)
    votes = [type(marker)(vote) if vote >= 0 else marker for vote in VOTES]
    assert labels_from(votes, path, unlabeled=named, labels=labels).tolist() == expected.tolist()


def test_the_labels_decide_whether_minus_one_is_a_class():
    one_rule = np.where(FIRES & (TRUTH == 1), 1, -1)
    assert set(labels_from(one_rule, labels=Y)) == {0, 1, 2}
    assert set(labels_from(np.where(np.arange(150) < 9, np.nan, VOTES), labels=Y)) == {0, 1, 2}
    assert set(labels_from(TRUTH - 1, labels=np.where(Y < 0, np.nan, Y - 1))) == {-1, 0, 1}
    assert set(labels_from(TRUTH - 1, unlabeled="")) == {-1, 0, 1}


@pytest.mark.parametrize("votes", [np.where(TRUTH, 1, -1), np.where(FIRES, TRUTH - 1, np.nan)])
def test_without_labels_a_class_of_minus_one_is_reported(votes):
    with pytest.warns(UserWarning, match="-1 among the hints is read as a class"):
        assert -1 in labels_from(votes)


def test_a_column_for_the_marker_is_left_out():
    hints = pd.get_dummies(VOTES, dtype=float)
    for labelled in (
        lambda **named: labels_from(hints, **named),
        lambda **named: Labeler(TABLE, hints=hints, **named).results()["label"],
        lambda **named: AutoClassifier(**named).fit(X, hints=hints).transduction_,
        lambda **named: AutoClassifier(**named).fit(X, Y, hints=hints).transduction_,
    ):
        with pytest.warns(UserWarning, match="column for -1"):
            assert np.mean(labelled() == TRUTH) > 0.97
        assert np.mean(labelled(unlabeled=-1) == TRUTH) > 0.97


def test_minus_one_among_probabilities_is_no_opinion():
    chances = pd.DataFrame(np.where(np.eye(3)[TRUTH] > 0, 0.8, 0.1))
    silent = np.random.default_rng(0).random(chances.shape) < 0.6
    marked, blank = (Labeler(TABLE, hints=chances.mask(silent, each)) for each in (-1, np.nan))
    pd.testing.assert_frame_equal(marked.results(), blank.results())


def test_a_column_of_votes_for_each_rule_is_reported():
    rules = pd.DataFrame({"short": VOTES, "long": np.roll(VOTES, 1)})
    with pytest.warns(UserWarning, match="votes of rules"):
        Labeler(TABLE, hints=rules).suggest(1)


def test_hints_in_order_are_refused_for_rows_that_have_lost_theirs():
    TABLE.assign(part=np.arange(150) % 2).to_parquet("rows", partition_cols=["part"])
    (hints := pd.get_dummies(TRUTH, dtype=float)).to_csv("hints.csv", index=False)
    for source in ("hints.csv", {name: hints[name].to_numpy() for name in hints}):
        with pytest.raises(ValueError, match="lost the order"):
            Labeler("rows", hints=source).results()


@pytest.mark.parametrize("spelling", ["−1", "(1)", "1-"])
def test_minus_one_abstains_as_spreadsheets_show_it(spelling):
    votes = np.where(FIRES, TRUTH.astype(str), spelling)
    assert labels_from(votes).tolist() == labels_from(VOTES).tolist()
