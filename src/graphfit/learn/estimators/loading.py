"""Opening a saved model as an estimator."""

import numpy as np

from graphfit.core.files import PathLike
from graphfit.learn import saved_model
from graphfit.learn.answers import ClassAnswers
from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.regressor import GraphRegressor


def load_model(path: PathLike) -> GraphClassifier | GraphRegressor:
    """Open a model that this release or an earlier one saved."""
    saved = saved_model.load_model(path)
    model: GraphClassifier | GraphRegressor
    if isinstance(saved.answers, ClassAnswers):
        model = GraphClassifier()
        model.classes_, model._answers = np.array(saved.classes, dtype=object), saved.answers
        model._marks = []
    else:
        model = GraphRegressor()
        model._answers, model._is_flat = [saved.answers], True
    model._space, model.preparation_ = saved.space, saved.preparation
    model.target_name_ = saved.target
    return model
