"""Spectral clustering on the graph."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import ClusterMixin

from graphfit.core.arrays import Integers
from graphfit.core.checks import check_count
from graphfit.learn.estimators.base import GraphEstimator, documented
from graphfit.learn.methods.spectral import spectral_clusters


@documented
@dataclass(repr=False, eq=False)
class GraphClustering(ClusterMixin, GraphEstimator):
    """Normalised spectral clustering with k-means, on the graph's affinity.

    Parameters
    ----------
    n_clusters : int, optional
        By default the count, from 2 to 20, after which the eigenvalues jump most.
    {graph_parameters}

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size, and none is empty.
    n_clusters_ : int
    eigenvalues_ : ndarray
        The smallest eigenvalues of the normalised Laplacian, from 0 up.
    {graph_attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> np.bincount(GraphClustering().fit(X).labels_).tolist()
    [150, 150]
    """

    n_clusters: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the graph to the rows of X and cluster them. `y` is ignored."""
        count = None if self.n_clusters is None else check_count("n_clusters", self.n_clusters)
        fitted = self._fit_graph(self._read_fit_input(X))
        vertices = fitted.vertices
        if count is not None and count > len(vertices):
            raise ValueError(
                f"n_clusters is {count}, but X has only {len(vertices)} distinct rows. Ask for "
                "fewer clusters, or pass merge=0 to keep near twins apart."
            )
        seed = 0 if self.random_state is None else self.random_state
        clusters, self.eigenvalues_ = spectral_clusters(vertices, count, seed)
        by_size = np.argsort(-np.bincount(clusters[vertices.of_row]), kind="stable")
        self.labels_ = np.argsort(by_size)[clusters][vertices.of_row]
        self.n_clusters_ = len(by_size)
        self._keep(fitted)
        return self

    def predict(self, X: Any) -> Integers:
        """The cluster of fitted or new rows, by the weighted vote of their neighbours."""
        weights = self._place(X).weights.tocoo()
        votes = np.zeros((weights.shape[0], self.n_clusters_))
        clusters = self.labels_[self._fitted.vertices.rows]
        np.add.at(votes, (weights.row, clusters[weights.col]), weights.data)
        return votes.argmax(axis=1)
