"""What the solver needs of a model. A model is a `Problem` over a `Space` of features."""

from typing import NamedTuple, Protocol

from graphfit.core.arrays import Floats
from graphfit.core.graph import Edges
from graphfit.fitting.solver.anchors import Anchors
from graphfit.fitting.solver.candidates import Candidates, Incidence, Pairs
from graphfit.fitting.solver.coordinates import Coordinates
from graphfit.fitting.solver.grams import Grams
from graphfit.fitting.solver.pricing import Findings, Prices, Survey, survey
from graphfit.fitting.solver.springs import Springs
from graphfit.kernels.workers import Workers
from graphfit.search.neighbours import Cloud
from graphfit.search.sampling import Sample


class Field(Protocol):
    """The residuals ``R`` of some weights."""

    def products(self, pairs: Pairs) -> Floats:
        """Half the derivative of ``|R|²`` along each pair."""

    def squared_norm(self, tilt: float = 0.0) -> float:
        """``|R + tilt * features|²``."""

    def untangled(self, candidates: Candidates, products: Floats, prices: Prices) -> "Field":
        """A field near this one, under which fewer candidates have a negative product."""

    def scan(self, prices: Prices, known: Pairs, sample: Sample | None) -> Findings | None:
        """Search all pairs but the `known`, or a sample of them. None if time runs out."""

    def nearby(self, prices: Prices, known: Pairs) -> Pairs:
        """Search the neighbours of neighbours."""


class Dual(NamedTuple):
    """Residuals and prices, and what they say about some pairs."""

    field: Field
    prices: Prices
    products: Floats
    survey: Survey

    @classmethod
    def over(cls, pairs: Candidates, field: Field, prices: Prices, workers: Workers) -> "Dual":
        """Survey `pairs`."""
        products = field.products(pairs.pairs)
        return cls(field, prices, products, survey(pairs, products, prices, workers))


class Space(Protocol):
    """The features of a cloud's points."""

    cloud: Cloud
    unit: float  # one unit of length in the caller's units
    squared_distances: Floats  # between the features of the cloud's neighbours
    nearby_cost: float  # of `Field.nearby`, in sweeps; infinite if it can only scan all pairs

    def lengths(self, pairs: Pairs) -> Floats:
        """A quarter of the second derivative of ``|R|²`` along each pair."""

    def field(self, graph: Incidence, weights: Floats) -> Field:
        """The residuals of a graph."""

    def tracker(self, candidates: Candidates) -> Coordinates | Grams:
        """The state through which sweeps follow the candidates' products."""


class Problem(Protocol):
    """An objective and its constraints."""

    space: Space
    springs: Springs
    anchors: Anchors | None
    floor: float  # an objective below this counts as this in the denominator of a gap

    def start(self, candidates: Candidates, products: Floats) -> None:
        """Begin from the candidates' weights."""

    def field(self, graph: Incidence, weights: Floats) -> Field:
        """The residuals that sweeps go on from."""

    def prices(self) -> Prices:
        """The present prices."""

    def rebalance(self, seen: Survey) -> float:
        """Prepare for a round of sweeps. Return a factor for the weights and residuals."""

    def feasible(self, edges: Edges) -> tuple[Edges, float]:
        """Feasible edges near these, and their objective."""

    def estimate(
        self, candidates: Candidates, products: Floats, prices: Prices, seen: Survey
    ) -> tuple[float, float]:
        """A quick objective and bound, as if there were no pairs but the candidates."""

    def mend(self, dual: Dual, candidates: Candidates, workers: Workers) -> Dual:
        """Make local repairs, which cost the bound less than the global ones in `bound`."""

    def bound(self, dual: Dual, scan: tuple[Findings, Survey] | None) -> float:
        """A lower bound over the candidates, or over all pairs given a scan and its survey."""
