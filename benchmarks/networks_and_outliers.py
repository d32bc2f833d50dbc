"""Communities beside igraph's Leiden, outliers beside scikit-learn's, and sparsifying.

python benchmarks/networks_and_outliers.py DATA [--only communities outliers sparsifying]
"""

import random
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from measuring import print_table
from outlier_tasks import outlier_tasks
from sections import run_sections
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import LocalOutlierFactor, NearestNeighbors
from tables import load_table

import graphfit as gf
from graphfit.core.graph import Edges, Graph

THINNED = ("iris", "sonar", "glass", "heart", "ionosphere", "vehicle", "vowel", "pendigits")


def communities(folder):
    """igraph runs until nothing improves, or for 20 iterations on a large graph."""
    rows = []
    for path in sorted((Path(folder) / "graphs").iterdir()):
        if {".graph", ".mtx"}.isdisjoint(path.suffixes):
            continue
        graph = gf.read_graph(path)
        source, target, weight = graph.edges
        network = igraph.Graph(graph.n_vertices, np.column_stack([source, target]))
        random.seed(0)
        iterations = -1 if graph.n_vertices < 5000 else 20
        found = network.community_leiden("modularity", weight.tolist(), n_iterations=iterations)
        own, peer = gf.communities(graph), network.modularity(found.membership, weight.tolist())
        name = path.name.partition(".")[0]
        rows.append([name, len(own.sizes), own.modularity, peer, own.modularity / peer])
    print_table(["Network", "communities", "modularity", "igraph's Leiden", "ratio"], rows)


def outliers(folder):
    """The peers get the points of graphfit's graph. The defaults were chosen on seed 0."""
    rows = []
    for kind, _, table, truth in outlier_tasks(folder, seed=1):
        model = gf.GraphOutliers().fit(table)
        points = model.graph_.points
        scores = (
            model.outlier_scores_,
            NearestNeighbors(n_neighbors=10).fit(points).kneighbors()[0].mean(axis=1),
            -LocalOutlierFactor().fit(points).negative_outlier_factor_,
            -IsolationForest(random_state=0).fit(points).score_samples(points),
        )
        areas = [roc_auc_score(truth, score) for score in scores]
        rows.append([kind, *areas, max(areas[1:])])
    names = ["graphfit", "10-NN distance", "LOF", "isolation forest", "each table's best peer"]
    areas = pd.DataFrame(rows, columns=["Outliers", *names]).set_index("Outliers")
    means = areas.groupby(level=0).mean()
    means.loc["all"] = areas.mean()
    print_table(["Outliers", *names], means.itertuples(), 3)


def objective(graph):
    """``‖L X‖²`` at a mean degree of 1, so that lighter weights gain nothing."""
    rows = graph.distinct
    laplacian = gf.laplacian(graph.adjacency[rows][:, rows])
    return np.sum((laplacian @ graph.points[rows]) ** 2) / laplacian.diagonal().mean() ** 2


def error(graph, classes):
    """Of labelling on the edges alone, with a tenth labelled, over five draws."""
    errors = []
    for seed in range(5):
        hidden = np.random.default_rng(seed).permutation(len(classes))[len(classes) // 10 :]
        given = classes.copy()
        given[hidden] = -1
        model = gf.GraphClassifier("precomputed", method="harmonic").fit(graph.affinity, given)
        errors.append(np.mean(model.transduction_[hidden] != classes[hidden]))
    return np.mean(errors)


def heaviest(graph, count):
    kept = np.argsort(-graph.edges.weight)[:count]
    adjacency = Edges(*(part[kept] for part in graph.edges)).to_adjacency(graph.n_vertices)
    return Graph(
        adjacency, graph.representatives, "given", points=graph.points, bandwidths=graph.bandwidths
    )


def sparsifying(folder):
    rows = []
    for name in THINNED:
        features, classes = load_table(folder, name)
        classes, graph = pd.factorize(classes)[0], gf.fit_graph(features, scale="auto")
        half = graph.n_edges // 2
        thin = gf.sparsify(graph, half, 1), gf.sparsify(graph, half, 2), heaviest(graph, half)
        whole = objective(graph), error(graph, classes)
        objectives = [objective(each) / whole[0] for each in thin]
        rows.append([name, *objectives, *(error(each, classes) / whole[1] for each in thin)])
    means = np.exp(np.log([row[1:] for row in rows]).mean(axis=0))
    headings = ["Table", "objective: L", "L²", "heaviest", "error: L", "L²", "heaviest"]
    print_table(headings, [*rows, ["geometric mean", *means]], 2)


if __name__ == "__main__":
    run_sections(__doc__, communities, outliers, sparsifying)
