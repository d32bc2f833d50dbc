"""Many small non-negative least-squares problems at once, by Lawson and Hanson's active set.

SciPy's `nnls` takes one problem a call, and needs a factor of each Gram matrix first.
"""

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.kernels.jit import bare_kernel, inlined

_ROUNDING = 1e-13


def nonnegative_minima(grams: Floats, sides: Floats) -> Floats:
    """For each positive definite ``G`` and ``c``, the ``w >= 0`` of least ``w G w / 2 - c w``."""
    weights, size = np.zeros(sides.shape), sides.shape[1]
    _minimise(
        grams, sides, weights, np.empty(size, np.int64), np.empty((size, size)), np.empty(size)
    )
    return weights


@bare_kernel
def _minimise(
    grams: Floats, sides: Floats, weights: Floats, free: Integers, lower: Floats, trial: Floats
) -> None:
    size = sides.shape[1]
    for row in range(len(sides)):
        gram, side, w, count = grams[row], sides[row], weights[row], 0
        for _ in range(3 * size):
            entering, steepest = -1, _ROUNDING
            for a in range(size):
                slope = side[a]
                for k in range(count):
                    slope -= gram[a, free[k]] * w[free[k]]
                if w[a] == 0 and slope > steepest:
                    entering, steepest = a, slope
            if entering < 0:
                break
            free[count], count, leaving = entering, count + 1, 0
            # Move towards the minimum over the free weights, and fix any that reach 0 on the way.
            while leaving >= 0:
                _solve_free(gram, side, free, count, lower, trial)
                leaving, step, kept = -1, 1.0, 0
                for k in range(count):
                    if trial[k] < 0 and w[free[k]] < step * (w[free[k]] - trial[k]):
                        leaving, step = k, w[free[k]] / (w[free[k]] - trial[k])
                for k in range(count):
                    a = free[k]
                    w[a] = max(w[a] + step * (trial[k] - w[a]), 0.0) * (k != leaving)
                    free[kept] = a
                    kept += w[a] > 0
                count = kept


@inlined
def _solve_free(
    gram: Floats, side: Floats, free: Integers, count: int, lower: Floats, solution: Floats
) -> None:
    """Solve on the first `count` of the `free` weights, by a Cholesky factor."""
    for a in range(count):
        total = side[free[a]]
        for b in range(a + 1):
            entry = gram[free[a], free[b]]
            for k in range(b):
                entry -= lower[a, k] * lower[b, k]
            lower[a, b] = np.sqrt(entry) if a == b else entry / lower[b, b]
        for b in range(a):
            total -= lower[a, b] * solution[b]
        solution[a] = total / lower[a, a]
    for a in range(count - 1, -1, -1):
        for b in range(a + 1, count):
            solution[a] -= lower[b, a] * solution[b]
        solution[a] /= lower[a, a]
