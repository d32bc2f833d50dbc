"""Graphs whose answers are known, and a strategy for awkward ones."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from scipy import sparse

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def path(n):
    return sparse.diags_array([np.ones(n - 1)] * 2, offsets=[1, -1], format="csr")


def from_pairs(n, source, target, weight=1.0):
    arcs = sparse.csr_array((np.broadcast_to(weight, len(source)), (source, target)), shape=(n, n))
    upper = sparse.triu(arcs.maximum(arcs.T), k=1)
    return sparse.csr_array(upper + upper.T)


def cycle(n):
    return from_pairs(n, np.arange(n), (np.arange(n) + 1) % n)


def star(n):
    return from_pairs(n, np.zeros(n - 1, int), np.arange(1, n))


def complete(n):
    return sparse.csr_array(1 - np.eye(n))


def grid(rows, columns):
    return sparse.kronsum(path(columns), path(rows), format="csr")


def grid_points(rows, columns):
    return np.indices((rows, columns)).reshape(2, -1).T.astype(float)


def disjoint(*graphs):
    return sparse.csr_array(sparse.block_diag(graphs))


def isolated(n):
    return sparse.csr_array((n, n))


def random_graph(n, n_edges, seed, spread=0.0):
    """Random pairs, whose weights are log-normal with deviation `spread`."""
    rng = np.random.default_rng(seed)
    source, target = np.divmod(np.unique(rng.integers(n * n, size=n_edges)), n)
    return from_pairs(n, source, target, np.exp(spread * rng.standard_normal(len(source))))


@st.composite
def graphs(draw, most_vertices=30, spreads=(0.0, 1.0)):
    n = draw(st.integers(2, most_vertices))
    n_edges, seed = draw(st.integers(0, 4 * n)), draw(st.integers(0, 1000))
    return random_graph(n, n_edges, seed, draw(st.sampled_from(spreads)))
