"""Whatever `predict` accepts has the columns, order and units of the fit."""

import warnings

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sparsetc import Labeler
from sparsetc._runtime.errors import InputError
from sparsetc.cli._main import main
from sparsetc.data._dataset import new_rows_of, read_dataset
from sparsetc.data._settings import Settings
from sparsetc.data.columns._preprocessing import Preprocessing
from sparsetc.data.formats._frames import frame_table
from tests.data.conftest import read_new_rows

SIZES = np.array([5.5, 20.5] * 15) + np.arange(30) / 8
LABELS = ["small", "large"] * 5 + [None] * 20
WRITTEN = ["{}", "{} kg", "{} lb", "{}g", "${}", "€{}", "US${}", "{}%", "{}k", "{} °C", "{} °F"]
TYPED = ["s", "ms", "us", "ns"]


def column(values, unit):
    if unit in TYPED:
        return pd.to_timedelta(np.multiply(values, 8).astype(int), "s").as_unit(unit)
    return [unit.format(value) for value in values]


def saved(frame, path):
    frame.to_csv(path, index=False) if path.suffix == ".csv" else frame.to_parquet(path)
    return str(path)


def fitted(frame, folder, **options):
    path = saved(frame.assign(label=LABELS), folder / "fit.parquet")
    data = read_dataset(path, Settings(label_column="label", **options))
    return data.X, Preprocessing.from_tree(data.preprocessing.to_tree(), data.X.shape[1], path)


def seen(frame, steps):
    return new_rows_of(frame_table(frame, "new"), steps, Settings()).X


@settings(max_examples=100)
@given(st.data())
def test_new_rows_are_read_as_at_the_fit_or_not_in_silence(tmp_path_factory, data):
    folder, units = tmp_path_factory.mktemp("units"), st.sampled_from(WRITTEN + TYPED)
    values = {"a": SIZES, "b": SIZES[::-1] * 2}
    before = {name: data.draw(units) for name in values}
    after = {name: data.draw(st.just(before[name]) | units) for name in values}
    frame = pd.DataFrame({n: column(values[n], before[n]) for n in values})
    X, steps = fitted(frame, folder, numeric=list(values))
    rows = data.draw(st.lists(st.integers(0, 29), min_size=1, max_size=4))
    names = data.draw(st.permutations(["a", "b", "other"]))[: data.draw(st.sampled_from([3, 2]))]
    new = pd.DataFrame({n: column(values[n][rows], after[n]) for n in values} | {"other": 1.5})
    is_typed = any(unit in TYPED for unit in after.values())
    path = folder / ("new.parquet" if is_typed or data.draw(st.booleans()) else "new.csv")
    is_same = {"a", "b"} <= set(names) and all(
        before[n] == after[n] or {before[n], after[n]} <= set(TYPED) for n in values
    )
    try:
        found = read_new_rows(saved(new[names], path), steps, Settings()).X
    except (InputError, UserWarning):
        assert not is_same
    else:
        assert is_same
        np.testing.assert_allclose(found, X[rows])


@pytest.mark.parametrize(
    ("unit", "cells", "message"),
    [
        ("{} kg", ["11 lb"], "row 0, column 'x' is '11 lb', but .* fitted on the unit 'kg'"),
        ("{} kg", ["5 kg", "6 kg", "11 lb"], "row 2, column 'x' is '11 lb', but"),
        ("${}", ["5 €"], r"fitted on the unit '\$'"),
        ("{}", ["12%"], "fitted on numbers with no unit"),
        ("{}%", [12], "is 12, but the model was fitted on the unit '%'"),
        ("{}", column([1], "ms"), r"has duration\[ms\] in column 'x', but"),
        ("{} kg", ["heavy"], "is 'heavy' in a column of numbers"),
    ],
)
def test_another_unit_is_refused_with_both_names(tmp_path, unit, cells, message):
    _, steps = fitted(pd.DataFrame({"x": column(SIZES, unit)}), tmp_path)
    with pytest.raises(InputError, match=message):
        seen(pd.DataFrame({"x": cells}), steps)


@pytest.mark.parametrize(("unit", "value"), [("{} kg", 5.5), ("{}%", 0.055)])
def test_a_bare_number_is_in_the_unit_of_the_fit_with_a_warning(tmp_path, unit, value):
    X, steps = fitted(pd.DataFrame({"x": column(SIZES, unit)}), tmp_path)
    with pytest.warns(UserWarning, match="has no unit, where the model was fitted on"):
        assert seen(pd.DataFrame({"x": [value]}), steps) == pytest.approx(X[:1])


@pytest.mark.parametrize("cells", [["5.5 kg", ""], ["5.5kg", "0"], ["0"], [None]])
def test_zeros_and_gaps_need_no_unit(tmp_path, cells):
    _, steps = fitted(pd.DataFrame({"x": column(SIZES, "{} kg")}), tmp_path, impute=True)
    assert set(seen(pd.DataFrame({"x": cells}), steps).ravel()) <= {5.5, 0, np.median(SIZES)}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (pa.timestamp("ns"), pa.timestamp("s")),
        (pa.timestamp("ms", "UTC"), pa.timestamp("us", "UTC")),
        (pa.duration("ms"), pa.duration("s")),
        (pa.time64("us"), pa.time32("s")),
    ],
)
def test_typed_times_are_the_same_categories_at_any_resolution(tmp_path, before, after):
    def frame(kind):
        per_second = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}[kind.unit]
        cells = pa.array([second * per_second for second in (1, 1000)] * 15, kind)
        return pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(cells)})

    X, steps = fitted(frame(before), tmp_path, categorical=["x"])
    np.testing.assert_array_equal(seen(frame(after), steps), X)


@pytest.mark.filterwarnings("ignore:.* looks like units")
def test_a_row_of_units_counts_too(write):
    def content(units, unit=""):
        rows = (
            f"{x}{unit},{x / 2},{label or ''}\n" for x, label in zip(SIZES, LABELS, strict=True)
        )
        return write(f"x,y,label\n{units}" + "".join(rows))

    for fit in [("kg,m,\n",), ("", " kg")]:
        data = read_dataset(content(*fit), Settings(label_column="label"))
        new = read_new_rows(content("[kg],[m],\n"), data.preprocessing, Settings())
        np.testing.assert_array_equal(new.X, data.X)
        with pytest.raises(InputError, match=r"gives column 'x' the unit 'lb', but .* 'kg'"):
            read_new_rows(content("lb,m,\n"), data.preprocessing, Settings())


def test_a_model_from_before_units_takes_any(tmp_path):
    steps = Preprocessing.from_tree(
        {"width": 1, "columns": [{"kind": "number", "name": "x"}]}, 1, ""
    )
    assert seen(pd.DataFrame({"x": ["11 lb"]}), steps).tolist() == [[11]]


def test_a_saved_model_keeps_its_unit(tmp_path, capsys):
    model, new = str(tmp_path / "model"), pd.DataFrame({"x": ["11 lb"], "shop": 3})
    table = pd.DataFrame({"x": column(SIZES, "{} kg"), "label": LABELS})
    with warnings.catch_warnings(action="ignore"):
        Labeler(table, label_column="label", method="laplacian").save(model)
    assert Labeler.load(model).predict(table[:2])["label"].tolist() == LABELS[:2]
    with pytest.raises(InputError, match="the unit 'kg'"):
        Labeler.load(model).predict(new)
    assert main(["predict", model, saved(new, tmp_path / "new.csv"), "-o", f"{model}.csv"]) == 2
    assert "the unit 'kg'" in capsys.readouterr().err
