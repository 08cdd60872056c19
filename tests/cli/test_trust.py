"""The flags for groups, wrong labels, finding a class, and the kinds of certificate."""

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc.exceptions import InputError

DATA = "papers.csv --label-column kind --id-column doi"


@pytest.fixture
def truth(run):
    generator = np.random.default_rng(0)
    codes = (generator.random(3000) < 0.1).astype(int)
    X = generator.normal(size=(3000, 4)) + 2 * codes[:, None]
    names = pd.Series(np.array(["other", "relevant"])[codes], [f"d{row}" for row in range(3000)])
    table = pd.DataFrame(X, names.index, list("abcd")).assign(kind=names[:120])
    table["author"] = [f"{'Aa'[row % 2]}{row // 4} " for row in range(3000)]
    table.drop(columns="author").to_csv("papers.csv", index_label="doi")
    table.to_csv("authors.csv", index_label="doi")
    return names


def answered(path, truth, start=0):
    table = pd.read_csv(path)
    table.assign(label=table["doi"].map(truth)[start:]).to_csv(path, index=False)
    return table["doi"].tolist()


def test_a_group_column_is_no_feature_and_wrong_labels_lower_the_estimate(run, truth):
    line = (
        "fit authors.csv --label-column kind --id-column doi --group-column author --json -o o.csv"
    )
    plain, allowing = run(line).summary, run(f"{line} --label-error 0.03").summary
    assert plain["used"] == list("abcd") and plain["label_groups"] == 30
    assert allowing["expected_error"] < plain["expected_error"]
    with pytest.raises(InputError, match="is for classes"):
        Labeler("papers.csv", task="number", label_error=0.1)


def test_a_group_column_with_no_values_is_refused(run, truth):
    table = pd.read_csv("authors.csv").assign(author="")
    with pytest.raises(InputError, match="every row's group is blank"):
        Labeler(table, label_column="kind", id_column="doi", group_column="author").results()


def test_find_gives_rows_of_the_class_even_from_its_labels_alone(run, truth):
    run(f"suggest {DATA} --find relevant -n 30 -o found.csv")
    assert (pd.read_csv("found.csv")["doi"].map(truth) == "relevant").mean() > 0.9
    job = Labeler(
        "papers.csv", id_column="doi", ignore="kind", labels=truth[truth == "relevant"][:3]
    )
    assert (truth[job.suggest(30, find="relevant").index] == "relevant").mean() > 0.6
    with pytest.raises(InputError, match="names no class; the classes are 'relevant'"):
        job.suggest(find="Relevent")
    with pytest.raises(InputError, match="does not go with"):
        job.suggest(find="relevant", random=True)


def test_a_sequential_check_is_extended_by_a_second_file(run, truth):
    run(f"fit {DATA} -o labels.csv")
    run(f"suggest {DATA} --random -n 30 -o first.csv")
    run(f"suggest {DATA} --random -n 400 -o more.csv")
    assert answered("first.csv", truth) == answered("more.csv", truth, 30)[:30]
    line = "--sequential --json -o safe.csv"
    assert run(f"certify labels.csv first.csv {line}").summary["accepted"] == 0
    summary = run(f"certify labels.csv first.csv more.csv {line}").summary
    assert summary["checked"] == 400 and summary["accepted"] > 2000 and not summary["warnings"]
    assert sum(count for count, _ in summary["accepted_by_class"].values()) == summary["accepted"]


def test_recall_and_each_class_agree_with_python(run, truth):
    run(f"fit {DATA} -o labels.csv")
    run(f"suggest {DATA} --random -n 800 -o check.csv")
    answered("check.csv", truth)
    job = Labeler("papers.csv", label_column="kind", id_column="doi")
    run("certify labels.csv check.csv --recall 0.8 --of relevant -o kept.csv")
    kept = pd.read_csv("kept.csv", index_col="doi")
    assert kept["accepted"][120:][truth == "relevant"].mean() >= 0.8 > 5 * kept["accepted"].mean()
    assert (kept["trusted"] == (kept["label_source"] != "model")).all()
    assert (job.certify("check.csv", recall=0.8, of="relevant").accepted == kept["accepted"]).all()
    summary = run(
        "certify labels.csv check.csv --per-class --precision 0.8 --json -o o.csv"
    ).summary
    assert summary["thresholds"] == job.certify("check.csv", 0.8, per_class=True).thresholds
    with pytest.raises(InputError, match="go together"):
        job.certify("check.csv", recall=0.8)
