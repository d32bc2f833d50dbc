"""Spectral embedding on the graph."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, get_args

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice, check_count, check_positive
from graphfit.learn.estimators.base import GraphEstimator, documented
from graphfit.learn.methods.spectral import Embedding, spectral_embedding


@documented
@dataclass(repr=False, eq=False)
class GraphEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, GraphEstimator):
    """Coordinates in a few dimensions that keep neighbours in the graph close.

    Parameters
    ----------
    n_components : int, default=2
    method : {"eigenmap", "diffusion", "lle"}, default="eigenmap"
        Laplacian eigenmaps or diffusion maps on the affinity, or the coordinates that the
        adjacency best reconstructs, which minimise ``‖L Y‖²`` as in locally linear embedding.
    diffusion_time : float, default=10
        The steps of the lazy random walk, for "diffusion".
    {graph_parameters}

    Attributes
    ----------
    embedding_ : ndarray of shape (n_rows, n_components)
        In each column the entry of largest magnitude is positive.
    eigenvalues_ : ndarray of shape (n_components,)
        Of the random-walk Laplacian, or of ``L @ L`` for "lle".
    {graph_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> GraphEmbedding().fit_transform(load_iris().data).shape
    (150, 2)
    """

    n_components: int = 2
    _: KW_ONLY
    method: Any = "eigenmap"
    diffusion_time: float = 10

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the graph to the rows of X and embed them. `y` is ignored."""
        count = check_count("n_components", self.n_components)
        check_choice("method", self.method, get_args(Embedding))
        time = check_positive("diffusion_time", self.diffusion_time)
        fitted = self._fit_graph(self._read_fit_input(X))
        vertices = fitted.vertices
        if count >= len(vertices):
            raise ValueError(
                f"n_components is {count}, but n_samples={len(vertices)} distinct rows span at "
                f"most {len(vertices) - 1}. Ask for fewer."
            )
        self.eigenvalues_, coordinates = spectral_embedding(vertices, count, self.method, time)
        self.embedding_ = coordinates[vertices.of_row]
        self._n_features_out = count
        self._keep(fitted)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Floats:
        """Embed rows at the weighted mean of their neighbours. Fitted rows get `embedding_`."""
        return self._place(X).weights @ self.embedding_[self._fitted.vertices.rows]
