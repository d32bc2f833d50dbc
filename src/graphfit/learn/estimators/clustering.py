"""Clustering on the graph."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import ClusterMixin

from graphfit.core.arrays import Integers
from graphfit.core.checks import check_count, check_positive
from graphfit.core.wording import option
from graphfit.kernels.native_threads import serial_blas
from graphfit.kernels.workers import Workers
from graphfit.learn.describing.profiles import describe_groups
from graphfit.learn.estimators.base import documented
from graphfit.learn.estimators.unsupervised import UnsupervisedEstimator
from graphfit.learn.methods.clusters import find_clusters
from graphfit.partitioning.modularity import numbered_by_size


@documented
@dataclass(repr=False, eq=False)
class GraphClustering(ClusterMixin, UnsupervisedEstimator):
    """The clusters on which partitions of the graph at several resolutions agree.

    Parameters
    ----------
    n_clusters : int, optional
        By default the count that the partitions support most.
    resolution : float, optional
        Instead of a count: above `resolution_` for finer clusters, and below it for coarser.
    {graph_parameters}

    Attributes
    ----------
    labels_ : ndarray of shape (n_rows,)
        Clusters are numbered from 0 by falling size, and none is empty.
    n_clusters_ : int
    resolution_ : float
        The resolution of modularity that gives about this many clusters.
    stability_ : float
        The mean adjusted Rand index between the clusters and the five partitions nearest in count.
        Near 1 the groups are clear, and below about 0.7 other borders would do as well.
    next_counts_ : tuple of int
        Up to three other counts, the best supported first.
    {graph_attributes}

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> X, _ = make_moons(300, noise=0.05, random_state=0)
    >>> np.bincount(GraphClustering().fit(X).labels_).tolist()
    [150, 150]
    """

    n_clusters: int | None = None
    _: KW_ONLY
    resolution: float | None = None

    @serial_blas()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the graph to the rows of X and cluster them. `y` is ignored."""
        count, resolution = self.n_clusters, self.resolution
        if count is not None and resolution is not None:
            raise ValueError(
                f"{option('n_clusters')} and {option('resolution')} both say how many clusters "
                "there are. Give one of them."
            )
        if count is not None:
            count = check_count(option("n_clusters"), count)
        if resolution is not None:
            resolution = check_positive(option("resolution"), resolution)
        fitted = self._fit_joined_graph(self._read_fit_input(X))
        vertices = fitted.vertices
        if count is not None and count > len(vertices):
            raise ValueError(
                f"{option('n_clusters')} is {count}, but there are only {len(vertices)} distinct "
                f"rows. Ask for fewer, or pass {option('merge', 0)} to keep near twins apart."
            )
        with Workers(self.n_jobs) as workers:
            found = find_clusters(vertices, count, resolution, self._seed, workers)
        labels, self.resolution_, self.stability_, self.next_counts_ = found
        self.labels_ = numbered_by_size(labels[vertices.of_row])
        self.n_clusters_ = int(self.labels_.max()) + 1
        self._keep(fitted)
        return self

    def predict(self, X: Any) -> Integers:
        """The cluster of fitted or new rows, by the weighted vote of their neighbours."""
        weights, clusters = self._place(X).weights, self.labels_[self._fitted.vertices.rows]
        members = sparse.csr_array((np.ones(len(clusters)), (np.arange(len(clusters)), clusters)))
        return (weights @ members).argmax(axis=1)

    def describe(self, X: Any) -> pd.DataFrame:
        """A row for each cluster of the fitted table `X`.

        The columns are the `size`, the index of a `typical_row`, a short `name`, and the `traits`:
        a list of up to three columns that set the cluster apart, in the table's units and words.
        """
        if self._is_precomputed:
            raise ValueError("A precomputed graph has no columns by which to describe clusters.")
        table = self._readable(X)
        if len(table.features) != len(self.labels_):
            raise ValueError(
                f"X has {len(table.features):,} rows, but {len(self.labels_):,} were clustered. "
                "Pass the table that was fitted."
            )
        return describe_groups(table, self.labels_)
