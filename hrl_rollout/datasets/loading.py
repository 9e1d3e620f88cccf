"""From a path to a dataset that fits the task, or to an error that says why it does not."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from gymnasium.envs.registration import EnvSpec

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.environment import SPENT, Environment, cost_columns
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.checking import check_against
from hrl_rollout.datasets.dataset import Dataset
from hrl_rollout.datasets.files import read_arrays
from hrl_rollout.datasets.layouts import as_episodes
from hrl_rollout.datasets.minari_folder import find_minari, read_minari
from hrl_rollout.datasets.observations import fit_observations
from hrl_rollout.datasets.probe import probe
from hrl_rollout.datasets.table import Table
from hrl_rollout.envs.contract.reward import TaskReward

_ROUNDING = 1e-4  # of the action range: so far may an action lie outside it


def load_dataset(
    path: str,
    task: Task,
    env: Environment,
    spec: EnvSpec | None = None,
    resuming: bool = False,
    budgets: Collection[str] = (),
) -> Dataset:
    """`env`, which `spec` made, takes some steps to compare with. A `resuming` run is not checked again."""
    reward = env.reward if isinstance(env.reward, TaskReward) and env.reward.needs_info else None
    try:
        table = _read(path, task, [*(reward.reads if reward else ()), *budgets], None if resuming else spec)
        _check_numbers(table)
        table.actions = _fitting_actions(table, task.actions)
        if table.rewards is None and not task.goal_space.size:
            raise UserError("it has no rewards, and this task has no goals to work them out from. Add them.")
        if len(table.ends) == len(table.actions):
            raise UserError("it has no steps, since each episode's last row is only a next state.")
        table.facts = _facts_of_info(table, reward, resuming) if reward else {}
        table.facts |= {SPENT + key: _spent(table, key) for key in budgets}
        table = _with_repeats(table, task)
        seen = cache(partial(probe, env, task, table))
        dataset = Dataset(table, task, fit_observations(table, task, seen, resuming))
        if not resuming:
            check_against(dataset, task, seen())
    except UserError as error:
        raise UserError(f"dataset.path {path}: {error}") from None
    if task.goal_space.size and table.succeeded is None:
        table.succeeded = _judged(dataset, task)
    return dataset


def _read(path: str, task: Task, info_keys: Sequence[str], spec: EnvSpec | None) -> Table:
    if (file := Path(path).expanduser()).is_file():
        return as_episodes(read_arrays(file, info_keys), task)
    if folder := find_minari(path):
        return as_episodes(read_minari(folder, task, info_keys, spec), task)
    raise UserError(
        "there is no such file or Minari dataset, and nothing is downloaded. "
        "Name one that is on this machine, or make one with `hrl-rollout collect`."
    )


def _check_numbers(table: Table) -> None:
    for name, column in (table.columns() | table.infos).items():
        if name in ("actions", "rewards", *table.infos):
            column[table.ends] = 0
        if not np.isfinite(column.sum(dtype=float)):
            row, entry = np.argwhere(~np.isfinite(column))[0]
            raise UserError(f"{name} has NaN or infinity in row {row:,}, entry {entry}. Mend or drop that episode.")


def _fitting_actions(table: Table, space: ActionSpace) -> Array:
    """As policies give them."""
    actions, (low, high, discrete) = table.actions, space.entry_bounds()
    if actions.shape[1] != len(low):
        raise UserError(f"its actions have a width of {actions.shape[1]}, and the environment's of {len(low)}.")
    low, high = np.array([low, high], np.float32)
    actions[table.ends] = low
    slack = _ROUNDING * (high - low) * ~discrete
    if (wrong := (discrete & (actions != actions.round())) | (actions > high + slack) | (actions < low - slack)).any():
        row, entry = np.unravel_index(wrong.argmax(), wrong.shape)
        raise UserError(
            f"actions has {actions[row, entry]:g} in row {row:,}, entry {entry}, which is out of bounds: the agent's "
            f"are {'whole numbers ' if discrete[entry] else ''}from {low[entry]:g} to {high[entry]:g}. Scale or clip it"
            f"{'' if discrete[entry] else ', or raise env.action_scale if that is below 1'}."
        )
    return space.from_entries(actions)


def _facts_of_info(table: Table, reward: TaskReward, resuming: bool) -> dict[str, Array]:
    """Replay's columns for each step's `info`."""
    if missing := [key for key in reward.reads if f"infos/{key}" not in table.infos]:
        lack = f"compute_reward reads info['{missing[0]}'], and the dataset does not hold it"
        if not resuming:
            raise UserError(f"{lack}. Add the key infos/{missing[0]}, with a row for each step.")
        warn(f"{lack}, so its rewards may be wrong. Start a new run, with the key infos/{missing[0]} in the dataset.")
    keys = [key for key in reward.reads if key not in missing]
    read = [table.infos[f"infos/{key}"] for key in keys]
    cuts = np.cumsum([column.shape[1] for column in read], dtype=int)
    joined = np.column_stack([*read, np.zeros(len(table.actions), np.float32)])
    distinct, index = np.unique(joined, axis=0, return_inverse=True)  # each takes a call of compute_reward
    infos = [dict(zip(keys, np.split(row, cuts), strict=False)) for row in distinct]
    cost = np.array([reward.cost(reward.as_replayed(info)) for info in infos], np.float32)[index]
    cost[table.ends] = 0
    return {"info": np.array([reward.encode(info) for info in infos])[index], "cost": cost, "last_cost": cost}


def _spent(table: Table, key: str) -> Array:
    if (column := table.infos.get(f"infos/{key}")) is None or column.shape[1] != 1:
        raise UserError(f"budgets.{key} needs that cost of each step. Add the key infos/{key}, with one number a row.")
    return column[:, 0]


def _with_repeats(table: Table, task: Task) -> Table:
    """A row for each of the agent's decisions, whose action is the mean of those that it lasts for."""
    if (repeat := task.action_repeat) == 1:
        return table
    rows, sizes = np.arange(len(table.actions)), np.diff(table.ends, prepend=-1)
    kept = np.union1d(rows[(rows - (table.ends - sizes + 1).repeat(sizes)) % repeat == 0], table.ends)
    columns = {name: column[kept] for name, column in table.columns().items()}
    if table.rewards is not None:
        columns["rewards"] = np.add.reduceat(table.rewards, kept)
    if not task.actions.choices:
        lasting = np.diff(kept, append=len(rows)).astype(np.float32)
        columns["actions"] = np.add.reduceat(table.actions, kept) / lasting[:, None]
    facts = {name: column[np.append(kept[1:], len(rows)) - 1] for name, column in table.facts.items()}
    facts |= {name: np.add.reduceat(costs, kept) for name, costs in cost_columns(table.facts).items()}
    return replace(table, **columns, infos={}, facts=facts, ends=kept.searchsorted(table.ends))


def _judged(dataset: Dataset, task: Task) -> Array:
    """Which episodes ended at their goal. One whose goal is unknown is not held to have failed."""
    table, space = dataset.table, task.goal_space
    if table.desired_goals is None:
        return np.ones(len(table.ends), bool)
    return space.met(space.project(dataset.states(table.ends)), space.centred(table.desired_goals[table.ends - 1]))
