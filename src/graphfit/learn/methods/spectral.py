"""Clusters and embeddings from a Laplacian's smallest eigenpairs."""

from typing import Any, Literal

import numpy as np
from sklearn.cluster import KMeans
from sklearn.preprocessing import normalize

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.vertices import Vertices
from graphfit.linalg.eigenpairs import smallest_eigenpairs

Embedding = Literal["eigenmap", "diffusion", "lle"]
MAX_SUGGESTED_CLUSTERS = 20
_MAX_SPARE_VECTORS = 12
# Beyond this ratio of eigenvalues the clusters are plain, and spare eigenvectors would blur them.
_CLEAR_GAP = 3.0
# k-means needs the span of the eigenvectors, not each one.
_CLUSTER_TOLERANCE = 0.03
_MAX_SEEDING_ROWS = 10_000


def spectral_clusters(vertices: Vertices, count: int | None, seed: Any) -> tuple[Integers, Floats]:
    """The cluster of each vertex, and the eigenvalues behind them."""
    n = len(vertices)
    if count is None:
        wanted = min(MAX_SUGGESTED_CLUSTERS + 2, max(3, n // 5))
    else:
        wanted = _vectors_for(count)
    affinity = vertices.weighted("affinity")
    values, vectors = smallest_eigenpairs(
        affinity, min(wanted, n), "normalized", _CLUSTER_TOLERANCE
    )
    count = count or _suggest_count(vertices, values)
    if count in (1, n):
        return np.arange(n) % count, values
    if count >= len(values) or values[count] >= _CLEAR_GAP * values[count - 1]:
        if count > len(values):  # there are more components than were looked for
            return vertices.components(across_gaps=True), values
        return _k_means(vectors[:, :count], count, seed), values
    # With no gap, the cut-off is arbitrary: the next eigenvectors count too, for less.
    used = slice(_vectors_for(count))
    return _k_means(vectors[:, used] / (values[used] + values[count]), count, seed), values


def _vectors_for(count: int) -> int:
    return count + min(count + 1, _MAX_SPARE_VECTORS)


def _suggest_count(vertices: Vertices, values: Floats) -> int:
    """The count before the largest relative jump in the eigenvalues."""
    if len(values) < 3:
        return len(values)
    if values[-1] == 0:
        return int(vertices.components(across_gaps=True).max()) + 1
    # Jumps among eigenvalues far below the others tell only how wide the gaps are.
    levels = np.log(values + 1e-3 * values[-1])
    return 2 + int(np.diff(levels)[1:MAX_SUGGESTED_CLUSTERS].argmax())


def _k_means(vectors: Floats, count: int, seed: Any) -> Integers:
    directions = normalize(vectors)
    sample = directions[:: -(-len(directions) // _MAX_SEEDING_ROWS)]
    if len(sample) == len(directions):
        return KMeans(count, n_init=10, random_state=seed).fit_predict(directions)
    # Each eigenvector's peak joins the sample, so that no small cluster is missed.
    sample = np.vstack([sample, directions[np.abs(vectors).argmax(axis=0)]])
    centres = KMeans(count, n_init=10, random_state=seed).fit(sample).cluster_centers_
    return KMeans(count, init=centres, n_init=1).fit_predict(directions)


def spectral_embedding(
    vertices: Vertices, count: int, method: Embedding, time: float
) -> tuple[Floats, Floats]:
    """The `count` eigenvalues after the first, and each vertex's coordinates."""
    if method == "lle":  # L and L @ L share their eigenvectors
        values, vectors = smallest_eigenpairs(vertices.adjacency, count + 1)
        return (vertices.unit * values[1:]) ** 2, vectors[:, 1:] * np.sqrt(len(vertices))
    affinity = vertices.weighted("affinity")
    values, vectors = smallest_eigenpairs(affinity, count + 1, "random-walk")
    coordinates = vectors[:, 1:] * np.sqrt(affinity.sum() or 1.0)
    if method == "diffusion":
        coordinates *= np.maximum(1 - values[1:] / 2, 0) ** time
    return values[1:], coordinates
