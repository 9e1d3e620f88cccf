"""A natively vectorised Gymnasium environment, under a flat worker."""

from copy import deepcopy
from typing import Any

import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import iterate

from hrl_rollout.core.environment import Directive, Start, Step
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_AGENT, Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.envs.contract.simulator import Move
from hrl_rollout.envs.pools.pool import Pool


class VectorPool(Pool):
    """All copies move at every step, so those that wait repeat an action whose result is dropped.

    A copy that ends while others run restarts as the environment's autoreset mode says, which may
    take a step. Only a restart of all copies is seeded.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any], task: Task | None = None) -> None:
        super().__init__([env], env.num_envs)
        self.env = env
        self.task = task or describe_spaces(env.single_observation_space, env.single_action_space)
        self.tasks = {DEFAULT_AGENT: self.task}
        self._mode = AutoresetMode(env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP))
        filler = self.task.actions.sample(np.random.default_rng(0))
        self._actions = np.array([self.task.actions.for_simulator(np.ravel(filler))] * env.num_envs)
        self._running = np.zeros(env.num_envs, bool)
        self._ended = np.zeros(env.num_envs, bool)  # at the last step
        self._fresh = np.zeros(env.num_envs, bool)  # at the start of an episode
        self._raw: list[Any] = []
        self._seed = 0

    @calls.no_exit()
    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._running[slots] = False
        if not self._running.any():
            self._seed = seeds[0]
            self._raw = self._rows(calls.reset(self.env, self._seed))
            self._fresh[:], self._ended[:] = True, False
        slots = slots[self._fresh[slots]]
        self._running[slots] = True
        raw = [self._raw[slot] for slot in slots]
        return Start(slots, *self._split(raw), raw)

    @calls.no_exit()
    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        self._actions[slots] = self.task.actions.for_simulators(actions)
        before = [self._raw[slot] for slot in slots]
        observations, rewards, terminated, truncated, info = calls.five_values(self.env, self._actions.copy())
        ended = np.asarray(terminated | truncated)
        self._raw = final = self._rows(observations)
        self._fresh = self._ended if self._mode is AutoresetMode.NEXT_STEP else ended
        if self._mode is AutoresetMode.SAME_STEP:
            final = [info["final_obs"][i] if ended[i] else raw for i, raw in enumerate(final)]
        elif self._mode is AutoresetMode.DISABLED and ended.any():
            self._raw = self._rows(self.env.reset(options={"reset_mask": ended})[0])
        self._ended = ended.copy()
        self._running &= ~ended

        paid = np.ravel(rewards).astype(float)
        outcomes = [calls.Outcome(final[i], paid[i], terminated[i], truncated[i], _info_of(info, i)) for i in slots]
        state, goal = self._split([outcome.observation for outcome in outcomes])
        scored_goal = self._split(before)[1] if goal.size else goal
        return self._as_step([Move.as_reported(self.task, each) for each in outcomes], state, goal, scored_goal)

    def _rows(self, observations: Any) -> list[Any]:
        return list(iterate(self.env.observation_space, deepcopy(observations)))

    def _split(self, raw: list[Any]) -> tuple[Array, Array]:
        if not raw:
            return np.zeros((0, self.task.state_size)), np.zeros((0, self.task.goal_space.size))
        return self.task.finite_rows(raw, [self._seed] * len(raw))


def _info_of(info: dict[str, Any], slot: int) -> dict[str, Any]:
    """One copy's part of a vector `info`, where `_key` says which copies have `key`."""
    own = {
        key: _info_of(value, slot) if isinstance(value, dict) else value[slot]
        for key, value in info.items()
        if f"_{key}" in info and info[f"_{key}"][slot]
    }
    return dict(own.get("final_info", own))
