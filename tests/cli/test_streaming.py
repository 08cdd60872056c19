"""More than fits. Only the data counts here, so that small files stand for large ones."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import dump_svmlight_file

import sparsetc
from sparsetc._runtime import memory
from sparsetc.data.formats import _spool
from sparsetc.workflow import _blocks
from tests.clusters import two_workers

pytestmark = pytest.mark.slow

N_ROWS = 16_000
SMALL = "--max-memory 14MB"
FIT = f"--label-column kind --id-column key --json {SMALL}"


@pytest.fixture(autouse=True)
def _only_data_counts(monkeypatch):
    monkeypatch.setattr(memory, "PROCESS_BYTES", 0)
    monkeypatch.setattr(memory, "COMPILER_BYTES", 0)
    monkeypatch.setattr(_spool, "PIECE_BYTES", 100_000)


@pytest.fixture
def table(tmp_path):
    """Sorted by class, with `truth` in its attrs. It is also written as the folder `parts`."""
    generator = np.random.default_rng(0)
    codes = np.sort(generator.integers(3, size=N_ROWS))
    X = (4 * np.eye(4)[codes] + generator.normal(size=(N_ROWS, 4))).round(4)
    truth = np.array(["ash", "birch", "cedar"], object)[codes]
    frame = pd.DataFrame(X, columns=list("abcd"))
    frame.insert(0, "key", [f"{row:05}" for row in range(N_ROWS)])
    frame["kind"] = np.where(np.arange(N_ROWS) % 400 == 7, truth, None)
    (tmp_path / "parts").mkdir()
    for number, start in enumerate(range(0, N_ROWS, 1300)):
        part = frame[start : start + 1300]
        part.to_parquet(tmp_path / f"parts/{number}.parquet", index=False, row_group_size=500)
    frame.attrs["truth"] = truth.tolist()
    return frame


def read(path):
    return pd.read_csv(path, dtype={"key": str})


def test_every_row_is_labelled_in_order_from_a_core(run, table):
    whole = run("fit parts --label-column kind --id-column key --json -o whole.csv").summary
    summary = run(f"fit parts {FIT} -o out.csv").summary
    out, expected = read("out.csv"), read("whole.csv")
    assert "core_rows" not in whole and summary.keys() > whole.keys()
    assert summary["core_rows"] + summary["streamed_rows"] == summary["rows"] == N_ROWS
    assert summary["streamed_rows"] > N_ROWS / 2 and summary["blocks"] > 4
    assert out.dtypes.equals(expected.dtypes)
    assert out[["key", "given", "reached"]].equals(expected[["key", "given", "reached"]])
    errors = [np.mean(each["label"] != table.attrs["truth"]) for each in (out, expected)]
    assert errors[0] < errors[1] + 0.003
    assert summary["rows_per_class"] == out["label"].value_counts().to_dict()
    assert summary["novel"] == (out["novelty"] > 0.5).sum()
    assert abs(out["confidence"].mean() - expected["confidence"].mean()) < 0.02
    assert not list(Path().glob(".*"))


def test_people_are_told_of_the_core(run, table):
    out = run(f"fit parts --label-column kind --id-column key {SMALL} -o out.csv").out
    assert "since not all fit in memory" in out and "Streamed" in out


def test_a_machine_that_is_too_small_streams_unasked(run, table, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 19e6)
    summary = run("fit parts --label-column kind --id-column key --json -o out.csv").summary
    assert summary["streamed_rows"] > 0 and len(read("out.csv")) == N_ROWS


WRITERS = {
    "one.parquet": lambda table, path: table.to_parquet(path),
    "plain.csv": lambda table, path: table.to_csv(path, index=False),
    "packed.csv.gz": lambda table, path: table.to_csv(path, index=False),
    "german.csv": lambda table, path: Path(path).write_text(
        "Bäume\n\n" + table.to_csv(index=False, sep=";", decimal=",") + "Summe;1;2;3;4;\n", "utf-16"
    ),
    "lines.jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_kind_of_table_streams_alike(run, table, name):
    table.attrs.clear()
    WRITERS[name](table, name)
    run(f"fit parts {FIT} -o expected.csv")
    assert run(f"fit {name} {FIT} -o out.csv").summary["rows"] == N_ROWS
    out, expected = read("out.csv"), read("expected.csv")
    assert out[["key", "label", "given"]].equals(expected[["key", "label", "given"]])
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["X.npy", "X.npz", "X.svm", "X.h5ad"])
def test_every_kind_of_matrix_streams(run, table, name):
    X, codes = table[list("abcd")].to_numpy("f"), pd.factorize(table["kind"], sort=True)[0]
    options = "--labels y.npy"
    np.save("X.npy", X), np.savez("X.npz", X), np.save("y.npy", codes)
    dump_svmlight_file(X, codes, "X.svm")
    if name == "X.h5ad":
        cells = pd.DataFrame({"kind": codes}, pd.Index(table["key"], object, name=None))
        anndata.AnnData(obs=cells, obsm={"X_pca": X}).write_h5ad(name)
        options = "--label-column kind"
    output = "out.h5ad" if name == "X.h5ad" else "out.parquet"
    summary = run(f"fit {name} {options} --max-memory 16MB --json -o {output}").summary
    out = pd.read_parquet(output) if name != "X.h5ad" else anndata.read_h5ad(output).obs
    labels = np.asarray(out.filter(like="label")).ravel()
    assert summary["streamed_rows"] > 0
    assert np.mean(labels == np.unique(table.attrs["truth"], return_inverse=True)[1]) > 0.98


def test_a_row_that_spans_lines_is_never_cut(run, table):
    table["note"] = ['one\n"two",\n' * 5] * N_ROWS
    table.to_csv("notes.csv", index=False)
    run(f"fit notes.csv {FIT} --ignore note --max-memory 16MB -o out.csv")
    assert read("out.csv")["key"].equals(table["key"])


@pytest.mark.parametrize("row", range(15_000, 15_003))  # in the core or outside it
@pytest.mark.parametrize("name", ["bad.csv", "bad.parquet"])
def test_a_fault_is_placed_in_the_whole_file(run, table, name, row):
    table.attrs.clear()
    table.loc[row, "c"] = np.inf
    WRITERS["plain.csv" if name == "bad.csv" else "one.parquet"](table, name)
    outcome = run(f"fit {name} {FIT} -o out.csv")
    place = f"line {row + 2}" if name == "bad.csv" else f"row {row}"
    assert outcome.code == 2 and f"{name}, {place}, column 'c' is infinite" in outcome.err
    assert not Path("out.csv").exists()


def test_a_counter_is_no_feature_of_a_core_either(run, table):
    table.attrs.clear()
    table.assign(n=np.arange(N_ROWS)).to_parquet("counted.parquet")
    assert "n" in run(f"fit counted.parquet {FIT} -o out.csv").summary["left_out"]


def test_categories_that_widen_x_shrink_the_core(run, table):
    table.attrs.clear()
    table.assign(shop=[f"s{row % 40}" for row in range(N_ROWS)]).to_parquet("shops.parquet")
    options = "--label-column kind --id-column key --json --max-memory 20MB -o out.csv"
    narrow, wide = (run(f"fit {name} {options}").summary for name in ("parts", "shops.parquet"))
    assert wide["columns"] == 44 and wide["core_rows"] < 0.9 * narrow["core_rows"]


def test_audit_and_suggest_name_the_files_own_rows(run, table):
    labels = table[["key", "kind"]].dropna().rename(columns={"kind": "label"})
    labels.loc[8007, "label"] = "ash"
    labels.sample(frac=1, random_state=0).to_csv("labels.csv", index=False)
    options = f"parts --labels labels.csv --id-column key --ignore kind --json {SMALL} -o out.csv"
    assert run(f"audit {options}").summary["core_rows"] < N_ROWS
    assert read("out.csv").loc[0, ["key", "row"]].tolist() == ["08007", 8007]
    suggested = run(f"suggest {options} --show a").summary["suggested"]
    assert read("out.csv")[["key", "a"]].values.tolist() == (
        table.loc[suggested, ["key", "a"]].values.tolist()
    )


def test_a_saved_core_predicts_in_blocks_as_it_does_at_once(run, table):
    run(f"fit parts {FIT} -o out.csv --save model --report page.html")
    assert f"a core of all {N_ROWS:,}" in Path("page.html").read_text()
    run("predict model parts -o whole.csv")
    assert run(f"predict model parts {SMALL} --json -o blocks.csv").summary["blocks"] > 4
    pd.testing.assert_frame_equal(read("blocks.csv"), read("whole.csv"), atol=1e-4)
    with pytest.warns(UserWarning) as caught:
        sparsetc.load("model")
    assert any(f"of {N_ROWS:,} rows" in str(each.message) for each in caught)


def stop_after(monkeypatch, count):
    done, label = [], _blocks.BlockJob.label

    def counted(job, block):
        if len(done) == count:
            raise KeyboardInterrupt
        done.append(block)
        return label(job, block)

    monkeypatch.setattr(_blocks.BlockJob, "label", counted)
    return done


def test_a_stopped_job_labels_only_the_blocks_that_are_left(run, table, monkeypatch):
    run(f"fit parts {FIT} -o expected.csv")
    with monkeypatch.context() as patch:
        stop_after(patch, 3)
        assert run(f"fit parts {FIT} -o out.csv").code == 130
    assert not Path("out.csv").exists()
    min(Path(".out.csv.blocks").glob("*.parquet")).write_bytes(b"PAR1")
    done = stop_after(monkeypatch, 100)
    summary = run(f"fit parts {FIT} --jobs 1 -o out.csv").summary
    assert summary["resumed_blocks"] == 2 and len(done) == summary["blocks"] - 2
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("change", ["--seed 1", "a part"])
def test_the_blocks_of_another_job_are_never_used(run, table, monkeypatch, change):
    with monkeypatch.context() as patch:
        stop_after(patch, 3)
        run(f"fit parts {FIT} -o out.csv")
    if change == "a part":
        pd.read_parquet("parts/0.parquet").assign(a=0.0).to_parquet("parts/0.parquet")
    summary = run(f"fit parts {FIT} -o out.csv {change if '-' in change else ''}").summary
    assert summary["resumed_blocks"] == 0
    assert any("not resumed" in each for each in summary["warnings"])


@pytest.mark.skipif(os.name != "posix", reason="needs SIGKILL")
def test_a_killed_process_resumes(run, table):
    script = """
import os, signal, sys
from sparsetc._runtime import memory
from sparsetc.cli import _main
from sparsetc.workflow import _workspace
memory.PROCESS_BYTES = memory.COMPILER_BYTES = 0
keep, kept = _workspace.Workspace.keep, []
def dying(*arguments):
    kept.append(keep(*arguments))
    if len(kept) == 2:
        os.kill(os.getpid(), signal.SIGKILL)
_workspace.Workspace.keep = dying
_main.main(sys.argv[1:])
"""
    line = f"fit parts {FIT} -o out.csv"
    killed = subprocess.run([sys.executable, "-c", script, *line.split()], capture_output=True)
    assert killed.returncode == -signal.SIGKILL
    assert run(line).summary["resumed_blocks"] == 2
    assert read("out.csv")["key"].equals(table["key"])


def test_a_cluster_that_loses_a_worker_gives_the_local_labels(run, table, monkeypatch):
    from distributed import Client

    from sparsetc.workflow._workspace import Workspace

    run(f"fit parts {FIT} -o local.csv --save model")
    keep, killed = Workspace.keep, []
    with two_workers() as cluster:

        def killing(*arguments):
            if not killed:
                busy = max(cluster.scheduler.workers.values(), key=lambda own: len(own.processing))
                killed.append(len(busy.processing))
                os.kill(busy.pid, signal.SIGKILL)
            keep(*arguments)

        monkeypatch.setattr(Workspace, "keep", killing)
        summary = run(f"fit parts {FIT} --scheduler {cluster.scheduler_address} -o out.csv").summary
        assert killed[0] > 0 and summary["workers"] == 2
        assert Path("out.csv").read_bytes() == Path("local.csv").read_bytes()

        expected = run("predict model parts --json -o whole.csv").summary
        with Client(cluster):
            summary = run("predict model parts --json -o blocks.csv").summary
        assert summary["workers"] > 0 and "workers" not in expected
        assert read("blocks.csv")["label"].equals(read("whole.csv")["label"])


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("--max-memory 2MB", 4, "from even a core of 5,000"),
        ("--max-memory lots", 2, "such as 800MB"),
        ("--max-memory 8", 2, "such as 800MB"),
        (f"{SMALL} --hints hints.csv", 4, "--hints is for all rows"),
        ("--scheduler nonsense://", 2, "no Dask scheduler answers"),
        (f"{SMALL} --label-column kinds", 2, "did you mean 'kind'"),
    ],
)
def test_what_cannot_be_done_is_refused_with_its_cause(run, table, options, code, words):
    outcome = run(f"fit parts --label-column kind --id-column key {options} -o out.csv")
    assert outcome.code == code and words in outcome.err
    assert not list(Path().glob(".*"))
