"""Edges as a file lists them, and the undirected graph that they stand for."""

import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from graphfit.core.adjacency import check_adjacency
from graphfit.core.arrays import Floats, Integers
from graphfit.core.graph import Graph
from graphfit.core.wording import option

MAX_VERTICES = 50_000_000


def check_vertex_count(count: int) -> None:
    """Refuse a header's count of vertices before anything of that size is allocated."""
    if not 1 <= count <= MAX_VERTICES:
        raise ValueError(
            f"it has {count:,} vertices, and a graph file needs 1 to {MAX_VERTICES:,}. "
            "Check the file's header."
        )


def tidy_name(name: str) -> str:
    """One spelling for names that look the same: composed accents, and plain spaces."""
    return name if name.isascii() else unicodedata.normalize("NFC", name).replace("\xa0", " ")


def bad_weight(place: str, weight: object) -> ValueError:
    """The error for a weight that no graph can have."""
    remedy = "--unweighted" if option("weight") != "weight" else "weight=False"
    return ValueError(
        f"{place} has the weight {weight!r}, not a number of at least 0. Mend it, or ignore the "
        f"weights with {remedy}."
    )


@dataclass
class ListedEdges:
    """Pairs that may repeat, run one way only or be self-loops. Unweighted if `weight` is None."""

    n_vertices: int
    source: Integers
    target: Integers
    weight: Floats | None
    names: tuple[str, ...] | None = None
    directed: bool = False  # whether the format expects each pair in both directions
    notes: list[str] = field(default_factory=list)
    parameters: dict[str, Any] = field(default_factory=dict)

    def to_graph(self) -> Graph:
        """The undirected graph, with ``parameters["notes"]`` saying what had to be changed."""
        weight = np.ones(len(self.source)) if self.weight is None else self.weight
        loops = (self.source == self.target) & (weight != 0)
        keep = (self.source != self.target) & (weight != 0)
        arcs = sparse.csr_array(
            (weight[keep], (self.source[keep], self.target[keep])), shape=(self.n_vertices,) * 2
        )
        notes = list(self.notes)
        if loops.any():
            notes.append(f"self-loops or diagonal entries left out: {loops.sum()}")
        if repeats := keep.sum() - arcs.nnz:
            treatment = "counted once" if self.weight is None else "added up"
            notes.append(f"repeated edges {treatment}: {repeats}")
        if self.weight is None:
            arcs.data[:] = 1
        both_ways = arcs.minimum(arcs.T).nnz > 0
        if (self.directed or both_ways) and (arcs != arcs.T).nnz:
            rule = "" if self.weight is None else ", with the larger weight of the two directions"
            notes.append(f"directed, so read as its undirected graph{rule}")
        return Graph(
            adjacency=check_adjacency(arcs.maximum(arcs.T)),
            representatives=np.arange(self.n_vertices),
            model="file",
            parameters={**self.parameters, "notes": notes},
            names=self.names,
        )
