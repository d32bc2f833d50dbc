"""Memory for the large arrays that each round of a computation replaces.

The allocator gives a large array back to the system, which must then clear every page of the next.
"""

import math
import threading
import weakref
from typing import Any, NamedTuple

import numpy as np

from graphfit.kernels.simd import LINE_BYTES, aligned_empty

# Once glibc has freed an array this large, it reuses smaller ones itself, even in a later fit.
_LEAST_BYTES = 30 << 20
# Once there is a block, smaller arrays fill its gaps, which would otherwise lie idle.
_LEAST_FILLING_BYTES = 1 << 20
# Pages that are never touched cost nothing, but a system may refuse to promise very many.
_SPARE_ARRAYS, _MOST_SPARE_BYTES = 24, 2 << 30


class _Lease(NamedTuple):
    start: int
    stop: int
    array: "weakref.ref[Any]"  # every view of the array keeps it alive


class Arena:
    """Puts each array in the first gap that earlier ones have left. Nothing needs to be freed."""

    def __init__(self) -> None:
        np.empty(_LEAST_BYTES, np.uint8)  # freed at once, for the sake of glibc
        self._blocks: list[tuple[memoryview, list[_Lease]]] = []
        self._lock = threading.Lock()

    def empty(self, shape: int | tuple[int, ...], dtype: Any = np.float64) -> Any:
        """An array that is not cleared. If it has rows, it starts on a cache line."""
        count = int(math.prod(shape) if isinstance(shape, tuple) else shape)
        size = count * np.dtype(dtype).itemsize
        if size < (_LEAST_FILLING_BYTES if self._blocks else _LEAST_BYTES):
            return (
                aligned_empty(shape, dtype) if isinstance(shape, tuple) else np.empty(shape, dtype)
            )
        size += -size % LINE_BYTES
        with self._lock:
            block, leases, start = self._find_gap(size)
            array = np.frombuffer(block, dtype, count, start)
            leases.append(_Lease(start, start + size, weakref.ref(array)))
        return array.reshape(shape)

    def release(self) -> None:
        """Let each block go with the last of its arrays."""
        self._blocks = []

    def _find_gap(self, size: int) -> tuple[memoryview, list[_Lease], int]:
        for block, leases in self._blocks:
            leases[:] = sorted(lease for lease in leases if lease.array() is not None)
            starts = [0, *(lease.stop for lease in leases)]
            stops = [*(lease.start for lease in leases), len(block)]
            for start, stop in zip(starts, stops, strict=True):
                if stop - start >= size:
                    return block, leases, start
        self._blocks = [(block, leases) for block, leases in self._blocks if leases]
        size += min(_SPARE_ARRAYS * size, _MOST_SPARE_BYTES)
        self._blocks.append((aligned_empty((size,), np.uint8).data, []))
        return *self._blocks[-1], 0
