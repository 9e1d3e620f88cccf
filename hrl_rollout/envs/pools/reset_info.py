"""Entries of each reset's `info`, by which scores can be divided. They come up in `step`, which any pool passes on."""

from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from hrl_rollout.core.environment import Directive, Environment, Layer, Start, Step
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array

_KEY = "hrl_rollout/reset"


class TellingResets(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: Any, keys: Sequence[str]) -> None:
        if not isinstance(env, gymnasium.Env):
            raise UserError(f"--by {keys[0]} reads the info of each reset, which needs a plain Gymnasium environment.")
        super().__init__(env)
        self._keys = keys

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        self._told = {key: _one_value(info, key) for key in self._keys}
        return observation, info

    def step(self, action: Any) -> Any:
        *outcome, info = self.env.step(action)
        return *outcome, {**info, _KEY: self._told}


def _one_value(info: dict[str, Any], key: str) -> Any:
    if key not in info:
        raise UserError(
            f"--by takes distance, goal.N, start.N or an entry of reset's info, and not '{key}'. "
            f"The entries are {list(info)}."
        )
    value = np.asarray(info[key])
    if value.size != 1 or (value.dtype.kind == "f" and not np.isfinite(value).all()):
        raise UserError(f"--by {key} needs one finite number or one text in each reset's info, not {value!r:.80}.")
    return value.item() if value.dtype.kind in "biuf" else str(value.item())


class HearingResets(Layer):
    """Over simulators in `TellingResets`."""

    def __init__(self, inner: Environment) -> None:
        super().__init__(inner)
        self.by_seed: dict[int, dict[str, Any]] = {}
        self._seeds: dict[int, int] = {}

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._seeds.update(zip(slots.tolist(), seeds, strict=True))
        return self.inner.reset(slots, seeds)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        step = self.inner.step(slots, actions, directive)
        for slot, info in zip(slots.tolist(), step.infos, strict=True):
            self.by_seed[self._seeds[slot]] = info[_KEY]
        return step
