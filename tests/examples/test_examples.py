import re
import runpy
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.encoders.tiny import needs_torch

pytestmark = pytest.mark.slow

EXAMPLES = Path(__file__).parents[2] / "examples"
ENCODER_MODULES = ("huggingface_hub", "onnxruntime", "tokenizers")


@pytest.mark.parametrize(
    ("name", "rows", "least_accuracy"),
    [
        ("images", 600, 80),
        ("text_tfidf", 200, 60),
        ("table", None, 85),
        pytest.param(
            "ask_a_language_model", 400, 95, marks=[needs_torch, pytest.mark.xdist_group("torch")]
        ),
        ("own_regularizer", 1000, 95),
        pytest.param(
            "text_encoder",
            200,
            60,
            marks=pytest.mark.skipif(
                not all(map(find_spec, ENCODER_MODULES)), reason="needs the 'examples' extra"
            ),
        ),
    ],
)
def test_an_example_runs_and_labels_well(name, rows, least_accuracy, monkeypatch, capsys):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setattr(sys, "argv", [name, *(["--rows", str(rows)] if rows else [])])
    runpy.run_path(str(EXAMPLES / f"{name}.py"), run_name="__main__")
    accuracy = re.search(r"^accuracy: ([\d.]+)%", capsys.readouterr().out, re.MULTILINE)
    assert float(accuracy[1]) >= least_accuracy
