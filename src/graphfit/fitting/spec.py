"""The one description of a graph to build, for the functions, the estimators and the commands."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, Literal, get_args

from graphfit.core.checks import check_choice, check_count, check_fraction, check_positive
from graphfit.core.space import Metric
from graphfit.core.wording import option
from graphfit.prepare.scaling import Scale

if TYPE_CHECKING:
    from graphfit.core.files import PathLike
    from graphfit.core.graph import Graph
    from graphfit.fitting.progress import Progress

Model = Literal["soft", "hard", "nondegree"]
Baseline = Literal["knn", "epsilon"]
Lift = Literal["plane", "sphere", "centered-sphere", "gaussian"]
Weights = Literal["unweighted", "gaussian"]

DEFAULT_ALPHA = 0.1
DEFAULT_TOL = 1e-4
DEFAULT_NEIGHBORS = 10
# The estimators and the commands take raw tables, so they merge near twins unless told not to.
TABLE_MERGE = 0.1

_FITTED: tuple[str, ...] = get_args(Model)
_SOLVER_OPTIONS = "lift", "tol", "certify", "start", "checkpoint", "time_limit", "client"
# The options that only some models take.
_MODELS_TAKING: dict[str, tuple[str, ...]] = {
    "alpha": ("soft",),
    "n_neighbors": ("knn",),
    "weights": get_args(Baseline),
    "radius": (*_FITTED, "epsilon"),
    **dict.fromkeys(_SOLVER_OPTIONS, _FITTED),
}


@dataclass(frozen=True, eq=False)
class GraphSpec:
    """Which graph to build, and how. It is checked when made, and None means the default.

    `fit_graph`, `knn_graph` and `epsilon_graph` describe the fields.
    """

    model: Model | Baseline = "soft"
    metric: Metric = "euclidean"
    scale: Scale = "none"
    merge: float = 0
    alpha: float | None = None
    lift: Lift | None = None
    radius: float | None = None
    sigma: float | None = None
    n_neighbors: int | None = None
    weights: Weights | None = None
    tol: float | None = None
    certify: bool = True
    start: Graph | None = None
    checkpoint: PathLike | None = None
    time_limit: float | None = None
    n_jobs: int | None = None
    client: Any = None
    progress: Callable[[Progress], object] | None = None

    def __post_init__(self) -> None:
        check_choice(option("model"), self.model, (*_FITTED, *get_args(Baseline)))
        check_choice(option("metric"), self.metric, get_args(Metric))
        check_choice(option("scale"), self.scale, get_args(Scale))
        check_fraction(option("merge"), self.merge)
        for field in fields(self):
            if (value := getattr(self, field.name)) is not field.default:
                self._check_given(field.name, value)
        self._check_sizes_have_a_use()

    @property
    def is_fitted(self) -> bool:
        """Whether the graph is optimised, and so has a certificate."""
        return self.model in _FITTED

    @property
    def softness(self) -> float | None:
        """The alpha in force: 0 for the hard graph, and None where degrees are free."""
        if self.model == "soft":
            return DEFAULT_ALPHA if self.alpha is None else float(self.alpha)
        return 0.0 if self.model == "hard" else None

    @property
    def can_be_coarse(self) -> bool:
        """Whether the solver may begin on points of low precision."""
        return self.softness is not None and self.lift is None

    def build(self, X: Any) -> Graph:
        """The graph of the rows of `X`."""
        # Imported here, so that a command can check its flags before it loads the solver.
        from graphfit.fitting.baselines import build_epsilon, build_knn
        from graphfit.fitting.optimal import build_optimal

        builders = {"knn": build_knn, "epsilon": build_epsilon}
        return builders.get(self.model, build_optimal)(X, self)

    def _check_given(self, name: str, value: Any) -> None:
        named, restates = option(name), (self.model, name) == ("hard", "alpha") and value == 0
        if not restates and self.model not in _MODELS_TAKING.get(name, (self.model,)):
            raise ValueError(
                f"{named} does not apply to the {self.model} graph. "
                "Leave it out, or choose another model."
            )
        if name in ("radius", "sigma", "tol", "time_limit"):
            check_positive(named, value)
        if name in ("alpha", "tol"):
            check_fraction(named, value)
        if name == "n_neighbors":
            check_count(named, value)
        if name in ("lift", "weights"):
            check_choice(named, value, get_args(Lift if name == "lift" else Weights))

    def _check_sizes_have_a_use(self) -> None:
        if self.lift == "plane" and self.model != "nondegree":
            raise ValueError(
                f"A shift does not change the {self.model} graph, so {option('lift', 'plane')} "
                "would do nothing. Leave it out, or use the nondegree graph."
            )
        if self.model == "epsilon" and self.radius is None:
            raise ValueError(
                f"The epsilon graph needs {option('radius')}, its longest edge after scaling."
            )
        if self.radius is not None and self.is_fitted and self.lift in (None, "gaussian"):
            raise ValueError(
                f"{option('radius')} only applies to the plane and sphere lifts. "
                "Choose such a lift, or leave it out."
            )
        if self.sigma is not None and "gaussian" not in (self.lift, self.weights):
            needed = option("lift" if self.is_fitted else "weights", "gaussian")
            raise ValueError(
                f"{option('sigma')} only applies with {needed}. Pass that, or leave it out."
            )
