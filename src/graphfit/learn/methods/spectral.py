"""Embeddings from a Laplacian's smallest eigenpairs."""

from typing import Literal

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.learn.vertices import DistinctGraph
from graphfit.linalg.eigenpairs import smallest_eigenpairs

SpectralMethod = Literal["eigenmap", "diffusion", "lle"]


def spectral_embedding(
    vertices: DistinctGraph, count: int, method: SpectralMethod, time: float
) -> tuple[Floats, Floats]:
    """The `count` eigenvalues after the first, and each vertex's coordinates."""
    parts = vertices.components(across_gaps=True)
    if parts.max() > count:
        return np.zeros(count), _places_of_parts(parts, count)
    if method == "lle":  # L and L @ L share their eigenvectors
        values, vectors = smallest_eigenpairs(vertices.adjacency, count + 1)
        return (vertices.unit * values[1:]) ** 2, vectors[:, 1:] * np.sqrt(len(vertices))
    affinity = vertices.weighted("affinity")
    values, vectors = smallest_eigenpairs(affinity, count + 1, "random-walk")
    coordinates = vectors[:, 1:] * np.sqrt(affinity.sum() or 1.0)
    if method == "diffusion":
        coordinates *= np.maximum(1 - values[1:] / 2, 0) ** time
    return values[1:], coordinates


def _places_of_parts(parts: Integers, count: int) -> Floats:
    """Null vectors that give each component a place of its own, as their indicators would not."""
    angles = np.pi * (parts + 0.5) / (parts.max() + 1)
    waves = np.linalg.qr(np.cos(np.outer(angles, np.arange(count + 1))))[0][:, 1:]
    signs = np.sign(waves[np.abs(waves).argmax(axis=0), np.arange(count)])
    return waves * signs * np.sqrt(len(parts))
