import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import sparsetc
from sparsetc._runtime import memory
from sparsetc.model.predictors._base import Convergence
from sparsetc.workflow import _sizes

FIT = "fit wines.csv --label-column kind --id-column bottle --method laplacian"
ENVIRONMENT = {**os.environ, "PYTHONPATH": str(Path(sparsetc.__file__).parent.parent)}
posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


def start(line, setup="", stdout=subprocess.PIPE):
    """The real command, in a process of its own, after the Python code `setup`."""
    code = f"{setup}\nfrom sparsetc.cli._main import main\nraise SystemExit(main())"
    pipes = {"stdout": stdout, "stderr": subprocess.PIPE}
    command = [sys.executable, "-c", code, *line.split()]
    return subprocess.Popen(command, env=ENVIRONMENT, text=True, **pipes)


@pytest.mark.parametrize(
    ("line", "code", "message"),
    [
        ("fit wines.csv --label-column kind", 2, "-o/--output"),
        ("fit wines.csv -o out.csv", 2, "--label-column NAME or --labels FILE"),
        ("fit absent.csv --label-column kind -o out.csv", 2, "cannot read absent.csv"),
        ("fit . --label-column kind -o out.csv", 2, "would become a part of ."),
        ("fit . --label-column kind -o _out.csv", 2, "'wines.csv' in it is not Parquet"),
        ("fit wines.csv --labels absent.txt -o out.csv", 2, "cannot read absent.txt"),
        (f"{FIT} --ignore colour -o out.csv", 2, "no column 'colour'"),
        (f"{FIT} --seed -1 -o out.csv", 2, "--seed"),
        (f"{FIT} -o out.xlsx", 2, "CSV or Parquet"),
        (f"{FIT} -o ./wines.csv", 2, "would overwrite the file given as DATA"),
        (f"{FIT} -o out.csv --save out.csv", 2, "would overwrite the file given as --output"),
        ("predict wines.csv wines.csv -o out.csv", 2, "not a file that sparsetc saved"),
        ("predict model wines.csv -o model", 2, "would overwrite the file given as MODEL"),
        # These name absent data, to show that the outputs are checked first.
        ("fit absent.csv --label-column kind -o nowhere/out.csv", 3, "there is no folder"),
        ("fit absent.csv --label-column kind -o out.csv --save .", 3, "it is a folder"),
        ("fit absent.csv --label-column kind -o out.csv --cache wines.csv", 3, "not a folder"),
    ],
)
def test_a_mistake_gets_one_line_and_changes_nothing(run, wines, line, code, message):
    before = Path("wines.csv").read_bytes()
    outcome = run(line)
    last = outcome.err.splitlines()[-1]
    assert (outcome.code, outcome.out) == (code, "")
    assert last.startswith("sparsetc: error: ") and message in last
    assert (os.listdir(), Path("wines.csv").read_bytes()) == (["wines.csv"], before)


def test_a_job_too_large_for_memory_is_refused_before_its_rows_are_read(run, monkeypatch):
    monkeypatch.setattr(memory, "memory_limit", lambda: 2e7)
    np.save("X.npy", np.full((300_000, 2), np.nan, np.float32))
    outcome = run("fit X.npy --labels unread.npy -o out.csv")
    assert outcome.code == 4
    assert "300,000 rows" in outcome.err and "GB of memory" in outcome.err


@pytest.mark.parametrize("dtype", ["float16", "int8", "uint8"])
def test_narrow_rows_count_as_memory_only_where_they_are_copied(run, monkeypatch, dtype):
    np.lib.format.open_memmap("X.npy", "w+", dtype, (4000, 5000))
    needs = []
    monkeypatch.setattr(_sizes, "fits_whole", lambda n_bytes, *_: needs.append(n_bytes) or True)
    for options in ("", "--scale standard"):
        run(f"fit X.npy --labels absent.npy -o out.csv {options}")
    assert needs[3] - needs[1] == 4 * 4000 * 5000


def test_help_loads_no_heavy_library():
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    out, modules = start("fit --help", report).communicate()
    assert "--label-column" in out and "exit codes" in out
    assert "argparse" in modules.split()
    assert not {"numpy", "pyarrow", "sklearn"} & set(modules.split())


@pytest.mark.slow
@posix_only
def test_a_job_killed_while_writing_leaves_the_old_output_and_its_graph(run, wines):
    run(f"{FIT} -o expected.csv")
    Path("out.csv").write_text("old")
    die_halfway = """
import os
from pyarrow import csv
def write_csv(table, stream, options, write=csv.write_csv):
    write(table[:90], stream, options)
    stream.flush()
    if len(table) > 1:
        os.kill(os.getpid(), 9)
csv.write_csv = write_csv
"""
    job = start(f"{FIT} --cache kept -o out.csv", die_halfway)
    job.communicate()
    assert (job.returncode, Path("out.csv").read_text()) == (-signal.SIGKILL, "old")
    assert run(f"{FIT} --cache kept -o out.csv --json").summary["graph_from_cache"]
    assert Path("out.csv").read_bytes() == Path("expected.csv").read_bytes()


@posix_only
def test_ctrl_c_stops_a_call_that_would_not_return_and_leaves_no_draft(run):
    stuck_in_compiled_code = """
import hashlib, signal
from sparsetc.cli import _main
from sparsetc._runtime.atomic import atomic_write
signal.signal(signal.SIGINT, signal.default_int_handler)
def work(arguments):
    with atomic_write("out.csv"):
        print("working", flush=True)
        hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)
_main._run = work
"""
    with start("demo", stuck_in_compiled_code) as job:
        try:
            assert job.stdout.readline() == "working\n"
            job.send_signal(signal.SIGINT)
            _, err = job.communicate(timeout=60)
        finally:
            job.kill()
    assert (job.returncode, err, os.listdir()) == (130, "sparsetc: interrupted\n", [])


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_full_disk_is_a_clear_error(run, wines):
    outcome = run(f"{FIT} -o out.csv --save /dev/full")
    assert outcome.code == 3 and "the disk is full" in outcome.err
    assert len(Path("out.csv").read_text().splitlines()) == 179


@pytest.mark.slow
@posix_only
def test_standard_output_is_appended_to_and_holds_the_table_alone(run, wines):
    run(f"{FIT} -o expected.csv")
    Path("all.csv").write_text("old\n")
    with open("all.csv", "a") as held:
        _, err = start(f"{FIT} -o /dev/stdout", stdout=held).communicate()
    assert Path("all.csv").read_text() == "old\n" + Path("expected.csv").read_text()
    assert "Expected error" in err


def test_advice_names_only_what_the_command_line_has(run, wines, monkeypatch):
    monkeypatch.setattr(
        "sparsetc.model.predictors._graph_solve.GraphSolve.convergence", Convergence(False, 9)
    )
    outcome = run("fit wines.csv --label-column kind --id-column bottle --method laplacian -o o")
    assert "did not converge" in outcome.err and "--method" in outcome.err
    assert "max_iter" not in outcome.err


def test_a_placeholder_and_quantities_are_named(run, wines):
    wines.assign(kind=wines["kind"].where(wines.index % 12 == 0, "Unknown")).to_csv(
        "a", index=False
    )
    options = "--label-column kind --id-column bottle --method laplacian -o o"
    assert "--unlabeled" in run(f"fit a {options}").err
    pd.get_dummies(wines["kind"], dtype=float).to_csv("hints", index=False)
    hinted = run("fit a --label-column kind --id-column bottle --hints hints -o o")
    assert "'Unknown', which is read as a class" in hinted.err
    wines.assign(kind=1000 * (wines.index % 150) ** 2).to_csv("a", index=False)
    outcome = run(f"fit a {options}")
    assert outcome.code == 2 and "quantities" in outcome.err


def test_a_fault_of_ours_is_not_blamed_on_the_input(run, wines, monkeypatch):
    monkeypatch.setattr(
        "sparsetc.model.predictors._graph_solve.GraphSolve.solve", lambda *_: int("x")
    )
    with pytest.raises(ValueError, match="invalid literal"):
        run("fit wines.csv --label-column kind --id-column bottle --method laplacian -o o")
