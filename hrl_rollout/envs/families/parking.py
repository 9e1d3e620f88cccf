"""highway-env's parking lots, with a declared time limit and a quicker step."""

from typing import Any

import gymnasium
import numpy as np

from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import GymEnv


class Parking(gymnasium.Wrapper[Any, Any, Any, Any]):
    def __init__(self, env: GymEnv) -> None:
        lot: Any = env.unwrapped
        if not (env.spec and env.spec.max_episode_steps):  # it keeps its own limit, in seconds
            config = lot.config
            env = gymnasium.wrappers.TimeLimit(env, int(np.ceil(config["duration"] * config["policy_frequency"])))
        super().__init__(env)
        self._lot = lot

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        start = self.env.reset(seed=seed, options=options)
        for observer in (self._lot.observation_type, self._lot.observation_type_parking):  # each reset makes new ones
            if type(observer).__name__ == "KinematicsGoalObservation":
                observer.observe = _without_pandas(observer)
        return start


def _without_pandas(observer: Any) -> Any:
    """The same observation. Most of a stock step goes into eight data frames of one row."""

    def observe() -> dict[str, Array]:
        car = observer.observer_vehicle
        own, goal = (
            np.array([each[name] for name in observer.features]) for each in (car.to_dict(), car.goal.to_dict())
        )
        scales = observer.scales
        return {"observation": own / scales, "achieved_goal": own / scales, "desired_goal": goal / scales}

    return observe
