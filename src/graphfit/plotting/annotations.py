"""Where to write the names of groups on a picture."""

from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from graphfit.core.arrays import Floats
from graphfit.plotting.styles import GREY, Classes

_MOST_NAMES = 80
_SHORT_NAME = 4
_LONGEST_NAME = 32
_FEWEST_MEMBERS = 5
_MOST_CANDIDATES = 300
_NEIGHBOURS = 30
_LEAST_PURITY = 0.6
# Of a character, in units of the font's size.
_WIDTH, _HEIGHT = 0.55, 1.3


class Name(NamedTuple):
    """A group's name, and its centre."""

    x: float
    y: float
    text: str


def font_size(classes: Classes) -> float:
    """In points: the more names, the smaller."""
    count = np.count_nonzero(np.bincount(classes.codes) >= _FEWEST_MEMBERS)
    if max(map(len, classes.names)) <= _SHORT_NAME and count <= 30:
        return 12.0
    return 9.0 if count <= 30 else 6.5


def place_names(points: Floats, classes: Classes, size: tuple[float, float]) -> list[Name]:
    """Name each group where it is thickest, on a picture of `size` points.

    Groups that are mixed with others get no name, nor do those whose name would cover another.
    """
    counts = np.bincount(classes.codes)
    if len(classes.names) < 2:
        return []
    left, unit, font = (
        points[:, 0].min(),
        max(np.ptp(points, axis=0) / size) or 1,
        font_size(classes),
    )
    drawn = (points - points.min(axis=0)) / unit
    margin = (size[0] - drawn[:, 0].max()) / 2
    tree, names, boxes = KDTree(drawn), [], np.empty((0, 3))
    for code in np.argsort(-counts, kind="stable")[:_MOST_NAMES]:
        if classes.colours[code] == GREY or counts[code] < _FEWEST_MEMBERS:
            continue
        text = _shortened(classes.names[code])
        width = _WIDTH * font * (len(text) + 1)
        members = np.flatnonzero(classes.codes == code)
        members = members[:: -(-len(members) // _MOST_CANDIDATES)]
        near = tree.query(drawn[members], min(_NEIGHBOURS, counts[code]))[1]
        is_pure = (classes.codes[near] == code).mean(axis=1) >= _LEAST_PURITY
        # The half of the group that is nearest to a member, so that strays do not count.
        radii = np.median(np.linalg.norm(drawn[members, None] - drawn[members], axis=2), axis=1)
        spots = drawn[members]
        spots[:, 0] = np.clip(spots[:, 0], width / 2 - margin, size[0] - margin - width / 2)
        across, up = np.abs(spots[:, None] - boxes[:, :2]).transpose(2, 0, 1)
        covers = (across < (width + boxes[:, 2]) / 2) & (up < _HEIGHT * font)
        is_free = is_pure & ~covers.any(axis=1) & (radii <= np.median(radii) * 1.5)
        if is_free.any() and is_pure.mean() >= 0.25:
            best = np.where(is_free, radii, np.inf).argmin()
            names.append(Name(left + unit * spots[best, 0], points[members[best], 1], text))
            boxes = np.vstack([boxes, [*spots[best], width]])
    return names


def _shortened(name: str) -> str:
    """A long name loses what follows a comma, and then its end."""
    if len(name) > _LONGEST_NAME:
        name = name.partition(", ")[0]
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 1]}…"
