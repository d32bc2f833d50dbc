"""scikit-learn estimators that label, regress, cluster and embed on a graph."""

from graphfit.learn.classifier import GraphClassifier
from graphfit.learn.clustering import GraphClustering
from graphfit.learn.embedding import GraphEmbedding
from graphfit.learn.regressor import GraphRegressor

__all__ = ["GraphClassifier", "GraphClustering", "GraphEmbedding", "GraphRegressor"]
