"""Regenerate the tables of degrees and of distances' growth that `intrinsic_dimension` reads.

python benchmarks/calibrate_dimension.py [OUTPUT]
"""

import argparse
import json
from pathlib import Path

import numpy as np
from scipy.ndimage import uniform_filter

from graphfit.analysis import dimension

ROWS = (dimension.MIN_ROWS, 35, 60, 100, 200, 400, 800, 1600, dimension.MAX_ROWS)
DIMENSIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 96)
# Curves are slow to fit, and their degree has settled by this many rows.
MOST_ROWS_ON_A_CURVE = 200


def clouds(n_rows, n_dimensions, rng):
    """A cube and a Gaussian, each as it is and mixed into more columns, which stretches it."""
    if n_dimensions == 1:
        # A straight line has many optimal graphs, with different degrees. A helix stands in.
        for turns in (1, 2, 3, 4):
            angles = rng.uniform(0, 2 * np.pi * turns, min(n_rows, MOST_ROWS_ON_A_CURVE))
            yield np.column_stack([np.cos(angles), np.sin(angles), angles / 4])
        return
    for draw in (rng.uniform, rng.normal):
        yield draw(size=(n_rows, n_dimensions))
        # The triangular factor keeps every distance of the mixture, in fewer columns.
        mixing = np.linalg.qr(rng.normal(size=(2 * n_dimensions + 10, n_dimensions)), mode="r")
        yield draw(size=(n_rows, n_dimensions)) @ mixing.T


def samples(n_rows, n_dimensions):
    rng = np.random.default_rng([n_rows, n_dimensions])
    repeats = np.clip(2400 // n_rows, 1, 12 if n_dimensions > 1 else 2)
    return (X for _ in range(repeats) for X in clouds(n_rows, n_dimensions, rng))


def log_degrees(n_rows, n_dimensions):
    graphs = (dimension.calibrated_graph(X, n_jobs=1) for X in samples(n_rows, n_dimensions))
    return np.log([graph.average_degree for graph in graphs])


def growth(n_rows, n_dimensions):
    logs = map(dimension.log_distances, samples(n_rows, n_dimensions))
    found = [dimension.distance_growth(each, dimension.FEW_NEIGHBOURS) for each in logs]
    return round(float(np.mean(found)), 3) if n_dimensions > 1 else 1


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    packaged = Path(dimension.__file__).with_name("calibration.json")
    parser.add_argument("output", nargs="?", type=Path, default=packaged)
    output = parser.parse_args().output

    means, variances = np.empty((2, len(ROWS), len(DIMENSIONS)))
    for row, n_rows in enumerate(ROWS):
        for column, n_dimensions in enumerate(DIMENSIONS):
            found = log_degrees(n_rows, n_dimensions)
            means[row, column], variances[row, column] = found.mean(), found.var(ddof=1)
        print(n_rows, np.exp(means[row]).round(2), flush=True)
    if not (np.diff(means) > 0).all():
        raise SystemExit("The degree must rise with the dimension. Draw more samples.")
    # A cell has few samples, so it borrows from the cells around it. Curves are a case apart.
    variances[:, 1:] = uniform_filter(variances[:, 1:], 3)
    table = {
        "rows": ROWS,
        "dimensions": DIMENSIONS,
        "degrees": np.exp(means).round(3).tolist(),
        "deviations": np.sqrt(variances).round(4).tolist(),  # of the degree's logarithm
        "growth": [[growth(n, d) for d in DIMENSIONS] for n in ROWS],
    }
    output.write_text(json.dumps(table).replace("], ", "],\n ") + "\n")


if __name__ == "__main__":
    main()
