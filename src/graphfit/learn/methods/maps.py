"""Maps: t-SNE with the graph's own weights in place of its Gaussian neighbourhoods."""

from importlib.util import find_spec

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from threadpoolctl import threadpool_limits

from graphfit.core.arrays import Floats

MAX_MAP_DIMENSIONS = 3
_EARLY_EXAGGERATION = 12.0
_LEAST_LATE_EXAGGERATION = 1.5  # above 1, to leave room between the groups
# Exaggeration shrinks a small or well-knit graph to a dot, so it is bounded, and undone.
_VERTICES_PER_EXAGGERATION = 20
_MOMENTUM = 0.8
_START_SPREAD = 1e-4
# Above this, repulsion is interpolated on a grid, which beats Barnes and Hut's tree.
_MOST_TREE_VERTICES = 1000
_SMOOTHING_STEPS = 60
_PLACING_STEPS = 10
_LISTED_NEIGHBOURS = 25


def map_coordinates(
    affinity: sparse.csr_array, points: Floats | None, count: int = 2, seed: int = 0
) -> Floats:
    """`count` coordinates for each vertex, starting from the points' principal components."""
    shares = neighbour_shares(affinity)
    start = _start(shares, points, count, np.random.default_rng(seed))
    if not shares.nnz:
        return start / _START_SPREAD
    # openTSNE is not installed on ARM Linux, for which it has no wheels.
    optimise = _by_open_tsne if find_spec("openTSNE") else _by_scikit_learn
    coordinates = optimise(shares, start)
    return coordinates - coordinates.mean(axis=0)


def neighbour_shares(weights: sparse.csr_array) -> sparse.csr_array:
    """Symmetric weights in which every vertex with an edge has about the same degree."""
    walk = weights.copy()
    walk.data /= np.repeat(weights.sum(axis=1), np.diff(weights.indptr))
    return sparse.csr_array(walk + walk.T).sorted_indices() / 2


def place_on_map(weights: sparse.csr_array, coordinates: Floats) -> Floats:
    """Where new rows come to rest under the map's attraction to their neighbours.

    The plain mean would put a row whose neighbours lie in two groups in the void between them.
    """
    places, pulls = weights @ coordinates, weights.copy()
    rows = np.repeat(np.arange(len(places)), np.diff(weights.indptr))
    for _ in range(_PLACING_STEPS):
        offsets = places[rows] - coordinates[weights.indices]
        pulls.data = weights.data / (1 + np.einsum("ij,ij->i", offsets, offsets))
        pulls.data /= np.maximum(np.bincount(rows, pulls.data), np.finfo(float).tiny)[rows]
        places = pulls @ coordinates
    return places


def _start(
    shares: sparse.csr_array, points: Floats | None, count: int, random: np.random.Generator
) -> Floats:
    n = shares.shape[0]
    if points is None:  # noise that is smoothed along the edges stands in for them
        points, degrees = random.standard_normal((n, 8)), shares.sum(axis=1)[:, None]
        for _ in range(_SMOOTHING_STEPS):
            points = (points + shares @ points) / (1 + degrees)
    # The noise parts the points that share their leading components.
    start = 0.01 * random.standard_normal((n, count))
    if (spread := np.ptp(points, axis=0).max()) > 0:
        pca = PCA(min(count, *points.shape), random_state=0)
        leading = pca.fit_transform((points - points.mean(axis=0)) / spread)
        start[:, : leading.shape[1]] += leading / leading[:, 0].std()
    return _START_SPREAD * start


def _by_open_tsne(shares: sparse.csr_array, start: Floats) -> Floats:
    from openTSNE import TSNEEmbedding
    from openTSNE.affinity import PrecomputedAffinities

    n, count = start.shape
    embedding = TSNEEmbedding(
        start,
        PrecomputedAffinities(sparse.csr_matrix(shares / shares.sum()), normalize=False),
        negative_gradient_method="fft" if n > _MOST_TREE_VERTICES and count < 3 else "bh",
        min_num_intervals=10,
        n_jobs=1,  # threads would add up the forces in another order on each run
    )
    late = max(_LEAST_LATE_EXAGGERATION, np.log10(n / 300))
    # A coarse grid is quick, and the last steps on a fine one erase its pattern.
    stages = (150, _EARLY_EXAGGERATION, 1), (100, 2 * late, 2), (100, late, 2), (40, late, 1)
    for steps, exaggeration, cell in stages:
        embedding.optimize(
            steps,
            exaggeration=max(1, min(exaggeration, n / _VERTICES_PER_EXAGGERATION)),
            momentum=_MOMENTUM,
            ints_in_interval=cell,
            inplace=True,
        )
        embedding /= min(1, np.abs(np.array(embedding)).max()) or 1
    return np.array(embedding)


def _by_scikit_learn(shares: sparse.csr_array, start: Floats) -> Floats:
    """Its TSNE takes the same number of distances a row, so weights are cut off or padded."""
    from sklearn.manifold import TSNE

    n = len(start)
    listed = min(_LISTED_NEIGHBOURS, n - 1) + 1
    padding = (np.arange(n)[:, None] + np.arange(1, listed)) % n
    faint = np.full(padding.size, 1e-12), padding.ravel(), np.arange(n + 1) * (listed - 1)
    entries = (shares + sparse.csr_array(faint, shape=(n, n)) + 2 * sparse.eye_array(n)).tocoo()
    order = np.lexsort((-entries.data, entries.row))
    strongest = order[np.searchsorted(entries.row[order], np.arange(n))[:, None] + range(listed)]
    distances = np.sqrt(np.log(2 / entries.data[strongest]))
    graph = distances.ravel(), entries.col[strongest].ravel(), np.arange(n + 1) * listed
    tsne = TSNE(
        start.shape[1],
        perplexity=max(1, (listed - 2) / 3),
        metric="precomputed",
        init=start,
        max_iter=500,
        angle=0.8,
    )
    with threadpool_limits(1, "openmp"):
        return tsne.fit_transform(sparse.csr_matrix(graph, shape=(n, n))).astype(np.float64)
