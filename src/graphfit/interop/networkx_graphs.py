"""Graphs from NetworkX. `Graph.to_networkx` goes the other way."""

from dataclasses import replace
from typing import Any

from graphfit.core.adjacency import as_graph, networkx_weights
from graphfit.core.graph import Graph


def from_networkx(G: Any, *, weight: str | None = "weight") -> Graph:
    """The Graph of an undirected NetworkX graph, whose nodes, in order, become its `names`.

    Parameters
    ----------
    G : networkx.Graph or networkx.MultiGraph
        Parallel edges add up, and self-loops are dropped.
    weight : str or None
        The edge attribute that holds the weight. An edge without it has weight 1, as does every
        edge for None.

    Examples
    --------
    >>> import networkx as nx
    >>> from_networkx(nx.Graph([("a", "b", {"calls": 3})]), weight="calls").degrees
    array([3., 3.])
    """
    import networkx as nx  # slow to import

    if not isinstance(G, nx.Graph):
        raise ValueError(f"Expected a NetworkX graph, not a {type(G).__name__}.")
    named = weight not in (None, "weight") and G.number_of_edges() > 0
    if named and not any(weight in data for *_, data in G.edges(data=True)):
        raise ValueError(f"No edge has the attribute {weight!r}. Name another, or pass None.")
    return replace(as_graph(networkx_weights(G, weight)), names=tuple(map(str, G)))
