"""Which simulator and agent each slot stands for. All arithmetic on agents is here; most levels have one."""

from collections.abc import Iterable

import numpy as np

from hrl_rollout.core.environment import Environment
from hrl_rollout.core.types import Array


class Seating:
    def __init__(self, env: Environment) -> None:
        self.agents = list(env.tasks)
        self.count = env.num_envs * len(self.agents)
        self._table = np.arange(self.count).reshape(env.num_envs, -1)
        self.env_id, self.agent_index = np.divmod(self._table.ravel(), len(self.agents))
        self.agent = [self.agents[index] for index in self.agent_index]

    def slots_of(self, envs: Array | int) -> Array:
        return self._table[envs].ravel()

    def envs_of(self, slots: Array) -> list[int]:
        return list(dict.fromkeys(self.env_id[slots].tolist()))

    def per_slot(self, values: Iterable[int]) -> list[int]:
        """One value per simulator, given to each of its agents."""
        return [value for value in values for _ in self.agents]

    def any_per_env(self, flags: Array) -> Array:
        return np.asarray(flags[self._table].any(1))
