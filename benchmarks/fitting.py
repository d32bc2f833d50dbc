"""The fit's time, memory and objective on the benchmark tables.

python benchmarks/fitting.py DATA [--only speed references clarabel lifts start]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

import numpy as np
from measuring import in_fresh_process, peak_gigabytes, print_table, timed
from sklearn.neighbors import kneighbors_graph
from tables import LARGE, PRINTED, SMALL, reference_points

import graphfit as gf

# The soft and hard optima, from a separate prototype. The first ten are good to 1e-6.
REFERENCES = {
    "iris": (1.069560, 5.343519),
    "sonar": (1369.006, 3594.130),
    "glass": (4.268167, 75.32803),
    "heart": (196.4437, 524.6640),
    "ionosphere": (582.3402, 3113.153),
    "pima": (76.88273, 288.9966),
    "vehicle": (133.4747, 377.7416),
    "machine": (3.718770, 69.35953),
    "housing": (38.05627, 164.7260),
    "abalone": (18.11038, 401.7162),
    "pendigits": (431.610,),
    "letter": (1556.53,),
    "california": (69.8407,),
    "mnist5k": (1.62235e9,),
}
_REPEATS = 5
_MOST_ROWS_FOR_ALL_PAIRS = 300


def _race(data, name):
    X = reference_points(data, name)
    gf.fit_graph(X)
    peak = peak_gigabytes()
    # In turns, so that a noisy moment falls on both.
    turns = [
        (timed(kneighbors_graph, X, 10, n_jobs=-1)[1], timed(gf.fit_graph, X)[1])
        for _ in range(_REPEATS)
    ]
    peer, own = np.min(turns, axis=0)
    return [name, f"{len(X):,} x {X.shape[1]}", own, peer, own / peer, peak]


def speed(data):
    rows = [in_fresh_process(_race, data, name) for name in LARGE]
    rows.append(["geometric mean", "", "", "", geometric_mean(row[4] for row in rows), ""])
    print_table(["Table", "Size", "graphfit, s", "10-NN, s", "Ratio", "Peak, GB"], rows, 2)


def references(data):
    def difference(graph, reference):
        status = graph.certificate.status
        mark = "" if status == "optimal" else f" ({status})"
        return f"{graph.certificate.objective / reference - 1:.0e}{mark}"

    rows = []
    for name, optima in REFERENCES.items():
        X, cells = reference_points(data, name), [name]
        for model, optimum in zip(("soft", "hard"), optima, strict=False):
            cells += [f"{optimum:.7g}", difference(gf.fit_graph(X, model), optimum)]
            if len(optima) == 2:
                cells.append(difference(gf.fit_graph(X, model, tol=1e-7), optimum))
        unproven = gf.fit_graph(X, certify=False).certificate.objective / optima[0] - 1
        rows.append([*cells, *[""] * (7 - len(cells)), f"{unproven:.2%}"])
    tolerances = ["default", "`tol=1e-7`"]
    print_table(["Table", "Soft", *tolerances, "Hard", *tolerances, "Soft, no proof"], rows)


def clarabel(data):
    sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))
    from oracles import clarabel_optimum

    rows = []
    for name in SMALL:
        X = np.unique(reference_points(data, name), axis=0)
        graph, own = timed(gf.fit_graph, X, repeats=_REPEATS)
        optimum, on_edges = timed(clarabel_optimum, X, 0.1, graph.edges[:2])
        on_all = ""
        if len(X) <= _MOST_ROWS_FOR_ALL_PAIRS and X.shape[1] < 20:
            optimum, seconds = timed(clarabel_optimum, X, 0.1)
            on_all = f"{seconds:.1f}"
        difference = f"{graph.certificate.objective / optimum - 1:.0e}"
        printed = str(PRINTED["soft"][name][0])
        rows.append([name, own, f"{on_edges:.2f}", on_all, printed, difference])
    headings = ["graphfit, s", "Clarabel on the final edges, s", "Clarabel on all pairs, s"]
    print_table(["Table", *headings, "Report, s", "Objective over Clarabel's, less 1"], rows, 3)


def lifts(data):
    kinds, rows, ratios = ("plane", "sphere", "gaussian"), [], []
    for name in (*SMALL, "abalone"):
        X = reference_points(data, name)
        soft = timed(gf.fit_graph, X, repeats=_REPEATS)[1]
        fits = [timed(gf.fit_graph, X, "nondegree", lift=lift, repeats=3) for lift in kinds]
        ratios.append([seconds / soft for _, seconds in fits])
        cells = [
            f"{seconds / soft:.1f}"
            + f" ({graph.certificate.status})" * (graph.certificate.status != "optimal")
            for graph, seconds in fits
        ]
        rows.append([name, f"{soft:.3f}", *cells])
    rows.append(["geometric mean", "", *map(geometric_mean, np.transpose(ratios))])
    print_table(["Table", "Soft, s", *kinds], rows, 1)


def start(data):
    with tempfile.TemporaryDirectory() as folder:

        def run(*words):
            command = [sys.executable, "-m", "graphfit", *words]
            environment = os.environ | {"NUMBA_CACHE_DIR": folder}
            subprocess.run(command, env=environment, check=True, capture_output=True)

        fit = "fit", data / "tables/abalone.csv", "--ignore", "target", "-o", f"{folder}/a.npz"
        rows = [
            ["`graphfit --help`", timed(run, "--help", repeats=_REPEATS)[1]],
            ["`graphfit fit` on abalone, compiling", timed(run, *fit)[1]],
            ["the same, afterwards", timed(run, *fit, repeats=3)[1]],
            ["then `graphfit demo`, compiling the rest", timed(run, "demo")[1]],
        ]
    print_table(["Command", "Seconds"], rows, 2)


def main():
    parts = {part.__name__: part for part in (speed, references, clarabel, lifts, start)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
