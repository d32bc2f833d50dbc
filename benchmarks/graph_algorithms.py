"""`fiedler`, `nested_dissection` and `communities` against their peers and known answers.

python benchmarks/graph_algorithms.py DATA [--only fiedler grids fill communities]
"""

import argparse
import math
from contextlib import nullcontext
from pathlib import Path

import networkx as nx
import numpy as np
import pymetis
from measuring import peak_gigabytes, print_table, timed
from partitioning import load_graph, pymetis_graph, without_metis
from scipy import sparse
from scipy.sparse.linalg import splu

import graphfit as gf

MESHES = ("3elt", "4elt", "airfoil1", "crack", "data", "delaunay_n15")


def grid(side):
    path = sparse.diags_array([np.ones(side - 1)] * 2, offsets=[1, -1])
    return sparse.kronsum(path, path, format="csr")


def fiedler(folder):
    rows = []
    for name in ("3elt", "4elt"):
        graph = load_graph(folder, name)
        (value, _), ours = timed(gf.fiedler, graph)
        expected, theirs = timed(nx.algebraic_connectivity, nx.Graph(graph.adjacency), seed=0)
        times = (f"{ours:.2f}", f"{theirs:.1f}", f"{theirs / ours:.0f}")
        rows.append([name, *times, f"{abs(value / expected - 1):.0e}"])
    print_table(["Graph", "graphfit, s", "NetworkX, s", "Speed-up", "Relative difference"], rows)


def grids(folder):
    rows, times = [], []
    for side in (316, 1000):
        (value, _), seconds = timed(gf.fiedler, grid(side))
        times.append(seconds)
        error = abs(value / (2 * math.sin(math.pi / (2 * side))) ** 2 - 1)
        peak = peak_gigabytes()
        ratio = seconds / times[0]
        rows.append(
            [f"{side**2:,}", f"{seconds:.2f}", f"{ratio:.1f}", f"{peak:.2f}", f"{error:.0e}"]
        )
    print_table(["Grid vertices", "Seconds", "Ratio", "Peak GB", "Relative error"], rows)


def factor_entries(graph, order):
    """The nonzeros of the Cholesky factor of ``L + I``, in the given order."""
    matrix = (graph.laplacian + sparse.eye_array(graph.n_vertices))[order][:, order]
    options = {"SymmetricMode": True}
    return splu(matrix.tocsc(), "NATURAL", diag_pivot_thresh=0, relax=1, options=options).L.nnz


def fill(folder):
    rows = []
    for name in MESHES:
        graph = load_graph(folder, name)
        theirs = factor_entries(graph, np.array(pymetis.nested_dissection(pymetis_graph(graph))[0]))
        rows.append([name, f"{theirs:,}"])
        for context in (nullcontext, without_metis):
            with context():
                order, seconds = timed(gf.nested_dissection, graph, repeats=2)
            rows[-1] += [f"{factor_entries(graph, order) / theirs:.3f}", f"{seconds:.2f}"]
    headings = ["Mesh", "METIS's default", "With METIS", "Seconds", "Without METIS", "Seconds"]
    print_table(headings, rows)


def communities(folder):
    graph = load_graph(folder, "polblogs")
    leanings = np.loadtxt(folder / "graphs" / "polblogs.labels", dtype=str)
    result = gf.communities(graph, density=0.4, propagate=True)
    rows = []
    for label, size in enumerate(result.sizes):
        members = result.labels == label
        names, counts = np.unique(leanings[members & result.core], return_counts=True)
        leaning, purity = names[counts.argmax()], counts.max() / counts.sum()
        right = (leanings[members] == leaning).sum()
        rows.append([label, leaning, counts.sum(), f"{purity:.1%}", size, right])
    print_table(["Community", "Leaning", "Core", "Purity", "After propagation", "Right"], rows)
    largest = np.bincount(graph.components).max()
    shares = (sum(row[-1] for row in some) / largest for some in (rows, rows[:2]))
    print("Of the largest component, right: {:.1%}; in the two main ones: {:.1%}\n".format(*shares))


def main():
    sections = {section.__name__: section for section in (grids, fiedler, fill, communities)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds graphs/")
    parser.add_argument("--only", nargs="+", default=sections, choices=sections)
    arguments = parser.parse_args()
    gf.fiedler(grid(30))  # compile outside the timings
    for name in arguments.only:
        sections[name](arguments.data)


if __name__ == "__main__":
    main()
