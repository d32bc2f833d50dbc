"""Four graphs of a 10 x 10 grid, after figures 3 and 4 of Cameron Musco's report.

python examples/grids.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import graphfit as gf
from graphfit import plotting

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

X = np.mgrid[1:11, 1:11].reshape(2, -1).T
graphs = {
    "Hard": gf.fit_graph(X, "hard"),
    "Soft": gf.fit_graph(X, "soft"),
    # With no lift, a point is rebuilt from others in the same direction from the origin.
    "Non-degree, raw points": gf.fit_graph(X, "nondegree"),
    "Non-degree, Gaussian": gf.fit_graph(X, "nondegree", lift="gaussian", sigma=1),
}

figure = Figure(figsize=(9, 9.4), layout="constrained")
for ax, (name, graph) in zip(figure.subplots(2, 2).flat, graphs.items(), strict=True):
    print(f"{name}: {graph}")
    plotting.plot_graph(graph, positions=X, ax=ax).set_title(f"{name}: {graph.n_edges} edges")
figure.savefig(folder / "grids.png", dpi=120)
print(f"Wrote {folder / 'grids.png'}")
