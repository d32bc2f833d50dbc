"""What the estimators that learn without labels share."""

from dataclasses import dataclass
from typing import Any

from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from graphfit.core.arrays import Floats
from graphfit.core.graph import Graph
from graphfit.core.space import to_points
from graphfit.learn.describing.readable import ReadableTable
from graphfit.learn.estimators.base import GraphEstimator
from graphfit.learn.graph_source import Fitted
from graphfit.learn.metrics.indicators import indicator_weights
from graphfit.prepare.preparation import Preparation


@dataclass(kw_only=True, repr=False, eq=False)
class UnsupervisedEstimator(GraphEstimator):
    """The base of clustering, embedding and outlier detection."""

    @property
    def _seed(self) -> int:
        if self.random_state is None:
            return 0
        return int(check_random_state(self.random_state).randint(1 << 30))

    def _read_fit_input(self, X: Any, preparation: Preparation | None = None) -> Any:
        if isinstance(X, ReadableTable):  # from a command, which prepares the table itself
            X, preparation = X.features, X.preparation
        return super()._read_fit_input(X, preparation)

    def _fit_joined_graph(self, data: Any) -> Fitted:
        """The graph of a table whose categories weigh too little to break it into specks."""
        is_given = self._is_precomputed or isinstance(self.graph, Graph)
        if is_given or self.scale != "auto" or (scaling := self._scaling(data)) is None:
            return self._fit_graph(data)
        return self._fit_graph(data, indicator_weights(to_points(data, scaling, "euclidean")))

    def _readable(self, X: Any, features: Floats | None = None) -> ReadableTable:
        """The rows of `X` with the names and forms of their columns."""
        if isinstance(X, ReadableTable):
            return X
        if features is None:
            check_is_fitted(self, "graph_")
            features = self._read_rows(X, reset=False)
        return ReadableTable.of(X, features, self.preparation_)
