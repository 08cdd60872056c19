"""Whatever holds X and y, the fit is the same, or the error names the cure."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sparsetc import TransductiveClassifier
from tests.samples import clouds

X, Y, TRUTH = clouds(60, gap=4, per_class=4)
HIDDEN = Y < 0
String = np.dtypes.StringDType


def filled(values, marker):
    return [marker if value is None else value for value in values]


ANY_LABELS = [
    list,
    tuple,
    lambda values: np.array(values, dtype=object),
    lambda values: filled(values, np.nan),
    lambda values: filled(values, pd.NA),
    lambda values: np.ma.array(
        filled(values, next(v for v in values if v is not None)), mask=HIDDEN
    ),
    pd.Categorical,
    pd.array,
    lambda values: pd.Series(values, dtype="category"),
    lambda values: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(values))),
    pa.array,
    lambda values: pa.array(values).dictionary_encode(),
    lambda values: pa.chunked_array([pa.array(values)]),
    pl.Series,
]
TEXT_LABELS = [
    lambda values: np.array(filled(values, "")),
    lambda values: np.array(filled(values, " ")),
    lambda values: np.array(filled(values, ""), dtype=String()),
    lambda values: np.array(values, dtype=String(na_object=None)),
    lambda values: np.array(filled(values, np.nan), dtype=String(na_object=np.nan)),
    lambda values: pl.Series(values, dtype=pl.Categorical),
]
WORDS = st.text("abéZ/", min_size=1, max_size=4)
NUMBERS = st.integers(0, 2**62)


@given(st.one_of(st.lists(kind, min_size=3, max_size=3, unique=True) for kind in (WORDS, NUMBERS)))
def test_any_container_of_the_same_labels_gives_the_same_fit(names):
    expected = [names[code] for code in TransductiveClassifier().fit(X, Y).transduction_]
    values = [None if code < 0 else names[code] for code in Y]
    for number, hold in enumerate(ANY_LABELS + TEXT_LABELS * isinstance(names[0], str)):
        model = TransductiveClassifier().fit(X, hold(values))
        assert model.transduction_.tolist() == expected, number


class AnnData:
    obsm = None
    shape = X.shape

    def __getitem__(self, row):
        pytest.fail("read a row at a time")


class Tensor:
    def detach(self):
        return self

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Got unsupported ScalarType BFloat16")


@pytest.mark.parametrize(
    ("rows", "cure"),
    [
        (AnnData(), r"adata\.obsm"),
        (Tensor(), r"\.float\(\)"),
        ("rows.csv", "read the file"),
        ({"data": X}, "the entry that holds the rows"),
        (iter(X), r"list\(X\)"),
        (["a text"] * len(X), "embedding"),
        (pd.Series(list(X)), r"np\.stack"),
        (np.ma.masked_greater(X, 3), "masked"),
    ],
)
def test_what_is_no_matrix_has_its_cure_named(rows, cure):
    with pytest.raises(ValueError, match=cure):
        TransductiveClassifier().fit(rows, Y)


def test_rows_that_pandas_would_pair_otherwise_are_reported():
    frame, y = pd.DataFrame(X).sort_values(0), pd.Series(Y)
    with pytest.warns(UserWarning, match="different indexes"):
        TransductiveClassifier().fit(frame, y)
    model = TransductiveClassifier().fit(frame, y.loc[frame.index])
    assert np.mean(model.transduction_ == TRUTH[frame.index]) > 0.95
    with pytest.warns(UserWarning, match="different indexes"):
        model.score(frame, y)
    TransductiveClassifier().fit(pd.DataFrame(X, [f"row {row}" for row in range(60)]), y)


def test_times_that_are_read_as_ticks_are_reported():
    times = (1000 * X).astype("timedelta64[ms]")
    for rows in (times, pd.DataFrame(times)):
        with pytest.warns(UserWarning, match=r"timedelta64\[ms\], which is read as a count"):
            TransductiveClassifier().fit(rows, Y)
