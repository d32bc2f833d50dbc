"""A fitted classifier or regressor as a file: versioned, and with no pickle."""

from dataclasses import dataclass, fields, is_dataclass
from typing import Any

import numpy as np

from graphfit.core.archive import read_archive, write_archive
from graphfit.core.files import PathLike
from graphfit.core.space import Scaling
from graphfit.learn.answers import ClassAnswers, Scorer, ValueAnswers
from graphfit.learn.estimators.classifier import GraphClassifier
from graphfit.learn.estimators.regressor import GraphRegressor
from graphfit.learn.methods.trends import Trend
from graphfit.learn.placement import PointSpace
from graphfit.prepare.preparation import Preparation

# The file holds the fields of these classes by name, so a change to one needs a new version.
FORMAT_VERSION = 1
_PARTS = {
    "space": PointSpace,
    "scaling": Scaling,
    "classes": ClassAnswers,
    "values": ValueAnswers,
    "scorer": Scorer,
    "trend": Trend,
}


@dataclass(frozen=True, eq=False)
class SavedModel:
    """All that it takes to answer for the rows of another table.

    Attributes
    ----------
    target : str
        The name of the column that is predicted.
    classes : list
        Empty for a regression.
    """

    target: str
    classes: list[Any]
    preparation: Preparation
    space: PointSpace
    answers: ClassAnswers | ValueAnswers

    @classmethod
    def of(
        cls, estimator: GraphClassifier | GraphRegressor, target: str, preparation: Preparation
    ) -> "SavedModel":
        """The model of an estimator that was fitted to one target and to prepared features."""
        space = estimator._fitted.space
        assert isinstance(space, PointSpace)
        if isinstance(estimator, GraphClassifier):
            return cls(target, estimator.classes_.tolist(), preparation, space, estimator._answers)
        return cls(target, [], preparation, space, estimator._answers[0])

    def save(self, path: PathLike) -> None:
        """Write a ``.npz`` file that `load_model` opens."""
        arrays: dict[str, np.ndarray] = {}
        header = {
            "target": self.target,
            "classes": self.classes,
            "preparation": self.preparation.to_dict(),
            "space": _pack(self.space, "space", arrays),
            "answers": _pack(self.answers, "answers", arrays),
        }
        write_archive(path, "model", FORMAT_VERSION, header, arrays)


def load_model(path: PathLike) -> SavedModel:
    """Open a model that this release or an earlier one saved."""
    header, arrays = read_archive(path, "model", FORMAT_VERSION)
    try:
        return SavedModel(
            header["target"],
            header["classes"],
            Preparation.from_dict(header["preparation"]),
            _unpack(header["space"], arrays),
            _unpack(header["answers"], arrays),
        )
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(
            f"{path} is damaged: a part of the model is missing or malformed ({error}). "
            "Save the model anew."
        ) from error


def _pack(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """`value` as JSON, with its arrays moved into `arrays`."""
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"array": name}
    if not is_dataclass(value):
        return value
    part = next(part for part, kind in _PARTS.items() if isinstance(value, kind))
    names = [field.name for field in fields(value)]
    return {"part": part} | {n: _pack(getattr(value, n), f"{name}.{n}", arrays) for n in names}


def _unpack(packed: Any, arrays: dict[str, np.ndarray]) -> Any:
    if not isinstance(packed, dict):
        return packed
    if "array" in packed:
        return arrays[packed["array"]]
    values = {name: _unpack(value, arrays) for name, value in packed.items() if name != "part"}
    return _PARTS[packed["part"]](**values)
