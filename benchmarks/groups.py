"""Clusters and maps beside Leiden, k-means and UMAP. Needs igraph and umap-learn.

python benchmarks/groups.py DATA [--only quality speed counts]
"""

import random
import warnings
from pathlib import Path

import igraph
import numpy as np
import pandas as pd
from measuring import print_table, timed
from sections import run_sections
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score, pairwise_distances
from sklearn.neighbors import NearestNeighbors
from tables import load_table
from umap import UMAP

import graphfit as gf
from graphfit.core.space import to_points
from graphfit.prepare.scaling import fit_scaling

TABLES = (
    "banking77", "iris", "glass", "vehicle", "heart", "vowel", "pendigits", "mnist5k", "letter",
)  # fmt: skip
NEIGHBOURS = 5
TRUST_ROWS = 1000


def load(folder, name):
    if name != "banking77":
        return load_table(folder, name)
    texts = Path(folder) / "texts"
    classes = pd.read_csv(texts / "banking77.csv.gz").category.to_numpy()
    return np.load(texts / "banking77.npy").astype(np.float64), classes


def scaled(rows):
    """The peers get the columns as graphfit scales them."""
    return to_points(rows, fit_scaling(rows, "auto"), "euclidean")


def map_scores(points, places, classes):
    """The share of neighbours on the map in a row's class, and trustworthiness on a sample."""
    n = len(points)
    near = NearestNeighbors(n_neighbors=NEIGHBOURS).fit(places).kneighbors()[1]
    sample = np.random.default_rng(0).permutation(n)[:TRUST_ROWS]
    distances = pairwise_distances(points[sample], points)
    ranks = [
        (own < own[others, None]).sum(axis=1)
        for own, others in zip(distances, near[sample], strict=True)
    ]
    excess = np.maximum(np.array(ranks) - NEIGHBOURS, 0).mean()
    return np.mean(classes[near] == classes[:, None]), 1 - 2 * excess / (2 * n - 3 * NEIGHBOURS - 1)


def igraph_leiden(adjacency):
    entries = adjacency.tocoo()
    upper = entries.row < entries.col
    network = igraph.Graph(entries.shape[0], np.column_stack([entries.row, entries.col])[upper])
    random.seed(0)
    return network.community_leiden("modularity", entries.data[upper].tolist()).membership


def with_mean(rows):
    columns = zip(*(row[1:] for row in rows), strict=True)
    return [*rows, ["mean", *(np.mean(c) if isinstance(c[0], float) else "" for c in columns)]]


def quality(folder):
    free, counted, maps = [], [], []
    for name in TABLES:
        rows, classes = load(folder, name)
        points, count = scaled(rows), len(set(classes))
        peer, own = UMAP(random_state=0).fit(points), gf.GraphClustering().fit(rows)
        k_means = KMeans(count, n_init=10, random_state=0)
        found = (
            own.labels_,
            igraph_leiden(peer.graph_),
            gf.GraphClustering(count, graph=own.graph_).fit_predict(rows),
            k_means.fit_predict(peer.embedding_),
            k_means.fit_predict(points),
        )
        scores = [adjusted_rand_score(classes, labels) for labels in found]
        free.append([name, count, own.n_clusters_, own.stability_, *scores[:2]])
        counted.append([name, *scores[2:]])
        places = gf.GraphEmbedding(graph=own.graph_).fit_transform(rows)
        both = [map_scores(points, found, classes) for found in (places, peer.embedding_)]
        maps.append([name, *np.transpose(both).ravel()])
    headings = [
        "No count",
        "classes",
        "clusters",
        "stability",
        "graphfit",
        "Leiden on UMAP's graph",
    ]
    print_table(headings, with_mean(free), 3)
    headings = ["Count given", "graphfit", "k-means on UMAP's map", "k-means"]
    print_table(headings, with_mean(counted), 3)
    print_table(["Map", "same class", "UMAP", "trustworthiness", "UMAP"], with_mean(maps), 3)
    shapes = {
        "two moons": lambda n, seed: make_moons(n, noise=0.06, random_state=seed),
        "nested circles": lambda n, seed: make_circles(
            n, noise=0.05, factor=0.5, random_state=seed
        ),
    }
    sizes, lowest = (300, 1000, 3000), []
    for name, make in shapes.items():
        lowest.append([name])
        for n in sizes:
            draws = (make(n, seed) for seed in range(3))
            fits = (adjusted_rand_score(y, gf.GraphClustering().fit_predict(X)) for X, y in draws)
            lowest[-1].append(min(fits))
    print_table(["No count, worst of 3 draws", *(f"{n:,} rows" for n in sizes)], lowest, 3)


def speed(folder):
    """Whole fits with their graphs. UMAP has no seed, so that it uses every core."""
    results = []
    for name in ("letter", "california"):
        rows = load(folder, name)[0]
        models = gf.GraphEmbedding(), UMAP(), gf.GraphClustering(), gf.GraphOutliers()
        points, times = scaled(rows), []
        for model in models:
            data = points if isinstance(model, UMAP) else rows
            if not results:
                model.fit(data[:5000])  # compiles
            times.append(timed(model.fit, data)[1])
        results.append([name, len(rows), *times[:2], times[0] / times[1], *times[2:]])
    headings = ["Table", "rows", "map, s", "UMAP, s", "ratio", "clusters, s", "outliers, s"]
    print_table(headings, results, 2)


def counts(folder):
    """The time to find few and many clusters on a graph that is given."""
    rows = make_blobs(20_000, 10, centers=200, random_state=0)[0]
    graph = gf.fit_graph(rows, certify=False)
    few, many = (timed(gf.GraphClustering(k, graph=graph).fit, rows)[1] for k in (20, 200))
    headings = ["20 clusters, s", "200 clusters, s", "ratio"]
    print_table(headings, [[few, many, many / few]], 2)


if __name__ == "__main__":
    warnings.filterwarnings("ignore", module="umap")
    warnings.filterwarnings("ignore", "compatibility_layout")
    run_sections(__doc__, quality, speed, counts)
