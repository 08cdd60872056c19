"""The output of a streamed job comes from one job, one input and one version of sparsetc."""
# ruff: noqa: F811

import os
import shutil
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler
from sparsetc.exceptions import InputError
from sparsetc.workflow import _blocks, _workspace
from sparsetc.workflow._copies import Original
from tests.cli.test_streaming import (  # noqa: F401
    FIT,
    SMALL,
    _only_data_counts,
    read,
    stop_after,
    table,
)
from tests.clusters import two_workers

pytestmark = pytest.mark.slow
QUICK = f"{FIT} --method laplacian"


def at_second_block(monkeypatch, action):
    label, done = _blocks.BlockJob.label, []

    def interrupted(job, block):
        done.append(block)
        if len(done) == 2:
            action()
        return label(job, block)

    monkeypatch.setattr(_blocks.BlockJob, "label", interrupted)


def test_a_second_job_on_one_output_is_refused_and_harms_nothing(run, table, monkeypatch):
    run(f"fit parts {QUICK} -o expected.csv --save model")
    Path("link.csv").symlink_to("out.csv")
    refused = []

    def others():
        for line in (f"fit parts {QUICK} --seed 1", f"predict model parts {SMALL}"):
            refused.extend(run(f"{line} -o {name}") for name in ("out.csv", "link.csv"))
        with pytest.raises(InputError, match="another job is writing"):
            Labeler.load("model").predict("parts", output="out.csv")

    at_second_block(monkeypatch, others)
    assert run(f"fit parts {QUICK} -o out.csv").code == 0
    assert [each.code for each in refused] == [2] * 4 and "another job" in refused[0].err
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()
    assert not list(Path().glob(".*"))


WRITERS = {
    "rows.parquet": lambda table, path: table.to_parquet(path, row_group_size=500),
    "rows.csv": lambda table, path: table.to_csv(path, index=False),
    "rows.npy": lambda table, path: np.save(path, table[list("abcd")].to_numpy()),
    "parts": lambda table, path: table[:1300].to_parquet("parts/3.parquet", index=False),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("command", ["fit", "predict"])
def test_an_input_that_changes_under_a_job_is_an_error(run, table, monkeypatch, name, command):
    table.attrs.clear()
    np.save("y.npy", pd.factorize(table["kind"])[0])
    if name != "parts":
        WRITERS[name](table, name)
    line = f"fit {name} " + (f"--labels y.npy {SMALL}" if name == "rows.npy" else QUICK)
    if command == "predict":
        assert run(f"{line} -o first.csv --save model").code == 0
        line = f"predict model {name} --max-memory 9MB"
    at_second_block(monkeypatch, lambda: WRITERS[name](table[::-1], name))
    outcome = run(f"{line} -o out.csv")
    assert outcome.code == 2 and "has changed since" in outcome.err
    assert not Path("out.csv").exists()


def test_results_are_not_pasted_into_other_cells(tmp_path):
    cells = pd.DataFrame({"kind": pd.Categorical(["a", *[None] * 38, "b"])}).rename(index=str)
    data = anndata.AnnData(obs=cells, obsm={"X_pca": np.arange(80.0).reshape(40, 2)})
    data.write_h5ad(path := tmp_path / "cells.h5ad")
    (job := Labeler(path, label_column="kind", method="laplacian")).results()
    data[::-1].copy().write_h5ad(path)
    with pytest.raises(InputError, match="has changed since"):
        job.write(tmp_path / "out.h5ad")


def test_a_copy_is_judged_by_its_bytes(tmp_path):
    (path := tmp_path / "X.npy").write_bytes(b"abc")
    original, times = Original.at(str(path)), (1, path.stat().st_mtime_ns)
    os.replace(shutil.copyfile(path, tmp_path / "copy"), path)
    original.check()
    (other := tmp_path / "other").write_bytes(b"abd")
    os.utime(other, ns=(1, times[1] + 1))
    os.replace(other, path)
    with pytest.raises(InputError, match="differs from the one that the job began with"):
        original.check()


@pytest.mark.skipif(not os.path.exists("/proc/self/cwd"), reason="needs a path per process")
def test_a_worker_with_another_copy_is_an_error(run, table):
    from distributed import Client

    shutil.copytree("parts", "elsewhere/parts", copy_function=shutil.copyfile)
    run(f"fit parts {QUICK} -o local.csv")
    with two_workers() as cluster:
        with Client(cluster) as client:
            client.run(os.chdir, os.path.abspath("elsewhere"))
        line = (
            f"fit /proc/self/cwd/parts {QUICK} --scheduler {cluster.scheduler_address} -o out.csv"
        )
        assert run(line).summary["workers"] == 2
        assert Path("out.csv").read_bytes() == Path("local.csv").read_bytes()
        shutil.copyfile("parts/0.parquet", "elsewhere/parts/5.parquet")
        outcome = run(line)
    assert outcome.code == 2 and "5.parquet differs" in outcome.err


@pytest.mark.parametrize("change", ["build", "--show a"])
def test_blocks_of_other_code_or_columns_are_not_resumed(run, table, monkeypatch, change):
    with monkeypatch.context() as patch:
        stop_after(patch, 3)
        if change == "build":
            patch.setattr(_workspace, "build_id", lambda: "an earlier one")
        run(f"fit parts {QUICK} -o out.csv")
    summary = run(f"fit parts {QUICK} -o out.csv {change * ('-' in change)}").summary
    assert summary["resumed_blocks"] == 0 and "not resumed" in str(summary["warnings"])
    assert change == "build" or read("out.csv")["a"].equals(table["a"])


def test_answers_follow_their_rows_when_streamed_too(run, table):
    given = table.dropna().rename(columns={"kind": "label"})[["label", "a", "b"]]
    given.set_axis(given.index - 1).rename_axis("row").to_csv("round.csv")
    options = f"--labels round.csv --ignore kind --id-column key --method laplacian {SMALL}"
    assert run(f"fit parts {options} --json -o out.csv").summary["streamed_rows"] > 0
    assert read("out.csv")["given"].dropna().to_dict() == given["label"].to_dict()
