"""Fetch's pick-and-place without the goals on the table, which a push can meet (after Pitis et al. 2020)."""

from typing import Any

from hrl_rollout.envs.families.making import register_robotics
from hrl_rollout.envs.families.shortcuts import install_shortcuts

register_robotics()  # first, since it does so quietly
from gymnasium_robotics.envs.fetch.pick_and_place import MujocoFetchPickAndPlaceEnv  # noqa: E402

HEIGHTS = (0.2, 0.45)  # m above a block that rests on the table


class PickInAirEnv(MujocoFetchPickAndPlaceEnv):  # type: ignore[misc]
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        install_shortcuts(self)

    def _sample_goal(self) -> Any:
        goal = super()._sample_goal()
        goal[2] = self.height_offset + self.np_random.uniform(*HEIGHTS)
        return goal
