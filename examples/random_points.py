"""Each model's graph of 50 random planar points, after figure 5 of Cameron Musco's report.

python examples/random_points.py [OUTPUT_FOLDER]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import graphfit as gf
from graphfit import plotting

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

X = np.random.default_rng(0).random((50, 2))
warnings.filterwarnings("ignore", "The optimum is 0")  # "centered-sphere" is here to show that
graphs = {
    "Hard": gf.fit_graph(X, "hard"),
    "Soft": gf.fit_graph(X, "soft"),
    "Non-degree, raw points": gf.fit_graph(X, "nondegree"),
    # Points that surround the origin can be rebuilt exactly, so "centered-sphere" comes out dense.
    **{
        f"Non-degree, {lift}": gf.fit_graph(X, "nondegree", lift=lift)
        for lift in ("plane", "sphere", "centered-sphere", "gaussian")
    },
    "5 nearest neighbours": gf.knn_graph(X, 5),
}

figure = Figure(figsize=(16, 8.6), layout="constrained")
for ax, (name, graph) in zip(figure.subplots(2, 4).flat, graphs.items(), strict=True):
    print(f"{name}: {graph}")
    plotting.plot_graph(graph, positions=X, ax=ax).set_title(f"{name}: {graph.n_edges} edges")
figure.savefig(folder / "random_points.png", dpi=100)
print(f"Wrote {folder / 'random_points.png'}")
