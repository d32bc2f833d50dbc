"""Find outliers by their residuals, and check a fitted graph as a truss.

python examples/structure.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import graphfit as gf
from graphfit import plotting

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

X = np.vstack([np.random.default_rng(0).random((150, 2)), [[1.4, 0.3], [0.2, 1.3], [-0.3, -0.2]]])
graph = gf.fit_graph(X)
scores = gf.outlier_scores(graph)
print("Rows that score highest as outliers:", np.argsort(-scores)[:3])
print("Bars and struts hold in the fitted graph:", bool(gf.check_truss(graph)))
print("Bars and struts hold in the 5-NN graph:", bool(gf.check_truss(gf.knn_graph(X, 5))))
print("The optimum is unique:", bool(gf.is_unique(graph)))

n, d = X.shape
rank = np.linalg.matrix_rank(gf.rigidity_matrix(graph).toarray())
print(f"The rigidity matrix has rank {rank}, and a rigid truss has {n * d - d * (d + 1) // 2}")
print(f"{gf.sparsest(graph).n_edges} edges, of at most {n * (d + 1) - d * (d + 1) // 2}")

figure = Figure(figsize=(11, 5), layout="constrained")
left, right = figure.subplots(1, 2)
plotting.plot_residuals(graph, ax=left).set_title("From each point to its neighbours' mean")
plotting.plot_graph(graph, scores, ax=right).set_title("Outlier score")
figure.savefig(folder / "structure.png", dpi=150)
print(f"Wrote {folder / 'structure.png'}")
