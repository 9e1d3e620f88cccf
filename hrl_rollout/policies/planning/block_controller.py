"""One controller for every block of the tower task."""

from dataclasses import dataclass

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import Array
from hrl_rollout.policies.actor_critic import ActorCriticPolicy
from hrl_rollout.policies.inputs.features import Feature, Scene


@dataclass
class NearestBlocks(Feature):
    """The gripper and the two blocks that are nearest to it, the nearer first."""

    close_up: float | None

    def setup(self) -> None:
        self._blocks, rest = divmod(self.task.observation_size - 10, 15)
        if rest or self._blocks < 1 or self.goal_space.size != 3 + 3 * self._blocks:
            raise UserError(
                "The block controller is for TowerBuild tasks, with the gripper and every block in its goal."
            )

    def columns(self, scene: Scene) -> Array:
        shape, n = scene.state.shape[:-1], self._blocks
        state, offsets = scene.state.reshape(-1, scene.state.shape[-1]), scene.offset.reshape(-1, 1 + n, 3)
        gripper, _, relative, fingers, motion, speeds, _ = np.split(state, np.cumsum([3, 3 * n, 3 * n, 2, 9 * n, 5]), 1)
        relative, rows = relative.reshape(-1, n, 3), np.arange(len(state))[:, None]
        seen = np.square(relative).sum(-1).argsort(1)[:, :2]
        lengths = np.concatenate([offsets[:, :1], offsets[rows, 1 + seen], relative[rows, seen]], 1)
        parts = [gripper[:, 2:], fingers, speeds, motion.reshape(-1, 3, n, 3)[rows, :, seen], lengths]
        parts += [np.tanh(lengths / self.close_up)] if self.close_up else []
        return np.concatenate([part.reshape(*shape, -1) for part in parts], -1)


class BlockController(ActorCriticPolicy):
    """What it learns of one block holds for all, and its networks are the same for any number of them."""

    def built_in_features(self) -> list[Feature]:
        return [NearestBlocks(self.options.close_up)]
