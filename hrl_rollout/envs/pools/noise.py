"""Observation noise, in proportion to how much each dimension varies."""

import numpy as np

from hrl_rollout.core.environment import Directive, Environment, Layer, Start, Step
from hrl_rollout.core.types import Array, State

_WINDOW = 5000


class NoiseScale:
    """σ per dimension: a coefficient times the interquartile range of the latest clean states."""

    def __init__(self, coefficient: float, state_size: int) -> None:
        self.coefficient = coefficient
        self.set_state({"window": np.zeros((0, state_size), np.float32)})

    def observe(self, clean: Array) -> None:
        self.set_state({"window": np.concatenate([self._window, clean])[-_WINDOW:]})

    def get_state(self) -> State:
        return {"window": self._window}

    def set_state(self, state: State) -> None:
        self._window = window = state["window"]
        low, high = np.percentile(window, [25, 75], axis=0) if len(window) else np.zeros((2, window.shape[1]))
        self.sigma = (self.coefficient * (high - low)).astype(np.float32)


class NoisyEnv(Layer):
    """Blurs the states that every level sees. Rewards and success stay those of the clean state."""

    def __init__(self, inner: Environment, scale: NoiseScale) -> None:
        super().__init__(inner)
        self.scale = scale
        self._rngs: dict[int, np.random.Generator] = {}

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._rngs |= {slot: np.random.default_rng([seed, 0, 1]) for slot, seed in zip(slots, seeds, strict=True)}
        start = self.inner.reset(slots, seeds)
        return start._replace(state=self._blur(start.slots, start.state))

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        step = self.inner.step(slots, actions, directive)
        return step._replace(state=self._blur(slots, step.state), facts=step.facts | {"clean_obs": step.state})

    def _blur(self, slots: Array, state: Array) -> Array:
        noise = [self._rngs[slot].standard_normal(state.shape[1], np.float32) for slot in slots]
        return np.asarray(state + self.scale.sigma * np.array(noise))


def with_noise(env: Environment, scale: NoiseScale | None) -> Environment:
    return NoisyEnv(env, scale) if scale else env
