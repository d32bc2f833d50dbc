"""Starting from an earlier graph, and saving one now and then to start from."""

import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from graphfit.core.arrays import Floats, Integers
from graphfit.core.files import PathLike, check_writable
from graphfit.core.graph import Edges, Graph, load_graph

# Saving waits this many times as long as it took, so it costs little, and loses little.
_WAIT_OVER_COST = 20


def starting_edges(earlier: Graph, rows: Integers, n_rows: int) -> Edges | None:
    """The edges of a graph over the first rows, between the points at these `rows` of the input."""
    if not isinstance(earlier, Graph) or earlier.n_vertices > n_rows:
        raise ValueError(
            "start must be a Graph fitted to the same rows, or to the first of them. "
            "Append new rows at the end, or leave it out."
        )
    places = np.full(n_rows, -1, np.int32)
    places[rows] = np.arange(len(rows))
    source, target, weight = earlier.edges
    kept = (places[source] >= 0) & (places[target] >= 0)
    return Edges(places[source[kept]], places[target[kept]], weight[kept]) if kept.any() else None


class Checkpoint:
    """A file that holds the latest graph of a running fit."""

    def __init__(self, path: PathLike) -> None:
        check_writable(path)
        self._path, self._due = Path(path), 0.0

    def load(self, points: Floats) -> Graph | None:
        """The saved graph, if there is one. Any other file is refused, and so left whole."""
        if not self._path.exists():
            return None
        graph = load_graph(self._path)
        if graph.certificate is None or not np.array_equal(graph.points, points):  # type: ignore[arg-type]
            raise ValueError(
                f"The checkpoint {self._path} was not fitted to these points. "
                "Name another file, or delete it."
            )
        return graph

    def save_if_due(self, build: Callable[[], Graph]) -> None:
        """Save the graph that `build` returns, unless the last was saved a moment ago."""
        if (began := time.perf_counter()) >= self._due:
            self.save(build())
            self._due = began + _WAIT_OVER_COST * (time.perf_counter() - began)

    def save(self, graph: Graph) -> None:
        """Replace the file, atomically."""
        graph.save(self._path)
