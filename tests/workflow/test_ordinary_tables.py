"""A table of text, categories, dates and gaps needs no option but the names of its texts."""

from contextlib import nullcontext

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc import Labeler
from sparsetc.data.columns._kinds import CategoryColumn
from sparsetc.exceptions import InputError
from tests.workflow.conftest import tickets

N = 600
TWO_TEXTS = {"text": ["subject", "body"], "encoder": "tfidf"}


def table(truth, n_labels=90, **columns):
    noise = np.random.default_rng(1).normal(size=len(truth)).round(3)
    labels = np.where(np.arange(len(truth)) < n_labels, np.char.add("c", truth.astype(str)), None)
    return pd.DataFrame({"noise": noise, **columns, "kind": labels})


def accuracy(results, truth):
    return np.mean(results["label"].to_numpy(str) == np.char.add("c", truth.astype(str)))


def job_of(frame, **options):
    return Labeler(frame, label_column="kind", **options)


def times(n=N):
    seconds = np.random.default_rng(0).integers(3 * 365 * 86400, size=n)
    return pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(seconds, "s"))


def three_parts(n=N):
    """Eight classes, of which each text and a number tell one bit."""
    generator = np.random.default_rng(0)
    bits, words = generator.integers(2, size=(3, n)), np.array(["ab", "cd", "ef", "gh", "ij"])

    def texts(bit, pair):
        return [" ".join([*generator.choice(words, 3), pair[own]]) for own in bit]

    truth = bits[0] + 2 * bits[1] + 4 * bits[2]
    columns = {
        "subject": texts(bits[0], ["late", "lost"]),
        "body": texts(bits[1], ["cash", "card"]),
    }
    return table(truth, 160, **columns, amount=(6 * bits[2] + generator.normal(size=n))), truth


def test_texts_are_used_beside_the_columns(run):
    frame, truth = three_parts()
    frame.to_csv("t.csv", index=False)
    line = "t.csv --label-column kind --text subject body --encoder tfidf"
    summary = run(f"fit {line} -o out.csv --save model --json").summary
    assert accuracy(pd.read_csv("out.csv"), truth) > 0.95
    assert list(summary["views"]) == ["subject (text)", "body (text)", "table", "all together"]
    assert sum(summary["views"].values()) == pytest.approx(1) and summary["warnings"] == []
    assert summary["used"] == ["subject", "body", "noise", "amount"]
    assert job_of(frame, **TWO_TEXTS).results()["label"].equals(pd.read_csv("out.csv")["label"])

    frame.rename(columns={"subject": "a", "body": "b"}).to_csv("renamed.csv", index=False)
    assert run("predict model renamed.csv --text a b -o new.csv").code == 0
    assert accuracy(pd.read_csv("new.csv"), truth) > 0.95
    frame.rename(columns={"subject": "a"}).to_csv("half.csv", index=False)
    assert run("predict model half.csv --text body,a -o new.csv").code == 0
    assert accuracy(pd.read_csv("new.csv"), truth) > 0.95
    assert "name as many" in run("predict model renamed.csv --text a -o new.csv").err
    assert run(f"suggest {line} -o next.csv").code == 0
    assert {"subject", "body"} <= set(pd.read_csv("next.csv"))


def test_a_text_column_stays_alone_and_a_note_says_so():
    frame, _ = three_parts()
    job = job_of(frame, text_column="body", encoder="tfidf")
    alone = job_of(frame[["body", "kind"]], text_column="body", encoder="tfidf")
    pd.testing.assert_frame_equal(job.results(), alone.results())
    assert "to use 'noise', 'subject', 'amount' beside it" in job.summary().facts["notes"][-1]


@pytest.mark.slow
def test_words_show_what_the_meaning_passes_over():
    generator, truth = np.random.default_rng(0), np.arange(400) % 2
    topics = ["my card was declined", "the parcel never came", "reset my password", "a refund"]
    starts = [["so", "well so"], ["and", "well and"]]
    texts = [
        f"{generator.choice(starts[own])} {' or '.join(generator.choice(topics, 3))} {row}"
        for row, own in enumerate(truth)
    ]
    job = job_of(table(truth, 40, body=texts).drop(columns="noise"), text="body")
    assert accuracy(job.results(), truth) > 0.97
    assert job.summary().facts["views"]["body (words)"] > 0.6


def test_views_work_with_no_labels_and_with_another_method():
    frame, truth = three_parts()
    job = Labeler(frame.drop(columns="kind"), **TWO_TEXTS)
    assert len(set(truth[job.suggest(32).index])) == 8
    assert accuracy(job_of(frame, **TWO_TEXTS, method="global-linear").results(), truth) > 0.8


def test_views_are_streamed_and_their_graphs_cached(only_data_counts):
    frame, truth = three_parts(12_000)
    frame.to_parquet("t.parquet")
    for is_cached in (False, True):
        job = job_of("t.parquet", **TWO_TEXTS, max_memory="290MB", cache="kept")
        assert accuracy(job.results(), truth) > 0.95
        facts = job.summary().facts
        assert facts["streamed_rows"] > 1000 and facts["graph_from_cache"] == is_cached


@pytest.mark.parametrize("values", [np.arange(N) * 0.37 % 5, times()], ids=["number", "date"])
def test_being_missing_is_evidence(values):
    truth = np.random.default_rng(2).integers(2, size=N)
    job = job_of(frame := table(truth, value=pd.Series(values).mask(truth == 1)))
    assert accuracy(job.results(), truth) > 0.98 and job.summary().facts["imputed"] == truth.sum()
    assert accuracy(job.predict(frame), truth) > 0.98


@pytest.mark.parametrize(
    "rule",
    [
        lambda t: t.dt.dayofweek >= 5,
        lambda t: (t.dt.hour >= 22) | (t.dt.hour < 6),
        lambda t: t.dt.month.isin([12, 1, 2]),
        lambda t: t.dt.day <= 10,
        lambda t: t > "2022-09-01",
    ],
    ids=["weekend", "night", "winter", "start of the month", "trend"],
)
def test_dates_give_their_trend_and_cycles(rule):
    truth = rule(when := times()).to_numpy(int)
    assert accuracy(job_of(table(truth, 150, when=when)).results(), truth) > 0.94


@pytest.mark.parametrize(
    "spelling",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
    ],
)
def test_a_date_reads_the_same_in_any_spelling(spelling):
    when = times(200).dt.normalize()
    frame = table((when.dt.dayofweek >= 5).to_numpy(int), when=when)
    clean, spelt = job_of(frame), frame.assign(when=when.dt.strftime(spelling))
    pd.testing.assert_frame_equal(job_of(spelt).results(), clean.results())
    pd.testing.assert_frame_equal(clean.predict(spelt), clean.predict(frame))


def test_dates_of_an_unknown_order_are_never_guessed():
    when, truth = times(200).dt.normalize(), np.arange(200) % 2
    frame = table(truth, size=truth + 0.1 * (np.arange(200) % 3), when=when.dt.strftime("%d/%m/%Y"))
    early = frame[when.dt.day <= 12]
    with pytest.warns(UserWarning, match="'when' holds dates that could have the day or the month"):
        job_of(early).results()
    with pytest.warns(
        UserWarning, match="month first, so they count as missing|only gaps in 'when'"
    ):
        job_of(frame.assign(when=when)).predict(early)
    job = job_of(frame)  # the order of the fit serves for rows that show none
    pd.testing.assert_frame_equal(job.predict(early), job.predict(frame).loc[early.index])


def test_what_is_no_date_is_named_and_counts_as_missing():
    frame = table(np.arange(N) % 2, size=np.arange(N) % 2, when=times().astype(str))
    frame.loc[[5, 300], "when"] = "soon", "9999-12-31"
    with pytest.warns(UserWarning, match=r"'soon', which is no date .* like it \(2\)"):
        job_of(frame).results()


def test_new_rows_may_lack_a_date_or_a_wide_category(run):
    generator, truth = np.random.default_rng(0), np.arange(1500) % 2
    shops = np.char.add("shop", generator.integers(400, size=1500).astype(str))
    frame = table(truth, size=truth + generator.random(1500) / 2, when=times(1500), shop=shops)
    job_of(frame).save("model")
    frame[["noise", "size"]].to_csv("new.csv", index=False)
    np.save("new.npy", frame[["noise", "size"]].to_numpy())
    for name in ("new.csv", "new.npy"):
        outcome = run(f"predict model {name} -o out.csv")
        assert outcome.code == 0 and "lacks 'when', 'shop'" in outcome.err
        assert accuracy(pd.read_csv("out.csv"), truth) > 0.98
    with pytest.raises(InputError, match="has no column 'size'"):
        Labeler.load("model").predict(frame.drop(columns="size"))


@pytest.mark.slow
@pytest.mark.parametrize("n_values", [300, 1200])
def test_a_category_of_hundreds_of_values_is_used(n_values):
    generator = np.random.default_rng(0)
    values = generator.permutation(6 * n_values) % n_values
    truth = generator.integers(3, size=n_values)[values]
    job = job_of(table(truth, 3 * n_values, artist=np.char.add("a", values.astype(str))))
    assert accuracy(job.results()[3 * n_values :], truth[3 * n_values :]) > 0.9


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(2, 40))
def test_categories_that_share_columns_all_differ(half):
    codes = np.arange(half * half // 2)
    ones = CategoryColumn("", [], n_columns=2 * half)._ones(codes)
    assert len({frozenset(pair) for pair in ones.tolist()}) == len(codes) and ones.max() < 2 * half


def test_ranges_among_counts_are_numbers():
    words = np.array(["0", "1", "2", "1", "2-10", "11 to 100", "Over 100", "<1", "1", "0"])
    places = np.random.default_rng(0).integers(10, size=N)
    truth = np.isin(places, [4, 5, 6]) * 1
    job = job_of(table(truth, struck=words[places]))
    assert accuracy(job.results(), truth) == 1 and job.summary().facts["one_hot"] == {}
    new = pd.DataFrame({"noise": 0.0, "struck": ["7", "20+", "1"]})
    assert job.predict(new)["label"].tolist() == ["c1", "c1", "c0"]


def test_a_word_that_recurs_among_numbers_is_a_gap_and_a_slip_is_refused():
    truth = (np.arange(N) % 5 == 0) * 1
    rain = np.where(truth, "trace", (np.arange(N) * 0.37 % 5).round(2).astype(str)).astype(object)
    with pytest.warns(UserWarning, match="'rain' has 'trace' among its numbers"):
        assert accuracy(job_of(table(truth, rain=rain)).results(), truth) > 0.98
    for slip in ("l.5", "1-5"):
        rain[7] = slip
        with pytest.raises(InputError, match=f"'{slip}' in a column of numbers"), pytest.warns():
            job_of(table(truth, rain=rain)).results()


@pytest.mark.parametrize("kind", ["name", "date", "number"])
def test_a_column_that_comes_with_the_label_is_left_out(kind):
    frame, options = tickets()[0].drop(columns="body"), {"id_column": "ticket"}
    values = {"name": frame["kind"] + "-desk", "date": frame["opened"], "number": frame["days"]}
    leaking = frame.assign(closed=values[kind].where(frame["kind"].notna()))
    with pytest.warns(UserWarning, match="'closed' is filled in only where the label is"):
        results = job_of(leaking, **options).results()
    pd.testing.assert_frame_equal(results, job_of(frame, **options).results())
    job = job_of(leaking, **options, categorical="closed")
    with pytest.warns(UserWarning, match="do not resemble") if kind == "name" else nullcontext():
        job.suggest(5, random=True), job.estimate_error()
    assert "closed" in job.summary().facts["used"]


def test_a_column_that_is_seldom_filled_is_no_leak():
    frame = tickets()[0].drop(columns="body")
    job = job_of(frame.assign(rare=frame["days"].where(frame.index < 2)), id_column="ticket")
    job.results()
    assert "rare" in job.summary().facts["used"]


def test_a_column_of_vectors_is_a_view_of_its_own():
    generator, truth = np.random.default_rng(0), np.arange(N) % 3
    vectors = 0.01 * (generator.normal(size=(N, 30)) + 5 * np.eye(3, 30)[truth])
    job = job_of(table(truth, 15, embedding=list(vectors), more=generator.normal(size=N)))
    assert accuracy(job.results(), truth) > 0.97
    views = job.summary().facts["views"]
    assert views["embedding (vectors)"] > 0.4 and views["table"] < 0.1


@pytest.mark.parametrize("other", ["open", None], ids=["a word for a gap", "filled in some"])
def test_a_leak_is_found_whatever_the_order_of_the_steps(other):
    frame, truth = tickets()
    frame, rows = frame[["amount", "days"]], np.arange(0, 240, 5)
    answers = pd.Series(truth.to_numpy()[rows], rows)
    reviewer = (answers + "-desk").reindex(frame.index).astype(object).fillna(other or np.nan)
    if other is None:
        reviewer[1:60:5] = "refund-desk"
    clean, leaking = Labeler(frame, labels=answers).results(), frame.assign(reviewer=reviewer)
    jobs = [Labeler(leaking, labels=answers), Labeler(leaking)]
    jobs[1].suggest(3), jobs[1].add_labels(answers)
    for job in jobs:
        with pytest.warns(UserWarning, match="'reviewer' is filled in only where the label is"):
            pd.testing.assert_frame_equal(job.results(), clean)


def test_other_methods_leave_dates_out():
    frame = table(truth := np.arange(N) % 2, size=3.0 * truth, when=times())
    with pytest.warns(UserWarning, match="'when' holds dates or times, which only the default"):
        results = job_of(frame, method="global-linear").results()
    assert results.equals(job_of(frame, method="global-linear", ignore="when").results())


@pytest.mark.parametrize(
    "spelling",
    ["%Y-%m-%d %H:%M:%S UTC", "%Y-%m-%d %I:%M %p", "%a %b %d %H:%M:%S +0000 %Y", "%H:%M"],
)
def test_times_are_read_as_programs_export_them(spelling):
    truth = ((when := times()).dt.hour >= 12).to_numpy(int)
    job = job_of(table(truth, when=when.dt.strftime(spelling)))
    assert accuracy(job.results(), truth) > 0.94 and job.summary().facts["dates"] == ["when"]


def test_new_dates_keep_the_order_of_the_fit_or_are_reported():
    when = times(300).dt.normalize()
    frame = table((when.dt.dayofweek >= 5).to_numpy(int), when=when.dt.strftime("%m.%d.%Y"))
    job, early = job_of(frame), frame[when.dt.day <= 12]
    pd.testing.assert_frame_equal(job.predict(early), job.predict(frame).loc[early.index])
    with pytest.warns(UserWarning, match="years away from those of the fit"):
        job.predict(frame.assign(when=when.dt.strftime("%y-%m-%d")))
    mixed = frame["when"].where(frame.index % 2 == 0, when.dt.strftime("%d.%m.%Y"))
    with pytest.warns(UserWarning, match="day or the month first|only gaps"):
        job.predict(frame.assign(when=mixed))


def test_rows_without_a_text_are_reported_until_some_have_labels():
    frame, _ = three_parts()
    frame.loc[300:, "body"] = None
    with pytest.warns(UserWarning, match="300 rows have no text"):
        job_of(frame, **TWO_TEXTS).model  # noqa: B018
    frame.loc[:30, "body"] = None
    (job := job_of(frame, **TWO_TEXTS)).estimate_error()
    assert "rows with no text in 'body': 331" in job.summary().facts["notes"]


def test_a_total_below_a_table_with_a_text_is_no_row(run):
    frame = three_parts(200)[0]
    with open("t.csv", "w") as file:
        file.write(frame.to_csv(index=False) + "Total,,,512.5,\n")
    line = "fit t.csv --label-column kind --text subject body --encoder tfidf -o out.csv --json"
    assert "looks like a total" in (outcome := run(line)).err and outcome.summary["rows"] == 200
