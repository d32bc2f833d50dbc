"""A network's adjacency before and after blocking, as Yousef Saad's lecture shows for polblogs.

python examples/polblogs.py GRAPH_FILE [OUTPUT_FOLDER]

The blogs are L. Adamic and N. Glance's (2005): polblogs.gml, in Mark Newman's collection of
network data. Any other graph file works too.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle

import graphfit as gf
from graphfit import plotting

if len(sys.argv) < 2:
    sys.exit(__doc__)
folder = Path(sys.argv[2] if len(sys.argv) > 2 else ".")
folder.mkdir(parents=True, exist_ok=True)

graph = gf.read_graph(sys.argv[1])
groups = gf.communities(graph, density=0.4)
print(f"{graph.n_vertices} vertices, with cores of sizes {groups.sizes}")

figure = Figure(figsize=(11, 5.7), layout="constrained")
before, after = figure.subplots(1, 2)
plotting.plot_adjacency(graph, ax=before).set_title("As given")
plotting.plot_adjacency(graph, groups.order, ax=after).set_title("Blocked, with the cores boxed")
for core, size in enumerate(groups.sizes):
    corner = np.argmax(groups.labels[groups.order] == core) - 0.5
    after.add_patch(Rectangle((corner, corner), size, size, fill=False, color="tab:red"))
figure.savefig(folder / "polblogs.png", dpi=130)
print(f"Wrote {folder / 'polblogs.png'}")
