"""The METIS graph format: a header, then a line of neighbours for each vertex."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import sparse

from graphfit.core.arrays import Booleans, Floats, Integers
from graphfit.core.graph import Graph
from graphfit.io.listed_edges import ListedEdges, check_vertex_count

_HEADER = re.compile(r"\s*(\d+)\s+(\d+)(?:\s+0*([01]{1,3})(?:\s+(\d{1,4}))?)?\s*")


class _Header(NamedTuple):
    line: int
    n_vertices: int
    n_edges: int
    n_sizes: int
    n_weights: int
    has_edge_weights: bool


def parse_metis(text: str) -> ListedEdges:
    """Read any format code. A blank line is an isolated vertex, and ``%`` starts a comment."""
    header, numbers, lines = _split_lines(text)
    counts = np.array([len(line.split()) for line in lines], dtype=np.int64)
    cells = _parse_numbers(lines, numbers)
    vertex = np.repeat(np.arange(len(lines)), counts)

    def refuse(bad: Booleans, vertices: Integers, problem: str) -> None:
        if bad.any():
            raise ValueError(f"line {numbers[vertices[np.argmax(bad)]]} {problem}")

    n_leading, stride = header.n_sizes + header.n_weights, 1 + header.has_edge_weights
    refuse(
        (counts < n_leading) | ((counts - n_leading) % stride != 0),
        np.arange(len(lines)),
        f"lacks a weight that the format code on line {header.line} promises. Mend one of them.",
    )
    refuse(~(np.isfinite(cells) & (cells >= 0)), vertex, "has a negative or non-finite number.")
    position = np.arange(len(cells)) - (np.cumsum(counts) - counts)[vertex]
    listed = cells[position >= n_leading]
    source, neighbour = vertex[position >= n_leading][::stride], listed[::stride]
    refuse(
        (neighbour < 1) | (neighbour > header.n_vertices) | (neighbour % 1 != 0),
        source,
        f"lists a vertex outside 1 to {header.n_vertices}. METIS numbers vertices from 1, and "
        "weights need a format code in the header.",
    )
    weight = listed[1::2] if header.has_edge_weights else None
    edges = ListedEdges(header.n_vertices, source, neighbour.astype(int) - 1, weight, directed=True)
    _check_edge_count(edges, header, numbers)
    leading = cells[position < n_leading].reshape(len(lines), n_leading)
    edges.parameters["numbered_from"] = 1
    if header.n_sizes:
        edges.parameters["vertex_sizes"] = leading[:, 0].tolist()
    if header.n_weights:
        weights = leading[:, header.n_sizes :]
        edges.parameters["vertex_weights"] = (
            weights[:, 0] if header.n_weights == 1 else weights
        ).tolist()
    return edges


def _split_lines(text: str) -> tuple[_Header, list[int], list[str]]:
    """The header, and the number and the text of each vertex's line."""
    rows = [
        (number, line.partition("%")[0])
        for number, line in enumerate(text.removesuffix("\n").split("\n"), start=1)
        if not line.lstrip().startswith("%")
    ]
    filled = [index for index, (_, line) in enumerate(rows) if line.strip()]
    if not filled:
        raise ValueError("it has no header. A METIS file starts with 'vertices edges'.")
    header = _parse_header(*rows[filled[0]])
    n, first = header.n_vertices, filled[0] + 1
    if filled[-1] >= first + n:
        raise ValueError(
            f"line {header.line} promises {n} vertices, but line {rows[filled[-1]][0]} is vertex "
            f"{filled[-1] - filled[0]}. A blank line counts as an isolated vertex, so remove stray "
            "ones or mend the header."
        )
    rows = rows[first : first + n]
    # Editors strip the blank lines of trailing isolated vertices, but those carry no weights.
    if len(rows) < n and header.n_sizes + header.n_weights:
        raise ValueError(_ends_early(header, len(rows)))
    return header, [number for number, _ in rows], [line for _, line in rows]


def _parse_header(number: int, line: str) -> _Header:
    match = _HEADER.fullmatch(line)
    if match is None:
        raise ValueError(
            f"line {number} should be 'vertices edges [format [weights]]', not "
            f"{line.strip()[:60]!r}. Start a comment with %, or name an edge list .edges."
        )
    check_vertex_count(int(match[1]))
    sizes, weights, edge_weights = map(int, (match[3] or "").zfill(3))
    n_weights = max(int(match[4] or 1), 1) if weights else 0
    return _Header(number, int(match[1]), int(match[2]), sizes, n_weights, bool(edge_weights))


def _ends_early(header: _Header, n_lines: int) -> str:
    return (
        f"line {header.line} promises {header.n_vertices} vertices and {header.n_edges} edges, but "
        f"the file ends after vertex {n_lines}. Copy it again, or restore its blank lines."
    )


def _parse_numbers(lines: list[str], numbers: list[int]) -> Floats:
    rows = iter(lines)
    try:
        return np.fromiter(map(float, chain.from_iterable(map(str.split, rows))), np.float64)
    except ValueError as error:
        number = numbers[len(lines) - len(list(rows)) - 1]
        raise ValueError(f"line {number} should hold numbers only ({error}).") from error


def _check_edge_count(edges: ListedEdges, header: _Header, numbers: list[int]) -> None:
    proper = edges.source != edges.target
    ends = (edges.source[proper], edges.target[proper])
    arcs = sparse.csr_array((np.ones(proper.sum(), bool), ends), shape=(edges.n_vertices,) * 2)
    lister, listed = (arcs > arcs.T).nonzero()
    n_edges = (arcs.nnz + len(lister)) // 2
    if len(lister):  # a directed file may count its arcs
        accepted = [n_edges, arcs.nnz] if len(numbers) == header.n_vertices else []
    else:  # writers differ on whether loops and repeats count
        accepted = [n_edges, len(proper) / 2, proper.sum() / 2 + (~proper).sum()]
    if header.n_edges in accepted:
        return
    if len(numbers) < header.n_vertices and len(lister):
        raise ValueError(_ends_early(header, len(numbers)))
    problem = f"line {header.line} promises {header.n_edges} edges, but the file has {n_edges}."
    if len(lister):
        raise ValueError(
            f"{problem} On line {numbers[lister[0]]}, vertex {lister[0] + 1} lists "
            f"{listed[0] + 1}, which does not list it back. Mend those lines."
        )
    raise ValueError(f"{problem} Mend the header, counting each edge once.")


def format_metis(graph: Graph) -> Iterator[str]:
    """The lines of the file, with the vertex sizes and weights that the graph was read with."""
    adjacency, n = graph.adjacency, graph.n_vertices
    sizes, weights = (
        np.reshape(graph.parameters.get(name, []), (n, -1))
        for name in ("vertex_sizes", "vertex_weights")
    )
    leading = _as_whole_numbers(np.hstack([sizes, weights])).tolist()
    weighted = bool((adjacency.data != 1).any())
    code = f"{sizes.size > 0:d}{weights.size > 0:d}{weighted:d}"
    optional = f" {code} {weights.shape[1]}" if weights.shape[1] > 1 else f" {code}"
    yield f"{n} {graph.n_edges}{optional.removesuffix(' 000')}\n"
    cells = np.column_stack([adjacency.indices + 1, _as_whole_numbers(adjacency.data)])
    for v in range(n):
        listed = cells[adjacency.indptr[v] : adjacency.indptr[v + 1], : 1 + weighted]
        yield " ".join(map(str, leading[v] + listed.ravel().tolist())) + "\n"


def _as_whole_numbers(weights: Floats) -> Integers:
    bad = (weights % 1 != 0) | (weights > 2**53)
    if bad.any():
        raise ValueError(
            f"The METIS format holds whole weights up to 2**53, not {weights[bad][0]:g}. "
            "Write .mtx or .npz, or scale and round the weights first."
        )
    return weights.astype(np.int64)
