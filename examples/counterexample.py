"""Redraw the eight points of Christopher and Cameron Musco, which have many optimal graphs.

python examples/counterexample.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import graphfit as gf

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

inner = np.array([[0, 1], [1, 0], [0, -1], [-1, 0]])
cross = np.vstack([3 * inner, inner])
perturbed = cross + np.random.default_rng(0).normal(0, 0.15, cross.shape)


def draw(ax, graph, title):
    for i, j, weight in zip(*graph.edges, strict=True):
        if weight >= 0.005:  # less would print as 0.00
            start, stop = graph.points[[i, j]]
            ax.plot(*zip(start, stop, strict=True), color="gray", linewidth=0.5 + 2 * weight)
            label = {"ha": "center", "va": "center", "size": 7, "backgroundcolor": "white"}
            ax.text(*(0.65 * start + 0.35 * stop), f"{weight:.2f}", **label)
    ax.scatter(*graph.points.T, s=170, color="tab:blue", zorder=3)
    for name, point in zip("ABCDabcd", graph.points, strict=True):
        ax.text(*point, name, color="white", ha="center", va="center", zorder=4)
    ax.set(title=f"{title}\nobjective {graph.certificate.objective:.6f}", aspect="equal")
    ax.set_axis_off()


figure = Figure(figsize=(13, 9.5), layout="constrained")
figure.get_layout_engine().set(h_pad=0.2)
rows = figure.subplots(2, 3)
for axes, name, X in zip(rows, ("Symmetric", "Perturbed"), (cross, perturbed), strict=True):
    graph = gf.fit_graph(X, "hard", tol=1e-9)
    answer = gf.is_unique(graph)
    print(f"{name}: objective {graph.certificate.objective:.6f}, unique: {bool(answer)}")
    draw(axes[0], graph, f"{name}: fit_graph")
    draw(axes[1], answer.witness, "is_unique's witness")
    draw(axes[2], gf.planarize(graph), "planarize")
figure.savefig(folder / "counterexample.png", dpi=120)
print(f"Wrote {folder / 'counterexample.png'}")
