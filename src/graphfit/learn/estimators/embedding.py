"""Maps and spectral embeddings of the graph."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self, cast, get_args

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin

from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice, check_count, check_positive
from graphfit.core.wording import option
from graphfit.kernels.native_threads import serial_blas
from graphfit.learn.estimators.base import documented
from graphfit.learn.estimators.unsupervised import UnsupervisedEstimator
from graphfit.learn.methods.maps import MAX_MAP_DIMENSIONS, map_coordinates, place_on_map
from graphfit.learn.methods.spectral import SpectralMethod, spectral_embedding


@documented
@dataclass(repr=False, eq=False)
class GraphEmbedding(ClassNamePrefixFeaturesOutMixin, TransformerMixin, UnsupervisedEstimator):
    """Coordinates in a few dimensions that keep neighbours in the graph close.

    Parameters
    ----------
    n_components : int, default=2
    method : {"map", "eigenmap", "diffusion", "lle"}, default="map"
        "map" is t-SNE on the graph's affinity. It is for pictures, so above 3 dimensions the
        eigenmap takes its place. The others are Laplacian eigenmaps and diffusion maps on the
        affinity, and the coordinates that minimise ``‖L Y‖²``, as in locally linear embedding.
    diffusion_time : float, default=10
        The steps of the lazy random walk, for "diffusion".
    {graph_parameters}

    Attributes
    ----------
    embedding_ : ndarray of shape (n_rows, n_components)
    method_ : str
        The method that was used.
    eigenvalues_ : ndarray of shape (n_components,) or None
        Of the random-walk Laplacian, or of ``L @ L`` for "lle". A map has none.
    {graph_attributes}

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> GraphEmbedding().fit_transform(load_iris().data).shape
    (150, 2)
    """

    n_components: int = 2
    _: KW_ONLY
    method: Any = "map"
    diffusion_time: float = 10

    @serial_blas()
    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the graph to the rows of X and embed them. `y` is ignored."""
        count = check_count(option("n_components"), self.n_components)
        check_choice("method", self.method, ("map", *get_args(SpectralMethod)))
        time = check_positive("diffusion_time", self.diffusion_time)
        is_too_many = self.method == "map" and count > MAX_MAP_DIMENSIONS
        self.method_: Any = "eigenmap" if is_too_many else self.method
        fit_graph = self._fit_joined_graph if self.method_ == "map" else self._fit_graph
        fitted = fit_graph(self._read_fit_input(X))
        vertices = fitted.vertices
        if count >= len(vertices):
            raise ValueError(
                f"{option('n_components')} is {count}, but {len(vertices)} distinct rows span at "
                f"most {len(vertices) - 1}. Ask for fewer."
            )
        self.eigenvalues_: Floats | None = None
        if self.method_ == "map":
            affinity = vertices.weighted("affinity")
            coordinates = map_coordinates(affinity, vertices.points, count, self._seed)
        else:
            method = cast(SpectralMethod, self.method_)
            self.eigenvalues_, coordinates = spectral_embedding(vertices, count, method, time)
        self.embedding_ = coordinates[vertices.of_row]
        self._n_features_out = count
        self._keep(fitted)
        return self

    def fit_transform(self, X: Any, y: Any = None) -> Floats:
        """Fit, and return `embedding_`."""
        return self.fit(X).embedding_.copy()

    def transform(self, X: Any) -> Floats:
        """Embed rows among their neighbours. Fitted rows get their `embedding_`."""
        weights, known = self._place(X).weights, self.embedding_[self._fitted.vertices.rows]
        return place_on_map(weights, known) if self.method_ == "map" else weights @ known
