"""Finds a goal that an environment gives in `info`, and what it is compared with, from where episodes succeed."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import flat, reported_success
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe_spaces
from hrl_rollout.envs.contract.calls import GymEnv

_KEYS = ("goal", "desired_goal")
_STEPS, _EPISODE_STEPS = 2000, 200
_LARGEST = 1000  # numbers in an observation; more is taken for an image
_ENOUGH_SUCCESSES = 30  # episodes
_GUESSED_TOLERANCE = 0.05  # of the widest dimension


class Found(NamedTuple):
    view: GoalView | None
    note: str
    """How sure that is, or why there is none."""


class _Steps(NamedTuple):
    observations: Array
    goals: Array
    success: Array


def find_goal(env: GymEnv) -> Found | None:
    """None where `info` holds no goal. There is no view without a success test of the environment's to score by."""
    if not isinstance(env.observation_space, spaces.Box | spaces.Dict | spaces.Tuple):
        return None
    try:
        raw, info = env.reset(seed=0)
        key = next(key for key in _KEYS if isinstance(info.get(key), np.ndarray | list | tuple | float | np.floating))
        comparable = 0 < len(flat(info[key])) <= len(flat(raw)) <= _LARGEST
    except Exception:  # there is no such key, or a fault that the checker will tell of
        return None
    if not comparable or (steps := _wander(env, key)) is None:
        return unseen_goal(key)
    if fit := max(_fits(steps), key=lambda fit: fit[0], default=None):
        view = GoalView(dims=fit[1], tolerance=fit[2], info=key)
        return Found(view, f"Random successes suggest env.goal={_as_setting(view)}.")
    size = steps.goals.shape[1]
    widest = np.ptp(np.concatenate([steps.observations[:, :size], steps.goals]), axis=0).max()
    view = GoalView(dims=tuple(range(size)), tolerance=float(f"{_GUESSED_TOLERANCE * widest:.3g}"), info=key)
    guess = f"Random episodes do not show when the goal in info is met, so env.goal={_as_setting(view)} is a guess."
    return Found(view, f"{guess} Correct it if it is wrong. Scores use the environment's own test.")


def unseen_goal(key: str) -> Found:
    return Found(None, f"Policies do not see the goal in info['{key}']. Say with env.goal when it is met.")


def _wander(env: GymEnv, key: str) -> _Steps | None:
    """Random actions, each kept while it nears the goal. None if no step says whether it succeeded."""
    actions, rng = describe_spaces(env.observation_space, env.action_space).actions, np.random.default_rng(0)
    rows: list[tuple[Array, Array, bool | None]] = []
    seed = successes = 0
    while len(rows) < _STEPS and successes < _ENOUGH_SUCCESSES:
        goal, before, closer, action = flat(env.reset(seed=seed)[1][key]), np.inf, False, None
        for _ in range(_EPISODE_STEPS):
            action = action if closer else actions.for_simulator(actions.sample(rng))
            raw, _, terminated, truncated, info = calls.step(env, calls.copied(action))
            rows.append((observation := flat(raw), goal, success := reported_success(info)))
            distance = float(np.linalg.norm(observation[: len(goal)] - goal))
            goal, before, closer = _latest(info, key, goal), distance, distance < before
            if terminated or truncated or success:
                break
        seed, successes = seed + 1, successes + bool(success)
    told = [row for row in rows if row[2] is not None and np.isfinite(row[0]).all()]
    return _Steps(*map(np.array, zip(*told, strict=True))) if told else None


def _latest(info: Mapping[str, Any], key: str, goal: Array) -> Array:
    return flat(info[key]) if key in info else goal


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


def _as_setting(view: GoalView) -> str:
    return f"'{{dims: {list(view.dims)}, tolerance: {view.tolerance:g}, info: {view.info}}}'"
