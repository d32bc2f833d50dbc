"""The points that the fitting benchmarks use, and the check that every fit must pass."""

import numpy as np
from tables import reference_points

import graphfit as gf


def make_points(kind, n_rows=None, data=None):
    """Seeded points of a kind, or a table of the data folder."""
    generator = np.random.default_rng(0)
    normal = generator.standard_normal
    if kind == "gaussian":
        return normal((n_rows, 8))
    if kind == "planar":
        return generator.random((n_rows, 2))
    if kind == "towns":
        # Like GPS fixes: a few busy places, with scatter of many sizes.
        places = (generator.random((30, 2)) * [10, 20])[generator.zipf(1.5, n_rows) % 30]
        return np.round(places + normal((n_rows, 2)) * np.exp(1.5 * normal((n_rows, 1)) - 4), 6)
    if kind == "helix":
        turns = 20 * generator.random(n_rows)
        return np.c_[np.cos(turns), np.sin(turns), turns / 5] + 0.01 * normal((n_rows, 3))
    if kind == "line":
        return normal((n_rows, 4)) * [1, 2.5e-4, 2.5e-4, 2.5e-4]
    if kind == "sheet":
        # A curved 20-dimensional sheet, with noise of a tenth of its spread, at unit length.
        mixing = (normal((20, 384)) / np.sqrt(20)).astype(np.float32)
        points = np.tanh(normal((n_rows, 20), np.float32) @ mixing)
        points += 0.1 * points[:1000].std() * normal(points.shape, np.float32)
        return points / np.linalg.norm(points, axis=1, keepdims=True)
    if kind.startswith("banking77"):
        vectors = np.load(data / "texts" / "banking77.npy").astype(np.float64)
        if kind == "banking77":
            return vectors
        vectors -= vectors.mean(axis=0)
        return vectors @ np.linalg.eigh(vectors.T @ vectors)[1][:, :-51:-1]
    return reference_points(data, kind)


def verified(graph):
    """The graph, if its certificate holds."""
    if faults := gf.verify(graph).faults:
        raise AssertionError(faults)
    return graph
