"""The smallest eigenpairs of a Laplacian."""

import warnings
from collections.abc import Callable
from typing import NamedTuple, get_args

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph

from graphfit.core.adjacency import edges_of
from graphfit.core.arrays import Floats, Integers
from graphfit.core.checks import check_choice
from graphfit.kernels.jit import bare_kernel
from graphfit.linalg.elimination import ApproximateInverse
from graphfit.linalg.laplacians import LaplacianKind

# A component is solved densely up to this size, or when a fifth of its eigenpairs are wanted.
DENSE_LIMIT = 300
_MAX_ITERATIONS = 500
_PATIENCE = 60
_WEAKEST_PLAIN_EDGE = 1e-14  # relative to the heaviest
_MILDEST_GRADING = 1e-3
_EPSILON = np.finfo(np.float64).eps
_TINY = np.finfo(np.float64).tiny


class Eigenpairs(NamedTuple):
    """Ascending `values` of shape (count,), and `vectors` of shape (n_vertices, count)."""

    values: Floats
    vectors: Floats


def smallest_eigenpairs(
    adjacency: sparse.csr_array,
    count: int,
    kind: LaplacianKind = "combinatorial",
    tol: float = 1e-6,
) -> Eigenpairs:
    """The `count` smallest eigenpairs of a Laplacian, the same on every run.

    Parameters
    ----------
    adjacency : csr_array of shape (n_vertices, n_vertices)
        As `check_adjacency` returns it.
    count : int
        From 1 to n_vertices.
    kind : {"combinatorial", "normalized", "random-walk"}
        The first two have orthonormal vectors. "random-walk" solves ``L x = λ D x`` with
        ``x.T @ D @ x = 1``, where an isolated vertex counts as having degree 1.
    tol : float
        The residual allowed, relative to each eigenvalue. The values' error is about its square.

    Returns
    -------
    Eigenpairs
        First comes an exact 0 for each component, the largest component first. Every vector lies
        on one component, and its entry of largest magnitude is positive.
    """
    check_choice("kind", kind, get_args(LaplacianKind))
    n = adjacency.shape[0]
    if not 1 <= count <= n:
        raise ValueError(f"A graph of {n} vertices has {n} eigenpairs, so {count} cannot be found.")
    degrees = adjacency.sum(axis=1)
    masses = np.ones(n) if kind == "combinatorial" else np.where(degrees > 0, degrees, 1)
    members = _largest_components(adjacency, count)
    found: list[tuple[float, Integers, Floats]] = [
        (0.0, part, np.full(len(part), masses[part].sum() ** -0.5)) for part in members
    ]
    for part in members:
        if wanted := min(count - len(members), len(part) - 1):
            block = adjacency if len(part) == n else adjacency[part][:, part]
            pairs = connected_eigenpairs(block, masses[part], wanted, tol)
            found += [(value, part, pairs.vectors[:, i]) for i, value in enumerate(pairs.values)]
    found = sorted(found, key=lambda pair: pair[0])[:count]
    vectors = np.zeros((n, count))
    for column, (_, part, vector) in enumerate(found):
        vectors[part, column] = vector
    if kind == "normalized":
        vectors *= np.sqrt(masses)[:, None]
    return Eigenpairs(np.array([pair[0] for pair in found]), _with_fixed_signs(vectors))


def connected_eigenpairs(
    adjacency: sparse.csr_array, masses: Floats, count: int, tol: float
) -> Eigenpairs:
    """The smallest solutions of ``L x = λ diag(masses) x`` on a connected graph, after the 0."""
    weight_unit, mass_unit = adjacency.data.max(), masses.max()
    unit_adjacency, roots = adjacency.copy(), np.sqrt(masses / mass_unit)[:, None]
    unit_adjacency.data /= weight_unit
    small = len(masses) <= max(DENSE_LIMIT, 5 * count)
    vectors = _solve_densely(unit_adjacency, roots, count) if small else None
    if vectors is None:
        vectors = _iterate(unit_adjacency, roots.ravel(), count, tol)
    vectors = vectors / (roots * np.sqrt(mass_unit))
    # Summing over the edges keeps the relative accuracy of tiny eigenvalues.
    source, target, weight = edges_of(adjacency)
    values = np.array([weight @ (vector[source] - vector[target]) ** 2 for vector in vectors.T])
    order = np.argsort(values, kind="stable")
    return Eigenpairs(values[order], _with_fixed_signs(vectors[:, order]))


def _largest_components(adjacency: sparse.csr_array, count: int) -> list[Integers]:
    labels = csgraph.connected_components(adjacency, directed=False)[1]
    by_size = np.argsort(-np.bincount(labels), kind="stable")
    return [np.flatnonzero(labels == label) for label in by_size[:count]]


def _with_fixed_signs(vectors: Floats) -> Floats:
    # On a symmetric graph the extremes tie, so rounding must not choose between them.
    sizes = np.abs(vectors)
    leading = np.argmax(sizes >= (1 - 1e-4) * sizes.max(axis=0), axis=0)
    return vectors * np.sign(vectors[leading, np.arange(vectors.shape[1])])


def _solve_densely(adjacency: sparse.csr_array, roots: Floats, count: int) -> Floats | None:
    """The vectors, or None if the eigenvalues are too small for a dense solver to tell apart."""
    matrix = (np.diag(adjacency.sum(axis=1)) - adjacency.toarray()) / roots / roots.T
    null = roots / np.linalg.norm(roots)
    matrix += 3 * matrix.diagonal().max() * null * null.T  # lifts the 0 above all the others
    values, vectors = np.linalg.eigh(matrix)
    return vectors[:, :count] if values[0] > 1e-9 * values[-1] else None


def _iterate(adjacency: sparse.csr_array, roots: Floats, count: int, tol: float) -> Floats:
    """LOBPCG on an orthonormal basis, which unlike SciPy's survives tiny and repeated values.

    Vectors are rows here, in buffers that are reused, since moving memory is most of the cost.
    The dense steps keep to NumPy, whose BLAS threads would contend with SciPy's.
    """
    n = len(roots)
    width = min(count + max(1, count // 5), n - 1)
    matrix = (
        adjacency.indptr.astype(np.uint32),
        adjacency.indices.astype(np.uint32),
        adjacency.data,
    )
    inverse_roots = 1 / roots
    largest = (adjacency.sum(axis=1) / roots**2).max()
    # Below the resolution, an eigenvalue is lost in the rounding of its vector.
    resolution, negligible = (100 * _EPSILON / tol) ** 2 * largest, 10 * _EPSILON * largest
    solve = _preconditioner(adjacency, roots**2, resolution)
    # The null vector is row 0, so that one product keeps new directions clear of it too.
    rows, spare = np.empty((2, 3 * width + 1, n))
    rows[0] = spare[0] = null = roots / np.linalg.norm(roots)
    images, steps = np.empty((2 * width, n)), np.empty((width, n))

    def multiply(block: Floats) -> Floats:
        for vector, image in zip(block, images, strict=False):
            _multiply(*matrix, inverse_roots, vector, image)
        return images[: len(block)]

    np.random.default_rng(0).standard_normal(out=steps)
    size = _extend_basis(rows, 1, steps)
    projected = rows[1:size] @ multiply(rows[1:size]).T
    active, errors = np.ones(width, dtype=bool), np.empty(width)
    for iteration in range(_MAX_ITERATIONS):
        # Keep the Ritz vectors, and the directions in which the unfinished ones last moved.
        ritz, rest = np.hsplit(_graded_eigenvectors(projected), [width])
        moves = np.linalg.qr(rest[width:].T @ ritz[width:, active])[0]
        mixture = np.hstack([ritz, rest @ moves]).T
        basis = np.matmul(mixture, rows[1:size], out=spare[1 : 1 + len(mixture)])
        rows, spare, kept = spare, rows, 1 + len(basis)
        projected = basis @ multiply(basis).T
        residuals = np.matmul(projected[:width, :width].T, basis[:width], out=spare[1 : 1 + width])
        residuals -= images[:width]
        n_steps = 0
        for i, residual in enumerate(residuals):
            residual -= (null @ residual) * null
            step = np.multiply(solve(residual * roots), roots, out=steps[n_steps])
            step -= (null @ step) * null
            errors[i] = np.sqrt(abs(residual @ step) / max(projected[i, i], resolution))
            if projected[i, i] < negligible and iteration > _PATIENCE:
                errors[i] = 0  # one of several eigenvalues that float64 cannot tell from 0
            n_steps += errors[i] > tol
        active = errors > tol
        if not active[:count].any():
            break
        size = _extend_basis(rows, kept, steps[:n_steps])
        if size == kept:  # the basis holds all that float64 can tell
            break
        coupling = images[: kept - 1] @ rows[kept:size].T
        corner = rows[kept:size] @ multiply(rows[kept:size]).T
        projected = np.block([[projected, coupling], [coupling.T, corner]])
    else:
        warnings.warn(
            f"The eigenvectors reached a relative residual of {errors[:count].max():.1e}, not "
            f"{tol:g}, so they may mix with those of nearly equal eigenvalues.",
            RuntimeWarning,
            stacklevel=2,
        )
    return basis[:count].T


def _preconditioner(
    adjacency: sparse.csr_array, masses: Floats, resolution: float
) -> Callable[[Floats], Floats]:
    """A rough inverse of the Laplacian, for a vector that sums to 0."""
    if adjacency.data.min() > _WEAKEST_PLAIN_EDGE:
        return ApproximateInverse(adjacency).solve
    # Edges this weak would magnify rounding without bound, so tie each vertex faintly to a ground.
    ties = sparse.csr_array(np.maximum(min(resolution, _WEAKEST_PLAIN_EDGE) * masses, _TINY)[None])
    inverse = ApproximateInverse(sparse.block_array([[adjacency, ties.T], [ties, None]]).tocsr())
    return lambda loads: inverse.solve(np.append(loads, 0))[:-1]


def _graded_eigenvectors(matrix: Floats) -> Floats:
    """Ascending eigenvectors, from a square root so that tiny eigenvalues are told apart."""
    sizes = np.sqrt(np.maximum(np.abs(matrix.diagonal()), _TINY))
    if sizes.min() > _MILDEST_GRADING * sizes.max():  # the plain way is exact enough, and quicker
        return np.linalg.eigh(matrix)[1]
    values, vectors = np.linalg.eigh(matrix / sizes / sizes[:, None])
    root = np.sqrt(np.abs(values))[:, None] * vectors.T * sizes
    return linalg.svd(root, lapack_driver="gesvd")[2][::-1].T


def _extend_basis(rows: Floats, size: int, block: Floats) -> int:
    """Append what `block` adds to the orthonormal ``rows[:size]``, and return the new size.

    `block` is overwritten.
    """
    for first_pass in (True, False):  # the second removes the rounding that the first magnifies
        added = rows[size : size + len(block)]
        block -= np.matmul(block @ rows[:size].T, rows[:size], out=added)
        gram = block @ block.T
        norms = np.sqrt(np.maximum(gram.diagonal(), _TINY)) if first_pass else np.ones(len(gram))
        spreads, axes = np.linalg.eigh(gram / norms / norms[:, None])
        sound = spreads > (1e-13 if first_pass else 1e-3)
        mixture = (axes[:, sound] / np.sqrt(spreads[sound]) / norms[:, None]).T
        added = np.matmul(mixture, block, out=added[: len(mixture)])
        if first_pass:
            block = block[: len(added)]
            block[:] = added
    return size + len(added)


@bare_kernel
def _multiply(
    indptr: Integers,
    indices: Integers,
    weights: Floats,
    scales: Floats,
    vector: Floats,
    product: Floats,
) -> None:
    """``S L S vector`` for the diagonal `scales`, by differences, which heavy edges don't drown."""
    for v in range(len(vector)):
        own, total = vector[v] * scales[v], 0.0
        for entry in range(indptr[v], indptr[v + 1]):
            u = indices[entry]
            total += weights[entry] * (own - vector[u] * scales[u])
        product[v] = total * scales[v]
