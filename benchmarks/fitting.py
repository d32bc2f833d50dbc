"""The fit's time, memory and objective on the benchmark tables.

python benchmarks/fitting.py DATA [--only speed flat text references clarabel lifts start]
"""

import argparse
import subprocess
import sys
import time
from pathlib import Path
from statistics import geometric_mean

import numpy as np
import pandas as pd
from measuring import print_table, timed
from neighbour_peers import contenders, pynndescent_seconds
from points import make_points, verified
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
_SETTLING_SECONDS = 0.2  # the peers' threads spin for a moment after they finish
_RACE_HEADINGS = ["Points", "Size", "Sweeps", "Scans", "graphfit, s", "Exact 10-NN, s", "Ratio"]
_MOST_ROWS_FOR_ALL_PAIRS = 300


def _race(X, repeats=3):
    """The fit's graph, last report and time, and the fastest exact search's name and time."""
    reports, peers = [], contenders(X)
    gf.fit_graph(X[:3000])  # loads the kernels
    times = {name: [] for name in ("own", *peers)}
    for _ in range(repeats):  # in turns, so that a noisy moment falls on all
        for name, search in peers.items():
            times[name].append(timed(search)[1])
        time.sleep(_SETTLING_SECONDS)
        graph, seconds = timed(gf.fit_graph, X, progress=reports.append)
        times["own"].append(seconds)
    fastest = min(peers, key=lambda name: min(times[name]))
    assert verified(graph).certificate.status == "optimal"
    return reports[-1], min(times["own"]), fastest, min(times[fastest])


def _races(data, kinds, repeats):
    for kind, n_rows in kinds:
        X = make_points(kind, n_rows, data)
        report, own, name, peer = _race(X, repeats)
        cells = f"{len(X):,} x {X.shape[1]}", report.sweeps, report.scans, f"{own:.2f}"
        yield X, [kind, *cells, f"{peer:.3f} ({name})", own / peer]


def speed(data):
    names = (*LARGE, "banking77", "banking77, 50 components")
    kinds = [*((name, None) for name in names), ("gaussian", 60_000)]
    rows = [[*row, f"{pynndescent_seconds(X):.2f}"] for X, row in _races(data, kinds, 3)]
    rows.append(["geometric mean", *[""] * 5, geometric_mean(row[6] for row in rows), ""])
    print_table([*_RACE_HEADINGS, "pynndescent, s"], rows, 1)


def flat(data):
    kinds = ("shuttle", None), ("planar", 30_000), ("towns", 5000), ("helix", 5000), ("line", 3000)
    print_table(_RACE_HEADINGS, [row for _, row in _races(data, kinds, 2)], 0)


def text(data):
    X = make_points("banking77", None, data)
    labels = pd.read_csv(data / "texts" / "banking77.csv.gz")["category"]
    y = labels.where(labels.groupby(labels).cumcount() < 3)
    gf.GraphClassifier().fit(X[:2000], y[:2000])  # loads the kernels
    exact = min(timed(search, repeats=2)[1] for search in contenders(X).values())
    graph, quick = timed(gf.fit_graph, X, certify=False, repeats=2)
    excess = verified(graph).certificate.objective / gf.fit_graph(X).certificate.lower_bound - 1
    learning, approximate = (
        timed(gf.GraphClassifier().fit, X, y, repeats=2)[1],
        pynndescent_seconds(X),
    )
    rows = [
        [
            f"no proof, {excess:.2%} above the bound",
            quick,
            "pynndescent",
            approximate,
            quick / approximate,
        ],
        [
            "`GraphClassifier().fit`, 3 labels a class",
            learning,
            "exact search",
            exact,
            learning / exact,
        ],
    ]
    print_table(["Work on banking77", "Seconds", "Peer", "Its seconds", "Ratio"], rows, 2)


def references(data):
    def difference(graph, reference):
        status = verified(graph).certificate.status
        mark = "" if status == "optimal" else f" ({status})"
        return f"{graph.certificate.objective / reference - 1:.0e}{mark}"

    rows = []
    for name, optima in REFERENCES.items():
        X, cells = reference_points(data, name), [name]
        for model, optimum in zip(("soft", "hard"), optima, strict=False):
            cells += [f"{optimum:.7g}", difference(gf.fit_graph(X, model), optimum)]
            if len(optima) == 2:
                cells.append(difference(gf.fit_graph(X, model, tol=1e-7), optimum))
        unproven = verified(gf.fit_graph(X, certify=False)).certificate.objective / optima[0] - 1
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
        difference = f"{verified(graph).certificate.objective / optimum - 1:.0e}"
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
            + f" ({graph.certificate.status})" * (verified(graph).certificate.status != "optimal")
            for graph, seconds in fits
        ]
        rows.append([name, f"{soft:.3f}", *cells])
    rows.append(["geometric mean", "", *map(geometric_mean, np.transpose(ratios))])
    print_table(["Table", "Soft, s", *kinds], rows, 1)
    graph, seconds = timed(gf.fit_graph, X, "nondegree", lift="gaussian", sigma=1, repeats=2)
    print(f"Gaussian, sigma=1, on {name}: {seconds / soft:.0f} times, {verified(graph)}\n")


def start(data):
    def seconds(*words):
        command = [sys.executable, *map(str, words)]
        return timed(subprocess.run, command, check=True, capture_output=True, repeats=_REPEATS)[1]

    fit = "-m", "graphfit", "fit", data / "tables/iris.csv", "--ignore", "target"
    times = {
        '`python -c "import pandas, numba"`': seconds("-c", "import pandas, numba"),
        "`graphfit --help`": seconds("-m", "graphfit", "--help"),
        "`graphfit fit` on iris": seconds(*fit),
    }
    baseline = next(iter(times.values()))
    print_table(
        ["Command", "Seconds", "Ratio"], [[k, t, t / baseline] for k, t in times.items()], 2
    )


def main():
    parts = {
        part.__name__: part for part in (speed, flat, text, references, clarabel, lifts, start)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
