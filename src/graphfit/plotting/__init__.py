"""Pictures of graphs: Matplotlib functions that take an `ax`, and picture files."""

from importlib.util import find_spec

if not (find_spec("matplotlib") and find_spec("bokeh")):
    raise ImportError(
        'Pictures need the "plot" extra. Run: pip install matplotlib bokeh '
        '(or, in a clone of graphfit: pip install ".[plot]").'
    )

from graphfit.plotting.charts import plot_adjacency, plot_convergence, plot_degrees, plot_spectrum
from graphfit.plotting.drawings import plot_graph, plot_residuals
from graphfit.plotting.files import save_picture
from graphfit.plotting.layouts import graph_positions

__all__ = [
    "graph_positions",
    "plot_adjacency",
    "plot_convergence",
    "plot_degrees",
    "plot_graph",
    "plot_residuals",
    "plot_spectrum",
    "save_picture",
]
