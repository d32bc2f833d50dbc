"""`intrinsic_dimension` beside scikit-dimension, and the experiments of Musco's report.

pip install scikit-dimension
python benchmarks/dimension.py [--only subspaces manifolds report timing]
"""

import argparse
import time
import warnings

import numpy as np
from measuring import print_table
from sklearn.datasets import make_swiss_roll

import graphfit as gf

METHODS = ("graphfit", "TwoNN", "MLE")


def estimators():
    import skdim

    return (
        lambda X: gf.intrinsic_dimension(X).dimension,
        lambda X: skdim.id.TwoNN().fit(X).dimension_,
        lambda X: skdim.id.MLE().fit(X).dimension_,
    )


def rotated(points, n_columns, rng):
    return points @ np.linalg.qr(rng.normal(size=(n_columns, points.shape[1])))[0].T


def subspaces(rng):
    """Noise of 1e-5 makes the span full, so that the limit by the span plays no part."""
    embeddings = {
        "rotated into 50 columns": lambda Z: rotated(Z, 50, rng),
        "mixed into 50 columns": lambda Z: Z @ rng.normal(size=(Z.shape[1], 50)),
        "mixed into 25 columns": lambda Z: Z @ rng.normal(size=(Z.shape[1], 25)),
    }
    rows = []
    for name, embed in embeddings.items():
        for n_rows in (100, 300, 1000):
            errors, covered, warned = [], [], []
            for truth in range(2, 21):
                for draw in (rng.uniform, rng.normal):
                    X = embed(draw(size=(n_rows, truth)))
                    found = gf.intrinsic_dimension(X + 1e-5 * X.std() * rng.normal(size=X.shape))
                    errors.append(found.dimension / truth - 1)
                    covered.append(found.interval[0] <= truth <= found.interval[1])
                    warned.append(bool(found.caution))
            worst, mean = max(errors, key=abs), np.abs(errors).mean()
            shares = (f"{np.mean(marks):.0%}" for marks in (covered, warned))
            rows.append([name, n_rows, f"{mean:.0%}", f"{worst:+.0%}", *shares])
    headings = ["Subspace", "Rows", "Mean error", "Worst error", "In the interval", "Warned"]
    print_table(headings, rows)


def shapes(n_rows, rng):
    """Each manifold's name, dimension and points."""

    def cube(dimension):
        return rng.random((n_rows, dimension))

    def sphere(dimension):
        points = rng.normal(size=(n_rows, dimension + 1))
        return points / np.linalg.norm(points, axis=1, keepdims=True)

    def torus(angles):
        return np.hstack([np.cos(2 * np.pi * angles), np.sin(2 * np.pi * angles)])

    def waves(dimension):
        return np.sin(cube(dimension) @ rng.normal(0, 1.5, (dimension, 60)) + 6 * rng.random(60))

    def noisy(points, share):
        spread = np.sqrt(points.var(axis=0).mean())
        return rotated(points, 30, rng) + share * spread * rng.normal(size=(n_rows, 30))

    turns = 3 * cube(1)
    roll = make_swiss_roll(n_rows, random_state=rng.integers(1000))[0]
    yield "helix", 1, np.hstack([torus(turns), turns])
    yield "Swiss roll", 2, roll
    for dimension in (2, 5, 10, 20):
        yield "sphere", dimension, sphere(dimension)
    for dimension in (2, 5, 10):
        yield "torus", dimension, torus(cube(dimension))
    for dimension in (3, 10, 20):
        yield "sine waves of a cube", dimension, waves(dimension)
    for share in (0.01, 0.05):
        yield f"Swiss roll, {share:.0%} noise", 2, noisy(roll, share)
    for share in (0.02, 0.1):
        yield f"cube, {share:.0%} noise", 5, noisy(cube(5), share)
    yield "cube, 10% noise", 15, noisy(cube(15), 0.1)
    twins = np.vstack([cube(5)[: n_rows // 2]] * 2)
    yield "cube, each row with a near twin", 5, twins + rng.normal(0, 1e-3, twins.shape)


def manifolds(rng):
    """Shapes go into 60 columns with noise of 1e-5, so that the limit by the span plays no part."""
    methods, found, warned = estimators(), {}, {}
    for _ in range(3):
        for name, truth, X in shapes(1000, rng):
            X = rotated(X, 60, rng)
            X += 1e-5 * X.std() * rng.normal(size=X.shape)
            found.setdefault((name, truth), []).append([estimate(X) for estimate in methods])
            warned.setdefault((name, truth), []).append(bool(gf.intrinsic_dimension(X).caution))
    rows = []
    for (name, truth), estimates in found.items():
        means = np.mean(estimates, axis=0)
        cells = [f"{mean:.1f}" for mean in means]
        errors = np.abs(means.round(1) - truth).round(1)
        marks = ["**" * bool(error == errors.min()) for error in errors]
        cells = [mark + cell + mark for mark, cell in zip(marks, cells, strict=True)]
        rows.append([name, truth, *cells, sum(warned[name, truth])])
    print_table(["Manifold", "Dimension", *METHODS, "Warnings in 3"], rows)


def report(rng):
    def degree(X):
        return gf.fit_graph(X).average_degree

    ratios = []
    for dimension in np.repeat(np.arange(2, 51, 2), 10):
        X = rng.random((100, dimension))
        combinations = X @ rng.uniform(-1, 1, (dimension, 3 * dimension)) / np.sqrt(dimension)
        ratios.append(degree(X) / degree(np.hstack([X, combinations])))
    stretched = rng.random((20, 50, 10)) * [100, *[1] * 9]
    equalised = stretched / stretched.mean(axis=1, keepdims=True)
    rows = [
        ["Degree without over degree with combinations: mean", f"{np.mean(ratios):.3f}", 1.026],
        ["The same: least", f"{min(ratios):.3f}", 0.911],
        ["The same: greatest", f"{max(ratios):.3f}", 1.153],
        ["Degree with a stretched column", f"{np.mean(list(map(degree, stretched))):.1f}", 5.6],
        ["Degree with it equalised", f"{np.mean(list(map(degree, equalised))):.1f}", 8.2],
    ]
    print_table(["Experiment", "graphfit", "Report"], [map(str, row) for row in rows])


def timing(rng):
    methods, rows = estimators(), []
    for estimate in methods:
        estimate(rng.random((100, 30)))
    for n_rows, dimension in ((1000, 2), (1000, 10), (5000, 2), (5000, 10)):
        X, cells = rotated(rng.random((n_rows, dimension)), 30, rng), []
        for estimate in methods:
            start = time.perf_counter()
            estimate(X)
            cells.append(f"{time.perf_counter() - start:.2f}")
        rows.append([n_rows, dimension, *cells])
    print_table(["Rows", "Dimension", *(f"{name}, s" for name in METHODS)], rows)


def main():
    parts = {part.__name__: part for part in (subspaces, manifolds, report, timing)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    warnings.filterwarnings("ignore", "The estimate of dimension")
    for name in parser.parse_args().only:
        parts[name](np.random.default_rng(0))


if __name__ == "__main__":
    main()
