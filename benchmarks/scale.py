"""How the fit's time and memory grow with the number of rows.

python benchmarks/scale.py [--only growth warm cluster] [--plot FILE] [--most-rows N]
"""

import argparse
from pathlib import Path

import numpy as np
from measuring import held_gigabytes, in_fresh_process, peak_gigabytes, print_table, timed
from points import make_points, verified

import graphfit as gf

SERIES = {
    "Gaussian x 8": ("gaussian", True, (10_000, 30_000, 100_000, 300_000)),
    "Gaussian x 8, no proof": ("gaussian", False, (10_000, 100_000, 1_000_000)),
    "sheet x 384, no proof": ("sheet", False, (20_000, 200_000)),
}


def _fit(kind, n_rows, certify):
    """The fit's seconds, peak memory and that before it, last progress and certificate."""
    X, history = make_points(kind, n_rows), []
    gf.fit_graph(X[:4000], certify=certify)  # loads the kernels
    before = held_gigabytes()
    repeats = 3 if X.size <= 300_000 else 1
    graph, seconds = timed(
        gf.fit_graph, X, certify=certify, progress=history.append, repeats=repeats
    )
    return seconds, peak_gigabytes(), before, history[-1], verified(graph).certificate


def growth(arguments):
    rows, curves = [], {}
    for name, (kind, certify, sizes) in SERIES.items():
        for n_rows in (size for size in sizes if size <= arguments.most_rows):
            seconds, peak, before, last, proof = in_fresh_process(_fit, kind, n_rows, certify)
            curves.setdefault(name, []).append((n_rows, seconds, peak))
            counts = last.sweeps, last.scans, proof.status, f"{proof.objective:.5g}"
            rows.append([name, f"{n_rows:,}", seconds, before, peak, *counts])
    headings = [
        "Points",
        "Rows",
        "Seconds",
        "Before, GB",
        "Peak, GB",
        "Sweeps",
        "Scans",
        "Status",
        "Objective",
    ]
    print_table(headings, rows, 2)
    if arguments.plot:
        _draw(curves, arguments.plot)


def _draw(curves, path):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), layout="constrained")
    for column, (ax, label) in enumerate(
        zip(figure.subplots(1, 2), ("Seconds", "Peak memory, GB"), strict=True), start=1
    ):
        for name, curve in curves.items():
            ax.loglog(*np.transpose(curve)[[0, column]], "o-", label=name)
        ax.set(xlabel="Rows", ylabel=label)
        ax.grid(alpha=0.3, which="both")
    figure.axes[0].legend(loc="lower right")
    figure.savefig(path, dpi=90)


def warm(arguments):
    X, rows = make_points("gaussian", 50_000), []
    starts = {
        "`alpha` from 0.12 to 0.1": gf.fit_graph(X, alpha=0.12),
        "1% more rows": gf.fit_graph(X[:49_500]),
    }
    cold = timed(gf.fit_graph, X, repeats=2)[1]
    for change, start in starts.items():
        rows.append([change, cold, timed(gf.fit_graph, X, start=start, repeats=2)[1]])
    print_table(["Change", "Cold, s", "Warm, s"], rows, 2)


def cluster(arguments):
    """The seconds inside the scanner, which a cluster shares out, and the seconds outside it."""
    from distributed import Client, LocalCluster

    from graphfit.search.scan import PairScanner

    lowest, spent = PairScanner.lowest, []

    def timed_lowest(*given, **options):
        found, seconds = timed(lowest, *given, **options)
        spent.append(seconds)
        return found

    def costs(X, client):
        spent.clear()
        whole = timed(gf.fit_graph, X, client=client)[1]
        return len(spent), sum(spent), whole - sum(spent)

    PairScanner.lowest, rows = timed_lowest, []
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, dashboard_address=None) as workers,
        Client(workers) as client,
    ):
        costs(make_points("gaussian", 10_000), client)  # loads the kernels
        for kind, n_rows in (("gaussian", 30_000), ("gaussian", 300_000), ("sheet", 25_000)):
            if n_rows > arguments.most_rows:
                continue
            X = make_points(kind, n_rows)
            passes, inside, outside = costs(X, None)
            rows.append(
                [f"{n_rows:,} x {X.shape[1]}", passes, outside, inside, costs(X, client)[1]]
            )
    headings = ["Size", "Passes over all pairs", "The rest, s", "Passes, s", "Passes on Dask, s"]
    print_table(headings, rows, 1)


def main():
    parts = {part.__name__: part for part in (growth, warm, cluster)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--plot", type=Path, help="draw time and memory against rows")
    parser.add_argument("--most-rows", type=int, default=1_000_000)
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments)


if __name__ == "__main__":
    main()
