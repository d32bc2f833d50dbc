"""A higher plane lift pulls iris's degrees to 1, after section 2.2.2 of Cameron Musco's report.

python examples/lift_height.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_iris

import graphfit as gf

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

X = np.unique(load_iris().data, axis=0)  # a copy's tie would add 1 to a degree
heights = np.linspace(0.25, 5, 20)
degrees = np.array([gf.fit_graph(X, "nondegree", lift="plane", radius=h).degrees for h in heights])
spreads = {
    "largest degree / smallest degree": degrees.max(axis=1) / degrees.min(axis=1),
    "variance of the degrees": degrees.var(axis=1),
}

figure = Figure(figsize=(10, 4), layout="constrained")
for ax, (name, spread) in zip(figure.subplots(1, 2), spreads.items(), strict=True):
    print(f"{name}: {spread[0]:.3g} at height {heights[0]:g}, {spread[-1]:.3g} at {heights[-1]:g}")
    ax.plot(heights, spread, "o-")
    ax.set(xlabel="height of the plane (cm)", ylabel=name)
    ax.grid(alpha=0.3)
ax.set_yscale("log")
figure.savefig(folder / "lift_height.png", dpi=120)
print(f"Wrote {folder / 'lift_height.png'}")
