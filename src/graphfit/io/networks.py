"""Formats whose vertices and edges have attributes: GML, GraphML, GEXF, Pajek."""

import html
import io
import math
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from graphfit.core.graph import Graph
from graphfit.io.listed_edges import ListedEdges, bad_weight, check_vertex_count

_WEIGHT_ATTRIBUTES = ("weight", "value")
Attributes = dict[str, Any]


class ParsedNetwork(NamedTuple):
    """Each vertex's attributes by its id, and each edge's two ids and attributes."""

    vertices: dict[Any, Attributes]
    edges: list[tuple[Any, Any, Attributes]]
    directed: bool

    def listed(self, weight: bool | str) -> ListedEdges:
        """The vertices in the file's order, named by their labels, and the edges between them."""
        check_vertex_count(len(self.vertices))
        index = {vertex: position for position, vertex in enumerate(self.vertices)}
        try:
            ends = np.array([[index[edge[end]] for edge in self.edges] for end in (0, 1)], int)
        except KeyError as error:
            raise ValueError(
                f"an edge ends at {error}, which is not among its vertices."
            ) from error
        source, target = ends if self.directed else np.sort(ends, axis=0)
        edges = ListedEdges(len(index), source, target, None, self._names(), self.directed)
        if attribute := self._weight_attribute(weight):
            given = [attributes.get(attribute, 1) for *_, attributes in self.edges]
            edges.weight = np.array(list(map(_number, given)))
            for bad in np.flatnonzero(~(np.isfinite(edges.weight) & (edges.weight >= 0))):
                raise bad_weight("the edge from {} to {}".format(*self.edges[bad]), given[bad])
            edges.notes.append(f"weights from the edges' {attribute!r}")
        if attributes := self._attributes():
            edges.parameters["vertex_attributes"] = attributes
        return edges

    def _names(self) -> tuple[str, ...]:
        labels = {v: str(a.get("label", a.get("name", v))) for v, a in self.vertices.items()}
        counts = Counter(labels.values())
        return tuple(
            label if label and counts[label] == 1 else f"{label} ({vertex})".lstrip()
            for vertex, label in labels.items()
        )

    def _attributes(self) -> dict[str, list[Any]]:
        rows = []
        for given in self.vertices.values():
            drawn = given.get("graphics") or given.get("viz") or {}
            drawn = drawn.get("position", drawn) if isinstance(drawn, dict) else {}
            row = {axis: drawn[axis] for axis in "xy" if axis in drawn} | given
            rows.append({name: value for name, value in row.items() if _is_plain(value)})
        names = dict.fromkeys(name for row in rows for name in row if name not in ("id", "label"))
        return {name: [row.get(name) for row in rows] for name in names}

    def _weight_attribute(self, weight: bool | str) -> str | None:
        present = {name.lower(): name for name in set().union(*(edge[2] for edge in self.edges))}
        if isinstance(weight, str) and weight.lower() not in present:
            raise ValueError(f"no edge has a {weight!r}. Their attributes are {sorted(present)}.")
        wanted = [weight.lower()] if isinstance(weight, str) else _WEIGHT_ATTRIBUTES * weight
        return next((present[name] for name in wanted if name in present), None)


def _is_plain(value: Any) -> bool:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _number(value: Any) -> float:
    try:
        return float(value.strip('"') if isinstance(value, str) else value)
    except (OverflowError, TypeError, ValueError):
        return np.nan


def parse_gml(text: str) -> ParsedNetwork:
    """Read GML. NetworkX's reader takes ten times as long, and refuses many published files."""
    parts = (re.sub(r'("[^"]*")|#.*', r"\1", text) if "#" in text else text).split('"')
    strings = iter(parts[1::2])
    words = iter(' " '.join(parts[::2]).replace("[", " [ ").replace("]", " ] ").split())
    lists: dict[str, list[Attributes]] = {"graph": [], "node": [], "edge": []}
    current: Attributes = {}
    outer: list[Attributes] = []
    for key in words:
        if key == "]" and outer:
            current = outer.pop()
        elif (value := next(words, "]")) == "[":
            outer.append(current)
            current[key] = current = {}
            if key in lists and len(outer) == (1 if key == "graph" else 2):
                lists[key].append(current)
        elif value == "]" or key in '"[]':
            raise ValueError(
                f"it is not valid GML, near {key[:60]!r}. Mend it, or export it again."
            )
        else:
            current[key] = '"' + next(strings, "") if value == '"' else value
    nodes = {node.get("id"): _gml_value(node) for node in lists["node"]}
    if outer or len(lists["graph"]) != 1 or None in nodes or len(nodes) < len(lists["node"]):
        raise ValueError(
            "it is not valid GML, which has one whole graph, and an id of its own for each node. "
            "Mend it, or export it again."
        )
    edges = [(edge.get("source"), edge.get("target"), edge) for edge in lists["edge"]]
    return ParsedNetwork(nodes, edges, lists["graph"][0].get("directed") == "1")


def _gml_value(value: Any, depth: int = 0) -> Any:
    if isinstance(value, dict):
        return {k: _gml_value(v, depth + 1) for k, v in value.items() if depth < 2}
    if value[0] == '"':
        return html.unescape(value[1:])
    with suppress(ValueError):
        return int(value) if value.lstrip("-").isdigit() else float(value)
    return value


def parse_pajek(text: str) -> ParsedNetwork:
    """Read Pajek. NetworkX's reader misses lists of edges, and vertices that have no line."""
    network = ParsedNetwork(
        {}, [], bool(re.search(r"(?im)^\s*\*(arcs(list)?.*\s+\d|matrix)", text))
    )
    section, row = "", 0
    for number, line in enumerate(text.split("\n"), 1):
        words = [word.strip('"') for word in re.findall(r'"[^"]*"|\S+', line)]
        try:
            if not words or line.lstrip()[0] == "%":
                continue
            if words[0].startswith("*"):
                section, row = words[0][1:].lower(), 0
                if section == "vertices" and not network.vertices:
                    check_vertex_count(int(words[1]))
                    network.vertices.update({v: {} for v in range(1, int(words[1]) + 1)})
                elif section == "vertices":  # of a partition or a vector, in a project file
                    break
            else:
                _read_pajek_line(network, section, words, row := row + 1)
        except (LookupError, ValueError) as error:
            raise ValueError(f"line {number} is not valid Pajek ({error}). Mend it.") from error
    return network


def _read_pajek_line(network: ParsedNetwork, section: str, words: list[str], row: int) -> None:
    vertices, edges, _ = network
    if section == "vertices":
        position = zip("xy", map(_number, words[2:]), strict=False)
        vertices[int(words[0])].update(position, label=words[min(len(words) - 1, 1)])
    elif section in ("edges", "arcs"):
        has_weight = len(words) > 2 and not words[2].isalpha()
        edges.append((int(words[0]), int(words[1]), {"weight": words[2]} if has_weight else {}))
    elif section in ("edgeslist", "arcslist"):
        edges.extend((int(words[0]), int(word), {}) for word in words[1:])
    elif section == "matrix" and len(words) == len(vertices):
        edges.extend((row, j, {"weight": w}) for j, w in enumerate(words, 1) if float(w))
    else:
        raise ValueError(f"it does not belong under *{section}")


def parse_adjacency_list(text: str) -> ParsedNetwork:
    """Read lines of a vertex and its neighbours. NetworkX's reader cuts a line at a hashtag."""
    rows = [line.split() for line in re.sub(r"(?m)\A(#.*\n)+|(^| )#( .*)?$", "", text).split("\n")]
    edges: list[Any] = [(row[0], neighbour, {}) for row in rows for neighbour in row[1:]]
    return ParsedNetwork({name: {} for row in rows for name in row}, edges, directed=False)


def parse_with_networkx(content: bytes, extension: str) -> ParsedNetwork:
    """Read GraphML or GEXF."""
    import networkx

    if extension == ".gexf":  # what is read here is the same in every version
        content = re.sub(
            rb"http://(www\.)?gexf\.net/1\.3", b"http://www.gexf.net/1.2draft", content
        )
    read = networkx.read_gexf if extension == ".gexf" else networkx.read_graphml
    try:
        network = read(io.BytesIO(content))
    except (networkx.NetworkXError, AttributeError, LookupError, SyntaxError, TypeError) as error:
        raise ValueError(f"it is not valid {extension} ({error}). Export it again.") from error
    node, edge = (network.graph.get(f"{kind}_default", {}) for kind in ("node", "edge"))
    return ParsedNetwork(
        {vertex: node | attributes for vertex, attributes in network.nodes.items()},
        [(source, target, edge | data) for source, target, data in network.edges(data=True)],
        network.is_directed(),
    )


def format_network(graph: Graph, extension: str) -> Iterator[str]:
    """The lines of a GML, GraphML or GEXF file. Vertices without names are labelled from 0."""
    import networkx

    names = graph.names or range(graph.n_vertices)
    network = networkx.Graph()
    network.add_nodes_from(names)
    for name, values in graph.parameters.get("vertex_attributes", {}).items():
        known = {v: value for v, value in zip(names, values, strict=True) if value is not None}
        key = re.sub(r"(?a)\W", "_", name) if extension == ".gml" else name
        networkx.set_node_attributes(network, known, key)
    network.add_weighted_edges_from(
        (names[source], names[target], weight)
        for source, target, weight in zip(*(column.tolist() for column in graph.edges), strict=True)
    )
    return (f"{line}\n" for line in getattr(networkx, f"generate_{extension[1:]}")(network))
