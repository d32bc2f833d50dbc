"""scikit-learn estimators that label, regress, cluster and embed on a graph."""

from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.clustering import GraphClustering
from graphfit.learn.estimators.embedding import GraphEmbedding
from graphfit.learn.estimators.loading import load_model
from graphfit.learn.estimators.regressor import GraphRegressor

__all__ = ["GraphClassifier", "GraphClustering", "GraphEmbedding", "GraphRegressor", "load_model"]
