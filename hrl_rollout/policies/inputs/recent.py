"""What a network sees of `env.history`."""

from dataclasses import dataclass

import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.policies.inputs.body_frame import BodyFrame
from hrl_rollout.policies.inputs.features import Feature, Scene


@dataclass
class Recent(Feature):
    """The latest actions, and how each changed the observations in `span` and the achieved goal."""

    span: slice
    frame: BodyFrame | None

    def columns(self, scene: Scene) -> Array:
        task, rows = self.task, scene.state.shape[:-1]
        decisions = scene.state[..., task.sensed_size :].reshape(*rows, task.history, -1)
        changes, moves, pushes = np.split(decisions, [task.vector_size, task.vector_size + task.goal_space.size], -1)
        moves = task.goal_space.offset(np.zeros(task.goal_space.size, np.float32), moves)
        if self.frame:  # all are seen from the present heading
            now = scene.state[..., None, :]
            changes = self.frame.turn_state(changes, now)
            moves = self.frame.turn_offset(moves, now) if task.goal_space.size > 1 else moves
        return np.concatenate([changes[..., self.span], moves, pushes], -1).reshape(*rows, -1)
