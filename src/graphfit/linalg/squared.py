"""Linear systems in the square of a sparse matrix, with many right-hand sides."""

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Floats, Integers, Singles
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import SINGLE_LANES, aligned_zeros, load, peek, splat, store
from graphfit.kernels.workers import Workers
from graphfit.linalg.strips import by_strips, ratio

# The most steps of each round. The later ones only remove the first one's rounding errors.
_SQUARED_ROUNDS = (2000, 100, 100)
_MOST_SHORTFALL = 10


class NotConvergedError(ArithmeticError):
    """A system is too badly conditioned for its solver."""


class SquaredSolver:
    """Solves ``(B @ B + diag(shift)) x = b`` for a sparse symmetric `B`.

    Conjugate gradients run in float32, on one vector register of columns at a time.
    """

    def __init__(self, root: sparse.csr_array, workers: Workers) -> None:
        # Neighbours that are close in memory halve the time of a product.
        self._order = csgraph.reverse_cuthill_mckee(root, symmetric_mode=True)
        self._root = root[self._order][:, self._order].astype(np.float32)
        self._diagonal = self._root.power(2).sum(axis=1)
        self._workers = workers

    def solve(self, shift: Floats, block: Floats, tol: float) -> Floats:
        """Solve for each column, to a relative residual of `tol`.

        On a long graph float32 falls short of that. At ten times `tol`, raise NotConvergedError.
        """
        ordered = shift[self._order].astype(np.float32)
        solution = np.empty_like(block)
        solution[self._order] = by_strips(
            lambda strip: self._iterate(ordered, strip[self._order], tol), block, self._workers
        )
        return solution

    def _iterate(self, shift: Singles, block: Floats, tol: float) -> Floats:
        n, width = block.shape
        wanted, solution, residual, direction, half, image = aligned_zeros(
            (6, n, SINGLE_LANES), np.float32
        )
        sums = np.zeros(SINGLE_LANES, np.float32)
        sizes = np.maximum(np.abs(block).max(axis=0), np.finfo(np.float64).tiny)
        residual[:, :width] = wanted[:, :width] = block / sizes
        jacobi = 1 / (self._diagonal + shift)
        root = (self._root.indptr, self._root.indices, self._root.data)

        def apply(vectors: Singles) -> Singles:
            _apply_squared(*root, shift, vectors, half, image, sums)
            return sums.copy()

        def advance(step: Singles) -> Singles:
            _advance(step, jacobi, direction, image, solution, residual, sums)
            return sums.copy()

        still = np.zeros_like(sums)
        energy = advance(still)
        goal = tol**2 * energy
        for most_steps in _SQUARED_ROUNDS:
            previous = still
            for _ in range(most_steps):
                if (energy <= goal / 2).all():
                    break
                _turn(ratio(energy, previous), jacobi, residual, direction)
                step = ratio(energy, apply(direction)) * (energy > goal * 1e-6)
                previous, energy = energy, advance(step)
            # The running residual drifts in float32, so check the true one.
            apply(solution)
            np.subtract(wanted, image, out=residual)
            energy = advance(still)
            if (energy <= goal).all():
                break
        if not (energy <= _MOST_SHORTFALL**2 * goal).all():
            raise NotConvergedError
        return solution[:, :width] * sizes


@bare_kernel
def _apply_squared(
    indptr: Integers,
    indices: Integers,
    entries: Singles,
    shift: Singles,
    strip: Singles,
    half: Singles,
    image: Singles,
    sums: Singles,
) -> None:
    """Store ``(B @ B + diag(shift)) @ strip`` in `image`, and its dots with `strip` in `sums`."""
    zero = splat(np.float32(0))
    dots = zero
    for second in (False, True):
        source, target = (half, image) if second else (strip, half)
        for v in range(len(shift)):
            total = zero
            for entry in range(indptr[v], indptr[v + 1]):
                other = load(source, peek(indices, entry) * SINGLE_LANES)
                total = total + splat(peek(entries, entry)) * other
            if second:
                own = load(strip, v * SINGLE_LANES)
                total = total + splat(shift[v]) * own
                dots = dots + total * own
            store(target, v * SINGLE_LANES, total)
    store(sums, 0, dots)


@bare_kernel
def _advance(
    step: Singles,
    jacobi: Singles,
    direction: Singles,
    image: Singles,
    solution: Singles,
    residual: Singles,
    sums: Singles,
) -> None:
    """Take a step, and store the new residual's preconditioned squared norms in `sums`."""
    length, energy = load(step, 0), splat(np.float32(0))
    for v in range(len(jacobi)):
        at = v * SINGLE_LANES
        store(solution, at, load(solution, at) + length * load(direction, at))
        left = load(residual, at) - length * load(image, at)
        store(residual, at, left)
        energy = energy + splat(jacobi[v]) * left * left
    store(sums, 0, energy)


@bare_kernel
def _turn(momentum: Singles, jacobi: Singles, residual: Singles, direction: Singles) -> None:
    kept = load(momentum, 0)
    for v in range(len(jacobi)):
        at = v * SINGLE_LANES
        store(direction, at, splat(jacobi[v]) * load(residual, at) + kept * load(direction, at))
