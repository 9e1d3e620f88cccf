"""Where flat observations hold their goals. That follows from how the entries behave, and never from a width alone."""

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


def split_goals(table: Table, task: Task, seen: Probe, resuming: bool) -> None:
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


def achieved_dims(task: Task, seen: Probe) -> tuple[int, ...]:
    """The run of an observation's entries that the achieved goal is a copy of."""
    same = _copies(*np.split(seen.before[:, : task.state_size], [task.observation_size], 1))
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
