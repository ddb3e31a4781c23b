"""A column of times, as people and programs spell them."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from banditlab._tables.cells import as_cell, is_gap, is_number, spell
from banditlab._tables.columns import Column

_DAY_AND_CLOCK = r"^(.*?)(?:[ T,]+(\d\d?:\d\d.*))?$"
_NUMBERED_DAY = r"\d\d?[-./ ]\d\d?[-./ ](\d\d|\d{4})"
_ANY_DAY = pd.Timestamp("2000-01-01", tz="UTC")


def times_in(column: Column, time_format: str | None) -> Any:
    """Numbers that are in the order of the times. One with no zone is taken to be in UTC."""
    cells = column.cells
    first = next((cell for cell in map(as_cell, cells) if not is_gap(cell)), "")
    if isinstance(cells.dtype, pd.ArrowDtype) and cells.dtype.kind == "M":
        times = _moments(cells.astype(str), "ISO8601")
    elif cells.dtype.kind in "Mm" or (cells.dtype.kind in "iu" and time_format is None):
        times = cells
    elif time_format is not None:
        times = _moments(
            cells if cells.dtype == "str" else cells.map(as_cell).map(spell), time_format
        )
    elif is_number(first):
        if cells.dtype == "str" and column.declared != "numbers":
            column.refuse(
                cells.str.match(r"0\d").to_numpy(bool),
                f"may be a date; pass time_format=, such as '%d%m%Y', or numbers=[{column.key}]",
            )
        times = pd.Series(column.numbers(), cells.index)
    else:
        texts = cells.astype(str).fillna("").str.removesuffix(" UTC")
        times = _moments(texts.iloc[:100], "ISO8601")  # failing is slow, so fail early
        if times.isna().any() or (times := _moments(texts, "ISO8601")).isna().any():
            times = _in_words(column, texts)
    column.refuse(
        times.isna().to_numpy(bool),
        "is not a time; correct it, or pass a time_format= that fits, such as '%d/%m/%Y %H:%M'",
    )
    return times.astype(np.float64 if times.dtype.kind == "f" else np.int64).to_numpy()


def _moments(texts: Any, form: str) -> Any:
    with warnings.catch_warnings(action="ignore"):  # what pandas doubts is left as no time
        return pd.to_datetime(texts, format=form, utc=True, errors="coerce")


def _in_words(column: Column, texts: "pd.Series[Any]") -> "pd.Series[Any]":
    """Days and clock times are few, however many the rows, so each is read once."""
    day_of, days = pd.factorize(texts.str.replace(_DAY_AND_CLOCK, r"\1", regex=True))
    clock_of, clocks = pd.factorize(texts.str.replace(_DAY_AND_CLOCK, r"\2", regex=True))
    elapsed = _moments("2000-01-01 " + clocks.where(clocks != "", "0:00"), "mixed") - _ANY_DAY
    return pd.Series(_days(column, days)[day_of] + elapsed[clock_of], texts.index)


def _days(column: Column, days: Any) -> Any:
    """All that are in numbers alone are read the same way round."""
    numbered = np.asarray(days.str.fullmatch(_NUMBERED_DAY))
    if not numbered.any():
        return _moments(days, "mixed")
    days = days.str.replace("[-. ]", "/", regex=True)
    forms = ["%d/%m/%Y", "%m/%d/%Y"]
    if len(days[numbered][0].split("/")[-1]) == 2:
        forms = ["%d/%m/%y", "%m/%d/%y", "%y/%m/%d"]
    readings = [_moments(days, form) for form in forms]
    misses, years = [one.isna().sum() for one in readings], [one.year.nunique() for one in readings]
    best, *rivals = (at for at, missed in enumerate(misses) if missed == min(misses))
    # Taking the day for the year scatters a month over thirty years.
    rivals = [at for at in rivals if not (forms[at].startswith("%y") and years[at] > years[best])]
    if rivals and not misses[best]:
        raise ValueError(
            f"in {column}, day and month cannot be told apart: {as_cell(column.cells.iloc[0])!r} "
            f"fits both {forms[best]!r} and {forms[rivals[0]]!r}; pass the whole spelling as "
            "time_format=, such as '%d/%m/%Y %H:%M'"
        )
    return readings[best]
