"""The time of every public function and command, at two sizes ten times apart.

python benchmarks/everything.py [--rows 1000] [--only WORD ...]

The table has 12 columns and 5 classes, of which a tenth are labelled, and no default was tuned on
it. The graph is the one fitted to that table. A command's time includes starting Python.
"""

import argparse
import inspect
import os
import shlex
import subprocess
import sys
import tempfile
import warnings
from contextlib import chdir
from functools import cache, cached_property
from pathlib import Path

import numpy as np
import pandas as pd
from measuring import print_table, timed
from numba.core import event

import graphfit as gf
from graphfit import plotting

GRAPH_FORMATS = ("csv", "mtx", "gml", "graphml", "gexf")
# Each is run as written, with the names of `Inputs` in scope.
CALLS = (
    "gf.fit_graph(X)",
    'gf.fit_graph(X, "hard")',
    'gf.fit_graph(X, "nondegree", lift="sphere")',
    "gf.fit_graph(X, certify=False)",
    "gf.verify(graph)",
    "gf.knn_graph(X)",
    "gf.epsilon_graph(X, radius)",
    "gf.GraphClassifier().fit(X, classes)",
    "classifier.predict_proba(new_rows)",
    "classifier.explain(new_rows[:10])",
    "classifier.rows_to_label(10)",
    'classifier.save("model.npz")',
    'gf.load_model("model.npz")',
    "gf.labeled_folds(classes)",
    "gf.GraphRegressor().fit(X, values)",
    "regressor.predict_interval(new_rows)",
    "gf.GraphImputer().fit_transform(with_gaps)",
    "gf.GraphClustering().fit(X)",
    "gf.GraphClustering(20).fit(X)",
    "gf.GraphClustering(200).fit(X)",
    "gf.GraphEmbedding().fit(X)",
    'gf.GraphEmbedding(method="eigenmap").fit(X)',
    "gf.GraphOutliers().fit(X)",
    "gf.intrinsic_dimension(X)",
    "gf.partition(graph, 8)",
    "gf.communities(graph)",
    "gf.communities(graph, density=0.4)",
    "gf.sparsify(graph, graph.n_edges // 3)",
    "gf.nested_dissection(graph)",
    "gf.fiedler(graph)",
    "gf.laplacian(graph)",
    "gf.incidence(graph)",
    "gf.null_space(graph)",
    "gf.energy(graph, X)",
    "gf.cut_weight(graph, truth)",
    "gf.residuals(graph)",
    "gf.outlier_scores(graph)",
    "gf.check_truss(graph)",
    "gf.rigidity_matrix(X, graph)",
    "gf.sparsest(small_graph)",
    "gf.is_unique(small_graph)",
    "gf.planarize(small_planar_graph)",
    'graph.save("graph.npz")',
    'gf.load_graph("graph.npz")',
    *(f'gf.write_graph(graph, "graph.{suffix}")' for suffix in GRAPH_FORMATS),
    *(f'gf.read_graph("graph.{suffix}")' for suffix in GRAPH_FORMATS),
    'gf.write_graph(unweighted, "metis.graph")',
    'gf.read_graph("metis.graph")',
    "graph.to_edge_index()",
    "graph.to_networkx()",
    "gf.from_networkx(network)",
    "gf.scanpy_neighbors(cells)",
    "plotting.graph_positions(graph)",
    "drawn(plotting.plot_graph, graph, truth)",
    "drawn(plotting.plot_residuals, graph)",
    "drawn(plotting.plot_degrees, graph)",
    "drawn(plotting.plot_spectrum, graph)",
    "drawn(plotting.plot_adjacency, graph)",
    "drawn(plotting.plot_convergence, history)",
    'plotting.save_picture(graph, "graph.html", truth)',
)
COMMANDS = (
    "--help",
    "demo",
    "fit numbers.csv -o fitted.npz",
    "verify fitted.npz",
    "label classes.csv --target kind -o labelled.csv --save-model saved.npz",
    "label classes.xlsx --target kind -o labelled.xlsx",
    "predict numbers.csv --model saved.npz -o predicted.csv",
    "fill gaps.csv -o filled.csv",
    "cluster numbers.csv -o clusters.csv",
    "embed numbers.csv -o map.csv",
    "outliers numbers.csv -o outliers.csv",
    "dimension numbers.csv",
    "partition fitted.npz --parts 8",
    "communities fitted.npz",
    "plot fitted.npz -o graph.png",
)


class Inputs:
    """What the calls take, each made when it is first needed."""

    def __init__(self, n_rows):
        rng = np.random.default_rng(n_rows)
        self.truth = rng.integers(5, size=n_rows)
        hidden = rng.normal(size=(n_rows, 6)) + 1.5 * np.eye(6)[self.truth]
        mixing = np.random.default_rng(0).normal(0, 0.4, (6, 12))
        self.X = np.tanh(hidden @ mixing) + rng.normal(0, 0.05, (n_rows, 12))
        self.new_rows = self.X + rng.normal(0, 0.05, self.X.shape)
        known = np.arange(n_rows) % 10 == 0
        self.classes = np.where(known, self.truth, -1)
        self.values = np.where(known, hidden[:, 0] * hidden[:, 1] + hidden[:, 2], np.nan)
        self.with_gaps = np.where(rng.random(self.X.shape) < 0.05, np.nan, self.X)
        self.radius = 0.7 * (1000 / n_rows) ** (1 / 6)
        self._history = []

    def __getitem__(self, name):
        if not hasattr(type(self), name) and name not in vars(self):
            raise KeyError(name)
        return getattr(self, name)

    @cached_property
    def graph(self):
        return gf.fit_graph(self.X, progress=self._history.append)

    @property
    def history(self):
        return self.graph and self._history

    @cached_property
    def unweighted(self):
        return self.graph.adjacency > 0

    @cached_property
    def small_graph(self):
        return gf.fit_graph(self.X[: len(self.X) // 10])

    @cached_property
    def small_planar_graph(self):
        return gf.fit_graph(self.X[: len(self.X) // 10, :2])

    @cached_property
    def classifier(self):
        return gf.GraphClassifier().fit(self.X, self.classes)

    @cached_property
    def regressor(self):
        return gf.GraphRegressor().fit(self.X, self.values)

    @cached_property
    def network(self):
        return self.graph.to_networkx()

    @cached_property
    def cells(self):
        from anndata import AnnData

        return AnnData(self.X)

    def write_tables(self):
        table = pd.DataFrame(self.X).add_prefix("x").round(5)
        table.to_csv("numbers.csv", index=False)
        table.mask(np.isnan(self.with_gaps)).to_csv("gaps.csv", index=False)
        table["kind"] = np.array([*"abcde", None])[self.classes]
        table.to_csv("classes.csv", index=False)
        table.to_excel("classes.xlsx", index=False)


def drawn(plot, *arguments):
    """Matplotlib does most of its work when the figure is saved."""
    from matplotlib.figure import Figure

    figure = Figure()
    plot(*arguments, ax=figure.subplots())
    figure.savefig("figure.png")


def time_call(call, inputs):
    """Seconds, or the second time's if the first was short or had to import or compile."""
    code = compile(call, call, "eval")
    for name in code.co_names:
        getattr(inputs, name, None)
    n_modules = len(sys.modules)
    with event.install_recorder("numba:compile") as compilations:
        seconds = timed(eval, code, globals(), inputs)[1]
    if compilations.buffer or len(sys.modules) > n_modules or seconds < 1:
        seconds = timed(eval, code, globals(), inputs)[1]
    return seconds


def time_command(command, inputs):
    words = [sys.executable, "-m", "graphfit", *shlex.split(command)]
    finished, seconds = timed(subprocess.run, words, capture_output=True, text=True)
    if finished.returncode:
        raise RuntimeError(f"graphfit {command} failed: {finished.stderr}")
    return seconds


def not_timed():
    """The public functions, estimators and commands that the lists above leave out."""
    from typer.main import get_command

    from graphfit.cli.app import app

    public = [(module, name) for module in (gf, plotting) for name in module.__all__]
    wanted = [
        name
        for module, name in public
        if inspect.isfunction(getattr(module, name, None))
        or hasattr(getattr(module, name, None), "fit")
    ]
    names = {name for call in CALLS for name in compile(call, call, "eval").co_names}
    names |= {command.split()[0] for command in COMMANDS}
    return sorted({*wanted, *get_command(app).commands} - names)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1000, help="the smaller size")
    parser.add_argument(
        "--only",
        nargs="+",
        default=[""],
        help="the lines that hold one of these words; some read the files that earlier ones write",
    )
    arguments = parser.parse_args()
    sizes = (arguments.rows, 10 * arguments.rows)
    warnings.simplefilter("ignore")
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["GRAPHFIT_CACHE"] = scratch

        @cache
        def inputs(size):
            made = Inputs(size)
            made.write_tables()
            return made

        for title, lines, measure in (
            ("Call", CALLS, time_call),
            ("Command", COMMANDS, time_command),
        ):
            rows = []
            for line in lines:
                if any(word in line for word in arguments.only):
                    times = []
                    for size in sizes:
                        (folder := Path(scratch, str(size))).mkdir(exist_ok=True)
                        with chdir(folder):
                            times.append(measure(line, inputs(size)))
                    rows.append([f"`{line}`", *times, f"{times[1] / times[0]:.1f}"])
                    print(line, *np.round(times, 3), file=sys.stderr)
            print_table([title, *(f"{size:,} rows, s" for size in sizes), "Ratio"], rows, digits=3)
    if missing := not_timed():
        sys.exit(f"Not timed: {', '.join(missing)}")


if __name__ == "__main__":
    main()
