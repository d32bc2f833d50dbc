"""graphfit's LOBPCG beside SciPy's, with the same preconditioner and block width.

python benchmarks/eigensolver.py DATA

SciPy's tolerance is absolute, so it is given the true eigenvalue to scale it by, and its time is
for the loosest tolerance that gets the values right.
"""

import argparse
import warnings
from pathlib import Path

import numpy as np
from graph_algorithms import grid
from measuring import print_table, timed
from partitioning import load_graph
from scipy import sparse
from scipy.sparse.linalg import lobpcg

import graphfit as gf
from graphfit.core.adjacency import check_adjacency
from graphfit.linalg.eigenpairs import smallest_eigenpairs
from graphfit.linalg.elimination import ApproximateInverse

WANTED_ERROR = 1e-8


def scipy_values(adjacency, count, tol):
    n, inverse = adjacency.shape[0], ApproximateInverse(adjacency)

    def precondition(block):
        block = np.ascontiguousarray(block - block.mean(axis=0))
        block[:] = np.column_stack([inverse.solve(column) for column in block.T])
        return block

    start = np.random.default_rng(0).standard_normal((n, count + max(1, count // 5)))
    options = {"M": precondition, "Y": np.ones((n, 1)), "maxiter": 200, "largest": False}
    with warnings.catch_warnings(action="ignore"):
        values = lobpcg(gf.laplacian(adjacency), start, tol=tol, **options)[0]
    return np.sort(values)[:count]


def graphs(folder):
    rng = np.random.default_rng(0)
    yield "4elt", load_graph(folder, "4elt").adjacency
    yield "200 x 200 grid", grid(200)
    yield "fitted to 10,000 x 8", gf.fit_graph(rng.normal(size=(10_000, 8))).affinity
    blobs = rng.normal(size=(5000, 10)) + np.repeat(rng.normal(0, 8, (10, 10)), 500, axis=0)
    yield "fitted to 10 far groups", gf.fit_graph(blobs).affinity
    halves = sparse.block_diag([grid(50)] * 2, "lil")
    halves[0, 2500] = halves[2500, 0] = 1e-12
    yield "two grids, joined by 1e-12", halves


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds graphs/")
    rows = []
    smallest_eigenpairs(check_adjacency(grid(30)), 2), scipy_values(check_adjacency(grid(30)), 2, 1)
    for name, adjacency in graphs(parser.parse_args().data):
        adjacency = check_adjacency(adjacency)
        for count in (1, 20):
            truth = smallest_eigenpairs(adjacency, count + 1, tol=1e-8).values[1:]
            ours, seconds = timed(smallest_eigenpairs, adjacency, count + 1)
            rows.append([name, count, seconds, f"{abs(ours.values[1:] / truth - 1).max():.0e}"])
            for tol in (1e-2, 1e-4, 1e-6):
                theirs, seconds = timed(scipy_values, adjacency, count, tol * truth[-1])
                if (error := abs(theirs / truth - 1).max()) < WANTED_ERROR:
                    break
            rows[-1] += [seconds, f"{error:.0e}"]
    print_table(["Graph", "Pairs", "graphfit, s", "Error", "SciPy, s", "Error"], rows, digits=2)


if __name__ == "__main__":
    main()
