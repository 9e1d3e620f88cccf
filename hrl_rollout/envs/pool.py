"""Gymnasium environments as slots. Unlike a vector environment, a pool can step any subset."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Directive, Ending, Start, Step
from hrl_rollout.core.errors import RunError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_AGENT, Array
from hrl_rollout.envs.adapter import describe
from hrl_rollout.envs.making import GymEnv
from hrl_rollout.envs.reward import TaskReward


class EnvPool:
    """`described` saves probing the first environment, or overrides what that would find."""

    def __init__(self, envs: Sequence[GymEnv], described: tuple[Task, TaskReward | None] | None = None) -> None:
        self.envs = list(envs)
        self.num_envs = len(envs)
        self.task, self.reward = described or describe(envs[0])
        self.tasks = {DEFAULT_AGENT: self.task}
        self._seeds = np.zeros(len(envs), np.int64)

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._seeds[slots] = seeds
        raw = [snapshot(self.envs[slot].reset(seed=seed)[0]) for slot, seed in zip(slots, seeds, strict=True)]
        return Start(slots, *self._split(slots, raw), raw)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        results = [self._step_one(self.envs[slot], row) for slot, row in zip(slots.tolist(), actions, strict=True)]
        raw, reward, steps, success, ending, infos = zip(*results, strict=True)
        facts = {}
        if self.reward and self.reward.needs_info:
            facts["info"] = np.array([self.reward.encode(info) for info in infos])
        return Step(
            *self._split(slots, raw),
            reward=np.array(reward),
            steps=np.array(steps),
            success=np.array(success),
            ending=np.array(ending),
            reached=np.zeros(len(slots), bool),
            raw=list(raw),
            infos=list(infos),
            facts=facts,
        )

    def get_sub_environments(self) -> list[Any]:
        return self.envs

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _step_one(self, env: GymEnv, row: Array) -> tuple[Any, float, int, bool, int, Mapping[str, Any]]:
        task, total, steps, ending = self.task, 0.0, 0, Ending.NONE
        while steps < task.action_repeat and not ending:
            raw, reward, terminated, truncated, info = env.step(task.actions.for_simulator(row))
            total += float(reward)
            steps += 1
            success = bool(info.get(task.success_key)) if task.success_key else self._met(reward, info)
            ending = simulator_ending(task, terminated, truncated, success)
        return snapshot(raw), total, steps, success, ending, info

    def _met(self, reward: Any, info: Mapping[str, Any]) -> bool:
        """The success test of an environment whose first step reported none."""
        return bool(info.get("is_success", self.reward is not None and reward >= self.reward.best))

    def _split(self, slots: Array, raw: Sequence[Any]) -> tuple[Array, Array]:
        return split_rows(self.task, raw, self._seeds[slots])


def simulator_ending(task: Task, terminated: bool, truncated: bool, success: bool) -> int:
    if terminated or (success and task.success == "arrival"):
        return Ending.TERMINATED
    return Ending.TRUNCATED if truncated else Ending.NONE


def split_rows(task: Task, raw: Sequence[Any], seeds: Sequence[int] | Array) -> tuple[Array, Array]:
    """Raw observations as (states, goals), which must be finite. `seeds` name the episodes in the error."""
    states, goals = task.split_all(raw)
    for values in (states, goals):
        if not np.isfinite(values).all():
            row, dim = np.argwhere(~np.isfinite(values))[0]
            if values is goals:
                where = f"desired_goal[{dim}]"
            else:
                size = task.observation_size
                where = f"observation[{dim}]" if dim < size else f"achieved_goal[{dim - size}]"
            raise RunError(
                f"The environment gave NaN or infinity in {where}, in the episode reset with seed {seeds[row]}."
            )
    return states, goals


def snapshot(raw: Any) -> Any:
    """A copy of an observation, since a simulator may write into its arrays again."""
    if isinstance(raw, dict):
        return {key: part.copy() if type(part) is np.ndarray else snapshot(part) for key, part in raw.items()}
    return raw.copy() if isinstance(raw, np.ndarray) else deepcopy(raw)
