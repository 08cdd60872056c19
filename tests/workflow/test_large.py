"""Jobs beyond memory."""

import os
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc._runtime.errors import InputError
from tests.cli.test_streaming import stop_after
from tests.labeling.models import blobs

pytestmark = [
    pytest.mark.slow,
    pytest.mark.usefixtures("only_data_counts"),
    pytest.mark.filterwarnings("ignore::sparsetc.exceptions.NovelClusterWarning"),
]

X, Y, TRUTH = blobs((5000, 5000, 5000), 12)
FRAME = pd.DataFrame(X.round(4), pd.Index(np.arange(len(X))[::-1] * 3, name="key"), list("abcdef"))
FRAME["kind"] = Y
OPTIONS = {"label_column": "kind", "id_column": "key", "max_memory": "16MB"}


def test_a_file_streams_as_on_the_command_line(run):
    FRAME.to_csv("rows.csv")
    run("fit rows.csv --label-column kind --id-column key --max-memory 16MB -o out.csv")
    job = Labeler("rows.csv", **OPTIONS)
    job.write("own.csv")
    assert job.summary().facts["streamed_rows"] > 5000
    assert Path("own.csv").read_bytes() == Path("out.csv").read_bytes()
    assert job.results()["label"].tolist() == pd.read_csv("out.csv")["label"].tolist()
    assert sorted(os.listdir()) == ["out.csv", "own.csv", "rows.csv"]


@pytest.mark.parametrize("holder", ["pandas", "dask", "parquet"])
def test_every_step_names_the_datas_own_rows(holder):
    FRAME.to_parquet("rows.parquet")
    data = {
        "pandas": FRAME,
        "dask": dd.from_pandas(FRAME, 4, sort=False),
        "parquet": "rows.parquet",
    }
    job = Labeler(data[holder], **OPTIONS | {"max_memory": "18MB"})
    truth, wrong = pd.Series(TRUTH, FRAME.index), FRAME.index[12_003]
    batch = job.suggest(5)
    assert batch.equals(FRAME.loc[batch.index]) and job.summary().facts["core_rows"] < 12_000
    job.add_labels(truth[batch.index]).add_labels({wrong: 0})
    assert job.audit().index[0] == wrong
    job.certify(truth[job.suggest(200, random=True).index])
    results = job.results()
    assert results.index.equals(FRAME.index) and np.mean(results["label"] != truth) < 0.01
    assert results["given"].count() == 42 and results["accepted"].mean() > 0.9
    assert job.predict(data[holder])["label"].eq(truth).mean() > 0.99


def test_a_dask_frame_beyond_memory_is_computed_only_once_into_blocks(monkeypatch):
    monkeypatch.setattr("sparsetc.data._input.BYTES_PER_FRAME_BYTE", 100)
    shuffled = dd.from_pandas(FRAME, 4).map_partitions(lambda part: part.sample(frac=1))
    job = Labeler(shuffled, label_column="kind", max_memory="16MB")
    batch, results = job.suggest(3), job.results()
    assert batch.equals(FRAME.loc[batch.index]) and job.summary().facts["streamed_rows"] > 5000
    assert np.mean(results["label"].loc[FRAME.index] != TRUTH) < 0.01


@pytest.mark.filterwarnings("ignore:.*not resumed")
@pytest.mark.parametrize(("changes", "resumed"), [({}, 3), ({0: 0}, 0)])
def test_a_stopped_write_resumes_only_with_the_same_labels(monkeypatch, changes, resumed):
    FRAME.to_parquet("rows.parquet", row_group_size=2000)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        stop_after(patch, 3)
        Labeler("rows.parquet", **OPTIONS).write("out.csv")
    (job := Labeler("rows.parquet", **OPTIONS).add_labels(changes)).write("out.csv")
    assert job.summary().facts["resumed_blocks"] == resumed


def test_a_file_that_has_changed_is_not_read_again():
    FRAME.to_parquet("rows.parquet")
    job = Labeler("rows.parquet", **OPTIONS)
    job.suggest(3)
    FRAME[::-1].to_parquet("rows.parquet")
    with pytest.raises(InputError, match="has changed since"):
        job.results()
