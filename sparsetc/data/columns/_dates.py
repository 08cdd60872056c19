"""A column of dates or times, as its trend and its cycles."""

import re
import warnings
from dataclasses import dataclass
from itertools import product
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from sparsetc._runtime.errors import quoted
from sparsetc._runtime.matrix import Array
from sparsetc._runtime.notices import warn
from sparsetc.data._cells import MISSING_WORDS, first_true, spellings, tidy
from sparsetc.data._table import Table
from sparsetc.data.columns._kinds import ColumnValues, require_plain
from sparsetc.data.columns._numbers import NumberReader

PERIODS = {"year": 365.2425, "month": 30.436875, "week": 7.0, "day": 1.0}  # in days
AMPLITUDE = 0.7  # a cycle's two columns then weigh half as much as a standardised number
NUMBERS_ALONE = re.compile(r"(\d\d?)([-/.])(\d\d?)\2\d\d")
TIME_ALONE = re.compile(r"\d\d?:\d\d")
YEARS = (1678, 2261)  # others, such as 9999, stand for "never" or "unknown"
FAR_DAYS = 365  # and more than the fit's own span
AMBIGUOUS = "holds dates that could have the day or the month first"


@dataclass(frozen=True)
class DateColumn:
    """Days since 1970, held within the fitted `span`; then a sine and a cosine for each cycle.

    `day_first` is the order of dates such as 03/04/2020, if the fitted ones showed it.
    """

    kind: ClassVar[str] = "date"
    is_optional: ClassVar[bool] = True
    name: str
    span: list[float]
    cycles: list[str]
    day_first: bool | None

    @classmethod
    def of(cls, table: Table, name: str) -> Self | str:
        """The column, or why it is of no use."""
        texts, positions = _texts(table, name)
        if (day_first := _day_first(texts, None)) is None and _is_ambiguous(texts):
            return f"{AMBIGUOUS} (write them as 2020-12-31)"
        days = _days(texts, day_first)
        if np.isnan(days[texts != ""]).mean() > 1 / 2:
            return "holds dates or times that cannot be read (write them as 2020-12-31)"
        has_gaps, days = np.isnan(days[positions]).any(), np.unique(days[~np.isnan(days)])
        if len(days) < 2 and not has_gaps:
            return "holds the same date in every row"
        # A cycle needs values that are closer than its period, and a fair part of it to be seen.
        step, length = np.diff(days).min(initial=np.inf), days[-1] - days[0]
        cycles = [cycle for cycle, days in PERIODS.items() if step < 0.9 * days < 4 * length]
        return cls(name, [float(days[0]), float(days[-1])], cycles, day_first)

    @property
    def width(self) -> int:
        return 1 + 2 * len(self.cycles)

    def is_sound(self) -> bool:
        is_span = len(self.span) == 2 and np.isfinite(self.span).all()
        return bool(is_span and set(self.cycles) <= set(PERIODS))

    def read(self, reader: NumberReader, name: str, impute: bool) -> ColumnValues:
        table = reader.table
        texts, positions = _texts(table, name)
        day_first = _day_first(texts, self.day_first)
        if day_first is None and _is_ambiguous(texts):
            warn(
                f"column {quoted(name)} of {table.path} {AMBIGUOUS}, so they count as missing; "
                "write them as 2020-12-31"
            )
            texts = np.array(["" if NUMBERS_ALONE.match(text) else text for text in texts], object)
        days = _days(texts, day_first)
        if (unread := (np.isnan(days) & (texts != ""))[positions]).any():
            row = first_true(unread)
            warn(
                f"{table.where(row, name)} is {quoted(texts[positions[row]])}, which is no date "
                f"from {YEARS[0]} to {YEARS[1]}; rows like it ({unread.sum():,}) count as missing"
            )
        beyond = np.fmax(days - self.span[1], self.span[0] - days)[positions]
        if np.mean(beyond > max(FAR_DAYS, self.span[1] - self.span[0])) > 1 / 4:
            warn(
                f"many dates in column {quoted(name)} of {table.path}, such as "
                f"{quoted(texts[positions[np.nanargmax(beyond)]])}, are read as years away from "
                "those of the fit; check their spelling, or fit again"
            )
        elif (beyond > 0).any():
            table.notes.append(
                f"dates in {quoted(name)} beyond those of the fit keep its last trend"
            )
        angles = [2 * np.pi * np.nan_to_num(_phases(days, cycle)) for cycle in self.cycles]
        waves = [AMPLITUDE * ~np.isnan(days) * f(each) for each in angles for f in (np.sin, np.cos)]
        # From the first day, or float32 would lose the hours.
        trend = days.clip(self.span[0], self.span[1]) - self.span[0]
        return ColumnValues(self.width, np.column_stack([trend, *waves])[positions])


def _phases(days: Array, cycle: str) -> Array:
    """From 0 to 1. Months differ in length, so theirs follow the calendar."""
    if cycle != "month":
        return days / PERIODS[cycle] % 1
    months = np.nan_to_num(np.floor(days)).astype("M8[D]").astype("M8[M]")
    start, end = (each.astype("M8[D]").astype(float) for each in (months, months + 1))
    return (days - start) / (end - start)


def _texts(table: Table, name: str) -> tuple[Array, Array]:
    """The different spellings, with "" for a gap, and each cell's position among them."""
    require_plain(table, name)
    texts, positions = spellings(table.columns[name])
    return np.array(["" if t in MISSING_WORDS else t for t in map(tidy, texts)], object), positions


def _day_first(texts: Array, usual: bool | None) -> bool | None:
    """What dates such as 31/12/2020 show of their order, or else the `usual` one.

    None is unknown, or both. With full stops, and nothing else to go by, the day is first.
    """
    found = [each for each in map(NUMBERS_ALONE.match, texts) if each]
    says_day, says_month = (any(int(each[part]) > 12 for each in found) for part in (1, 3))
    if says_day or says_month:
        return says_day if says_day != says_month else None
    return True if usual is None and found and all(each[2] == "." for each in found) else usual


def _is_ambiguous(texts: Array) -> bool:
    return any(each and int(each[1]) != int(each[3]) for each in map(NUMBERS_ALONE.match, texts))


def _days(texts: Array, day_first: bool | None) -> Array:
    """Since 1970, in UTC where there is a zone; NaN for what is no date."""
    dated = [f"1970-01-01 {text}" if TIME_ALONE.match(text) else text for text in texts]
    days, cells = np.full(len(texts), np.nan), pd.Series(dated, dtype=object)
    is_iso = cells.str.match(r"\d{4}").to_numpy(bool)
    # One format, which pandas takes from the first cell, is a hundred times as quick as any.
    attempts = (("ISO8601", is_iso), *product((None, "mixed"), (is_iso, ~is_iso)))
    for format, rows in attempts:
        order = bool(day_first) and rows is not is_iso
        if (rows := rows & np.isnan(days) & (texts != "")).any():
            with warnings.catch_warnings(action="ignore"):
                times = pd.to_datetime(
                    cells[rows], errors="coerce", dayfirst=order, utc=True, format=format
                )
            times = times.where(times.dt.year.between(*YEARS)).dt.as_unit("us")
            days[rows] = (times - pd.Timestamp(0, tz="UTC", unit="s")) / pd.Timedelta(days=1)
    return days
