"""PettingZoo parallel environments, with one slot per agent."""

from collections.abc import Sequence
from copy import deepcopy
from itertools import groupby
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Directive, Start, Step
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.envs.adapter import describe_spaces
from hrl_rollout.envs.pool import simulator_ending, split_rows


class MultiAgentPool:
    """An agent that ends early waits like any finished slot. Rows are as wide as the widest agent's."""

    def __init__(self, envs: Sequence[Any]) -> None:
        self.envs = list(envs)
        self.num_envs = len(envs)
        first = envs[0]
        self._agents = list(first.possible_agents)
        self.tasks = {
            agent: describe_spaces(first.observation_space(agent), first.action_space(agent)) for agent in self._agents
        }
        if any(task.goal_space.size for task in self.tasks.values()):
            raise UserError("Goals work for a single agent only. Flatten them into each agent's observation.")
        self._width = max(task.state_size for task in self.tasks.values())
        self._seeds = [0] * len(envs)

    def reset(self, slots: Array, seeds: list[int]) -> Start:
        raw = []
        for index, rows in self._by_env(slots):
            self._seeds[index] = seeds[rows[0]]
            observations, _ = self.envs[index].reset(seed=self._seeds[index])
            if absent := [agent for agent in self._agents if agent not in observations]:
                raise UserError(f"Every possible agent must be there from the reset on, but {absent} are not.")
            raw += [deepcopy(observations[agent]) for agent in self._agents]
        return Start(slots, *self._split(slots, raw), raw)

    def step(self, slots: Array, actions: Array, directive: Directive) -> Step:
        results = []
        for index, rows in self._by_env(slots):
            acting = {self._agents[slots[row] % len(self._agents)]: actions[row] for row in rows}
            observations, rewards, terminated, truncated, infos = self.envs[index].step(
                {agent: self.tasks[agent].actions.for_simulator(row) for agent, row in acting.items()}
            )
            for place, agent in enumerate(acting):
                ending = simulator_ending(self.tasks[agent], terminated[agent], truncated[agent], False)
                steps = int(place == 0)  # the simulator stepped once for all of them
                results.append((deepcopy(observations[agent]), rewards[agent], steps, ending, infos.get(agent, {})))
        raw, reward, spent, endings, row_infos = zip(*results, strict=True)
        never = np.zeros(len(slots), bool)
        return Step(
            *self._split(slots, raw),
            reward=np.array(reward, float),
            steps=np.array(spent),
            success=never,
            ending=np.array(endings),
            reached=never,
            raw=list(raw),
            infos=list(row_infos),
            facts={},
        )

    def get_sub_environments(self) -> list[Any]:
        return self.envs

    def close(self) -> None:
        for env in self.envs:
            env.close()

    def _by_env(self, slots: Array) -> list[tuple[int, list[int]]]:
        groups = groupby(range(len(slots)), lambda row: int(slots[row]) // len(self._agents))
        return [(index, list(rows)) for index, rows in groups]

    def _split(self, slots: Array, raw: Sequence[Any]) -> tuple[Array, Array]:
        states = np.zeros((len(slots), self._width), np.float32)
        for row, slot in enumerate(slots):
            index, agent = divmod(slot, len(self._agents))
            task = self.tasks[self._agents[agent]]
            states[row, : task.state_size] = split_rows(task, [raw[row]], [self._seeds[index]])[0][0]
        return states, states[:, :0]
