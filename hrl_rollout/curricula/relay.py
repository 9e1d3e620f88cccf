"""Masks switched within an episode, from reaching an object to moving it (after Luo et al.'s relay HER)."""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.settings import Share
from hrl_rollout.core.types import Array
from hrl_rollout.curricula.curriculum import Curriculum

_LOST = 3.0  # tolerances between the effector and the object


class Relay(Curriculum):
    """Close the gap to the first object that is not yet at its goal, and then pursue the task."""

    class Options(Curriculum.Options):
        start: Share = 0.7
        """The share of episodes that start by closing the gap."""
        back: Share = 0.3
        """The chance, at each decision, of going back to that while the gap is over three tolerances."""

    def setup(self) -> None:
        self._gaps = self.goal_space.gaps
        if not self._gaps:
            raise UserError(
                "relay needs the gap from an effector to an object. Name them, as in env.effector=[0,1,2] and "
                "levels.0.goal.gaps=[[0,1,2]], or let `auto` find them."
            )

    def draw(self, rng: np.random.Generator) -> Array:
        return ~self.task_units if rng.random() < self.options.start else self.task_units

    def switch(self, mask: Array, achieved: Array, goal: Array, rng: np.random.Generator) -> Array:
        space = self.goal_space
        gap, _ = next((each for each in self._gaps[:-1] if not space.met(achieved, goal, each[1])), self._gaps[-1])
        if space.met(achieved, goal, gap):
            return space.task_mask
        reaching = (mask & ~space.task_mask).any()
        if reaching or (not space.met(achieved / _LOST, goal, gap) and rng.random() < self.options.back):
            return gap
        return space.task_mask
