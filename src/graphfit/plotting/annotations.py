"""Where to write the names of groups on a picture."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from graphfit.core.arrays import Floats
from graphfit.plotting.styles import GREY, Classes

_MOST_NAMES = 80
_LONGEST_NAME = 32
_FEWEST_MEMBERS = 5
_MOST_CANDIDATES = 300
_NEIGHBOURS = 30
_LEAST_PURITY = 0.6
# Of a character, in units of the font's size.
_WIDTH, _HEIGHT = 0.6, 1.3


class Name(NamedTuple):
    """A group's name, and its centre."""

    x: float
    y: float
    text: str


def font_size(classes: Classes) -> float:
    """In points: the more names, the smaller."""
    return 10.0 if len(classes.names) <= 12 else 8.0 if len(classes.names) <= 30 else 6.0


def place_names(points: Floats, classes: Classes, size: tuple[float, float]) -> list[Name]:
    """Name each group where it is thickest, on a picture of `size` points.

    Groups that are mixed with others get no name, nor do those whose name would cover another.
    """
    counts = np.bincount(classes.codes)
    if not 2 <= len(classes.names) <= len(points) / _FEWEST_MEMBERS:
        return []
    spans = np.ptp(points, axis=0)
    drawn = (points - points.min(axis=0)) / (max(spans / size) or 1)
    tree, names, boxes = KDTree(drawn), [], np.empty((0, 3))
    for code in np.argsort(-counts, kind="stable")[:_MOST_NAMES]:
        if classes.colours[code] == GREY or counts[code] < _FEWEST_MEMBERS:
            continue
        text = classes.names[code]
        text = text if len(text) <= _LONGEST_NAME else f"{text[: _LONGEST_NAME - 1]}…"
        width = _WIDTH * font_size(classes) * (len(text) + 1)
        members = np.flatnonzero(classes.codes == code)
        members = members[:: -(-len(members) // _MOST_CANDIDATES)]
        near = tree.query(drawn[members], min(_NEIGHBOURS, counts[code]))[1]
        is_pure = (classes.codes[near] == code).mean(axis=1) >= _LEAST_PURITY
        # The half of the group that is nearest to a member, so that strays do not count.
        radii = np.median(np.linalg.norm(drawn[members, None] - drawn[members], axis=2), axis=1)
        across, up = np.abs(drawn[members, None] - boxes[:, :2]).transpose(2, 0, 1)
        covers = (across < (width + boxes[:, 2]) / 2) & (up < _HEIGHT * font_size(classes))
        is_free = is_pure & ~covers.any(axis=1) & (radii <= np.median(radii) * 1.5)
        if is_free.any() and is_pure.mean() >= 0.25:
            best = members[is_free][radii[is_free].argmin()]
            names.append(Name(points[best, 0], points[best, 1], text))
            boxes = np.vstack([boxes, [*drawn[best], width]])
    return names
