"""Charts about a graph and its fit, drawn with Matplotlib."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from graphfit.core.adjacency import as_graph
from graphfit.core.checks import check_count
from graphfit.fitting.progress import Progress
from graphfit.linalg.eigenpairs import smallest_eigenpairs
from graphfit.linalg.laplacians import LaplacianKind
from graphfit.plotting.drawings import axes_or_new
from graphfit.plotting.styles import BLUE, INK

_MOST_BARS = 60
_MOST_PIXELS = 400


def plot_degrees(A: Any, *, weighted: bool = False, ax: Axes | None = None) -> Axes:
    """Draw the histogram of the distinct rows' numbers of neighbours, or weighted degrees."""
    graph = as_graph(A)
    adjacency = graph.adjacency[graph.distinct][:, graph.distinct]
    degrees = adjacency.sum(axis=1) if weighted else np.diff(adjacency.indptr)
    ax = axes_or_new(ax)
    if weighted:
        ax.hist(degrees, np.linspace(0, 1.05 * degrees.max() or 1, _MOST_BARS).tolist(), color=BLUE)
    else:
        step = 1 + np.ptp(degrees) // _MOST_BARS
        bins = np.arange(degrees.min(), degrees.max() + step + 1, step) - 0.5
        ax.hist(degrees, bins.tolist(), color=BLUE, rwidth=0.9)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.axvline(degrees.mean(), color=INK, linestyle="--", label=f"mean {degrees.mean():.3g}")
    ax.set(xlabel="weighted degree" if weighted else "neighbours", ylabel="vertices")
    ax.legend(frameon=False)
    return ax


def plot_spectrum(
    A: Any, count: int = 20, *, kind: LaplacianKind = "normalized", ax: Axes | None = None
) -> Axes:
    """Draw the `count` smallest eigenvalues of a Laplacian. A jump after k suggests k clusters.

    A Graph's `affinity` is used, as in clustering. Pass its `adjacency` for the optimal weights.
    """
    graph = as_graph(A)
    affinity = graph.affinity[graph.distinct][:, graph.distinct]
    count = min(check_count("count", count), affinity.shape[0])
    values = smallest_eigenpairs(affinity, count, kind, tol=1e-3).values
    ax = axes_or_new(ax)
    ax.plot(np.arange(1, count + 1), values, "o", color=BLUE)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="rank", ylabel=f"eigenvalue of the {kind} Laplacian")
    return ax


def plot_convergence(history: Sequence[Progress], *, ax: Axes | None = None) -> Axes:
    """Draw the proven gap against sweeps.

    Parameters
    ----------
    history : sequence of Progress
        The records of a fit, collected with ``fit_graph(X, progress=history.append)``.
    ax : matplotlib.axes.Axes, optional
    """
    if not history:
        raise ValueError(
            "There is no progress to draw. Collect it with fit_graph(X, progress=history.append)."
        )
    gaps = np.maximum([record.gap for record in history], np.finfo(np.float64).eps)
    ax = axes_or_new(ax)
    ax.step([record.sweeps for record in history], gaps, ".-", where="post", color=BLUE)
    ax.set(xlabel="sweeps", ylabel="proven gap, 1 - lower bound / objective", yscale="log")
    ax.grid(alpha=0.3)
    return ax


def plot_adjacency(A: Any, order: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw where the adjacency matrix has edges.

    Above 400 vertices a pixel covers several, and is darker the more edges it holds.

    Parameters
    ----------
    A : Graph, sparse matrix, array or NetworkX graph
    order : array-like of shape (n_vertices,), optional
        Draws ``A[order][:, order]``. Pass ``communities(A).order`` or ``numpy.argsort(labels)``.
    ax : matplotlib.axes.Axes, optional
    """
    graph = as_graph(A)
    n = graph.n_vertices
    order = np.arange(n) if order is None else np.asarray(order)
    if not np.array_equal(np.sort(order), np.arange(n)):
        raise ValueError(f"order must list each of the {n} vertices once, as numpy.argsort does.")
    step = -(-n // _MOST_PIXELS)
    side = -(-n // step)
    pixels = np.argsort(order) // step
    source, target, _ = graph.edges
    counts = np.bincount(pixels[source] * side + pixels[target], minlength=side**2)
    counts = counts.reshape(side, side) + counts.reshape(side, side).T
    shades = np.where(counts > 0, 0.4 + 0.6 * np.log1p(counts) / np.log1p(counts.max() or 1), 0)
    end = side * step - 0.5
    ax = axes_or_new(ax)
    ax.imshow(shades, cmap="Blues", vmin=0, vmax=1, extent=(-0.5, end, end, -0.5))
    return ax
