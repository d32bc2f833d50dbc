"""Choosing among candidates by their held-out error, without flattering the choice."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from graphfit.core.arrays import Floats
from graphfit.learn.methods.problem import Candidate, Problem

# A candidate's log odds fall by this times sqrt(n_labelled) times the log of its loss: the
# sampling error of that log shrinks as the same root.
_DECISIVENESS = 3.0
_LEAST_SHARE = 0.02
_BLENDS = np.linspace(0, 1, 11)
_BLEND_RELUCTANCE = 5.0


class Choice(NamedTuple):
    """Each candidate's share of the answer, and honest predictions for the labelled vertices.

    A vertex's prediction uses the shares that the losses of the other vertices give.
    """

    shares: Floats  # (n_candidates,)
    held_out: Floats  # (n_labelled, n_outputs)


def choose(problem: Problem, candidates: list[Candidate]) -> Choice:
    """Share the answer among the candidates that the evidence cannot tell from the best."""
    losses = np.column_stack([candidate.losses(problem) for candidate in candidates])
    odds = _odds(problem, losses, np.array([candidate.preference for candidate in candidates]))
    odds *= odds >= _LEAST_SHARE * odds.max(axis=1, keepdims=True)
    odds /= odds.sum(axis=1, keepdims=True)
    held_out = np.zeros_like(problem.targets)
    for shares, candidate in zip(odds[:-1].T, candidates, strict=True):
        held_out += shares[:, None] * candidate.held_out
    return Choice(odds[-1], held_out)


def blend_in(problem: Problem, choice: Choice, held_out: Floats) -> Choice:
    """Mix in a last candidate, of another kind, whose errors may cancel those of the choice."""
    misses, change = choice.held_out - problem.targets, held_out - choice.held_out
    losses = np.column_stack([((misses + part * change) ** 2).sum(axis=1) for part in _BLENDS])
    parts = (
        _odds(problem, losses * problem.testable[:, None], -_BLEND_RELUCTANCE * _BLENDS) @ _BLENDS
    )
    parts *= parts >= _LEAST_SHARE
    shares = np.append((1 - parts[-1]) * choice.shares, parts[-1])
    return Choice(shares, choice.held_out + parts[:-1, None] * change)


def _odds(problem: Problem, losses: Floats, preferences: Floats) -> Floats:
    """A row of probabilities for each labelled vertex left out in turn, and a last for none."""
    totals = losses.sum(axis=0)
    others = np.maximum(np.vstack([totals - losses, totals]), 1e-12)
    evidence = _DECISIVENESS * np.sqrt(problem.testable.sum())
    return softmax(preferences - evidence * np.log(others), axis=1)
