"""Settings for an environment, from what measuring and random episodes showed."""

import decimal
import math
from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from hrl_rollout.core.goal_space import GoalGroup
from hrl_rollout.envs.checker import Checkup
from hrl_rollout.goals.measuring import UNLIMITED

_RARELY_MOVED = 0.5  # share of random episodes
_LONG_EPISODE = 200  # steps, from which a hierarchy is worth a try


class Advice(NamedTuple):
    remarks: list[str]
    level: dict[str, Any]
    """Settings for the one level of the `her` preset."""


def advise(checkup: Checkup, tolerance_is_measured: bool) -> Advice:
    task, _, trials, _ = checkup
    space = task.goal_space
    met = [trial.successes for trial in trials]
    achieved = [trial.goals("achieved_goal") for trial in trials]
    groups, origin = list(space.groups), "Measuring the environment's own test shows that"
    if not tolerance_is_measured:
        tolerance = _tolerance_from_successes(checkup, met)
        origin = "Random successes suggest that" if tolerance else "This is only a guess, so check it:"
        groups = [groups[0].model_copy(update={"tolerance": _rounded(tolerance or space.tolerance)})]
    remarks = [f"{origin} a goal is met with {_in_words(groups)}."]

    solved = sum(any(steps if task.success == "arrival" else steps[-1:]) for steps in met)
    moved = sum(not space.met(path, path[0]).all() for path in achieved)
    remarks.append(
        f"Of {len(trials)} random episodes, {solved} succeeded, and in {moved} the achieved goal left its start."
    )
    everywhere = np.concatenate([*achieved, [space.low, space.high]])
    goal: dict[str, Any] = {
        "low": [_rounded(value, -1) for value in everywhere.min(0)],
        "high": [_rounded(value, 1) for value in everywhere.max(0)],
    }
    if len({group.tolerance for group in groups}) == 1 and groups[0].tolerance:
        goal["tolerance"] = groups[0].tolerance
    else:
        goal["groups"] = [group.model_dump(mode="json") for group in groups]
    remarks.append("The goal bounds below cover the task's goals and all that those episodes achieved.")
    level: dict[str, Any] = {"goal": goal}
    if task.actions.choices:
        level |= {"policy": "q-network", "learner": {"name": "dqn", "updates_per_step": 0.25, "tau": 0.02}}
    if moved < _RARELY_MOVED * len(trials):
        remarks.append("Hindsight learns little where nothing moves, so replay.moved_share favours the other episodes.")
        level["replay"] = {"moved_share": 0.8}

    steps = task.episode_steps or max(len(trial.outcomes) for trial in trials)
    two, three = (max(2, math.ceil(steps ** (1 / depth) - 1e-9)) for depth in (2, 3))
    remarks.append(
        f"Start flat{', then try a hierarchy' if steps >= _LONG_EPISODE else ''}. To split {steps:,} steps evenly, "
        f"give each lower level a horizon of {two} with two levels, or of {three} with three."
    )
    return Advice(remarks, level)


def _tolerance_from_successes(checkup: Checkup, met: list[list[bool]]) -> float | None:
    """Midway between the farthest success and the nearest failure, if one distance separates the two."""
    trials, size = checkup.trials, checkup.task.goal_space.size
    offsets = [trial.goals("achieved_goal")[1:] - np.reshape(trial.scored_goals, (-1, size)) for trial in trials]
    distances, success = np.linalg.norm(np.concatenate(offsets), axis=1), np.concatenate(met)
    if success.all() or not success.any() or distances[success].max() > distances[~success].min():
        return None
    return float(distances[success].max() + distances[~success].min()) / 2


def _in_words(groups: Sequence[GoalGroup]) -> str:
    parts = []
    for (tolerance, metric, width), alike in groupby(groups, lambda g: (g.tolerance, g.metric, len(g.dims))):
        dims = [dim for group in alike for dim in group.dims]
        in_a_row = len(dims) > 2 and dims == list(range(dims[0], dims[-1] + 1))
        listed = f"{dims[0]} to {dims[-1]}" if in_a_row else ", ".join(map(str, dims))
        unit = {"euclidean": "", "angle": " rad", "quaternion": " rad, as a quaternion"}[metric]
        each = "" if width == len(dims) else "each " if width == 1 else f"each {width} "
        limit = "anywhere" if tolerance >= UNLIMITED else f"{each}within {tolerance:g}{unit}"
        parts.append(f"dimension{'s' if len(dims) > 1 else ''} {listed} {limit}")
    return "; ".join(parts)


def _rounded(value: float, direction: int = 0) -> float:
    """To four digits: down, to the nearest, or up."""
    rounding = {-1: decimal.ROUND_FLOOR, 0: decimal.ROUND_HALF_EVEN, 1: decimal.ROUND_CEILING}[direction]
    return float(decimal.Context(prec=4, rounding=rounding).create_decimal(f"{value:.7g}"))
