"""Scored episodes one by one, and their success by task or by region."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array, State

_BANDS = 3  # per quantity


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


def check_quantities(by: Sequence[str], task: Task) -> None:
    size = task.goal_space.size
    for name in by:
        if not size:
            raise UserError("--by divides episodes by their goals, and this task has none. Remove it.")
        if name != "distance" and not (
            (match := re.fullmatch(r"(?:goal|start)\.(\d{1,6})", name)) and int(match[1]) < size
        ):
            raise UserError(f"--by takes distance, goal.N or start.N, with N from 0 to {size - 1}, and not '{name}'.")


def parts(records: Sequence[State], by: Sequence[str], task: Task) -> dict[str, dict[str, float]]:
    """Success in each band of these quantities' ranges, or without any in each fixed task."""
    columns = [_bands(name, _measured(name, records, task)) for name in by]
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


def _bands(name: str, values: Array) -> list[tuple[int, str]]:
    """Each value's band, by number and in words."""
    edges = np.linspace(values.min(), values.max(), _BANDS + 1)
    digits = max(0, 1 - math.floor(math.log10(edges[1] - edges[0] or 1)))  # enough to tell the edges apart
    bands = np.digitize(values, edges[1:-1]).tolist()
    return [(band, f"{name} {edges[band]:.{digits}f} to {edges[band + 1]:.{digits}f}") for band in bands]
