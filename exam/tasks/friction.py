"""Randomised dynamics for a MuJoCo task, as a wrapper for `env.wrappers`."""

from typing import Any

import gymnasium
import numpy as np


class RandomFriction(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each episode scales all friction by one factor, between a half and two."""

    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        super().__init__(env)
        self._friction = env.unwrapped.model.geom_friction
        self._usual = self._friction.copy()

    def reset(self, **kwargs: Any) -> tuple[Any, dict[str, Any]]:
        self._friction[:] = self._usual  # so that nothing in a reset depends on the episode before
        start = self.env.reset(**kwargs)
        self._friction *= np.exp2(self.np_random.uniform(-1, 1))
        return start
