"""Dates, times of day and durations written as text."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np
import pandas as pd

from graphfit.core.arrays import Floats
from graphfit.prepare.cells import Shape

DateOrder = Literal["day-first", "month-first"]

_MONTHS = "january february march april may june july august september october november december"
_MONTH = "(?P<b>{}|sept)\\.?".format("|".join(f"{m[:3]}(?:{m[3:]})?" for m in _MONTHS.split()))
_HALF = r" ?(?P<p>[ap]\.?m\.?)"
_CLOCK = rf"(?P<H>\d{{1,4}}):(?P<M>\d\d)(?::(?P<S>\d\d(?:[.,]\d+)?))?(?:{_HALF})?"
_ZONE = r"(?P<zone> ?(?:Z|UTC|GMT|(?P<side>[-+])(?P<zH>\d\d)(?::?(?P<zM>\d\d))?))"
# Groups are named as strftime names them. The order of `first` and `second` is the column's.
_DATES = [
    re.compile(rf"{day}(?:(?:T|,? ){_CLOCK}{_ZONE}?)?", re.IGNORECASE | re.ASCII)
    for day in (
        r"(?P<Y>\d{4})(?P<divider>[-/.])(?P<m>\d\d?)(?P=divider)(?P<d>\d\d?)",
        r"(?P<Y>\d{4})-(?P<m>\d\d)",
        # With points and a short year, only 01.02.24 is a date: 1.2.24 is a version.
        r"(?!\d\.\d+\.\d\d$|\d+\.\d\.\d\d$)(?P<first>\d\d?)(?P<divider>[-/.])(?P<second>\d\d?)"
        r"(?P=divider)(?:(?P<Y>\d{4})|(?P<y>\d\d))",
        rf"(?:(?P<d>\d\d?)\.?[- ])?{_MONTH}[- ](?P<Y>\d{{4}})",
        rf"(?P<d>\d\d?)-{_MONTH}-(?P<y>\d\d)",
        rf"{_MONTH} (?P<d>\d\d?),? (?P<Y>\d{{4}})",
    )
]
_TIMES = [
    re.compile(pattern, re.IGNORECASE | re.ASCII)
    for pattern in (
        rf"(?P<minus>-)?(?:(?P<D>\d+) days?,? )?{_CLOCK}(?: ?(?:h|Uhr))?",
        r"(?P<M>\d{1,4}):(?P<S>\d\d[.,]\d+)",
        rf"(?P<H>\d\d?)(?:\.(?P<M>\d\d))?{_HALF}",
        r"(?P<H>\d\d?) ?h ?(?P<M>\d\d)",
        r"P?(?:(?P<D>\d+) ?d(?:ays?)?,? ?)?T?(?:(?P<H>\d+(?:\.\d+)?) ?h(?:(?:ou)?rs?)?,? ?)?"
        r"(?:(?P<M>\d+) ?m(?:in(?:ute)?s?)?,? ?)?(?:(?P<S>\d+(?:\.\d+)?) ?s(?:ec(?:ond)?s?)?)?"
        r"(?<=[a-z])(?<!^[PT])(?<!^PT)",
    )
]
_SECONDS = {"D": 86400, "H": 3600, "M": 60, "S": 1}
_FIRST_SHORT_YEAR = 1969
_FIRST_YEAR, _LAST_YEAR, _OPEN_END = 1500, 2300, 9999


def match_date(text: str) -> re.Match[str] | None:
    """The parts of tidy text that has the shape of a date, perhaps with a time of day."""
    return next(filter(None, (pattern.fullmatch(text) for pattern in _DATES)), None)


def match_time(text: str) -> re.Match[str] | None:
    """The parts of tidy text that has the shape of a time of day or of a duration."""
    return next(filter(None, (pattern.fullmatch(text) for pattern in _TIMES)), None)


def shown_order(shapes: Sequence[Shape]) -> DateOrder | None:
    """The order of day and month that dates such as 31/01/2024 prove, if any do."""
    lead = 0
    for shape in shapes:
        if match := match_date(shape.example):
            lead += int((shape.numbers(match, "first") > 12).sum())
            lead -= int((shape.numbers(match, "second") > 12).sum())
    return "day-first" if lead > 0 else "month-first" if lead < 0 else None


def days(shape: Shape, order: DateOrder | None) -> Floats:
    """Each text's days since 1970, or NaN. With no `order`, slashes put the month first."""
    if not (match := match_date(shape.example)):
        return np.full(len(shape.texts), np.nan)
    parts = match.groupdict()
    day, month, year = (shape.numbers(match, name, name == "d") for name in "dmY")
    if parts.get("first"):
        day, month = shape.numbers(match, "first"), shape.numbers(match, "second")
        day, month = (day, month) if _is_day_first(match, order) else (month, day)
    if parts.get("b"):
        month = month + 1 + [name[:3] for name in _MONTHS.split()].index(match["b"][:3].lower())
    if parts.get("y"):
        year = _FIRST_SHORT_YEAR + (shape.numbers(match, "y") - _FIRST_SHORT_YEAR) % 100
    months = (12 * (year - 1970) + month - 1).astype(int).astype("datetime64[M]")
    start, end = ((months + step).astype("datetime64[D]").astype(int) for step in (0, 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
    exists &= ((year >= _FIRST_YEAR) & (year <= _LAST_YEAR)) | (year == _OPEN_END)
    offset = shape.numbers(match, "zH") + shape.numbers(match, "zM") / 60
    time = _hours(shape, match) + (offset if match["side"] == "-" else -offset)
    return np.where(exists, start + day - 1 + time / 24, np.nan)


def _is_day_first(match: re.Match[str], order: DateOrder | None) -> bool:
    return order == "day-first" if order else match["divider"] == "."


def needs_order(shape: Shape) -> np.ndarray:
    """Which texts are different dates in the two orders, with no custom to decide."""
    match = match_date(shape.example)
    if match is None or match.groupdict().get("divider") == ".":
        return np.zeros(len(shape.texts), bool)
    return shape.numbers(match, "first") != shape.numbers(match, "second")


def date_pattern(text: str, order: DateOrder | None) -> str:
    """The strftime pattern that writes dates in the form of `text`."""
    match = match_date(text)
    assert match is not None
    parts = match.groupdict()
    fields = {name: f"%{name}" for name in "YymdbHMSp"} | {"zone": "Z"}
    if parts.get("first"):
        ends = ("%d", "%m") if _is_day_first(match, order) else ("%m", "%d")
        fields["first"], fields["second"] = ends
    fields |= {"H": "%I"} if parts["p"] else {}
    return _template(match, fields | ({"b": "%B"} if len(parts.get("b") or "") > 4 else {}))


def _template(match: re.Match[str], fields: Mapping[str, str]) -> str:
    text = match.string
    for name in sorted(filter(match.groupdict().get, fields), key=match.start, reverse=True):
        text = text[: match.start(name)] + fields[name] + text[match.end(name) :]
    return text


def is_short(text: str) -> bool:
    """Whether text is a time such as 59:30, which does not say whether it starts with hours."""
    return bool(re.fullmatch(r"-?\d+:\d\d", text))


def hours(shape: Shape, short_is_minutes: bool) -> Floats:
    """The hours in each time of day or duration, or NaN."""
    if not (match := match_time(shape.example)):
        return np.full(len(shape.texts), np.nan)
    divisor = 60 if short_is_minutes and is_short(shape.example) else 1
    return _hours(shape, match) / (-divisor if shape.example.startswith("-") else divisor)


def _hours(shape: Shape, match: re.Match[str]) -> Floats:
    day, hour, minute, second = (shape.numbers(match, name) for name in _SECONDS)
    exists = np.full(len(hour), True)
    if ":" in shape.example:
        exists = (second < 60) & ((minute < 60) | (not match.groupdict().get("H")))
    if half := match.groupdict().get("p"):
        hour = hour % 12 + 12 * (half[0] in "pP")
    return np.where(exists, 24 * day + hour + minute / 60 + second / 3600, np.nan)


def short_unit(shapes: Sequence[Shape]) -> str:
    """What a column shows its times such as 59:30 to be: "h:mm", "m:ss", or "" for either."""
    short, full = (
        np.concatenate([[], *(hours(s, False) for s in shapes if is_short(s.example) == wanted)])
        for wanted in (True, False)
    )
    short, full = short[short >= 0], full[full >= 0]
    if not len(short) or not len(full):
        return "h:mm" if len(short) and short.max() < 24 else ""
    # A clock pads its hours or says am and pm, and its short times are no larger than the others.
    is_clock = short.max() < 24 and any(re.match(r"0\d:.*:|.*m\.?$", s.example) for s in shapes)
    return "m:ss" if not is_clock and np.median(short) > full.max() else "h:mm"


def time_pattern(shapes: Sequence[Shape]) -> str:
    """A pattern for `write_time`, in the commonest of a column's fullest forms."""
    matches = filter(None, (match_time(shape.example) for shape in shapes))
    match = max(matches, key=lambda match: sum(map(bool, map(match.groupdict().get, _SECONDS))))
    fields = {"minus": "", "p": "{p}"}
    for name in filter(match.groupdict().get, _SECONDS):
        whole, _, fraction = match[name].replace(",", ".").partition(".")
        padded = re.fullmatch(r"0\d", whole) or re.search(
            r"(:|\.|\dh)$", match.string[: match.start(name)]
        )
        width = 2 + len(fraction) + bool(fraction) if padded else 1
        fields[name] = f"{{{name}:0{width}.{len(fraction)}f}}"
    return _template(match, fields)


def write_time(value: float, pattern: str) -> str:
    """Hours in a `time_pattern`, rounded to its last digit."""
    fields = re.findall(r"\{([DHMS]):\d+\.(\d+)f\}", pattern)
    step = _SECONDS[fields[-1][0]] / 10 ** int(fields[-1][1])
    rest = round(round(abs(value) * 3600 / step) * step, 9)
    parts: dict[str, float] = {}
    for name, _ in fields[:-1]:
        parts[name], rest = divmod(rest, _SECONDS[name])
    parts[fields[-1][0]] = rest / _SECONDS[fields[-1][0]]
    half = "pm" if parts.get("H", 0) % 24 >= 12 else "am"
    if "{p}" in pattern:
        parts["H"] = (parts["H"] - 1) % 12 + 1
    return "-" * (value < 0) + pattern.format(**parts, p=half)


def days_since_1970(moments: pd.Series) -> Floats:
    """Dates as numbers. A time with no zone counts as UTC."""
    naive = pd.to_datetime(moments, utc=True).dt.tz_localize(None).to_numpy("datetime64[us]")
    return (naive - np.datetime64(0, "us")) / np.timedelta64(1, "D")


def in_hours(durations: pd.Series) -> Floats:
    """Durations as numbers."""
    return durations.dt.total_seconds().to_numpy(np.float64, na_value=np.nan) / 3600
