"""A fitted graph in the place of scanpy's neighbour graph."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA

from graphfit.core.checks import check_count
from graphfit.core.graph import Graph, squared_lengths
from graphfit.fitting.builders import fit_graph

# Above this many variables scanpy works on as many principal components.
_N_PCS = 50


def scanpy_neighbors(
    adata: Any,
    *,
    n_pcs: int | None = None,
    use_rep: str | None = None,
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
        which is computed and stored if it is not there.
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
    if "n_neighbors" in options:
        raise ValueError("A fitted graph chooses each cell's neighbours. Leave out n_neighbors.")
    if copy:
        adata = adata.copy()
    if use_rep is None:
        use_rep = "X_pca" if adata.n_vars > _N_PCS and n_pcs != 0 else "X"
        if use_rep == "X_pca" and use_rep not in adata.obsm:
            count = min(n_pcs or _N_PCS, min(adata.X.shape) - 1)
            adata.obsm[use_rep] = PCA(count, random_state=0).fit_transform(adata.X)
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
            "metric": graph.metric,
            "use_rep": use_rep,
            **({"n_pcs": n_pcs} if n_pcs else {}),
            "model": graph.model,
            "gap": graph.certificate.gap,
            "status": graph.certificate.status,
        },
    }
    return adata if copy else None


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
    assert graph.points is not None
    edges = graph.adjacency.tocoo()
    squares = squared_lengths(graph.points, edges.row, edges.col)
    # Between unit vectors, 1 - cosine is half the squared distance.
    lengths = squares / 2 if graph.metric == "cosine" else np.sqrt(squares)
    # A stored 0 would drop a copy's tie.
    return sparse.csr_matrix((np.maximum(lengths, np.finfo("f4").tiny), edges.coords), edges.shape)
