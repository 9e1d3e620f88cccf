"""Gymnasium environments as slots. Unlike a vector environment, a pool can step any subset."""

from collections import deque
from collections.abc import Sequence
from typing import Any

import gymnasium
import numpy as np

from hrl_rollout.core.environment import Directive, Reward, Start, Step
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_AGENT, Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.simulator import Faults, Move, Simulator


class Report(gymnasium.Env[Any, Any]):
    """Says again what a simulator has said, which something else has stepped."""

    def begin(self, first_observation: Any) -> None:
        self.outcomes: deque[calls.Outcome] = deque()
        self._first_observation = first_observation

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self._first_observation, {}

    def step(self, action: Any) -> calls.Outcome:
        return self.outcomes.popleft()


class Pool:
    """What plain and multi-agent environments share. Subclasses write `reset` and `step`."""

    reward: Reward | None = None

    def __init__(self, envs: Sequence[Any], num_envs: int) -> None:
        self.envs, self.num_envs = list(envs), num_envs
        self._faults = Faults()

    def get_sub_environments(self) -> list[Any]:
        return self.envs

    def close(self) -> None:
        for env in self.envs:
            calls.close(env)

    def _as_step(self, moves: Sequence[Move], state: Array, goal: Array, scored_goal: Array) -> Step:
        raw, rewards, steps, success, ending, infos, faults, _, passed, _ = zip(*moves, strict=True)
        for fault in filter(None, faults):
            self._faults.tell(fault)
        return Step(
            state=state,
            goal=goal,
            scored_goal=scored_goal,
            reward=np.array(rewards),
            steps=np.array(steps),
            success=np.array(success),
            ending=np.array(ending),
            reached=np.zeros(len(moves), bool),
            raw=list(raw),
            infos=list(infos),
            facts={},
            passed=passed,
        )


class EnvPool(Pool):
    """`described` saves measuring the first environment, or overrides what that would find."""

    def __init__(self, envs: Sequence[GymEnv], described: tuple[Task, TaskReward | None] | None = None) -> None:
        super().__init__(envs, len(envs))
        self.task, self._reward = described or describe(envs[0])
        self.reward = self._reward
        self.tasks = {DEFAULT_AGENT: self.task}
        self._simulators = [Simulator(env, self.task, self._reward) for env in envs]
        self._seeds: dict[int, int] = {}

    @calls.no_exit()
    def reset(self, slots: Array, seeds: list[int]) -> Start:
        by_slot = dict(zip(slots.tolist(), seeds, strict=True))
        self._seeds |= by_slot
        raw = self._call("reset", by_slot)
        return Start(slots, *self.task.finite_rows(raw, seeds), raw)

    @calls.no_exit()
    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        by_slot = dict(zip(slots.tolist(), self.task.actions.for_simulators(actions), strict=True))
        moves: list[Move] = self._call("step", by_slot)
        state, goal = self.task.finite_rows([move.raw for move in moves], [self._seeds[slot] for slot in by_slot])
        scored = np.array([move.scored_goal for move in moves], np.float32).reshape(goal.shape) if goal.size else goal
        step = self._as_step(moves, state, goal, self.task.goal_space.centred(scored))
        if self._reward and self._reward.needs_info:
            step.facts["info"] = np.array([self._reward.encode(move.info) for move in moves])
            step.facts["cost"] = np.array([sum(move.costs) for move in moves], np.float32)
            step.facts["last_cost"] = np.array([move.costs[-1] for move in moves], np.float32)
        return step

    def _call(self, method: str, by_slot: dict[int, Any]) -> list[Any]:
        """Call a method of some slots' simulators, each with its own argument."""
        return [getattr(self._simulators[slot], method)(argument) for slot, argument in by_slot.items()]
