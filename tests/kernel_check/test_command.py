import json
from dataclasses import asdict

import numpy as np
import pytest

from sparsetc.cli._main import main
from sparsetc.kernel_check import check_kernel
from tests.kernel_check.reference import rings

X, CODES = rings(600)


@pytest.fixture
def table(tmp_path):
    names = [["in", "out"][code] if row >= 80 else "" for row, code in enumerate(CODES)]
    lines = [f"{a},{b},{name}" for (a, b), name in zip(X, names, strict=True)]
    path = tmp_path / "rings.csv"
    path.write_text("\n".join(["a,b,ring", *lines]))
    return str(path)


def test_prints_the_verdict_for_the_labelled_rows(table, capsys):
    assert main(["check-kernel", table, "--label-column", "ring"]) == 0
    printed = capsys.readouterr().out
    assert "verdict: kernel (520 labelled rows" in printed
    assert repr(check_kernel(X[80:], CODES[80:], random_state=0)) in printed


@pytest.mark.parametrize(("option", "scaling"), [("none", None), ("row", "row")])
def test_json_holds_the_library_result(tmp_path, capsys, option, scaling):
    data, labels = str(tmp_path / "X.npy"), str(tmp_path / "y.npy")
    np.save(data, X)
    np.save(labels, 2 * CODES - 1)
    options = ["--labels", labels, "--scaling", option, "--seed", "3", "--json"]
    assert main(["check-kernel", data, *options]) == 0
    result = check_kernel(X, CODES, scaling=scaling, random_state=3)
    expected = {"verdict": result.verdict, "advice": result.advice, **asdict(result)}
    printed = json.loads(capsys.readouterr().out)
    assert {key: printed[key] for key in expected} == expected


def test_bad_input_is_one_line_and_exit_code_two(table, capsys):
    assert main(["check-kernel", table, "--label-column", "colour"]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert "colour" in line
