"""PettingZoo parallel environments, with one slot per agent."""

from collections.abc import Sequence
from itertools import groupby
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Directive, Start, Step
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.envs.contract.entries import with_inputs_of
from hrl_rollout.envs.contract.simulator import Move
from hrl_rollout.envs.pools.pool import Pool


class MultiAgentPool(Pool):
    """An agent that ends early waits like any finished slot. Rows are as wide as the widest agent's."""

    def __init__(self, envs: Sequence[Any], trained_on: Task | None = None) -> None:
        super().__init__(envs, len(envs))
        first = envs[0]
        self._agents = list(first.possible_agents)
        self.tasks = {
            agent: describe_spaces(first.observation_space(agent), first.action_space(agent)) for agent in self._agents
        }
        if trained_on:
            self.tasks = {agent: with_inputs_of(trained_on, task) for agent, task in self.tasks.items()}
        if any(task.goal_space.size for task in self.tasks.values()):
            raise UserError("Goals work for a single agent only. Flatten them into each agent's observation.")
        self._width = max(task.state_size for task in self.tasks.values())
        self._seeds = [0] * len(envs)

    @calls.no_exit()
    def reset(self, slots: Array, seeds: list[int]) -> Start:
        raw = []
        for index, rows in self._by_env(slots):
            self._seeds[index] = seeds[rows[0]]
            observations = calls.reset(self.envs[index], self._seeds[index])
            if absent := [agent for agent in self._agents if agent not in observations]:
                raise UserError(f"Every possible agent must be there from the reset on, but {absent} are not.")
            raw += [observations[agent] for agent in self._agents]
        return Start(slots, *self._split(slots, raw), raw)

    @calls.no_exit()
    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        moves = []
        for index, rows in self._by_env(slots):
            acting = {self._agents[slots[row] % len(self._agents)]: actions[row] for row in rows}
            sent = {agent: self.tasks[agent].actions.for_simulator(row) for agent, row in acting.items()}
            observations, rewards, terminated, truncated, infos = calls.five_values(self.envs[index], sent)
            for place, agent in enumerate(acting):
                raw, info = calls.copied((observations[agent], infos.get(agent, {})))
                outcome = calls.Outcome(raw, calls.as_reward(rewards[agent]), terminated[agent], truncated[agent], info)
                steps = int(place == 0)  # the simulator stepped once for all of them
                moves.append(Move.as_reported(self.tasks[agent], outcome, steps))
        state, goal = self._split(slots, [move.raw for move in moves])
        return self._as_step(moves, state, goal, goal)

    def _by_env(self, slots: Array) -> list[tuple[int, list[int]]]:
        groups = groupby(range(len(slots)), lambda row: int(slots[row]) // len(self._agents))
        return [(index, list(rows)) for index, rows in groups]

    def _split(self, slots: Array, raw: Sequence[Any]) -> tuple[Array, Array]:
        states = np.zeros((len(slots), self._width), np.float32)
        for row, slot in enumerate(slots):
            index, agent = divmod(slot, len(self._agents))
            task = self.tasks[self._agents[agent]]
            states[row, : task.state_size] = task.finite_rows([raw[row]], [self._seeds[index]])[0][0]
        return states, states[:, :0]
