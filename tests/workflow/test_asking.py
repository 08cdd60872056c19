"""`Labeler.ask`, with oracles that behave as badly as real ones."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc.exceptions import InputError, WriteError
from sparsetc.workflow import _answer_file

KINDS = np.array(["ant", "bee", "cat"], object)


def insects(n=1200, gap=4.0):
    generator = np.random.default_rng(0)
    codes = generator.integers(3, size=n)
    frame = pd.DataFrame(
        generator.normal(size=(n, 3)) + gap * np.eye(3)[codes], columns=list("abc")
    )
    keys = pd.Index([f"k{row}" for row in range(n)], name="key")
    return frame.set_axis(keys), pd.Series(KINDS[codes], keys)


FRAME, TRUTH = insects()


class Oracle:
    def __init__(self, change=lambda answers, call: answers, truth=TRUTH):
        self.change, self.truth, self.calls = change, truth, []

    def __call__(self, rows):
        answers = self.change(self.truth[rows.index].tolist(), len(self.calls))
        self.calls.append(list(rows.index))
        return answers

    @property
    def asked(self):
        return [key for keys in self.calls for key in keys]


def ask(oracle, job=None, **goal):
    job = job or Labeler(FRAME)
    return job, job.ask(oracle, **{"answers": "asked.csv", "batch_size": 30} | goal)


def test_it_proves_the_accuracy_with_few_calls_and_fits_no_check():
    job, outcome = ask(oracle := Oracle())
    assert (outcome.reached, outcome.reason) == (True, "proved")
    assert outcome.n_asked == len(set(oracle.asked)) == len(oracle.asked) < 300
    assert max(map(len, oracle.calls)) == 30
    results = job.results()
    assert np.mean(results["label"] == TRUTH) >= 0.95 and results["trusted"].all()
    assert (results.loc[oracle.asked, "label"] == TRUTH[oracle.asked]).all()
    checks = pd.read_csv("asked.checks.csv")["key"]
    assert len(checks) == outcome.n_checks > 0 and results.loc[checks, "given"].isna().all()
    given = Labeler(FRAME, labels="asked.csv").results()["given"]
    assert given.count() == outcome.n_asked - outcome.n_checks
    assert ask(again := Oracle())[1] == outcome and not again.calls


@pytest.mark.parametrize("call", [0, 1, 3])
def test_a_stopped_run_goes_on_without_asking_anything_twice(call):
    def fail(answers, number):
        if number == call:
            raise KeyboardInterrupt
        return answers

    with pytest.raises(KeyboardInterrupt):
        ask(first := Oracle(fail))
    _, outcome = ask(second := Oracle())
    assert outcome.reached and not set(first.asked) & set(second.asked)
    assert outcome.n_asked == len(first.asked) + len(second.asked)


def test_the_answers_before_a_generator_fails_are_kept():
    def fail(answers, _):
        yield from answers[:7]
        raise TimeoutError

    with pytest.raises(TimeoutError):
        ask(oracle := Oracle(fail))
    assert pd.read_csv("asked.csv")["key"].tolist() == oracle.asked[:7]


def test_a_spent_budget_is_told_and_a_larger_one_goes_on():
    frame, truth = insects(gap=2)
    job, outcome = ask(oracle := Oracle(truth=truth), Labeler(frame), budget=100)
    assert (outcome.reached, outcome.reason, len(oracle.asked)) == (False, "budget", 100)
    assert job.results()["trusted"].sum() == 100
    job, outcome = ask(oracle, Labeler(frame), accuracy=0.85)
    assert outcome.reached and len(set(oracle.asked)) == len(oracle.asked)
    assert np.mean(job.results()["label"] == truth) >= 0.85


def test_the_wrong_number_of_answers_is_set_aside_and_counted():
    with pytest.raises(InputError, match=r"29 answers for 30 rows.*asked\.unmatched\.jsonl"):
        ask(oracle := Oracle(lambda answers, _: answers[1:]))
    kept = json.loads(Path("asked.unmatched.jsonl").read_text())
    assert kept == {"keys": oracle.asked, "answers": TRUTH[oracle.asked[1:]].tolist()}
    assert ask(second := Oracle())[1].n_asked == 30 + len(second.asked)


@pytest.mark.parametrize("form", [lambda own: own.iloc[:0:-1], lambda own: own.iloc[1:].to_dict()])
def test_answers_by_key_may_skip_rows_and_come_in_any_order(form):
    _, outcome = ask(lambda rows: form(TRUTH[rows.index]), budget=60)
    kept = pd.concat(map(pd.read_csv, Path().glob("asked*.csv"))).set_index("key")["label"]
    assert outcome.n_unanswered == kept.isna().sum() == 2
    assert (kept.dropna() == TRUTH[kept.dropna().index]).all()


def test_an_answer_off_the_list_is_kept_but_is_no_class_until_it_is_named():
    def ramble(answers, _):
        return ["=It is hard to say", *(f" {each.upper()}." for each in answers[1:])]

    with pytest.warns(UserWarning, match="2 answers are no class.*hard to say"):
        job, outcome = ask(Oracle(ramble), budget=60, classes=KINDS)
    assert set(job.results()["label"]) == set(KINDS) and outcome.new_classes == ()
    assert "'=It is hard to say" in Path("asked.csv").read_text()
    job, outcome = ask(unused := Oracle(), budget=60, classes=[*KINDS, "=It is hard to say"])
    assert not unused.calls and outcome.n_unanswered == 0 and len(job.model.classes_) == 4


def test_a_job_that_knows_its_classes_takes_no_other_and_one_that_does_not_warns():
    oracle = Oracle(lambda answers, _: ["dog", *answers[1:]])
    with pytest.warns(UserWarning, match="are no class"):
        job, _ = ask(oracle, Labeler(FRAME, labels=TRUTH[:30]), budget=30)
    assert "dog" not in job.model.classes_ and not set(oracle.asked) & set(TRUTH.index[:30])
    with pytest.warns(UserWarning, match="new classes, the rarest first: 'dog'"):
        ask(oracle, budget=30, answers="other.csv")


def test_an_oracle_that_cannot_succeed_is_not_paid_for_long():
    _, outcome = ask(Oracle(lambda answers, _: [None] * len(answers)))
    assert (outcome.reason, outcome.n_asked) == ("unanswered", 90)
    _, outcome = ask(
        Oracle(lambda answers, _: ["ant"] * len(answers)), answers="same.csv", batch_size=250
    )
    assert (outcome.reason, outcome.n_asked) == ("one class", 500)


def test_data_too_large_to_refit_is_refused_before_the_first_call(only_data_counts):
    insects(60_000)[0].to_parquet("large.parquet", index=False)
    with pytest.raises(MemoryError, match=r"again and again, which needs about [\d.]+ GB"):
        ask(oracle := Oracle(), Labeler("large.parquet", max_memory="60MB"))
    assert not oracle.calls


def test_bad_arguments_and_paths_are_refused_before_the_first_call():
    FRAME.to_csv("data.csv")
    oracle, job = Oracle(), Labeler("data.csv", id_column="key")
    for goal, cause in [
        ({"accuracy": 95}, "between 0 and 1"),
        ({"budget": 0}, "budget"),
        ({"answers": "data.csv"}, "overwrite the data"),
        ({"answers": "asked.xlsx"}, "should end in .csv"),
    ]:
        with pytest.raises(InputError, match=cause):
            ask(oracle, job, **goal)
    with pytest.raises(WriteError):
        ask(oracle, job, answers="nowhere/asked.csv")
    with _answer_file.claimed("asked.csv", None), pytest.raises(InputError, match="another job"):
        ask(oracle, job)
    with pytest.raises(InputError, match="several rows have the key"):
        ask(oracle, Labeler(pd.concat([FRAME, FRAME])))
    assert not oracle.calls


def test_rows_without_identifiers_are_found_again_after_others_are_added():
    table = FRAME.reset_index(drop=True)
    by_value = dict(zip(FRAME["a"].round(9), TRUTH, strict=True))
    seen = []

    def oracle(rows):
        seen.extend(rows["a"].round(9))
        return rows["a"].round(9).map(by_value).tolist()

    table[100:].to_csv("data.csv", index=False)
    ask(oracle, Labeler("data.csv"), budget=30)
    table.to_csv("data.csv", index=False)
    assert ask(oracle, Labeler("data.csv"))[1].reached and len(set(seen)) == len(seen)
    given = Labeler("data.csv", labels="asked.csv").results()["given"].dropna()
    assert (given == TRUTH.to_numpy()[given.index]).all()
    (table + 1).to_csv("data.csv", index=False)
    with pytest.raises(InputError, match="rows that the data lacks"):
        ask(oracle, Labeler("data.csv"))


@pytest.mark.filterwarnings("ignore")
def test_no_row_is_asked_twice_in_a_table_of_copies():
    frame = FRAME[:200].round(-1)
    _, outcome = ask(oracle := Oracle(), Labeler(frame), accuracy=0.99)
    assert outcome.reached and len(set(oracle.asked)) == len(oracle.asked) > 150


def test_it_shows_its_progress(capsys):
    ask(Oracle(), Labeler(FRAME, verbose=True), budget=40)
    assert "asking: 0 of 40 calls" in capsys.readouterr().err
