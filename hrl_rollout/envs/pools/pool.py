"""Gymnasium environments as slots. Unlike a vector environment, a pool can step any subset."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Directive, Reward, Start, Step
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_AGENT, Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.simulator import Faults, Move, Simulator


class EnvPool:
    """`described` saves measuring the first environment, or overrides what that would find."""

    def __init__(self, envs: Sequence[GymEnv], described: tuple[Task, TaskReward | None] | None = None) -> None:
        self.envs = list(envs)
        self.num_envs = len(envs)
        self.task, self._reward = described or describe(envs[0])
        self.reward: Reward | None = self._reward
        self.tasks = {DEFAULT_AGENT: self.task}
        self._simulators = [Simulator(env, self.task, self._reward) for env in envs]
        self._seeds = np.zeros(len(envs), np.int64)
        self._faults = Faults()

    @calls.no_exit()
    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._seeds[slots] = seeds
        raw = self._reset(dict(zip(slots.tolist(), seeds, strict=True)))
        return Start(slots, *self.task.finite_rows(raw, seeds), raw)

    @calls.no_exit()
    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        moves = self._step(dict(zip(slots.tolist(), self.task.actions.for_simulators(actions), strict=True)))
        raw, scored, rewards, steps, success, ending, infos, passed, costs, faults = zip(*moves, strict=True)
        for fault in filter(None, faults):
            self._faults.tell(fault)
        state, goal = self.task.finite_rows(raw, self._seeds[slots])
        facts = {}
        if self._reward and self._reward.needs_info:
            facts["info"] = np.array([self._reward.encode(info) for info in infos])
            facts["cost"], facts["last_cost"] = np.array([(sum(each), each[-1]) for each in costs], np.float32).T
        centred = self.task.goal_space.centred
        return Step(
            state=state,
            goal=goal,
            scored_goal=centred(np.array(scored, np.float32).reshape(goal.shape)) if goal.size else goal,
            reward=np.array(rewards),
            steps=np.array(steps),
            success=np.array(success),
            ending=np.array(ending),
            reached=np.zeros(len(slots), bool),
            raw=list(raw),
            infos=list(infos),
            facts=facts,
            passed=passed,
        )

    def get_sub_environments(self) -> list[Any]:
        return self.envs

    def close(self) -> None:
        for env in self.envs:
            calls.close(env)

    def _reset(self, seeds: dict[int, int]) -> list[Any]:
        return [self._simulators[slot].reset(seed) for slot, seed in seeds.items()]

    def _step(self, actions: dict[int, Any]) -> list[Move]:
        return [self._simulators[slot].step(action) for slot, action in actions.items()]
