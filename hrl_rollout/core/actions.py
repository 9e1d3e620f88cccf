"""What a policy may choose, and how its choice reaches a simulator."""

from functools import cached_property
from typing import Any

import numpy as np

from hrl_rollout.core.settings import Settings
from hrl_rollout.core.types import Array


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

    @property
    def size(self) -> int:
        """Numbers in one action."""
        return 1 if self.choices else len(self.low)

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
        low, high = self._inner_bounds
        actions = np.minimum(np.maximum(rows[:, : len(low)], low), high)  # scaling may round past a bound
        actions = (actions if np.dtype(self.dtype).kind == "f" else np.rint(actions)).astype(self.dtype)
        return actions if self.shape is None else actions.reshape(len(rows), *self.shape)

    def for_simulator(self, row: Array) -> Any:
        return self.for_simulators(np.asarray(row)[None])[0]
