"""A dataset's observations in the task's own form.

Where flat ones hold their goals follows from how the entries behave, and never from a width alone.
"""

from collections.abc import Callable

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.probe import Probe
from hrl_rollout.datasets.table import Table

_OWN, _ACHIEVED, _DESIRED = "observations", "achieved_goals", "desired_goals"
_STATE_FIRST = [(_OWN, _ACHIEVED), (_OWN, _ACHIEVED, _DESIRED)]
_ORDERS = [*_STATE_FIRST, (_OWN, _DESIRED), (_DESIRED, _OWN), (_OWN, _DESIRED, _ACHIEVED), (_ACHIEVED, _DESIRED, _OWN)]
_MOVING = 0.2  # share of the steps in which a goal changes


def fit_observations(table: Table, task: Task, seen: Callable[[], Probe], resuming: bool) -> tuple[int, ...]:
    """Give the table the task's own widths. Returns where observations hold the achieved goal, if no column does."""
    size, goal_size, view = task.given_size, task.goal_space.size, task.goal_view
    given, width = table.observations, table.observations.shape[1]
    if task.one_hot_from is not None and width == 1:
        if not np.isin(given - task.one_hot_from, np.arange(size)).all():
            raise UserError(f"its observations are not all among the environment's {size} whole numbers.")
        table.observations = (np.arange(size) == given - task.one_hot_from).astype(np.float32)
    elif goal_size and table.achieved_goals is None and width != size and not task.layout.depth:
        if view and view.desired_dims and width == size + goal_size:
            table.observations = np.delete(given, view.desired_dims, 1)
            table.achieved_goals, table.desired_goals = given.take(view.dims, 1), given.take(view.desired_dims, 1)
        else:
            _split_goals(table, task, seen(), resuming)
    if not goal_size:
        table.achieved_goals = table.desired_goals = None
    widths = {"observations": size, "achieved_goals": goal_size, "desired_goals": goal_size}
    for name, column in table.columns().items():
        if name in widths and column.shape[1] != widths[name]:
            raise UserError(
                f"its {name} have a width of {column.shape[1]}, and the environment's of {widths[name]}. "
                "Set env.id to the one that it was made in."
            )
    table.observations = task.layout.arranged(table.observations)
    if not goal_size or table.achieved_goals is not None:
        return ()
    return view.dims if view and not view.desired_dims else _achieved_dims(task, seen())


def _split_goals(table: Table, task: Task, seen: Probe, resuming: bool) -> None:
    """Give the goals within the table's observations their own columns."""
    sizes = {_OWN: task.observation_size, _ACHIEVED: task.goal_space.size, _DESIRED: task.goal_space.size}

    def parts(rows: Array, order: tuple[str, ...]) -> dict[str, Array]:
        return dict(zip(order, np.split(rows, np.cumsum([sizes[name] for name in order[:-1]]), 1), strict=True))

    orders = [order for order in _ORDERS if sum(map(sizes.__getitem__, order)) == table.observations.shape[1]]
    if not orders:
        return
    steps = table.some_steps()
    before, after = table.observations[steps], table.observations[steps + 1]
    real = parts(seen.before, _STATE_FIRST[1]), parts(seen.after, _STATE_FIRST[1])
    fitting = [order for order in orders if _behaves_like(parts(before, order), parts(after, order), *real)]
    readings = {tuple((name, part.tobytes()) for name, part in sorted(parts(before, own).items())) for own in fitting}
    if len(readings) != 1 and not resuming:
        options = "; ".join(" + ".join(order) for order in fitting or orders)
        raise UserError(
            f"its observations are wider than the environment's, and their steps fit {'several' if fitting else 'none'}"
            f" of these orders: {options}. Save observations, achieved_goals and desired_goals under their own keys."
        )
    order = (fitting if len(readings) == 1 else orders)[0]
    table.reread |= order not in _STATE_FIRST
    for name, part in parts(table.observations, order).items():
        setattr(table, name, part.copy())


def _achieved_dims(task: Task, seen: Probe) -> tuple[int, ...]:
    """The run of an observation's entries that the achieved goal is a copy of."""
    same = _copies(*np.split(seen.before[:, : task.sensed_size], [task.observation_size], 1))
    runs = [first for first in range(task.observation_size - len(same) + 1) if same.diagonal(first).all()]
    if len(runs) != 1:
        raise UserError("it does not say which goal each observation achieves. Add the key achieved_goals.")
    return tuple(range(runs[0], runs[0] + len(same)))


def _behaves_like(
    before: dict[str, Array], after: dict[str, Array], real_before: dict[str, Array], real_after: dict[str, Array]
) -> bool:
    """A goal moves or rests as the environment's does, and the achieved one is a copy of the same entries."""
    moves, really_moves = (
        {name: (one[name] != other[name]).any(1).mean() > _MOVING for name in before}
        for one, other in ((before, after), (real_before, real_after))
    )
    if _DESIRED in before and moves[_DESIRED] != really_moves[_DESIRED]:
        return False
    if _ACHIEVED not in before:
        return True
    # An entry that is always the same equals any other that has its value.
    copied = _copies(real_before[_OWN], real_before[_ACHIEVED]) & (np.ptp(real_before[_OWN], axis=0) > 0)
    if copied.any():
        return bool(_copies(before[_OWN], before[_ACHIEVED])[copied].all())
    return bool(moves[_ACHIEVED] or not really_moves[_ACHIEVED])


def _copies(observed: Array, achieved: Array) -> Array:
    """(goal, observation): whether the two entries are equal in every row."""
    return np.array([(entry[:, None] == observed).all(0) for entry in achieved.T])
