"""What the four estimators share: from the user's X to a graph, and from new rows to places."""

from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple, TypeVar, get_args

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, check_non_negative, validate_data

from graphfit.core.adjacency import as_graph
from graphfit.core.arrays import Floats
from graphfit.core.checks import check_choice, check_rows, column_names
from graphfit.core.graph import Graph
from graphfit.core.space import Metric, Scaling, to_points
from graphfit.fitting.spec import TABLE_MERGE, Baseline, GraphSpec, Model
from graphfit.learn.placement import EdgeSpace, Placement, PointSpace
from graphfit.learn.vertices import Vertices
from graphfit.prepare.preparation import fit_preparation
from graphfit.prepare.scaling import fit_scaling

_Class = TypeVar("_Class", bound=type)

GRAPH_NAMES = (*get_args(Model), *get_args(Baseline), "precomputed")
# The fields of a GraphSpec that are parameters of an estimator. The rest go in graph_params.
_OWN_OPTIONS = (
    "scale",
    "alpha",
    "lift",
    "radius",
    "sigma",
    "n_neighbors",
    "metric",
    "merge",
    "n_jobs",
)

GRAPH_PARAMETERS = """graph : str or Graph, default="soft"
        A model of `fit_graph`, "knn", "epsilon", a Graph already fitted to the rows of X, or
        "precomputed", for which X is an adjacency.
    scale : {"auto", "standard", "none"}, default="auto"
        "auto" standardises columns unless they share a unit. A supplied Graph keeps its own.
    alpha : float, optional
        The softness of the soft graph; 0.1 by default.
    lift : {"plane", "sphere", "centered-sphere", "gaussian"}, optional
        The transform of `fit_graph`, which the "nondegree" graph is meant to have.
    radius : float, optional
        Of the lift, or the longest edge of the "epsilon" graph.
    sigma : float, optional
        The width of the Gaussian lift, or of Gaussian weights on the "knn" and "epsilon" graphs.
    n_neighbors : int, optional
        For the "knn" graph; 10 by default.
    metric : {"euclidean", "cosine"}, default="euclidean"
    merge : float, default=0.1
        Rows closer than this share of the distance to their 10th neighbours count as one.
    graph_params : dict, optional
        Further arguments for the function that builds the graph, such as ``tol`` or ``progress``.
    n_jobs : int, optional
        The number of threads. By default every core is used.
    random_state : int, optional
        Seeds k-means, in clustering. Results repeat without it, and nothing else is random."""

GRAPH_ATTRIBUTES = """graph_ : Graph
        The graph that was used. Pass it as `graph` to learn something else with no new fit.
    preparation_ : Preparation or None
        How a data frame's columns became features. Its ``describe()`` says so in words."""


def documented(estimator: _Class) -> _Class:
    """Write the shared parameters and attributes into an estimator's docstring."""
    estimator.__doc__ = (
        (estimator.__doc__ or "")
        .replace("{graph_parameters}", GRAPH_PARAMETERS)
        .replace("{graph_attributes}", GRAPH_ATTRIBUTES)
    )
    return estimator


class Fitted(NamedTuple):
    """A graph, its distinct vertices, and the space that places new rows among them."""

    graph: Graph
    vertices: Vertices
    space: PointSpace | EdgeSpace

    @property
    def own_rows(self) -> Placement:
        """The placement of the fitted rows."""
        return Placement.on_vertices(self.vertices.of_row, len(self.vertices))


@dataclass(kw_only=True, repr=False, eq=False)
class GraphEstimator(BaseEstimator):
    """The base of the estimators. Each is a dataclass, whose fields are its parameters."""

    graph: Any = "soft"
    scale: Any = "auto"
    alpha: float | None = None
    lift: Any = None
    radius: float | None = None
    sigma: float | None = None
    n_neighbors: int | None = None
    metric: Any = "euclidean"
    merge: float = TABLE_MERGE
    graph_params: dict[str, Any] | None = None
    n_jobs: int | None = None
    random_state: Any = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        return tags

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.graph, str) and self.graph == "precomputed"

    def _read_fit_input(self, X: Any) -> Any:
        """The unscaled features of X or, where it is a graph, its weights."""
        if not isinstance(self.graph, Graph):
            if not isinstance(self.graph, str):
                raise ValueError(
                    f"graph must be a name or a Graph, not a {type(self.graph).__name__}. For an "
                    "adjacency, pass graph='precomputed' and give it to fit as X."
                )
            check_choice("graph", self.graph, GRAPH_NAMES)
        check_choice("metric", self.metric, get_args(Metric))
        self.preparation_ = None
        if self._is_precomputed:
            return self._read_edges(X, reset=True)
        if isinstance(X, Graph):
            raise ValueError(
                "X is a Graph. Pass it as graph= with its table as X, or set graph='precomputed'."
            )
        if hasattr(X, "columns") and not self._holds_supplied_columns(X):
            self.preparation_ = fit_preparation(X)
        return self._read_rows(X, reset=True)

    def _holds_supplied_columns(self, frame: Any) -> bool:
        """Whether a supplied Graph was fitted to this frame as it stands, with no preparation."""
        return (
            isinstance(self.graph, Graph)
            and self.graph.columns == column_names(frame)
            and (np.asarray(frame).dtype.kind in "biuf" and np.isfinite(np.asarray(frame)).all())
        )

    def _read_rows(self, X: Any, *, reset: bool) -> Floats:
        if self.preparation_ is not None:
            if hasattr(X, "columns") or np.ndim(X) == 2:
                validate_data(self, X, reset=reset, skip_check_array=True)
                return check_rows(self.preparation_.apply(X))
        elif np.ma.isMaskedArray(X):
            X = check_rows(X)
        rows = validate_data(
            self,
            X,
            reset=reset,
            accept_sparse="csr",
            ensure_all_finite=False,
            ensure_min_samples=2 if reset else 1,
        )
        return check_rows(rows)

    def _read_edges(self, X: Any, *, reset: bool) -> Any:
        if isinstance(X, Graph) or hasattr(X, "adj"):  # the second is a NetworkX graph
            graph = as_graph(X)
            validate_data(self, graph.adjacency, reset=reset, skip_check_array=True)
            return graph if reset else graph.adjacency
        edges = validate_data(self, X, reset=reset, accept_sparse="csr", dtype=np.float64)
        check_non_negative(edges, f"{type(self).__name__}. For the graph of a matrix, pass abs(X)")
        return edges

    def _fit_graph(
        self, data: Any, feature_weights: Floats | None = None, extra: Floats | None = None
    ) -> Fitted:
        """The graph on what `_read_fit_input` gave, and on `extra` columns that new rows lack."""
        if self._is_precomputed:
            graph = as_graph(data)
            vertices = Vertices.of(graph, graph.points)
            edges = data.adjacency if isinstance(data, Graph) else data
            return Fitted(graph, vertices, EdgeSpace.of(vertices, edges))
        if isinstance(self.graph, Graph):
            graph = self.graph
            scaling, metric = graph.scaling, graph.metric
            if graph.points is None:
                scaling, metric = self._scaling(data), self.metric
            points = _matching_points(graph, data, scaling, metric)
        else:
            scaling, metric = _weighted(self._scaling(data), feature_weights), self.metric
            points = to_points(data, scaling, metric)
            if extra is None:
                graph = self._build(to_points(data, scaling, "euclidean"), metric)
                graph = replace(graph, scaling=scaling, columns=self._feature_names())
            else:
                graph = self._build(np.column_stack([points, extra]), "euclidean")
        vertices = Vertices.of(graph, points)
        return Fitted(graph, vertices, PointSpace.of(vertices, points, scaling, metric))

    def _scaling(self, rows: Floats) -> Scaling | None:
        return fit_scaling(rows, self.scale, centre=self.metric == "euclidean")

    def _feature_names(self) -> tuple[str, ...] | None:
        return self.preparation_.feature_names if self.preparation_ else None

    def _spec(self) -> GraphSpec:
        """The graph that the parameters describe."""
        own = {name: getattr(self, name) for name in _OWN_OPTIONS} | {"model": self.graph}
        further = dict(self.graph_params or {})
        allowed = [field.name for field in fields(GraphSpec) if field.name not in own]
        if refused := sorted(further.keys() - allowed):
            raise ValueError(
                f"graph_params cannot hold {refused[0]!r}. It takes {', '.join(allowed)}; "
                "pass any other setting as a parameter of the estimator."
            )
        if self.sigma is not None and self.graph in get_args(Baseline):
            further.setdefault("weights", "gaussian")
        return GraphSpec(**own, **further)

    def _build(self, rows: Floats, metric: Metric) -> Graph:
        """The graph of rows that are already scaled."""
        return replace(self._spec(), scale="none", metric=metric).build(rows)

    def _keep(self, fitted: Fitted) -> None:
        self._fitted, self._space, self.graph_ = fitted, fitted.space, fitted.graph

    def _place(self, X: Any) -> Placement:
        check_is_fitted(self, "_space")
        space = self._space
        read = self._read_edges if isinstance(space, EdgeSpace) else self._read_rows
        return space.place(read(X, reset=False))


def estimator_parameters(spec: GraphSpec) -> dict[str, Any]:
    """The parameters with which an estimator builds the graph of `spec`."""
    further = {field.name: getattr(spec, field.name) for field in fields(spec)}
    own = {name: further.pop(name) for name in _OWN_OPTIONS}
    return {"graph": further.pop("model"), **own, "graph_params": further}


def n_rows_of(data: Floats | sparse.sparray | Graph) -> int:
    """The number of rows in what `GraphEstimator._read_fit_input` gave."""
    return data.n_vertices if isinstance(data, Graph) else int(data.shape[0])


def _weighted(scaling: Scaling | None, weights: Floats | None) -> Scaling | None:
    if weights is None:
        return scaling
    scaling = scaling or Scaling(np.zeros(len(weights)), np.ones(len(weights)))
    with np.errstate(divide="ignore"):
        return Scaling(scaling.offset, scaling.divisor / weights)


def _matching_points(graph: Graph, rows: Floats, scaling: Scaling | None, metric: Metric) -> Floats:
    """The points of `rows`, after checking that they are the ones that `graph` was fitted to."""
    other = "The supplied Graph was fitted to other rows than X"
    remedy = "Pass the same rows in the same order and units, or a model's name such as 'soft'."
    expected = (graph.n_vertices, rows.shape[1]) if graph.points is None else graph.points.shape
    if rows.shape != expected:
        raise ValueError(f"{other}: its shape is {expected}, and X's is {rows.shape}. {remedy}")
    points = to_points(rows, scaling, metric)
    if graph.points is not None:
        # Loose enough for a table that was saved as float32 in between.
        slack = 1e-5 * np.ptp(graph.points, axis=0) + 1e-12 * np.abs(graph.points).max(axis=0)
        differs = (np.abs(points - graph.points) > slack).any(axis=1)
        if differs.any():
            raise ValueError(f"{other}: row {differs.argmax()} (counting from 0) differs. {remedy}")
    return points
