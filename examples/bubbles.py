"""Level sets grow from six centres of a 15 x 15 grid, after Yousef Saad's lecture.

python examples/bubbles.py [OUTPUT_FOLDER]
"""

import sys
from pathlib import Path

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

from graphfit import cut_weight, plotting
from graphfit.core.adjacency import check_adjacency
from graphfit.partitioning.bubbles import grow_bubbles

folder = Path(sys.argv[1] if len(sys.argv) > 1 else ".")
folder.mkdir(parents=True, exist_ok=True)

grid = nx.grid_2d_graph(15, 15)
points = np.array(grid.nodes)
*_, (centres, labels, levels) = grow_bubbles(check_adjacency(grid), np.ones(len(grid)), 6)
print(f"Sizes {np.bincount(labels)} and cut {cut_weight(grid, labels):g}, before any balancing")

figure = Figure(figsize=(12, 8.4), layout="constrained")
for ax, level in zip(figure.subplots(2, 3).flat, (0, 1, 2, 3, 4, levels.max()), strict=True):
    reached = levels <= level
    plotting.plot_graph(grid, positions=points, ax=ax).set_title(f"Level {level:g}")
    ax.scatter(*points.T, s=30, color="lightgray", zorder=2)
    ax.scatter(*points[reached].T, s=110, c=[f"C{part}" for part in labels[reached]], zorder=3)
    ax.scatter(*points[centres].T, s=110, facecolor="none", edgecolor="black", lw=2, zorder=4)
figure.savefig(folder / "bubbles.png", dpi=100)
print(f"Wrote {folder / 'bubbles.png'}")
