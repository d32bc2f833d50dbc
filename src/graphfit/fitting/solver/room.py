"""Memory for arrays that every round replaces. The system would clear each new page first."""

from typing import Any

import numpy as np

_GROWTH = 1.5  # pages that are never touched cost nothing


class Room:
    """One block of memory. Whatever is taken from it is overwritten by the next taking."""

    def __init__(self) -> None:
        self._block = np.empty(0)

    def take(self, size: int, n_integers: int, n_floats: int) -> list[Any]:
        """So many arrays of int32 and then of float64, each of this `size` and not cleared."""
        words = -(-size // 2)
        start = n_integers * words
        if (needed := start + n_floats * size) > len(self._block):
            del self._block  # so that two are never held at once
            self._block = np.empty(int(_GROWTH * needed))
        integers = self._block[:start].view(np.int32).reshape(n_integers, 2 * words)[:, :size]
        return [*integers, *self._block[start:needed].reshape(n_floats, size)]
