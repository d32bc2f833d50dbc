"""scikit-learn estimators that label, regress, cluster and embed on a graph."""

from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.clustering import GraphClustering
from graphfit.learn.estimators.embedding import GraphEmbedding
from graphfit.learn.estimators.loading import load_model
from graphfit.learn.estimators.outliers import GraphOutliers
from graphfit.learn.estimators.regressor import GraphRegressor
from graphfit.learn.folds import labeled_folds

__all__ = [
    "GraphClassifier",
    "GraphClustering",
    "GraphEmbedding",
    "GraphOutliers",
    "GraphRegressor",
    "labeled_folds",
    "load_model",
]
