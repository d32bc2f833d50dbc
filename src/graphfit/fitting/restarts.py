"""Starting from an earlier graph, and saving one now and then to start from."""

import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphfit.core.arrays import Integers
from graphfit.core.certificate import Certificate
from graphfit.core.files import PathLike, check_writable
from graphfit.core.graph import Edges, Graph, load_graph
from graphfit.core.wording import option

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
    """A file that holds the best graph and the best bound of all the runs of one fit."""

    def __init__(self, path: PathLike) -> None:
        check_writable(path)
        self._path, self._due = Path(path), 0.0
        self._best: Graph | None = None

    def load(self, blank: Graph) -> Graph | None:
        """The saved graph, if there is one. It must solve the same problem as the `blank` graph.

        Any other file is refused, and so left whole.
        """
        if not self._path.exists():
            return None
        saved = load_graph(self._path)
        settings = [
            {"model": graph.model, **graph.parameters, "tol": None} for graph in (saved, blank)
        ]
        fault = None
        if saved.certificate is None or not np.array_equal(saved.points, blank.points):  # type: ignore[arg-type]
            fault = "was not fitted to these points"
        elif name := next(
            (k for k in settings[0] | settings[1] if settings[0].get(k) != settings[1].get(k)), None
        ):
            fault = f"was fitted with {option(name, str(settings[0].get(name)))}"
        elif not np.array_equal(saved.representatives, blank.representatives):
            fault = "has other rows merged"
        if fault:
            raise ValueError(
                f"The checkpoint {self._path} {fault}. Name another file, or delete it. "
                f"To begin from its weights, give it as {option('start')}."
            )
        self._best = saved
        return saved

    def save_if_due(self, build: Callable[[], Graph]) -> None:
        """Save the graph that `build` returns, unless the last was saved a moment ago."""
        if (began := time.perf_counter()) >= self._due:
            self.save(build())
            self._due = began + _WAIT_OVER_COST * (time.perf_counter() - began)

    def save(self, graph: Graph) -> Graph:
        """Replace the file, atomically, by the best of it and `graph`. Return what it now holds."""
        self._best = graph if self._best is None else _best_of(self._best, graph)
        self._best.save(self._path)
        return self._best


def _best_of(earlier: Graph, later: Graph) -> Graph:
    """The better weights with the better bound. A bound with no witness is dropped."""
    old, new = earlier.certificate, later.certificate
    assert old is not None
    assert new is not None
    bound, witness = new.lower_bound, later.witness
    if earlier.witness is not None and old.lower_bound > bound:
        bound, witness = old.lower_bound, earlier.witness
    best, adjacency = (
        (old, earlier.adjacency) if old.objective < new.objective else (new, later.adjacency)
    )
    gap = 1 - bound / best.objective if bound else best.gap if not best.lower_bound else 1.0
    certificate = Certificate(best.objective, bound, gap, new.status)
    return replace(later, adjacency=adjacency, certificate=certificate, witness=witness)
