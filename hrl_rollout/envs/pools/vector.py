"""A natively vectorised Gymnasium environment as slots."""

from typing import Any

import numpy as np

from hrl_rollout.core.environment import Environment, Layer, Start
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.pools.copies import Copies, OneCopy
from hrl_rollout.envs.pools.pool import EnvPool, Report


class VectorPool(EnvPool):
    """All copies move at every step, so a slot that is left out of one loses its episode.

    A slot starts once its copy has restarted by itself, or when no other runs. Only a restart of all is seeded.
    """

    def __init__(self, env: OneCopy, described: tuple[Task, TaskReward | None]) -> None:
        self._env, self._copies = env, Copies(env.vector)
        self._reports = [Report() for _ in range(env.vector.num_envs)]
        super().__init__(self._reports, described)
        self._running = np.zeros(self.num_envs, bool)
        self._seed = 0

    @calls.no_exit()
    def reset(self, slots: Array, seeds: list[int]) -> Start:
        self._running[slots] = False
        if not self._running.any():
            self._seed = seeds[0]
            self._copies.reset(self._seed)
        if not len(slots := slots[self._copies.fresh[slots]]):
            state, goal = self.task.finite_rows(self._copies.observations[:1], [self._seed])
            return Start(slots, state[:0], goal[:0], [])
        self._running[slots] = True
        for slot in slots.tolist():
            self._reports[slot].begin(self._copies.observations[slot])
        return super().reset(slots, [self._seed] * len(slots))

    def abandon(self) -> None:
        """Drop every episode, so that the next reset restarts all copies."""
        self._running[:] = False

    def get_sub_environments(self) -> list[Any]:
        return [self._env.vector]

    def close(self) -> None:
        calls.close(self._env)

    def _call(self, method: str, by_slot: dict[int, Any]) -> list[Any]:
        """The copies move first, and each slot's simulator then hears what came of it."""
        going = by_slot if method == "step" else {}
        for _ in range(self.task.action_repeat):
            for slot, outcome in (self._copies.step(going) if going else {}).items():
                self._reports[slot].outcomes.append(outcome)
                self._running[slot] = not outcome.ended
            going = {slot: action for slot, action in going.items() if self._running[slot]}
        return super()._call(method, by_slot)


def vector_under(env: Environment) -> VectorPool | None:
    while isinstance(env, Layer):
        env = env.inner
    return env if isinstance(env, VectorPool) else None
