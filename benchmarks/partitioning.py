"""Cuts and times of every partitioning method, beside PyMetis's k-way method.

python benchmarks/partitioning.py DATA [--methods auto spectral] [--graphs 3elt] [--parts 2 8]
"""

import argparse
import sys
from collections import defaultdict
from contextlib import contextmanager, nullcontext
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pymetis
from measuring import print_table, timed

import graphfit as gf

GRAPHS = ("3elt", "4elt", "add20", "airfoil1", "crack", "data", "delaunay_n15")
GEOMETRIC = ("coordinate", "inertial", "circles")
METHODS = ("auto", "metis", "spectral", *GEOMETRIC, "levelset", "bubble")
VARIANTS = {"auto": ("", "one thread", "without METIS"), "kahip": ("",)}
VARIANT_OPTIONS = {"refined": {"refine": True}, "one thread": {"n_jobs": 1}}


def load_graph(folder, name):
    """The graph ``folder/graphs/name.graph``, gzipped or not."""
    path = Path(folder) / "graphs" / f"{name}.graph"
    return gf.read_graph(path if path.exists() else path.with_suffix(".graph.gz"))


@contextmanager
def without_metis():
    """A context in which graphfit works as it does on Windows and ARM Linux."""
    sys.modules["pymetis"] = None
    try:
        yield
    finally:
        sys.modules["pymetis"] = pymetis


def pymetis_graph(graph):
    """A graph's edges as PyMetis takes them."""
    arrays = (graph.adjacency.indptr, graph.adjacency.indices)
    return pymetis.CSRAdjacency(*(array.astype(pymetis.zero_copy_dtype()) for array in arrays))


def run_pymetis(graph, n_parts):
    """The cut at 3% imbalance, and the least time of three runs."""
    edges, options = pymetis_graph(graph), pymetis.Options(ufactor=30)
    result, seconds = timed(
        pymetis.part_graph, n_parts, edges, recursive=False, options=options, repeats=3
    )
    return gf.cut_weight(graph, result.vertex_part), seconds


def measure(arguments):
    """Cut and time for each (graph, parts): PyMetis's, and each (method, variant)'s."""
    peer, results = {}, defaultdict(dict)
    for name in arguments.graphs:
        graph = load_graph(arguments.data, name)
        xyz = arguments.data / "graphs" / f"{name}.xyz"
        options = {"coordinates": np.loadtxt(xyz) if xyz.exists() else None}
        if not peer:  # compile outside the timings
            gf.partition(graph, 2, "spectral", refine=True, effort=0.01)
            gf.partition(graph, 2, effort=0.01)
        for n_parts in arguments.parts:
            peer[name, n_parts] = run_pymetis(graph, n_parts)
            for method in arguments.methods:
                if method in GEOMETRIC and not xyz.exists():
                    continue
                for variant in VARIANTS.get(method, ("", "refined")):
                    chosen = options | VARIANT_OPTIONS.get(variant, {})
                    with without_metis() if variant == "without METIS" else nullcontext():
                        result, seconds = timed(gf.partition, graph, n_parts, method, **chosen)
                    results[method, variant][name, n_parts] = (result.cut, seconds)
    return peer, results


def print_cuts(peer, results):
    plain = {method: cases for (method, variant), cases in results.items() if not variant}
    rows = [
        [*case, f"{cut:g}", *(f"{of[case][0]:g}" if case in of else "" for of in plain.values())]
        for case, (cut, _) in peer.items()
    ]
    print_table(["Graph", "Parts", "PyMetis", *plain], rows)


def print_ratios(peer, results, column, measure_name, digits):
    rows = []
    for (method, variant), cases in results.items():
        ratios = [values[column] / peer[case][column] for case, values in cases.items()]
        figures = (f"{figure:.{digits}f}" for figure in (geometric_mean(ratios), max(ratios)))
        rows.append([f"`{method}`, {variant}".rstrip(", "), len(ratios), *figures])
    print_table(["Method", "Cases", f"{measure_name} over PyMetis's", "Worst"], rows)


def print_times(peer, results):
    auto = results["auto", ""]
    rows = [[*case, f"{1e3 * peer[case][1]:.1f}", f"{1e3 * auto[case][1]:.0f}"] for case in auto]
    print_table(["Graph", "Parts", "PyMetis, ms", "`auto`, ms"], rows)


def print_archive(arguments):
    rows, ratios = [], []
    for name in arguments.graphs:
        if (path := arguments.data / "graphs" / f"{name}.2.ptn").exists():
            graph = load_graph(arguments.data, name)
            best = gf.cut_weight(graph, np.loadtxt(path))
            ratios.append((cut := gf.partition(graph, 2, imbalance=0.05).cut) / best)
            rows.append([name, f"{best:g}", f"{cut:g}", f"{ratios[-1]:.3f}"])
    if ratios:
        rows.append(["Geometric mean", "", "", f"{geometric_mean(ratios):.3f}"])
        print_table(["Graph", "Archive", "`auto`", "Ratio"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds graphs/")
    parser.add_argument("--graphs", nargs="+", default=GRAPHS)
    parser.add_argument("--parts", nargs="+", type=int, default=(2, 8, 32))
    parser.add_argument("--methods", nargs="+", default=METHODS, choices=(*METHODS, "kahip"))
    arguments = parser.parse_args()
    peer, results = measure(arguments)
    print_cuts(peer, results)
    print_ratios(peer, results, 0, "Cut", 3)
    print_ratios(peer, results, 1, "Time", 0)
    if "auto" in arguments.methods:
        print_times(peer, results)
        print_archive(arguments)


if __name__ == "__main__":
    main()
