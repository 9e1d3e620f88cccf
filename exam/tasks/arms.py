"""Meta-World's Sawyer and MuJoCo's Pusher as goal tasks, with a reward of 0 at the goal and -1 elsewhere."""

from collections.abc import Callable
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.types import Array

Info = dict[str, Any]


class SlicedArm(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Each entry of the observation is a slice of the arm's own."""

    ends_at_goal = False

    def __init__(self, env: gymnasium.Env[Any, Any], tolerance: float, **entries: slice) -> None:
        super().__init__(env)
        self._tolerance, self._entries = tolerance, entries
        sizes = {key: part.stop - part.start for key, part in entries.items()}
        self.observation_space = spaces.Dict(
            {key: spaces.Box(-np.inf, np.inf, (n,), float) for key, n in sizes.items()}
        )
        self.reset(seed=0)

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        return self._sliced(self.env.reset(seed=seed)[0]), {}

    def step(self, action: Array) -> tuple[Info, float, bool, bool, Info]:
        flat, *_, truncated, _ = self.env.step(action)
        seen = self._sliced(flat)
        reward = float(self.compute_reward(seen["achieved_goal"], seen["desired_goal"], {}))
        arrived = reward == 0
        return seen, reward, arrived and self.ends_at_goal, truncated, {"is_success": arrived}

    def compute_reward(self, achieved_goal: Array, desired_goal: Array, info: Info) -> Array:
        return (np.linalg.norm(achieved_goal - desired_goal, axis=-1) <= self._tolerance) - 1.0

    def _sliced(self, flat: Array) -> Info:
        return {key: flat[part].astype(float) for key, part in self._entries.items()}


class Sawyer(SlicedArm):
    """The object, or its handle, must come within `tolerance` metres of a target that each reset draws anew."""

    ends_at_goal = True

    def __init__(self, task: str, tolerance: float) -> None:
        import metaworld

        arm = metaworld.ALL_V3_ENVIRONMENTS[task]()
        arm._set_task_called = arm.seeded_rand_vec = True
        arm._freeze_rand_vec = arm._partially_observable = False
        vars(arm).pop("sawyer_observation_space", None)  # cached with the target hidden, and would clip it to 0
        super().__init__(
            arm, tolerance, observation=slice(0, 36), achieved_goal=slice(4, 7), desired_goal=slice(36, 39)
        )

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        if seed is not None:
            self.unwrapped.seed(seed)  # its own reset ignores the seed
        return super().reset()


def pusher() -> SlicedArm:
    entries = {"observation": slice(0, 20), "achieved_goal": slice(17, 19), "desired_goal": slice(20, 22)}
    return SlicedArm(gymnasium.make("Pusher-v5"), 0.07, **entries)


def _register(name: str, make: Callable[[], SlicedArm], steps: int) -> None:
    gymnasium.register(f"{name}Goal-v0", make, max_episode_steps=steps, disable_env_checker=True)


_register("Pusher", pusher, 100)
_register("SawyerDoor", partial(Sawyer, "door-open-v3", 0.08), 150)
_register("SawyerDrawer", partial(Sawyer, "drawer-open-v3", 0.03), 150)
_register("SawyerPick", partial(Sawyer, "pick-place-v3", 0.07), 150)
_register("SawyerPush", partial(Sawyer, "push-v3", 0.05), 150)
