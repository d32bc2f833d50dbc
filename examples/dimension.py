"""Estimate the dimension of a few shapes, and redraw Figure 8 of Musco's report.

python examples/dimension.py [OUTPUT_FOLDER]
"""

import sys
import warnings
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits, make_swiss_roll

import graphfit as gf

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)
rng = np.random.default_rng(0)

tables = {
    "Swiss roll": make_swiss_roll(1000, random_state=0)[0],
    "8 factors in 40 columns": rng.normal(size=(1000, 8)) @ rng.normal(size=(8, 40)),
    "handwritten digits": load_digits().data,
}
for name, X in tables.items():
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # printed below
        found = gf.intrinsic_dimension(X)
    low, high = found.interval
    print(f"{name}: {found.dimension:.1f} dimensions ({low:.1f} to {high:.1f})")
    if found.caution:
        print(f"  That may be {found.caution}.")


def degree(samples):
    return np.mean([gf.fit_graph(X).average_degree for X in samples])


# Five tables of 100 points on a 5-dimensional plane in 25 columns, pushed off it by noise.
planes = rng.random((5, 100, 5)) @ rng.random((5, 5, 25))
noise = rng.random(planes.shape)
sizes = np.linspace(0, 2, 21)
degrees = [degree(planes + size * noise) for size in sizes]
unstructured = degree(noise)
print(f"Degree on the plane {degrees[0]:.1f}, at noise 2 {degrees[-1]:.1f}", end=", ")
print(f"of random points {unstructured:.1f}")

figure = Figure(figsize=(6.5, 4.2), layout="constrained")
ax = figure.subplots()
ax.axhline(unstructured, color="tab:red", label="random points in 25 columns")
ax.plot(sizes, degrees, "o-", label="the plane with noise")
ax.axhline(degrees[0], color="goldenrod", label="the 5-dimensional plane")
ax.set(xlabel="Noise: each cell gains between 0 and this", ylabel="Average degree of soft graph")
ax.legend(loc=(0.52, 0.1))
figure.savefig(folder / "dimension.png", dpi=150)
print(f"Wrote {folder / 'dimension.png'}")
