"""GML files, through NetworkX."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np

from graphfit.core.graph import Graph
from graphfit.io.listed_edges import ListedEdges, check_vertex_count

_OPENING = re.compile(r'("[^"]*"|#[^\n]*)|\bgraph\s*\[')
_DECLARATION = re.compile(r'("[^"]*")|\bmultigraph\s+[01]\b')
# NetworkX would read 1e-05 as the number 1 and an attribute named e.
_BARE_EXPONENT = re.compile(r'("[^"]*")|(?<=\s)([-+]?\d+)([eE][-+]?\d+)\b')
_WEIGHT_ATTRIBUTES = ("weight", "value")


def parse_gml(text: str, weight: bool | str) -> ListedEdges:
    """Read the nodes in the file's order, named by their labels."""
    import networkx

    # Published files repeat edges without declaring a multigraph, which NetworkX refuses.
    text = _DECLARATION.sub(lambda match: match[1] or "", text)
    text = _OPENING.sub(lambda match: match[1] or f"{match[0]} multigraph 1 ", text)
    text = _BARE_EXPONENT.sub(lambda match: match[1] or f"{match[2]}.{match[3]}", text)
    try:
        network = networkx.parse_gml(text.split("\n"), label=None)
    except (networkx.NetworkXError, AttributeError, LookupError, RecursionError, TypeError) as e:
        raise ValueError(f"it is not valid GML ({e}). Mend it, or export it again.") from e
    check_vertex_count(len(network))
    index = {node: position for position, node in enumerate(network)}
    listed = list(network.edges(data=True))
    source, target = (np.array([index[edge[end]] for edge in listed], dtype=int) for end in (0, 1))
    edges = ListedEdges(len(index), source, target, None, _names(network), network.is_directed())
    if attribute := _weight_attribute(listed, weight):
        edges.weight = np.array([_weight(edge, attribute) for edge in listed])
        edges.notes.append(f"weights from the edges' {attribute!r}")
    return edges


def _names(network: Any) -> tuple[str, ...]:
    labels = {
        node: str(data.get("label", data.get("name", node))) for node, data in network.nodes.items()
    }
    counts = Counter(labels.values())
    return tuple(
        label if label and counts[label] == 1 else f"{label} ({node})".lstrip()
        for node, label in labels.items()
    )


def _weight_attribute(listed: list[Any], weight: bool | str) -> str | None:
    present = {name for *_, attributes in listed for name in attributes}
    if isinstance(weight, str):
        if weight not in present:
            raise ValueError(f"no edge has a {weight!r}. Their attributes are {sorted(present)}.")
        return weight
    return next((name for name in _WEIGHT_ATTRIBUTES if weight and name in present), None)


def _weight(edge: tuple[Any, Any, dict[str, Any]], attribute: str) -> float:
    source, target, attributes = edge
    given = attributes.get(attribute, 1)
    try:
        weight = float(given)
    except (OverflowError, TypeError, ValueError):
        weight = np.nan
    if not 0 <= weight < np.inf:
        raise ValueError(
            f"the edge from {source} to {target} has {attribute} {given!r}, not a number of at "
            "least 0. Mend it, or ignore the weights with --unweighted (weight=False)."
        )
    return weight


def format_gml(graph: Graph) -> Iterator[str]:
    """The lines of the file. Vertices without names are labelled from 0."""
    import networkx

    names = graph.names or range(graph.n_vertices)
    network = networkx.Graph()
    network.add_nodes_from(names)
    network.add_weighted_edges_from(
        (names[source], names[target], weight)
        for source, target, weight in zip(*(column.tolist() for column in graph.edges), strict=True)
    )
    return (f"{line}\n" for line in networkx.generate_gml(network))
