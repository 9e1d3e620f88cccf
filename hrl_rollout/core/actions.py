"""What a policy may choose, and how its choice reaches a simulator.

A policy acts in a box, or picks one of some choices. Actions with parts are a box to it, too: a discrete entry has a
score for each choice, and the highest wins. So any learner of continuous actions learns them, and combinations cost
nothing.
"""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import accumulate, groupby
from typing import Any, Self

import numpy as np

from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array

Path = tuple[int | str, ...]
"""Where a part is in an action: by its index in each Tuple, and its key in each Dict."""


class Part(Settings):
    """One array of an action."""

    path: Path
    shape: tuple[int, ...]
    dtype: str
    choices: tuple[int, ...] = ()
    """For each entry, if they are discrete: how many whole numbers it may be, from its `first` on."""
    first: tuple[int, ...] = ()

    @property
    def widths(self) -> list[int]:
        """How many of a policy's numbers each entry takes. Of two choices, the first always scores 0."""
        return [1 if count == 2 else count for count in self.choices] or [1] * int(np.prod(self.shape))

    @cached_property
    def _scores_at(self) -> list[list[int]]:
        """(entries, most choices): each choice's column, where −1 is a score of 0. Spare ones repeat the first."""
        starts = accumulate(self.widths, initial=0)
        own = [[-1, at] if n == 2 else [*range(at, at + n)] for at, n in zip(starts, self.choices, strict=False)]
        return [columns + columns[:1] * (max(self.choices) - len(columns)) for columns in own]

    def chosen(self, scores: Array) -> Array:
        """(rows, width) to (rows, entries), which count from 0. The export traces this."""
        with_zero = np.concatenate([scores, np.zeros_like(scores[:, :1])], 1)
        return with_zero[:, self._scores_at].argmax(-1)  # type: ignore[no-any-return]

    def scores(self, entries: Array) -> Array:
        """1 for the choices that these (rows, entries) are, and −1 for the others."""
        stands_for = [[1] if count == 2 else range(count) for count in self.choices]
        return np.where((entries - self.first).repeat(self.widths, 1) == np.concatenate(stands_for), 1, -1)


class ActionSpace(Settings):
    """A box of real vectors, or `choices` whole numbers from `first` on."""

    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()
    shape: tuple[int, ...] | None = None
    """The shape that the simulator expects, if not a vector."""
    dtype: str = "float32"
    """The type of number that it expects."""
    choices: int | None = None
    first: int = 0
    parts: tuple[Part, ...] = ()
    """What the box stands for, if the simulator takes neither a Box nor a Discrete. Keys are in sorted order."""

    @property
    def size(self) -> int:
        """Numbers in one of a policy's actions."""
        return 1 if self.choices else len(self.low)

    @property
    def continuous(self) -> Array:
        """(size,): which of them are amounts, and no choice or score."""
        own = [not part.choices for part in self.parts for _ in range(sum(part.widths))]
        return np.array(own or [not self.choices] * self.size)

    @cached_property
    def _centre_and_radius(self) -> tuple[list[float], list[float]]:
        low, high = np.array(self.low), np.array(self.high)
        return ((high + low) / 2).tolist(), ((high - low) / 2).tolist()

    @cached_property
    def _inner_bounds(self) -> tuple[list[float], list[float]]:
        """The bounds, moved inward to whole numbers if the simulator takes those."""
        if np.dtype(self.dtype).kind != "f":
            return np.ceil(self.low).tolist(), np.floor(self.high).tolist()
        return list(self.low), list(self.high)

    @cached_property
    def pieces(self) -> list[tuple[Part, slice, Self]]:
        """Each part with its columns of the box, and those as a box of their own."""
        pieces, start = [], 0
        for part in self.parts:
            own = slice(start, start := start + sum(part.widths))
            box = type(self)(low=self.low[own], high=self.high[own], shape=part.shape, dtype=part.dtype)
            pieces.append((part, own, box))
        return pieces

    def from_unit(self, unit: Array) -> Array:
        """Map [−1, 1] onto the bounds."""
        centre, radius = self._centre_and_radius
        return (unit * radius + centre).astype(np.float32)

    def to_unit(self, actions: Array) -> Array:
        centre, radius = self._centre_and_radius
        return ((actions - centre) / np.maximum(radius, 1e-30)).clip(-1, 1).astype(np.float32)

    def sample(self, rng: np.random.Generator) -> Any:
        return rng.integers(self.choices) if self.choices else self.from_unit(rng.uniform(-1, 1, self.size))

    def for_simulators(self, rows: Array) -> Any:
        """A policy's rows, each as the simulator takes it. Copies, because some simulators write into them."""
        if self.choices:
            return (rows.reshape(len(rows), -1)[:, 0].astype(int) + self.first).tolist()
        if self.parts:
            columns = [
                (part.chosen(rows[:, own]) + part.first).astype(part.dtype).reshape(-1, *part.shape)
                if part.choices
                else box.for_simulators(rows[:, own])
                for part, own, box in self.pieces
            ]
            return [nested([part.path for part in self.parts], values) for values in zip(*columns, strict=True)]
        low, high = self._inner_bounds
        actions = np.minimum(np.maximum(rows[:, : len(low)], low), high)  # scaling may round past a bound
        actions = (actions if np.dtype(self.dtype).kind == "f" else np.rint(actions)).astype(self.dtype)
        return actions if self.shape is None else actions.reshape(len(rows), *self.shape)

    def for_simulator(self, row: Array) -> Any:
        return self.for_simulators(np.asarray(row)[None])[0]

    def entry_bounds(self) -> tuple[Array, Array, Array]:
        """For each number in a simulator's flat action: its least, its most, and whether it is a choice."""
        if self.choices:
            return np.array([self.first]), np.array([self.first + self.choices - 1]), np.array([True])
        bounds: list[Any] = [
            (part.first, np.add(part.first, part.choices) - 1, [True] * len(part.choices))
            if part.choices
            else box.entry_bounds()
            for part, _, box in self.pieces
        ] or [(self.low, self.high, [False] * self.size)]
        low, high, discrete = map(np.concatenate, zip(*bounds, strict=True))
        return low, high, discrete

    def from_entries(self, entries: Array) -> Array:
        """Flat actions of a simulator, as a policy would have given them."""
        if self.choices:
            return (entries[:, 0] - self.first).astype(np.int64)
        if not self.parts:
            return entries
        columns = np.split(entries, np.cumsum([len(part.widths) for part in self.parts]), axis=1)
        rows = [
            box.from_unit(part.scores(own)) if part.choices else own
            for (part, _, box), own in zip(self.pieces, columns, strict=False)
        ]
        return np.concatenate(rows, 1, dtype=np.float32)

    def in_words(self) -> str:
        """The bounds, and the parts that they belong to."""
        if self.choices:
            return f"{self.first} to {self.first + self.choices - 1}"
        sides = (", ".join(f"{bound:.5g}" for bound in side) for side in self.entry_bounds()[:2])
        names = ", ".join(name_of(part.path) for part in self.parts if part.path)
        return " to ".join(f"[{side}]" for side in sides) + (f" over {names}" if names else "")


def name_of(path: Path) -> str:
    return ".".join(map(str, ("action", *path)))


def nested(paths: Sequence[Path], values: Iterable[Any]) -> Any:
    """The tuples and dicts that have these values at these paths."""
    if not paths[0]:
        return next(iter(values))
    inner = {}
    for key, group in groupby(zip(paths, values, strict=True), lambda each: each[0][0]):
        own_paths, own_values = zip(*group, strict=True)
        inner[key] = nested([path[1:] for path in own_paths], own_values)
    return tuple(inner.values()) if 0 in inner else inner
