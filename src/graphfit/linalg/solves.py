"""Linear systems in a Laplacian, with many right-hand sides."""

import warnings

import numpy as np
from scipy import linalg, sparse

from graphfit.core.arrays import Floats, Reals
from graphfit.kernels.jit import bare_kernel
from graphfit.kernels.simd import SINGLE_LANES, aligned_zeros, filled, lane_count, load_row, store
from graphfit.kernels.workers import Workers
from graphfit.linalg.elimination import ApproximateInverse
from graphfit.linalg.strips import apply_leaky, by_strips, ratio

DENSE_LIMIT = 1200
# A pivot this far below its diagonal entry has lost too many digits to cancellation.
_LEAST_PIVOT = 1e-7
_MAX_ITERATIONS = 300
# From this many columns, one pass over the factor for all of them is quicker than one for each.
_LEAST_STRIP_WIDTH = 4


class LaplacianSolver:
    """Solves ``(L + diag(leak)) x = b``: by Cholesky when small, else by conjugate gradients.

    Every component of the graph needs a vertex whose `leak` is above 0.
    """

    def __init__(self, adjacency: sparse.csr_array, leak: Floats, workers: Workers) -> None:
        self._adjacency, self._leak, self._workers = adjacency, leak, workers
        self._factor = _dense_factor(adjacency, leak) if len(leak) <= DENSE_LIMIT else None
        if self._factor is None:
            # The leaks are edges to one more vertex, which is held at 0.
            ground = sparse.csr_array(leak[:, None])
            grounded = sparse.block_array([[adjacency, ground], [ground.T, None]], format="csr")
            self._inverse = ApproximateInverse(grounded)

    def solve(self, block: Reals, tol: float = 1e-10) -> Floats:
        """Solve for each column of `block`, to a relative error of about `tol`.

        A float32 block is iterated on in float32, at twice the speed.
        """
        if self._factor is not None:
            return linalg.cho_solve((self._factor, True), block, check_finite=False)
        width = SINGLE_LANES if block.shape[1] >= _LEAST_STRIP_WIDTH else 1
        return by_strips(lambda strip: self._iterate(strip, tol), block, self._workers, width=width)

    def _iterate(self, block: Reals, tol: float) -> Reals:
        graph, (n, width) = self._adjacency, block.shape
        row, kind = ((SINGLE_LANES,), block.dtype.type) if width > 1 else ((), np.float64)
        # The last row is the ground's.
        solution, residual, error, direction, image = aligned_zeros((5, n + 1, *row), kind)
        residual.reshape(n + 1, -1)[:n, :width] = block
        sums, step, previous = np.zeros((2, *row), kind), *np.zeros((2, 1, *row), kind)
        for _ in range(_MAX_ITERATIONS):
            _advance(step, direction, image, solution, residual, sums)
            goal = tol**2 * sums[0]
            # The preconditioner is close to the inverse, so this is close to the error.
            self._inverse.solve_into(residual, error, image)
            _ground(error, residual, sums)
            if (sums[0] <= goal).all():
                break
            energy = sums[1:].copy()
            _turn(ratio(energy, previous), error, direction)
            apply_leaky(graph.indptr, graph.indices, graph.data, self._leak, direction, image, sums)
            step, previous = ratio(energy, sums[:1]), energy
        else:
            warnings.warn(
                f"A linear solve did not reach an accuracy of {tol:g}, so answers may be slightly "
                "off. The graph's weights span too wide a range: drop the lightest edges.",
                RuntimeWarning,
                stacklevel=2,
            )
        return solution.reshape(n + 1, -1)[:n, :width]


def _dense_factor(adjacency: sparse.csr_array, leak: Floats) -> Floats | None:
    diagonal = adjacency.sum(axis=1) + leak
    factor, failed = linalg.lapack.dpotrf(np.diag(diagonal) - adjacency.toarray(), lower=True)
    return None if failed or (factor.diagonal() ** 2 < _LEAST_PIVOT * diagonal).any() else factor


@bare_kernel
def _advance(
    step: Reals, direction: Reals, image: Reals, solution: Reals, residual: Reals, sums: Reals
) -> None:
    """Take a step, balance the residual at the ground, and store the solution's squared norms."""
    length = load_row(step, 0)
    balance = squares = filled(length, 0)
    end = (len(residual) - 1) * lane_count(length)
    for at in range(0, end, lane_count(length)):
        moved = load_row(solution, at) + length * load_row(direction, at)
        left = load_row(residual, at) - length * load_row(image, at)
        store(solution, at, moved)
        store(residual, at, left)
        balance, squares = balance - left, squares + moved * moved
    store(residual, end, balance)
    store(sums, 0, squares)


@bare_kernel
def _ground(error: Reals, residual: Reals, sums: Reals) -> None:
    """Shift the error to be 0 at the ground. Store its dots with itself and with the residual."""
    squares = energy = filled(load_row(error, 0), 0)
    end = (len(error) - 1) * lane_count(energy)
    ground = load_row(error, end)
    for at in range(0, end, lane_count(energy)):
        own = load_row(error, at) - ground
        store(error, at, own)
        squares, energy = squares + own * own, energy + own * load_row(residual, at)
    store(sums, 0, squares)
    store(sums, lane_count(energy), energy)


@bare_kernel
def _turn(momentum: Reals, error: Reals, direction: Reals) -> None:
    kept = load_row(momentum, 0)
    for at in range(0, error.size, lane_count(kept)):
        store(direction, at, load_row(error, at) + kept * load_row(direction, at))
