"""Finds a goal that an environment gives in `info`, and what it is compared with, from where episodes succeed."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import flat, reported_success
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.trials import RandomPlayer
from hrl_rollout.envs.families.viewed_goals import ViewedGoals

_KEYS = ("goal", "desired_goal")
_STEPS, _EPISODE_STEPS = 2000, 200
_LARGEST = 1000  # numbers in an observation; more is taken for an image
_ENOUGH_SUCCESSES = 30  # episodes


class UnseenGoal(gymnasium.Wrapper[Any, Any, Any, Any]):
    """Changes nothing, but says so."""

    def __init__(self, env: GymEnv, key: str) -> None:
        super().__init__(env)
        note = f"Policies do not see the goal in info['{key}']. Say with env.goal when it is met."
        self.task_facts = {"notes": (note,)}


class _Steps(NamedTuple):
    observations: Array
    goals: Array
    success: Array


def with_goal_from_info(env: GymEnv) -> GymEnv:
    """`env` itself where `info` holds no goal. It gets none without a success test of its own to score by."""
    if not isinstance(env.observation_space, spaces.Box | spaces.Dict | spaces.Tuple):
        return env
    try:
        raw, info = env.reset(seed=0)
        key = next(key for key in _KEYS if isinstance(info.get(key), np.ndarray | list | tuple | float | np.floating))
        size = len(flat(info[key]))
        comparable = 0 < size <= len(flat(raw)) <= _LARGEST
    except Exception:  # there is no such key, or a fault that the checker will tell of
        return env
    if not comparable or (steps := _wander(env, key)) is None:
        return UnseenGoal(env, key)
    if not (fits := list(_fits(steps))):
        env.close()
        raise UserError(
            f"Random episodes do not show when the goal in info['{key}'] is met. Say which entries of the observation "
            f"must come how near it, as in env.goal={_as_setting(range(size), 0.05, key)}, or set env.goal=null to "
            "learn from the reward of step()."
        )
    _, dims, tolerance = max(fits, key=lambda fit: fit[0])
    note = f"Random successes suggest env.goal={_as_setting(dims, tolerance, key)}."
    return ViewedGoals(env, GoalView(dims=dims, tolerance=tolerance, info=key), (note,))


def _wander(env: GymEnv, key: str) -> _Steps | None:
    """Random actions, each kept while it nears the goal. None if no step says whether it succeeded."""
    player = RandomPlayer(describe_spaces(env.observation_space, env.action_space).actions, 0)
    rows: list[tuple[Array, Array, bool | None]] = []
    seed = successes = 0
    while len(rows) < _STEPS and successes < _ENOUGH_SUCCESSES:
        goal, before, player.keep = flat(env.reset(seed=seed)[1][key]), np.inf, False
        for raw, _, _, _, info in player.play(env, _EPISODE_STEPS):
            rows.append((observation := flat(raw), goal, success := reported_success(info)))
            distance = float(np.linalg.norm(observation[: len(goal)] - goal))
            player.keep, before = distance < before, distance
            goal = flat(info[key]) if key in info else goal
            if success:
                break
        seed, successes = seed + 1, successes + bool(success)
    told = [row for row in rows if row[2] is not None and np.isfinite(row[0]).all()]
    return _Steps(*map(np.array, zip(*told, strict=True))) if told else None


def _fits(steps: _Steps) -> Iterator[tuple[float, tuple[int, ...], float]]:
    """(margin, dims, tolerance) for each run of entries over which one distance parts successes from failures."""
    observations, goals, success = steps
    if success.all() or not success.any():
        return
    size, goal_size = observations.shape[1], goals.shape[1]
    whole = goal_size == size  # then any run of its entries may count, and otherwise all of them do
    for start in range(size if whole else size - goal_size + 1):
        offsets = observations[:, start : start + goal_size] - goals[:, start if whole else 0 :]
        distances = np.sqrt(np.square(offsets).cumsum(1))  # (steps, how many entries count − 1)
        farthest, nearest = distances[success].max(0), distances[~success].min(0)
        for last in np.flatnonzero(farthest < nearest).tolist():
            if whole or last + 1 == goal_size:
                tolerance = float(f"{(farthest[last] + nearest[last]) / 2:.4g}")
                yield 1 - farthest[last] / nearest[last], tuple(range(start, start + last + 1)), tolerance


def _as_setting(dims: Iterable[int], tolerance: float, key: str) -> str:
    return f"'{{dims: {list(dims)}, tolerance: {tolerance:g}, info: {key}}}'"
