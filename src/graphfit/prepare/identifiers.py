"""Telling a column that names the rows from one that measures them."""

import re

import numpy as np

from graphfit.core.arrays import Floats

_ID_WORD = re.compile(r"id|identifier|uid|uuid|guid|(row|user|item|customer|patient|sample)id")
_CODE_NAME = re.compile(r"\b(zip|plz|(zip|post|postal) ?code|(tele)?phone( number)?)$")
_COUNTER_WORD = re.compile(
    r"#|index|idx|key|no|nr|num|number|row|rownames?|rownum|serial|unnamed"
    r"|case|obs|observation|participant|patient|record|respondent|sample|specimen|subject"
)
_MEASURE_WORD = re.compile(
    r"[txyz]|(time|timestep|step|frame|epoch|period|cycle|sec|second|min|minute|hour|day|week"
    r"|month|year|age|depth|height|length|width|size|distance|position|pos|angle|degree|dose"
    r"|level|rank|count|temp|temperature|pressure|speed|weight|mass|frequency|wavelength|volume"
    r"|voltage|load|concentration|value|score|feature|coordinate|coord|mm|cm|km|kg|m|ms)s?"
)
_LEAST_RUN = 5
_LONG_RUN = 20
_LEAST_STEPS_OF_ONE = 0.7  # rows get deleted
_YEARS = range(1700, 2100)


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_named_as_id(name: str) -> bool:
    """Whether a name such as "PassengerId" or "id_client" says that its values are codes."""
    words = _words(name)
    return any(map(_ID_WORD.fullmatch, words[:1] + words[-1:])) or bool(
        _CODE_NAME.search(" ".join(words))
    )


def counts_rows(values: Floats, least_share: float = 1) -> bool:
    """Whether the values rise, by one in at least this share of the steps, and are not years."""
    if len(values) < _LEAST_RUN or values[0] in _YEARS:
        return False
    steps = np.diff(values)
    return bool((steps > 0).all() and (steps == 1).mean() >= least_share)


def is_running_number(name: str, values: Floats, *, leads: bool, n_others: int) -> bool:
    """Whether whole numbers only number the rows.

    Values alone cannot tell: doses and grid coordinates run evenly too. So either the name must
    say so, or the column must count the rows and not be named as a measure.
    """
    words = _words(name)
    if any(map(_MEASURE_WORD.fullmatch, words)) or re.search(r"[(\[].+[)\]]", name):
        return False
    # Beside a single other column, a running number is the axis of a curve.
    leads = leads and n_others > 1
    if any(map(_COUNTER_WORD.fullmatch, words)):
        distinct = len(np.unique(values)) == len(values)
        return distinct and (float(np.ptp(values)) < 2 * len(values) or (leads and len(words) == 1))
    is_long = len(values) >= _LONG_RUN
    if leads:
        return counts_rows(values, _LEAST_STEPS_OF_ONE if is_long else 1)
    return counts_rows(values) and n_others > 1 and is_long
