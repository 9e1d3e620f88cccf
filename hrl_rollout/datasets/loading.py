"""From a path to a dataset that fits the task, or to an error that says why it does not."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hrl_rollout.core.environment import Environment
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import ActionSpace, Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.dataset import Dataset
from hrl_rollout.datasets.minari_folder import find_minari, read_minari
from hrl_rollout.datasets.npz import read_npz
from hrl_rollout.datasets.table import Table

_ROUNDING = 1e-4  # of the action range: so far may an action lie outside it
_RESETS = 8


def load_dataset(path: str, task: Task, env: Environment | None = None) -> Dataset:
    """`env` is reset, but never stepped, if only it can tell where an observation holds the achieved goal."""
    try:
        table = _read(path, task)
        _check_numbers(table)
        table.actions = _fitting_actions(table, task.actions)
        dims = _fit_observations(table, task, env)
        if table.rewards is None and not task.goal_space.size:
            raise UserError("it has no rewards, and this task has no goals to work them out from. Add them.")
        if not len(dataset := Dataset(_with_repeats(table, task), dims)):
            raise UserError("it has no steps, since each episode's last row is only a next state.")
    except UserError as error:
        raise UserError(f"dataset.path {path}: {error}") from None
    if task.goal_space.size and table.succeeded is None:
        dataset.table.succeeded = _judged(dataset, task)
    return dataset


def _read(path: str, task: Task) -> Table:
    if (file := Path(path).expanduser()).is_file():
        return read_npz(file, bool(task.goal_space.size))
    if folder := find_minari(path):
        return read_minari(folder, task)
    raise UserError(
        "there is no such .npz file or Minari dataset, and nothing is downloaded. "
        "Name one that is on this machine, or make one with `hrl-rollout collect`."
    )


def _check_numbers(table: Table) -> None:
    for name, column in table.columns().items():
        if name in ("actions", "rewards"):
            column[table.ends] = 0
        if not np.isfinite(column.sum(dtype=float)):
            row, entry = np.argwhere(~np.isfinite(column))[0]
            raise UserError(f"{name} has NaN or infinity in row {row:,}, entry {entry}. Mend or drop that episode.")


def _fitting_actions(table: Table, space: ActionSpace) -> Array:
    """As policies give them: discrete ones count from 0."""
    actions = table.actions
    if actions.shape[1] != space.size:
        raise UserError(f"its actions have a width of {actions.shape[1]}, and the environment's of {space.size}.")
    bounds = ([space.first], [space.first + space.choices - 1]) if space.choices else (space.low, space.high)
    low, high = np.array(bounds, np.float32)
    actions[table.ends] = low
    slack = 0 if space.choices else _ROUNDING * (high - low)
    wrong = actions != actions.round() if space.choices else actions < low - slack
    if (wrong := wrong | (actions > high + slack) | (actions < low - slack)).any():
        row, entry = np.unravel_index(wrong.argmax(), wrong.shape)
        raise UserError(
            f"actions has {actions[row, entry]:g} in row {row:,}, entry {entry}, which is out of bounds: the agent's "
            f"are {'whole numbers ' if space.choices else ''}from {low[entry]:g} to {high[entry]:g}. Scale or clip it."
        )
    return (actions[:, 0] - space.first).astype(np.int64) if space.choices else actions


def _fit_observations(table: Table, task: Task, env: Environment | None) -> tuple[int, ...]:
    """Give the table the task's own widths. Returns where observations hold the achieved goal, if no column does."""
    size, goal_size, view = task.observation_size, task.goal_space.size, task.goal_view
    given, width = table.observations, table.observations.shape[1]
    if task.one_hot_from is not None and width == 1:
        if not np.isin(given - task.one_hot_from, np.arange(size)).all():
            raise UserError(f"its observations are not all among the environment's {size} whole numbers.")
        table.observations = (np.arange(size) == given - task.one_hot_from).astype(np.float32)
    elif goal_size and table.achieved_goals is None and width != size:
        if view and view.desired_dims and width == size + goal_size:
            table.observations = np.delete(given, view.desired_dims, 1)
            table.achieved_goals, table.desired_goals = given.take(view.dims, 1), given.take(view.desired_dims, 1)
        elif not view and width in (size + goal_size, size + 2 * goal_size):
            table.observations, table.achieved_goals, desired = map(
                np.copy, np.split(given, [size, task.state_size], 1)
            )
            table.desired_goals = desired if desired.size else table.desired_goals
    if not goal_size:
        table.achieved_goals = table.desired_goals = None
    widths = {"observations": size, "achieved_goals": goal_size, "desired_goals": goal_size}
    for name, column in table.columns().items():
        if name in widths and column.shape[1] != widths[name]:
            raise UserError(
                f"its {name} have a width of {column.shape[1]}, and the environment's of {widths[name]}. "
                "Set env.id to the one that it was made in."
            )
    return _achieved_dims(task, env) if goal_size and table.achieved_goals is None else ()


def _achieved_dims(task: Task, env: Environment | None) -> tuple[int, ...]:
    if (view := task.goal_view) and not view.desired_dims:
        return view.dims
    if env is not None:
        states = np.concatenate([env.reset(np.zeros(1, int), [seed]).state for seed in range(_RESETS)])
        observed, achieved = np.split(states, [task.observation_size], 1)
        same = (achieved[:, :, None] == observed[:, None]).all(0)  # (goal, observation)
        runs = [first for first in range(task.observation_size - len(same) + 1) if same.diagonal(first).all()]
        if len(runs) == 1:
            return tuple(range(runs[0], runs[0] + len(same)))
    raise UserError("it does not say which goal each observation achieves. Add the key achieved_goals.")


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
    return replace(table, **columns, ends=kept.searchsorted(table.ends))


def _judged(dataset: Dataset, task: Task) -> Array:
    """Which episodes ended at their goal. One whose goal is unknown is not held to have failed."""
    table, space = dataset.table, task.goal_space
    if table.desired_goals is None:
        return np.ones(len(table.ends), bool)
    return space.met(space.project(dataset.states(table.ends)), table.desired_goals[table.ends - 1])
