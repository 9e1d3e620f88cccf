"""Scored episodes one by one, and their success by task, by region, or by what their resets told."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array, State

_BANDS = 3  # per quantity of the goals
_FEW_VALUES = 10


def interval(rate: float, episodes: int) -> tuple[float, float]:
    """Wilson's 95% interval, which has a width at 0% and 100% too."""
    from scipy.stats import binomtest  # slow to load, and training does not need it

    low, high = binomtest(round(rate * episodes), episodes).proportion_ci(method="wilson")
    return float(low), float(high)


def score(rate: float, episodes: int) -> dict[str, float]:
    low, high = interval(rate, episodes)
    return {"success_rate": rate, "episodes": episodes, "success_low": low, "success_high": high}


def percents(value: float, low: float, high: float) -> list[str]:
    """With enough digits that rounding neither closes the interval nor hides one failure."""
    digits = max(0, math.ceil(math.log10(0.03 / (high - low)))) if high > low else 0
    return [f"{round(100 * share, digits):.12g}%" for share in (value, low, high)]


def each_episode(top: Batch, lowest: Batch, task: Task, seeds: Sequence[int]) -> list[State]:
    """From the whole episodes of the top level and of the lowest, which may be the same."""
    top, lowest = (batch.take(batch["eps_id"] >= 0) for batch in (top, lowest))
    slots = {slot: np.flatnonzero(lowest["env_id"] == slot) for slot in np.unique(top["env_id"])}
    clocks = {slot: np.cumsum(lowest["steps"][rows]) for slot, rows in slots.items()}
    spent, records = defaultdict[int, int](int), []
    for seed, rows in zip(
        seeds, np.split(np.arange(top.count), np.flatnonzero(np.diff(top["eps_id"])) + 1), strict=True
    ):
        slot, steps = top["env_id"][rows[0]], int(top["steps"][rows].sum())
        own = slots[slot][slice(*np.searchsorted(clocks[slot], [spent[slot], spent[slot] + steps], "right"))]
        spent[slot] += steps
        record: State = {"seed": seed} | ({"task": seed % task.fixed_tasks + 1} if task.fixed_tasks else {})
        record |= {"success": bool(top["success"][rows[-1]]), "return": float(top["rewards"][rows].sum())}
        record |= {"steps": steps, "start": task.goal_space.project(top["obs"][rows[0]])}
        record["goal"] = top["goal"][rows[0], : task.goal_space.size]
        states = np.concatenate([lowest["obs"][own], lowest["new_obs"][own[-1:]]])
        records.append(record | {"states": states, "actions": task.actions.for_simulators(lowest["actions"][own])})
    return records


def info_keys(by: Sequence[str], task: Task) -> list[str]:
    """Those of `by` that name an entry of reset's info. The others are checked against the task's goals."""
    size, of_goals = task.goal_space.size, [name for name in by if re.fullmatch(r"distance|(goal|start)\..*", name)]
    for name in of_goals:
        if not size:
            raise UserError(f"--by {name} divides episodes by their goals, and this task has none. Remove it.")
        if name != "distance" and name.partition(".")[2] not in map(str, range(size)):
            raise UserError(f"--by takes distance, goal.N or start.N, with N from 0 to {size - 1}, and not '{name}'.")
    return [name for name in by if name not in of_goals]


def parts(records: Sequence[State], by: Sequence[str], task: Task) -> dict[str, dict[str, float]]:
    """Success in each band of these quantities, or without any in each fixed task."""
    columns = [
        _by_value(name, [record["info"][name] for record in records])
        if name in info_keys(by, task)
        else _by_range(name, _measured(name, records, task))
        for name in by
    ]
    columns = columns or [[(record["task"], f"task {record['task']}") for record in records]]
    outcomes = defaultdict(list)
    for record, *key in zip(records, *columns, strict=True):
        outcomes[tuple(key)].append(record["success"])
    return {
        ", ".join(words for _, words in bands): score(fmean(successes), len(successes))
        for bands, successes in sorted(outcomes.items())
    }


def _measured(name: str, records: Sequence[State], task: Task) -> Array:
    ends = {end: np.array([record[end] for record in records], float) for end in ("start", "goal")}
    if name == "distance":
        return np.asarray(np.linalg.norm(task.goal_space.offset(ends["start"], ends["goal"]), axis=1))
    end, _, dim = name.partition(".")
    return ends[end][:, int(dim)]


def _by_range(name: str, values: Array) -> list[tuple[int, str]]:
    return _bands(name, values, np.linspace(values.min(), values.max(), _BANDS + 1))


def _by_value(name: str, values: list[Any]) -> list[tuple[int, str]]:
    """Numbers that take many values go by their quartiles."""
    distinct = sorted(set(values), key=lambda value: (isinstance(value, str), value))
    if len(distinct) > _FEW_VALUES and not isinstance(distinct[-1], str):
        return _bands(name, np.array(values), np.quantile(values, np.linspace(0, 1, 5)))
    places = {value: place for place, value in enumerate(distinct)}
    return [(places[value], f"{name} {value}") for value in values]


def _bands(name: str, values: Array, edges: Array) -> list[tuple[int, str]]:
    """Each value's band, by number and in words."""
    narrowest = min(filter(None, np.diff(edges)), default=1)
    digits = max(0, 1 - math.floor(math.log10(narrowest)))  # enough to tell the edges apart
    bands = np.digitize(values, edges[1:-1]).tolist()
    return [(band, f"{name} {edges[band]:.{digits}f} to {edges[band + 1]:.{digits}f}") for band in bands]
