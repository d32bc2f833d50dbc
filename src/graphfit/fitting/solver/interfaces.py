"""What the solver needs of a model. A model is a `Problem` over a `Space` of features."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

from graphfit.core.arrays import Floats, Integers
from graphfit.core.certificate import Witness
from graphfit.core.graph import Edges
from graphfit.fitting.solver.candidates import Candidates, Pairs
from graphfit.fitting.solver.coordinates import Coordinates
from graphfit.fitting.solver.grams import Grams
from graphfit.fitting.solver.incidence import Incidence
from graphfit.fitting.solver.lagrangian import Lagrangian
from graphfit.fitting.solver.pricing import Findings, Prices, ReducedCosts, price
from graphfit.fitting.solver.self_weights import SelfWeights
from graphfit.kernels.workers import Workers
from graphfit.search.neighbours import Cloud
from graphfit.search.sampling import Sample

# Whether the candidates will soon change, or be swept some dozens of times, or some hundreds.
Outlook = Literal["growing", "brief", "long"]


class Deficits(NamedTuple):
    """At each of the `points`, every pair that is at least so long must gain so much product."""

    points: Integers
    squared_lengths: Floats
    sizes: Floats


class Residuals(Protocol):
    """The residuals ``R`` of some weights."""

    def products(self, pairs: Pairs) -> Floats:
        """Half the derivative of ``|R|²`` along each pair."""

    def squared_norm(self) -> float:
        """``|R|²``."""

    def exported(self) -> Any:
        """``R``, as a `Witness` holds it."""

    def reflected(self, dual: "Dual") -> "Residuals":
        """Residuals near these, under which fewer candidates have a negative product."""

    def raised(self, deficits: Deficits) -> "Residuals":
        """Residuals near these that make up the deficits, and under which no product is lower."""

    def scan(self, prices: Prices, known: Pairs, sample: Sample | None) -> Findings | None:
        """Search all pairs but the `known`, or a sample of them. None if time runs out."""

    def nearby(self, prices: Prices, known: Pairs) -> Pairs:
        """Search the neighbours of neighbours."""


class RowResiduals(Residuals, Protocol):
    """Residuals that are an array of the points' shape."""

    @property
    def rows(self) -> Floats:
        """``R``."""

    def with_rows(self, rows: Floats) -> "RowResiduals":
        """Other residuals of the same points."""


class Norms(NamedTuple):
    """``|R|²``, for the weights' own residuals and for those that price them."""

    own: float
    priced: float


class Dual(NamedTuple):
    """Residuals and prices, and what they say about some pairs."""

    candidates: Candidates
    residuals: Residuals
    prices: Prices
    products: Floats
    costs: ReducedCosts

    @classmethod
    def over(
        cls, pairs: Candidates, residuals: Residuals, prices: Prices, workers: Workers
    ) -> "Dual":
        """Price `pairs`."""
        products = residuals.products(pairs.pairs)
        return cls(pairs, residuals, prices, products, price(pairs, products, prices, workers))


class Bound(NamedTuple):
    """A lower bound, and how to get the dual point behind it in the user's order and units."""

    value: float
    witness: Callable[[], Witness | None] = lambda: None


class Space(Protocol):
    """The features of a cloud's points."""

    cloud: Cloud  # while it is coarse, all but `objective` has only three digits
    workers: Workers
    unit: float  # one unit of length in the caller's units
    squared_distances: Floats  # between the features of the cloud's neighbours
    nearby_cost: float  # of `Residuals.nearby`, in sweeps; infinite if it can only scan all pairs
    has_rows: bool  # whether residuals are `RowResiduals`, and every tracker is `Coordinates`
    sample_size: int  # the partners of a point that a fit with no proof scans

    def lengths(self, pairs: Pairs) -> Floats:
        """A quarter of the second derivative of ``|R|²`` along each pair."""

    def residuals(self, graph: Incidence, weights: Floats) -> Residuals:
        """The residuals of a graph."""

    def objective(self, graph: Incidence, weights: Floats) -> float:
        """The squared norm of those residuals, in full precision."""

    def refine(self) -> None:
        """Go on in full precision."""

    def tracker(self, candidates: Candidates, outlook: Outlook) -> Coordinates | Grams:
        """The state through which sweeps follow the candidates' products."""


class Problem(Protocol):
    """An objective and its constraints."""

    space: Space
    lagrangian: Lagrangian
    self_weights: SelfWeights | None
    can_lag: bool  # whether its residuals are rows, which sweeps may let lag behind the weights
    floor: float  # an objective below this counts as this in the denominator of a gap

    def start(self, candidates: Candidates) -> None:
        """Begin from the candidates' weights, which are those of a graph."""

    def residuals(self, graph: Incidence, weights: Floats) -> Residuals:
        """The residuals that sweeps go on from."""

    def prices(self) -> Prices:
        """The present prices."""

    def rebalance(self, costs: ReducedCosts, uptake: float) -> float:
        """Prepare for a round of sweeps. Return a factor for the weights and residuals."""

    def feasible(self, edges: Edges, residuals: Residuals | None) -> tuple[Edges, float]:
        """Feasible edges near these, and their objective. Their exact `residuals` may help."""

    def estimate(
        self,
        candidates: Candidates,
        products: Floats,
        prices: Prices,
        costs: ReducedCosts,
        norms: Norms,
    ) -> tuple[float, float]:
        """A quick objective and bound, as if there were no pairs but the candidates."""

    def repair(self, dual: Dual, workers: Workers) -> Dual:
        """Make local repairs, which cost the bound less than the global ones in `bound`."""

    def bound(self, dual: Dual, scan: tuple[Findings, Dual] | None) -> Bound:
        """A lower bound over the candidates, or over all pairs given a scan and its new pairs."""
