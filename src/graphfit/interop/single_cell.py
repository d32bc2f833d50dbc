"""A fitted graph in the place of scanpy's neighbour graph."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.arrays import Booleans
from graphfit.core.checks import check_count
from graphfit.core.graph import Edges, Graph, squared_lengths
from graphfit.fitting.builders import fit_graph

# Above this many variables scanpy works on as many principal components.
_N_PCS = 50
_SEARCH_OPTIONS = ("n_neighbors", "knn", "method", "transformer", "metric_kwds")
# A cell's bandwidth is the length of one of its edges, up to rounding.
_ROUNDING = 1 + 1e-6


def scanpy_neighbors(
    adata: Any,
    *,
    n_pcs: int | None = None,
    use_rep: str | None = None,
    random_state: Any = 0,
    key_added: str | None = None,
    copy: bool = False,
    merge: float = 0.1,
    **options: Any,
) -> Any:
    """Stand in for ``scanpy.pp.neighbors``, so that ``tl.leiden``, ``tl.umap`` and ``tl.paga`` run.

    Writes ``obsp["connectivities"]``, ``obsp["distances"]`` and ``uns["neighbors"]``.

    Parameters
    ----------
    adata : anndata.AnnData
    n_pcs : int, optional
        How many columns of the representation to use. With no `use_rep`, 0 means ``adata.X``.
    use_rep : str, optional
        "X" or a key of ``adata.obsm``. By default "X" up to 50 variables, and otherwise "X_pca",
        which is computed and stored if it is not there, from the highly variable genes if those
        are marked.
    random_state : int, optional
        Recorded with the settings, as scanpy does. The graph does not depend on it.
    key_added : str, optional
        Writes ``uns[key_added]``, ``obsp[key_added + "_connectivities"]`` and so on.
    copy : bool
        Whether to return a changed copy and leave `adata` alone.
    merge, **options
        As in `fit_graph`, such as ``model``, ``alpha`` and ``metric``.

    Returns
    -------
    anndata.AnnData or None
    """
    for name in _SEARCH_OPTIONS:
        if name in options:
            raise ValueError(f"A fitted graph chooses each cell's neighbours. Leave out {name}.")
    if copy:
        adata = adata.copy()
    if use_rep is None:
        use_rep = "X_pca" if adata.n_vars > _N_PCS and n_pcs != 0 else "X"
        if use_rep == "X_pca" and use_rep not in adata.obsm:
            n_pcs = _add_pca(adata, n_pcs)
    graph = fit_graph(_representation(adata, use_rep, n_pcs), merge=merge, **options)
    prefix = f"{key_added}_" if key_added else ""
    adata.obsp[f"{prefix}connectivities"] = _connectivities(graph)
    adata.obsp[f"{prefix}distances"] = _distances(graph)
    assert graph.certificate is not None
    adata.uns[key_added or "neighbors"] = {
        "connectivities_key": f"{prefix}connectivities",
        "distances_key": f"{prefix}distances",
        "params": {
            "n_neighbors": round(graph.average_degree) + 1,  # scanpy counts the cell itself
            "method": "graphfit",
            "random_state": random_state,
            "metric": graph.metric,
            "use_rep": use_rep,
            **({"n_pcs": n_pcs} if n_pcs else {}),
            "model": graph.model,
            "gap": graph.certificate.gap,
            "status": graph.certificate.status,
        },
    }
    return adata if copy else None


def _add_pca(adata: Any, n_pcs: int | None) -> int | None:
    """Store what ``scanpy.pp.pca`` would. Return `n_pcs`, lowered to the number that exist."""
    from sklearn.decomposition import PCA  # slow to import

    marks = getattr(adata, "var", {}).get("highly_variable")
    genes = slice(None) if marks is None else np.asarray(marks, dtype=bool)
    counts = adata.X[:, genes]
    wanted = _N_PCS if n_pcs is None else check_count("n_pcs", n_pcs)
    pca = PCA(min(wanted, min(counts.shape) - 1), svd_solver="arpack", random_state=0)
    adata.obsm["X_pca"] = pca.fit_transform(counts).astype(np.float32)
    loadings = np.zeros((adata.n_vars, pca.n_components_))
    loadings[genes] = pca.components_.T
    getattr(adata, "varm", {})["PCs"] = loadings
    adata.uns["pca"] = {
        "params": {
            "zero_center": True,
            "use_highly_variable": marks is not None,
            "mask_var": None if marks is None else "highly_variable",
        },
        "variance": pca.explained_variance_,
        "variance_ratio": pca.explained_variance_ratio_,
    }
    return n_pcs and pca.n_components_


def _representation(adata: Any, name: str, n_pcs: int | None) -> Any:
    if name == "X":
        return adata.X
    if name not in adata.obsm:
        raise ValueError(
            f"adata.obsm has no {name!r}. Pass one of {['X', *adata.obsm]} as use_rep."
        )
    rows = adata.obsm[name]
    if n_pcs is None:
        return rows
    if check_count("n_pcs", n_pcs) > rows.shape[1]:
        raise ValueError(f"{name!r} has only {rows.shape[1]} columns. Lower n_pcs.")
    return rows[:, :n_pcs] if sparse.issparse(rows) else np.asarray(rows)[:, :n_pcs]


def _connectivities(graph: Graph) -> sparse.csr_matrix:
    """The affinity, with each cell's strongest edge at 1 as UMAP expects."""
    edges = graph.affinity.tocoo()
    strongest = graph.affinity.max(axis=1).toarray().ravel()
    weights = edges.data / np.minimum(strongest[edges.row], strongest[edges.col])
    return sparse.csr_matrix((weights, edges.coords), edges.shape, np.float32)


def _distances(graph: Graph) -> sparse.csr_matrix:
    """The lengths of the edges between near cells. PAGA counts each in full, however thin."""
    assert graph.points is not None
    source, target, _ = graph.edges
    near = _near_edges(graph)
    squares = squared_lengths(graph.points, source[near], target[near])
    # Between unit vectors, 1 - cosine is half the squared distance.
    lengths = squares / 2 if graph.metric == "cosine" else np.sqrt(squares)
    # A stored 0 would drop a copy's tie.
    edges = Edges(source[near], target[near], np.maximum(lengths, np.finfo("f4").tiny))
    return sparse.csr_matrix(edges.to_adjacency(graph.n_vertices))


def _near_edges(graph: Graph) -> Booleans:
    """Whether one end of each edge is among the 10 nearest cells of the other."""
    assert graph.points is not None
    assert graph.bandwidths is not None
    source, target, weight = graph.edges
    lengths = np.sqrt(squared_lengths(graph.points, *graph.representatives[[source, target]]))
    near = lengths <= _ROUNDING * np.maximum(graph.bandwidths[source], graph.bandwidths[target])
    # PAGA fails if no edge at all joins two groups. One edge between the largest of them is enough
    # for it to run, and far too few to count as a link.
    kept = Edges(source[near], target[near], weight[near]).to_adjacency(graph.n_vertices)
    groups = csgraph.connected_components(kept, directed=False)[1]
    sizes = np.bincount(groups)[groups]
    if len(bridges := np.flatnonzero(groups[source] != groups[target])):
        pair_counts = sizes[source[bridges]] * sizes[target[bridges]]
        near[bridges[np.lexsort([lengths[bridges], -pair_counts])[0]]] = True
    return near
