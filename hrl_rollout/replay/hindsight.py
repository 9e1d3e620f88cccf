"""Goal relabelling as one mixture of strategies over row numbers (Andrychowicz et al., arXiv:1707.01495)."""

from collections.abc import Mapping
from typing import ClassVar

import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import Facts

Span = tuple[Array | int, Array | int]


class Relabeller:
    """Gives rows their goals. As it stands it is `future`: what this or a later step of the episode achieved."""

    replay_columns: ClassVar[tuple[str, ...]] = ()
    """Recorded columns to keep beyond the usual ones."""

    def choose(self, replay: Facts, rows: Array, rng: np.random.Generator) -> Array:
        """As many rows, to learn from in place of those drawn."""
        return rows

    def span(self, replay: Facts, rows: Array) -> Span:
        """The first and the last row between which each row's donor is drawn, uniformly."""
        return rows, replay.episode_bounds(rows)[1]

    def goals(self, replay: Facts, rows: Array, donors: Array, rng: np.random.Generator) -> Array:
        return replay.achieved(donors)


class Final(Relabeller):
    def span(self, replay: Facts, rows: Array) -> Span:
        _, last = replay.episode_bounds(rows)
        return last, last


class Episode(Relabeller):
    def span(self, replay: Facts, rows: Array) -> Span:
        return replay.episode_bounds(rows)


class Achieved(Relabeller):
    def span(self, replay: Facts, rows: Array) -> Span:
        return replay.bounds()


class Actual(Achieved):
    def goals(self, replay: Facts, rows: Array, donors: Array, rng: np.random.Generator) -> Array:
        return replay.get("goal", donors)


class Task(Achieved):
    replay_columns = ("task_goal",)

    def goals(self, replay: Facts, rows: Array, donors: Array, rng: np.random.Generator) -> Array:
        return replay.get("task_goal", donors)


class Real(Actual):
    def span(self, replay: Facts, rows: Array) -> Span:
        return rows, rows


Future = Relabeller
RELABELLERS = {name.lower(): f"{__name__}:{name}" for name in "Real Future Final Episode Actual Achieved Task".split()}


def relabel(
    replay: Facts, rows: Array, fixed: Array, mixture: Mapping[Relabeller, float], rng: np.random.Generator
) -> tuple[Array, Array]:
    """(rows,) numbers and their (rows, goal) goals, by a strategy drawn per row. `fixed` rows are not replaced."""
    weights = np.cumsum(list(mixture.values()))
    drawn = weights.searchsorted(rng.random(len(rows)) * weights[-1], side="right")
    shares = {strategy: own for index, strategy in enumerate(mixture) if len(own := np.flatnonzero(drawn == index))}
    rows, (first, last) = rows.copy(), np.zeros((2, len(rows)), np.int64)
    for strategy, own in shares.items():
        rows[own] = np.where(fixed[own], rows[own], strategy.choose(replay, rows[own], rng))
        first[own], last[own] = strategy.span(replay, rows[own])
    donors, goals = rng.integers(first, last + 1), replay.get("goal", rows)
    for strategy, own in shares.items():
        goals[own] = strategy.goals(replay, rows[own], donors[own], rng)
    return rows, goals


def remask(replay: Facts, rows: Array, full: float, other: float, rng: np.random.Generator) -> Array:
    """The mask to replay each row under: none with the chance `full`, any row's with `other`, or else its own."""
    drawn, (first, last) = rng.random(rows.shape), replay.bounds()
    donors = np.where(drawn < full + other, rng.integers(first, last + 1, rows.shape), rows)
    return np.asarray(np.where((drawn < full)[..., None], replay.goal_space.task_mask, replay.get("mask", donors)))
