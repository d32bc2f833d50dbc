"""Telling a column that names the rows from one that measures them."""

import re

import numpy as np

from graphfit.core.arrays import Floats

_ID_WORD = re.compile(r"id|identifier|uid|uuid|guid|(row|user|item|customer|patient|sample)id")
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


def _words(name: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def is_named_as_id(name: str) -> bool:
    """Whether a name such as "PassengerId" or "id_client" says that its values are codes."""
    words = _words(name)
    return any(_ID_WORD.fullmatch(word) for word in words[:1] + words[-1:])


def counts_rows(values: Floats) -> bool:
    """Whether the values are 0, 1, 2, ... or 1, 2, 3, ... to the last row."""
    return len(values) >= _LEAST_RUN and values[0] in (0, 1) and bool((np.diff(values) == 1).all())


def is_running_number(name: str, values: Floats, *, leads: bool) -> bool:
    """Whether whole numbers only number the rows.

    Values alone cannot tell: years, doses and grid coordinates run evenly too. So either the name
    must say so, or the column must count the rows, lead the table and not be named as a measure.
    """
    words = _words(name)
    if any(map(_MEASURE_WORD.fullmatch, words)) or re.search(r"[(\[].+[)\]]", name):
        return False
    if any(map(_COUNTER_WORD.fullmatch, words)):
        distinct = len(np.unique(values)) == len(values)
        return distinct and (float(np.ptp(values)) < 2 * len(values) or (leads and len(words) == 1))
    return leads and counts_rows(values)
