"""Draw a fitted graph beside a k-NN graph of the same points, as in the README.

python examples/fitted_and_knn.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

from matplotlib.figure import Figure
from sklearn.datasets import make_moons

import graphfit as gf
from graphfit import plotting

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

X, _ = make_moons(160, noise=0.11, random_state=0)
graphs = {"Fitted graph": gf.fit_graph(X), "10 nearest neighbours": gf.knn_graph(X, 10)}

figure = Figure(figsize=(11, 3.8), layout="constrained")
for ax, (name, graph) in zip(figure.subplots(1, 2), graphs.items(), strict=True):
    plotting.plot_graph(graph, positions=X, ax=ax).set_title(f"{name}: {graph.n_edges} edges")
figure.savefig(folder / "fitted_and_knn.png", dpi=90)
print(f"Wrote {folder / 'fitted_and_knn.png'}")
