"""The graph object, and its saved form."""

from __future__ import annotations

from dataclasses import asdict, dataclass, field
from functools import cached_property
from html import escape
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from graphfit.core.archive import read_archive, write_archive
from graphfit.core.arrays import Floats, Integers
from graphfit.core.certificate import Certificate, Witness
from graphfit.core.files import PathLike
from graphfit.core.space import Metric, Scaling

FORMAT_VERSION = 2
_OPTIONAL_ARRAYS = ("points", "bandwidths")
# Damping never removes an edge, so the affinity has the same components as the adjacency.
LEAST_DAMPING = 1e-6
_CELLS_PER_CHUNK = 1 << 15  # they stay in the cache


class Edges(NamedTuple):
    """Each undirected edge once, with ``source < target``."""

    source: Integers
    target: Integers
    weight: Floats

    def to_adjacency(self, n_vertices: int) -> sparse.csr_array:
        """The symmetric matrix of these edges, with int32 indices."""
        ends = (self.source.astype(np.int32), self.target.astype(np.int32))
        upper = sparse.csr_array((self.weight, ends), shape=(n_vertices, n_vertices))
        return upper + upper.T


def edges_of(adjacency: sparse.csr_array) -> Edges:
    """Each edge of a checked adjacency once, in order of source and then target."""
    upper = sparse.triu(adjacency, k=1, format="coo")
    return Edges(upper.row, upper.col, upper.data)


def squared_lengths(points: Floats, source: Integers, target: Integers) -> Floats:
    """Squared distances between pairs of points, in bounded memory."""
    lengths, points = np.empty(len(source)), np.ascontiguousarray(points)
    step = max(1, _CELLS_PER_CHUNK // points.shape[1])
    for start in range(0, len(source), step):
        chunk = slice(start, start + step)
        differences = points.take(source[chunk], axis=0)
        differences -= points.take(target[chunk], axis=0)
        lengths[chunk] = np.einsum("ij,ij->i", differences, differences)
    return lengths


@dataclass(frozen=True, eq=False, repr=False)
class Graph:
    """A weighted undirected graph, with the points that it was built on if it has any.

    Attributes
    ----------
    adjacency : csr_array of shape (n_vertices, n_vertices)
        Symmetric positive weights with int32 indices. Vertex ``i`` is row ``i`` of the input.
    representatives : ndarray of shape (n_vertices,)
        The first row that each row is a copy of, or the row itself. A copy has one edge, of
        weight 1, to its representative.
    model : str
        What built the graph, such as "soft" or "knn".
    parameters : dict
        The model's settings.
    certificate : Certificate or None
        The proof of optimality, for a fitted graph.
    points : ndarray of shape (n_vertices, n_columns) or None
        The rows after `scaling`, and at unit length under the cosine metric.
    scaling : Scaling or None
        The column scaling that was applied to the input.
    metric : {"euclidean", "cosine"}
    bandwidths : ndarray of shape (n_vertices,) or None
        Each point's distance to its 10th distinct neighbour, where `affinity` damps long edges.
    columns, names : tuple of str or None
        The names of the points' columns, and of the vertices.
    witness : Witness or None
        What proves the certificate's lower bound, if that is above 0. `verify` checks it.
    """

    adjacency: sparse.csr_array
    representatives: Integers
    model: str
    parameters: dict[str, Any] = field(default_factory=dict)
    certificate: Certificate | None = None
    points: Floats | None = None
    scaling: Scaling | None = None
    metric: Metric = "euclidean"
    bandwidths: Floats | None = None
    columns: tuple[str, ...] | None = None
    names: tuple[str, ...] | None = None
    witness: Witness | None = None

    @property
    def n_vertices(self) -> int:
        """The number of vertices, copies included."""
        return int(self.adjacency.shape[0])

    @property
    def n_edges(self) -> int:
        """The number of undirected edges, the copies' ties included."""
        return int(self.adjacency.nnz // 2)

    @cached_property
    def distinct(self) -> Integers:
        """The rows that are not copies of an earlier row."""
        return np.flatnonzero(self.representatives == np.arange(self.n_vertices))

    @property
    def n_copies(self) -> int:
        """The number of rows that are tied to an earlier row."""
        return self.n_vertices - len(self.distinct)

    @cached_property
    def n_near_twins(self) -> int:
        """How many of the `n_copies` are not identical to the row that they are tied to."""
        if self.points is None:
            return 0
        copies = np.flatnonzero(self.representatives != np.arange(self.n_vertices))
        return int(
            np.count_nonzero(squared_lengths(self.points, copies, self.representatives[copies]))
        )

    def _count_ties(self) -> dict[str, int]:
        ties = {"copies": self.n_copies - self.n_near_twins, "near twins": self.n_near_twins}
        return {f"tied as {kind}": count for kind, count in ties.items() if count}

    @property
    def average_degree(self) -> float:
        """The mean number of neighbours of a distinct row, leaving out the copies' ties."""
        return 2 * (self.n_edges - self.n_copies) / max(len(self.distinct), 1)

    @cached_property
    def degrees(self) -> Floats:
        """The weighted degree of each vertex."""
        return self.adjacency.sum(axis=1)

    @cached_property
    def edges(self) -> Edges:
        """The arrays ``(source, target, weight)``, with each edge once."""
        return edges_of(self.adjacency)

    @cached_property
    def laplacian(self) -> sparse.csr_array:
        """The combinatorial Laplacian: the degrees on the diagonal, minus the adjacency."""
        return sparse.csr_array(sparse.diags_array(self.degrees) - self.adjacency)

    @cached_property
    def components(self) -> Integers:
        """The connected component of each vertex, numbered from 0."""
        return csgraph.connected_components(self.adjacency, directed=False)[1]

    @property
    def n_components(self) -> int:
        """The number of connected components."""
        return int(self.components.max(initial=-1)) + 1

    @cached_property
    def affinity(self) -> sparse.csr_array:
        """The same edges with the long ones damped, which suits clustering.

        A weight is multiplied by ``exp(-length**2 / (bandwidth_i * bandwidth_j))``, or by 1e-6 if
        that is more. A graph with no bandwidths has its adjacency as its affinity.
        """
        if self.points is None or self.bandwidths is None:
            return self.adjacency
        source, target, weight = self.edges
        lengths = squared_lengths(self.points, *self.representatives[[source, target]])
        damping = np.exp(-lengths / (self.bandwidths[source] * self.bandwidths[target]))
        damped = Edges(source, target, weight * np.maximum(damping, LEAST_DAMPING))
        return damped.to_adjacency(self.n_vertices)

    def __repr__(self) -> str:
        facts = [self.model, f"{self.n_vertices} vertices"]
        facts += [f"{count} {kind}" for kind, count in self._count_ties().items()]
        facts += [f"{self.n_edges} edges", f"average degree {self.average_degree:.2f}"]
        if self.certificate is not None:
            facts.append(f"{self.certificate.status} with gap {self.certificate.gap:.1e}")
        return f"<Graph: {', '.join(facts)}>"

    def _repr_html_(self) -> str:
        facts = {"vertices": f"{self.n_vertices:,}"}
        facts |= {kind: f"{count:,}" for kind, count in self._count_ties().items()}
        facts["edges"] = f"{self.n_edges:,}"
        facts["average degree"] = f"{self.average_degree:.2f}"
        facts["components"] = f"{self.n_components:,}"
        if self.certificate is not None:
            facts["objective"] = f"{self.certificate.objective:.7g}"
            facts["status"] = f"{self.certificate.status}, with gap {self.certificate.gap:.1e}"
        rows = "".join(f"<tr><th>{k}</th><td>{escape(v)}</td></tr>" for k, v in facts.items())
        return f"<table><caption>Graph: {escape(self.model)}</caption>{rows}</table>"

    def to_networkx(self, *, affinity: bool = False) -> Any:
        """A ``networkx.Graph`` whose node ``i`` is vertex ``i``.

        Edges have a "weight", from `affinity` if asked. Nodes have a "name" if the graph has names.
        """
        import networkx as nx  # slow to import

        graph = nx.from_scipy_sparse_array(self.affinity if affinity else self.adjacency)
        nx.set_node_attributes(graph, dict(enumerate(self.names or ())), "name")
        return graph

    def to_edge_index(self, *, affinity: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The edges in both directions and in order, as PyTorch Geometric takes them.

        Returns
        -------
        edge_index : int64 ndarray of shape (2, 2 * n_edges)
        edge_weight : float32 ndarray of shape (2 * n_edges,)
            From `affinity` if asked, and otherwise from `adjacency`.
        """
        entries = (self.affinity if affinity else self.adjacency).sorted_indices().tocoo()
        return np.array(entries.coords, np.int64), entries.data.astype(np.float32)

    def save(self, path: PathLike) -> None:
        """Write the whole graph to `path` as a ``.npz`` file that `load_graph` opens."""
        write_archive(path, "graph", FORMAT_VERSION, *pack_graph(self))


def pack_graph(graph: Graph) -> tuple[dict[str, Any], dict[str, Any]]:
    """The header and the arrays of a graph's saved form."""
    header = {
        "model": graph.model,
        "parameters": graph.parameters,
        "metric": graph.metric,
        "certificate": graph.certificate and asdict(graph.certificate),
        "columns": graph.columns,
        "names": graph.names,
    }
    arrays = {
        **graph.edges._asdict(),
        "representatives": graph.representatives,
        **{name: getattr(graph, name) for name in _OPTIONAL_ARRAYS},
        **(vars(graph.scaling) if graph.scaling else {}),
        **(_pack_witness(graph.witness) if graph.witness else {}),
    }
    return header, {name: array for name, array in arrays.items() if array is not None}


def unpack_graph(header: dict[str, Any], arrays: dict[str, Any]) -> Graph:
    """The inverse of `pack_graph`."""
    edges = Edges(arrays["source"], arrays["target"], arrays["weight"])
    return Graph(
        adjacency=edges.to_adjacency(len(arrays["representatives"])),
        representatives=arrays["representatives"],
        model=header["model"],
        parameters=header["parameters"],
        metric=header["metric"],
        certificate=header["certificate"] and Certificate(**header["certificate"]),
        scaling=Scaling(arrays["offset"], arrays["divisor"], arrays.get("mixing"))
        if "offset" in arrays
        else None,
        columns=None if header["columns"] is None else tuple(header["columns"]),
        names=None if header["names"] is None else tuple(header["names"]),
        witness=_unpack_witness(arrays) if "multipliers" in arrays else None,
        **{name: arrays.get(name) for name in _OPTIONAL_ARRAYS},
    )


def _pack_witness(witness: Witness) -> dict[str, Any]:
    arrays = {"multipliers": witness.multipliers, "residuals": witness.residuals}
    if sparse.issparse(witness.residuals):
        entries = witness.residuals.tocoo()
        arrays |= {"residuals": entries.data, "residual_places": np.array(entries.coords)}
    return arrays


def _unpack_witness(arrays: dict[str, Any]) -> Witness:
    residuals, multipliers = arrays["residuals"], arrays["multipliers"]
    if "residual_places" in arrays:
        shape = (len(multipliers),) * 2
        residuals = sparse.csr_array((residuals, tuple(arrays["residual_places"])), shape)
    return Witness(residuals, multipliers)


def load_graph(path: PathLike) -> Graph:
    """Open a graph that `Graph.save` wrote, in this release or an earlier one.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, foreign or from a later release.
    """
    header, arrays = read_archive(path, "graph", FORMAT_VERSION)
    try:
        return unpack_graph(header, arrays)
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged: a part of the graph is missing or malformed ({error}). "
            "Save the graph anew."
        ) from error
