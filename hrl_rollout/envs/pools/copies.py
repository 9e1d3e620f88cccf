"""A Gymnasium vector environment, copy by copy."""

from collections.abc import Iterator, Mapping
from copy import deepcopy
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.vector import AsyncVectorEnv, AutoresetMode, SyncVectorEnv, VectorEnv, VectorWrapper
from gymnasium.vector.utils import concatenate, create_empty_array, iterate

from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.action_spaces import read_action_space
from hrl_rollout.envs.contract.adapter import has_goals

Vector = VectorEnv[Any, Any, Any]


class Copies:
    """All move at every step. One that ends restarts as the autoreset mode says, which may take a step."""

    def __init__(self, env: Vector) -> None:
        self.env = env
        self.observations: list[Any] = []
        self.fresh = np.zeros(env.num_envs, bool)  # at the start of an episode
        self._ended = np.zeros(env.num_envs, bool)  # at the last step
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        space = read_action_space(env.single_action_space)
        self._filler = space.for_simulator(space.sample(np.random.default_rng(0)))

    def reset(self, seed: int) -> None:
        self.observations = self._rows(calls.reset(self.env, seed))
        self.fresh[:], self._ended[:] = True, False

    def step(self, actions: Mapping[int, Any]) -> dict[int, calls.Outcome]:
        """What came of these copies' actions. The others take a fixed one."""
        space = self.env.single_action_space
        each = [actions.get(copy, self._filler) for copy in range(self.env.num_envs)]
        batch = concatenate(space, each, cast(Any, create_empty_array(space, len(each))))
        observations, rewards, terminated, truncated, info = calls.five_values(self.env, batch)
        rewards, terminated, truncated = np.ravel(rewards), np.ravel(terminated) > 0, np.ravel(truncated) > 0
        ended = terminated | truncated
        self.observations = last = self._rows(observations)
        self.fresh, self._ended = self._ended if self._mode is AutoresetMode.NEXT_STEP else ended.copy(), ended
        if self._mode is AutoresetMode.SAME_STEP and ended.any():
            final = info["final_obs"]  # one for each copy, or else batched like any observation
            final = self._rows(final) if isinstance(final, Mapping | tuple) else deepcopy(final)
            last = [final[copy] if ended[copy] else raw for copy, raw in enumerate(last)]
        elif self._mode is AutoresetMode.DISABLED and ended.any():
            self.observations = self._rows(self.env.reset(options={"reset_mask": ended.copy()})[0])
        outcomes = {}
        for copy in actions:
            own = _info_of(info, copy, len(ended))
            own = calls.copied(own.get("final_info", own) if ended[copy] else own)
            outcomes[copy] = calls.Outcome(last[copy], float(rewards[copy]), terminated[copy], truncated[copy], own)
        return outcomes

    def _rows(self, observations: Any) -> list[Any]:
        return list(iterate(self.env.observation_space, deepcopy(observations)))


def _info_of(info: Mapping[str, Any], copy: int, count: int) -> dict[str, Any]:
    """One copy's part of a vector `info`, where `_key`, if it is there, says which copies have `key`."""
    own = {}
    for key, value in info.items():
        is_mask, absent = key.startswith("_") and key[1:] in info, f"_{key}" in info and not info[f"_{key}"][copy]
        if is_mask or absent:
            continue
        if isinstance(value, Mapping):
            own[key] = _info_of(value, copy, count)
        else:
            has_rows = isinstance(value, list | tuple) or np.ndim(value) > 0
            own[key] = value[copy] if has_rows and len(value) == count else value
    return own


class OneCopy(gymnasium.Env[Any, Any]):
    """The first copy as a plain environment, which can be measured and checked like any other."""

    def __init__(self, env: Vector) -> None:
        self.vector, self._copies = env, Copies(env)
        self.observation_space, self.action_space = env.single_observation_space, env.single_action_space
        base, self._member = env.unwrapped, None
        if isinstance(base, SyncVectorEnv):
            self._member = base.envs[0]
        elif isinstance(base, AsyncVectorEnv) and has_goals(self.observation_space):
            self._member = base.env_fns[0]()  # hindsight calls compute_reward too often to ask another process
            calls.reset(self._member, 0)
        self.spec = self._member.spec if self._member else base.spec
        for name in ("compute_reward", "compute_terminated", "_is_success"):
            if method := next(self._methods(name), None):
                setattr(self, name, method)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        self._copies.reset(seed or 0)
        return self._copies.observations[0], {}

    def step(self, action: Any) -> calls.Outcome:
        return self._copies.step({0: action})[0]

    def close(self) -> None:
        self.vector.close()
        if self._member and not isinstance(self.vector.unwrapped, SyncVectorEnv):
            self._member.close()

    def _methods(self, name: str) -> Iterator[Any]:
        """From the outside in."""
        env: Any = self.vector
        while env is not None:
            if hasattr(env, name):
                yield getattr(env, name)
            env = env.env if isinstance(env, VectorWrapper) else None
        if self._member and self._member.has_wrapper_attr(name):
            yield self._member.get_wrapper_attr(name)


def as_single(env: Any) -> Any:
    """One copy of a vector environment, and any other as it is."""
    return OneCopy(env) if isinstance(env, VectorEnv) else env
