"""`predict` with a damaged model gives the same labels or one line of error."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sparsetc.persistence._archive import read_archive, write_archive
from tests.mutations import mutations

PREDICT = "predict damaged wines.csv -o out.csv"


@pytest.fixture
def expected(run, wines):
    """Saves a model, and returns what it predicts."""
    run("fit wines.csv --label-column kind --id-column bottle --method laplacian -o o --save model")
    assert run("predict model wines.csv -o expected.csv").code == 0
    return Path("expected.csv").read_bytes()


@settings(
    derandomize=True,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
@given(st.data())
def test_changed_bytes_are_harmless_or_refused(run, expected, source):
    Path("damaged").write_bytes(source.draw(mutations(Path("model").read_bytes())))
    outcome = run(PREDICT)
    if outcome.code == 0:
        assert Path("out.csv").read_bytes() == expected
    else:
        assert outcome.code == 2 and "error: damaged is damaged" in outcome.err


def test_preprocessing_that_does_not_suit_the_model_is_refused(run, expected):
    tree = read_archive("model")
    steps = tree["preprocessing"]
    for key in steps.keys() - {"impute"}:
        for value in (-1, ["x"], np.ones(5)):
            write_archive("damaged", tree | {"preprocessing": steps | {key: value}})
            outcome = run(PREDICT)
            assert outcome.code == 2 and "error: damaged is damaged" in outcome.err, (key, value)
