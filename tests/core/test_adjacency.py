import networkx as nx
import numpy as np
import pytest
from graph_gallery import grid
from scipy import sparse

import graphfit as gf
from graphfit.core.adjacency import as_graph, check_adjacency

GRID = grid(3, 4)


def with_int64_indices(A):
    A = A.copy()
    A.indices, A.indptr = A.indices.astype(np.int64), A.indptr.astype(np.int64)
    return A


def with_stored_zero(A):
    A = sparse.coo_array(A)
    return sparse.coo_array((np.r_[A.data, 0], (np.r_[A.row, 0], np.r_[A.col, 11])))


@pytest.mark.parametrize(
    "convert",
    [
        with_int64_indices,
        with_stored_zero,
        sparse.coo_matrix,
        sparse.csc_array,
        sparse.lil_array,
        sparse.dok_array,
        sparse.dia_array,
        nx.Graph,
        as_graph,
        lambda A: A.toarray().astype(bool),
        lambda A: A.toarray().tolist(),
        lambda A: A + sparse.eye_array(12),
    ],
)
def test_every_container_gives_the_same_matrix(convert):
    checked = check_adjacency(convert(GRID))
    assert checked.nnz == GRID.nnz
    assert (checked.toarray() == GRID.toarray()).all()
    assert checked.indices.dtype == checked.indptr.dtype == np.int32


def test_input_is_not_modified():
    A = sparse.csr_array(GRID + sparse.eye_array(12))
    check_adjacency(A).data[:] = 7
    assert A.sum() == GRID.nnz + 12


@pytest.mark.parametrize(
    "function",
    [gf.laplacian, gf.fiedler, gf.nested_dissection, gf.communities, lambda A: gf.partition(A, 2)],
)
@pytest.mark.parametrize(
    ("A", "message"),
    [
        ([[0, 1], [0, 0]], r"not symmetric.*A\.maximum\(A\.T\)"),
        ([[0, -1], [-1, 0]], r"negative.*abs\(A\)"),
        ([[0, np.nan], [np.nan, 0]], "finite"),
        (np.ones((2, 3)), "square"),
        (np.ones((0, 0)), "no vertices"),
        ("mesh.graph", "read_graph"),
    ],
)
def test_bad_graphs_are_refused_with_a_remedy(function, A, message):
    with pytest.raises(ValueError, match=message):
        function(A)
