"""Models and files of answers as version 7 first wrote them."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from sparsetc import Labeler, estimate_error, load
from sparsetc.workflow.live._live_job import LiveJob
from tests.encoders.tiny import mean_colours

SAMPLES = Path(__file__).parents[1] / "io" / "version7"


@pytest.mark.parametrize("name", ["groups", "ceiling"])
def test_an_estimator_opens_for_ever(name):
    expected, model = np.load(SAMPLES / "expected.npz"), load(SAMPLES / f"{name}.stc")
    np.testing.assert_allclose(model.predict_proba(expected["rows"]), expected[name], atol=1e-3)
    if name == "groups":  # its labels are still withheld by group after a change
        assert estimate_error(model.add_labels([0], None)).error > 0.2


def test_a_model_of_pictures_and_chinese_opens_for_ever():
    job = Labeler.load(SAMPLES / "table.stc")
    found = job.predict(SAMPLES / "table.parquet", image_encoder=mean_colours)
    expected, names = pd.read_csv(SAMPLES / "table-labels.csv"), ["label", "confidence"]
    pd.testing.assert_frame_equal(found[names], expected[names], atol=1e-3)


def test_the_pages_files_open_for_ever_even_after_the_rows_have_moved(tmp_path):
    shutil.copytree(SAMPLES, tmp_path, dirs_exist_ok=True)
    table = pd.read_csv(tmp_path / "rows.csv")
    table[::-1].to_csv(tmp_path / "rows.csv", index=False)
    live = LiveJob(Labeler(tmp_path / "rows.csv"), str(tmp_path / "answers.csv"))
    live.undo_renaming()
    live.worker.close()
    kinds = np.array(["low", "middle", "high"])[table["x"][::-1].round().astype(int)]
    assert live.ledger.labels() == {row: kinds[row] for row in range(48, 60)}
    assert len(live.ledger.checks.answers) == 3 and live.ledger.notes["curve"]
