"""Opening a saved model as an estimator."""

from graphfit.core.files import PathLike
from graphfit.learn.answering.saved_model import read_model
from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.regressor import GraphRegressor
from graphfit.learn.placement import EdgeSpace


def load_model(path: PathLike) -> GraphClassifier | GraphRegressor:
    """Open a model that ``save`` or ``graphfit label --save-model`` wrote, in any release so far.

    The estimator predicts, scores and explains. Its ``target_name_`` is the name of the column
    that it fills. It has none of the attributes that describe the fitted rows one by one.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, foreign or from a later release.
    """
    saved = read_model(path)
    kind = GraphClassifier if saved.classes else GraphRegressor
    model = kind("precomputed") if isinstance(saved.space, EdgeSpace) else kind()
    model._restore(saved)
    return model
