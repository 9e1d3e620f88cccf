"""Gymnasium environments as slots. Unlike a vector environment, a pool can step any subset."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Directive, Ending, Start, Step
from hrl_rollout.core.errors import RunError
from hrl_rollout.core.task import GOAL_KEYS, Task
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
        raw = [self.envs[slot].reset(seed=seed)[0] for slot, seed in zip(slots, seeds, strict=True)]
        return Start(slots, *self._split(slots, raw), raw)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        task, key, count = self.task, self.task.success_key, len(slots)
        envs = [self.envs[slot] for slot in slots.tolist()]
        raw: list[Any] = [None] * count
        infos: list[Any] = [None] * count
        rewards, success = [0.0] * count, [False] * count
        steps, ending = [task.action_repeat] * count, np.zeros(count, int)
        going: Sequence[int] = range(count)
        for repeat in range(task.action_repeat):
            if repeat:
                going = (ending == Ending.NONE).nonzero()[0].tolist()
            commands = task.actions.for_simulators(actions)
            outcomes = [envs[row].step(commands[row]) for row in going]  # back to back, while the caches are warm
            for row, outcome in zip(going, outcomes, strict=True):
                raw[row], reward, terminated, truncated, info = outcome
                infos[row] = info
                rewards[row] += float(reward)
                met = success[row] = bool(info.get(key)) if key else self._met(reward, info)
                if (terminated or truncated or met) and (why := simulator_ending(task, terminated, truncated, met)):
                    ending[row], steps[row] = why, repeat + 1
        facts = {}
        if self.reward and self.reward.needs_info:
            facts["info"] = np.array([self.reward.encode(info) for info in infos])
        state, goal = self._split(slots, raw)
        reached = np.zeros(count, bool)
        return Step(
            state, goal, np.array(rewards), np.array(steps), np.array(success), ending, reached, raw, infos, facts
        )

    def get_sub_environments(self) -> list[Any]:
        return self.envs

    def close(self) -> None:
        for env in self.envs:
            env.close()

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
    rows, size = task.flatten(raw), task.state_size
    if np.count_nonzero(np.isfinite(rows)) < rows.size:
        row, column = np.argwhere(~np.isfinite(rows))[0]
        widths = task.observation_size, task.goal_space.size, task.goal_space.size
        names = [f"{key}[{dim}]" for key, width in zip(GOAL_KEYS, widths, strict=True) for dim in range(width)]
        raise RunError(
            f"The environment gave NaN or infinity in {names[column]}, in the episode reset with seed {seeds[row]}."
        )
    return rows[:, :size], rows[:, size:]
