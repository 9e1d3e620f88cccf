"""One controller for every block of the tower task."""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.policies.actor_critic import ActorCriticPolicy


class BlockController(ActorCriticPolicy):
    """Sees the gripper and the two blocks that are nearest to it, the nearer first.

    So what it learns of one block holds for all, and its networks are the same for any number of them.
    """

    def setup(self, rng: np.random.Generator) -> None:
        self._blocks, rest = divmod(self.task.observation_size - 10, 15)
        if rest or self._blocks < 1 or self.goal_space.size != 3 + 3 * self._blocks:
            raise UserError(
                "The block controller is for TowerBuild tasks, with the gripper and every block in its goal."
            )
        super().setup(rng)

    def features(self, state: Array, goal: Array) -> Array:
        shape, n = state.shape[:-1], self._blocks
        state, goal = state.reshape(-1, state.shape[-1]), goal.reshape(-1, 1 + n, 3)
        offsets = goal - self.goal_space.project(state).reshape(goal.shape)
        gripper, _, relative, fingers, motion, speeds, _ = np.split(state, np.cumsum([3, 3 * n, 3 * n, 2, 9 * n, 5]), 1)
        relative, rows = relative.reshape(-1, n, 3), np.arange(len(state))[:, None]
        seen = np.square(relative).sum(-1).argsort(1)[:, :2]
        lengths = np.concatenate([offsets[:, :1], offsets[rows, 1 + seen], relative[rows, seen]], 1)
        parts = [gripper[:, 2:], fingers, speeds, motion.reshape(-1, 3, n, 3)[rows, :, seen], lengths]
        parts += [np.tanh(lengths / self.options.close_up)] if self.options.close_up else []
        return np.concatenate([part.reshape(*shape, -1) for part in parts], -1, dtype=np.float32)
