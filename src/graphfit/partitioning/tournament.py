"""The search for a small cut: several annealed starts, which are combined two by two."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import partial

import numpy as np

from graphfit.core.arrays import Integers
from graphfit.kernels.workers import Workers
from graphfit.partitioning.annealing import Cooling, anneal
from graphfit.partitioning.balancing import balance
from graphfit.partitioning.multilevel import cycle
from graphfit.partitioning.network import Capacity, Network, cut_of
from graphfit.partitioning.packing import NoPackingError

# Steps of annealing at effort 1. METIS's time has the same two terms, so the ratio is steady.
_STEPS_PER_ENTRY = 50
_STEPS_PER_PART = 450_000
_MOST_PART_STEPS_PER_ENTRY = 1000
_PAIRS_OF_STARTS = 4
# Graphs melt at different temperatures, so the starts try different ones.
_HEATS = (1.5, 1.0, 2.2)
_COMBINING_HEAT = 0.8
_COMBINING_SHARE = 0.4
_REFINING_ROUNDS = 3
_POLISHING_HEAT = 1.0
_POLISHING_STEPS = 400

# Makes balanced labels from a stream of seeds.
Attempt = Callable[[Iterator[int]], Integers]


class Tournament:
    """Rounds of attempts that run side by side. The number of threads never changes the result."""

    def __init__(
        self, network: Network, capacity: Capacity, effort: float, seed: int, workers: Workers
    ) -> None:
        self._network, self._capacity, self._effort = network, capacity, effort
        self._rng, self._workers = np.random.default_rng(seed), workers
        self._cycle, self._cut = partial(cycle, network, capacity), partial(cut_of, network)
        for_parts = _STEPS_PER_PART * (capacity.n_parts - 1)
        for_parts = min(for_parts, _MOST_PART_STEPS_PER_ENTRY * network.size)
        self._budget = effort * (_STEPS_PER_ENTRY * network.size + for_parts)
        self._abandoned = False

    def refine(self, labels: Integers) -> Integers:
        """Balanced labels whose cut is no larger than that of the given balanced ones."""
        coolings = [Cooling(heat, int(self._budget / 8)) for heat in _HEATS[:2]]
        for _ in range(_REFINING_ROUNDS):
            found = self._round([partial(self._cycle, each, labels, None) for each in coolings])
            labels = min([labels, *found], key=self._cut)
        return self._finish([labels])

    def search(self, first: Integers) -> Integers:
        """As `refine`, but `first` is only one of the starts."""
        if self._cut(first) == 0:
            return first
        n_starts = 2 * max(1, round(_PAIRS_OF_STARTS * math.sqrt(self._effort)))
        work = self._budget / n_starts
        combining = Cooling(_COMBINING_HEAT, int(work * _COMBINING_SHARE))
        starts = []
        for number in range(n_starts):
            heat = _HEATS[number % len(_HEATS)]
            cooling = Cooling(heat, int(work) - combining.work, soft=number % 2 == 1)
            starts.append(partial(self._cycle, cooling, None if number else first, None))
        rivals = self._round(starts)
        while len(rivals) > 1:
            rivals.sort(key=self._cut)
            half = len(rivals) // 2
            pairs = zip(rivals[:half], rivals[-half:], strict=True)
            matches = [partial(self._combine, combining, *pair) for pair in pairs]
            if len(rivals) == 2:  # a second try costs no time on a second core
                return self._finish([first, *self._round(2 * matches)])
            rivals = self._round(matches) + rivals[half:-half]
        return self._finish([first, *rivals])

    def _combine(
        self, cooling: Cooling, better: Integers, other: Integers, seeds: Iterator[int]
    ) -> Integers:
        with suppress(NoPackingError):
            return min(better, self._cycle(cooling, better, other, seeds), key=self._cut)
        return better

    def _finish(self, candidates: list[Integers]) -> Integers:
        """Anneal the best on the given graph alone, for a time in proportion to the share cut.

        That is brief on a mesh. On a social network, where coarsening loses much, it gains most.
        """
        network, capacity, best = self._network, self._capacity, min(candidates, key=self._cut)
        share = 2 * self._cut(best) / max(network.edge_weights.sum(), 1)
        work = int(self._effort * _POLISHING_STEPS * network.size * share)

        def polish(seeds: Iterator[int]) -> Integers:
            cooling = Cooling(_POLISHING_HEAT, work)
            return balance(network, anneal(network, best, capacity, cooling, seeds, True), capacity)

        return min([best, *self._round([polish, polish])], key=self._cut)

    def _round(self, attempts: Sequence[Attempt]) -> list[Integers]:
        """The labels from each attempt that could fit the vertex weights into the parts."""
        found: dict[int, Integers] = {}

        def attempt(number: int, first_seed: int) -> None:
            with suppress(NoPackingError):
                found[number] = attempts[number](self._seeds(first_seed))

        first_seeds = self._rng.integers(2**62, size=len(attempts)).tolist()
        try:
            self._workers.run(attempt, list(enumerate(first_seeds)))
        except BaseException:
            self._abandoned = True
            raise
        return [found[number] for number in sorted(found)]

    def _seeds(self, first: int) -> Iterator[int]:
        """Each call of a kernel draws one, so this is where the other threads learn of Ctrl-C."""
        while not self._abandoned:
            yield first
            first = (first * 0x9E3779B97F4A7C15 + 1) % 2**62
        raise CancelledError
