"""Hold new rows to the units of the fit. Typed times are converted, and written units never."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from sparsetc._runtime.errors import InputError, quoted
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import Cells, as_text, first_true, tidy
from sparsetc.data._place import Place
from sparsetc.data._table import Table
from sparsetc.data.columns._numbers import NumberReader, Numbers, parse_numbers

TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}  # in a second
DURATION_TICKS = {str(pa.duration(unit)): ticks for unit, ticks in TICKS.items()}


def in_unit(reader: NumberReader, name: str, unit: str) -> Numbers:
    """A column's numbers in the fit's `unit`. Raises if a cell has another."""
    table, numbers = reader.table, reader.read(name, unit)
    if not numbers.is_complete and numbers.words.any():
        row = first_true(numbers.words)
        if parse_numbers(table.columns[name][row : row + 1], reader.mark or "point").unit:
            raise _other_unit(table, name, row, unit)
        return numbers
    if numbers.unit == unit or not (matters := np.abs(numbers.values) > 0).any():
        return numbers
    if numbers.unit in DURATION_TICKS and unit in DURATION_TICKS:
        values = numbers.values * DURATION_TICKS[unit] / DURATION_TICKS[numbers.unit]
        return replace(numbers, values=values, unit=unit)
    if numbers.unit:
        fault = f"has {numbers.unit} in column {quoted(name)}, {_as_fitted(unit)}"
        raise Place(table.path).error(fault)
    # A spreadsheet stores 12% as 0.12, but a person may well write 12.
    if unit == "%" and (is_large := np.abs(numbers.values) > 1).any():
        raise _other_unit(table, name, first_true(is_large), unit)
    if unit != "%" and stated_unit(table, name) == unit:
        return numbers
    meaning = "fractions, so that 1 is 100%" if unit == "%" else quoted(unit)
    warn(
        f"{table.where(first_true(matters), name)} has no unit, where the model was fitted on "
        f"{quoted(unit)}; the column is read as {meaning}"
    )
    return numbers


def stated_unit(table: Table, name: str) -> str | None:
    """What a row of units says of a column, without any brackets."""
    return tidy(table.units.get(name, "")).strip("[]() -–—") or None


def check_stated_unit(table: Table, name: str, unit: str | None) -> None:
    if unit and (stated := stated_unit(table, name)) not in (None, unit):
        fault = f"gives column {quoted(name)} the unit {quoted(stated)}, {_as_fitted(unit)}"
        raise Place(table.path).error(fault)


def time_unit(table: Table, name: str) -> str | None:
    """The resolution of a column of typed timestamps, times of day or durations."""
    return getattr(table.typed[name].type, "unit", None) if name in table.typed else None


def spelt_in(table: Table, name: str, unit: str | None) -> Cells:
    """A column's cells, with any typed times spelt as they are at the resolution `unit`."""
    if unit is None or time_unit(table, name) in (None, unit):
        return table.columns[name]
    cells = table.typed[name]
    if pa.types.is_timestamp(cells.type):
        kind = pa.timestamp(unit, cells.type.tz)
    elif pa.types.is_duration(cells.type):
        kind = pa.duration(unit)
    else:
        kind = pa.time32(unit) if unit in ("s", "ms") else pa.time64(unit)
    try:
        return as_text(cells.cast(kind))
    except pa.ArrowInvalid as error:
        fault = f"has times in column {quoted(name)} that the model's {kind} cannot hold"
        raise Place(table.path).error(f"{fault}; round them") from error


def _other_unit(table: Table, name: str, row: int, unit: str) -> InputError:
    cell = table.columns[name][row].as_py()
    return table.where(row, name).error(f"is {quoted(cell)}, {_as_fitted(unit)}")


def _as_fitted(unit: str) -> str:
    fitted = f"the unit {quoted(unit)}" if unit else "numbers with no unit"
    return f"but the model was fitted on {fitted}; convert the column to that"
