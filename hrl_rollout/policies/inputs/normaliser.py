"""Running standardisation of a network's inputs."""

import numpy as np

from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.types import Array, State

_LOW, _HIGH = np.array(-5, np.float32), np.array(5, np.float32)  # NumPy would convert plain numbers at every step


class Normaliser:
    def __init__(self, size: int, least_std: float = 0.01) -> None:
        self._least_std = least_std
        self.set_state({"moments": np.stack([np.zeros(size), np.ones(size)]), "count": 0})

    def __call__(self, x: Array) -> Array:
        scaled: Array = x - self.mean
        scaled *= self.scale
        return np.minimum(np.maximum(scaled, _LOW, out=scaled), _HIGH, out=scaled)

    def update(self, rows: Array, communicator: Communicator) -> None:
        """Pool this rank's rows with as many from each other rank."""
        rows = rows.astype(float)
        moments = communicator.mean(np.concatenate([rows.mean(0), np.square(rows).mean(0)])).reshape(2, -1)
        added = len(rows) * communicator.size
        count = self._count + added
        self.set_state({"moments": self._moments + added / count * (moments - self._moments), "count": count})

    def get_state(self) -> State:
        return {"moments": self._moments, "count": self._count}

    def set_state(self, state: State) -> None:
        self._moments, self._count = state["moments"], state["count"]
        mean, mean_square = self._moments
        self.mean = mean.astype(np.float32)
        self.scale = (np.maximum(mean_square - mean**2, self._least_std**2) ** -0.5).astype(np.float32)
