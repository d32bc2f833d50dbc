"""Dates and times written as text."""

import re
from collections.abc import Iterable
from typing import Literal

import numpy as np
import pandas as pd

DateOrder = Literal["day-first", "month-first"]

_TIME = r"(?:(?:T|,? )\d\d?:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?(?: ?(?:Z|UTC|[-+]\d\d:?\d\d))?)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(
    # With points and a short year, only 01.02.24 is a date: 1.2.24 is a version.
    rf"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(?P<first>\d\d?)(?P<divider>[-/.])(?P<second>\d\d?)"
    rf"(?P=divider)(?P<year>\d{{4}}|\d\d)(?P<time>{_TIME})",
    re.IGNORECASE,
)
_UNAMBIGUOUS = re.compile(
    rf"(?:\d{{4}}[-/.]\d\d?[-/.]\d\d?|(?:19|20)\d\d-\d\d|(?:\d\d?\.?[- ])?{_MONTH}[- ]\d{{4}}"
    rf"|\d\d?-{_MONTH}-\d\d|{_MONTH} \d\d?,? \d{{4}}){_TIME}",
    re.IGNORECASE,
)
_CLOCK = re.compile(r"(\d{1,3}):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?(?: ?([ap])m)?", re.IGNORECASE)
_FIRST_SHORT_YEAR = 1969


def looks_like_date(text: str) -> bool:
    """Whether tidy text has the shape of a date, perhaps with a time of day."""
    return bool(_UNAMBIGUOUS.fullmatch(text) or _YEAR_LAST.fullmatch(text))


def parse_hours(text: str) -> float:
    """The hours in a time of day or a duration such as 13:30, or NaN."""
    match = _CLOCK.fullmatch(text)
    if match is None:
        return np.nan
    hours = int(match[1]) % 12 + 12 * (match[4] in "pP") if match[4] else int(match[1])
    return hours + int(match[2]) / 60 + float(match[3] or 0) / 3600


def shown_order(texts: Iterable[str]) -> DateOrder | None:
    """The order of day and month that dates such as 31/01/2024 prove, if any do."""
    matches = [match for match in map(_YEAR_LAST.fullmatch, texts) if match]
    day_first = sum(int(match["first"]) > 12 for match in matches)
    month_first = sum(int(match["second"]) > 12 for match in matches)
    if day_first != month_first:
        return "day-first" if day_first > month_first else "month-first"
    return "day-first" if any(match["divider"] == "." for match in matches) else None


def parse_days(texts: pd.Series, order: DateOrder | None) -> pd.Series:
    """The days since 1970 of each tidy cell, or NaN where it is not a date."""
    codes, distinct = pd.factorize(texts)
    spelled = []
    for text in distinct:
        match = _YEAR_LAST.fullmatch(text)
        if match is None:
            spelled.append(text if _UNAMBIGUOUS.fullmatch(text) else None)
            continue
        day, month, year = int(match["first"]), int(match["second"]), int(match["year"])
        if order is None and day != month:
            raise ValueError(
                f"Column {texts.name!r} has {text!r} in row {(texts == text).idxmax()}, and no "
                "date shows whether the day or the month comes first. Pass --dates day-first or "
                "--dates month-first (in a data frame, convert it with pandas.to_datetime)."
            )
        if order == "month-first":
            day, month = month, day
        if len(match["year"]) == 2:
            year = _FIRST_SHORT_YEAR + (year - _FIRST_SHORT_YEAR) % 100
        spelled.append(f"{year:04}-{month:02}-{day:02}{match['time']}" if month <= 12 else None)
    moments = pd.to_datetime(pd.Series([*spelled, None]), format="mixed", errors="coerce", utc=True)
    return pd.Series(days_since_1970(moments).to_numpy()[codes], texts.index, name=texts.name)


def days_since_1970(moments: pd.Series) -> pd.Series:
    """Dates as numbers. A time with no zone counts as UTC."""
    naive = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    days = (naive - np.datetime64(0, "us")) / np.timedelta64(1, "D")
    return pd.Series(days, moments.index, name=moments.name)
