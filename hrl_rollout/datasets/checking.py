"""Whether a dataset's steps can have come from the environment.

A few steps show little of what an environment may do. So a dataset is refused only for what they contradict, and never
for going farther, being noisier or acting better than they did.
"""

import numpy as np

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.dataset import Dataset
from hrl_rollout.datasets.probe import EPISODE_STEPS, Probe

_LAWFUL = 0.8  # share of the environment's moves that a law must get right, to within a factor of 1.5
_FEWEST = 20  # moves to judge by
_SIGMAS = 4.5
_OTHER_SCALE = 10
_FAR = 3  # in widths of all the goals that were seen or achieved
_ADVICE = "Check its units, the order of its entries, and that it was made in this environment with these env.kwargs."


def check_against(dataset: Dataset, task: Task, seen: Probe) -> None:
    if task.vector_size or task.goal_space.size:  # pixels follow no linear law
        _check_laws(dataset, task, seen)
    _check_scale(dataset, task, seen)
    _check_goals(dataset, task, seen)


def _check_laws(dataset: Dataset, task: Task, seen: Probe) -> None:
    """Where an entry's change is linear in the state and the action, the dataset's must follow the same law."""
    columns = task.without_pictures(np.arange(task.sensed_size))
    real, rows = seen.before[:, columns], dataset.table.some_steps(EPISODE_STEPS)
    # A law may hold only where it was seen to: early in an episode, in these states or else the nearest third.
    states, low, high = dataset.states(rows)[:, columns], real.min(0), real.max(0)
    outside = (np.maximum(low - states, states - high) / (high - low + 1e-9)).max(1)
    rows = rows[outside <= max(0, np.quantile(outside, 1 / 3))]
    states = dataset.states(rows)[:, columns]

    def inputs(states: Array, actions: Array) -> Array:
        space = task.actions
        pushes = actions[:, None] == np.arange(space.choices) if space.choices else space.to_unit(actions)
        scaled = np.divide(states - (low + high) / 2, high - low, np.zeros(states.shape), where=high > low)
        return np.column_stack([scaled, pushes, np.ones(len(states))])

    given, changes = inputs(real, seen.actions), seen.after[:, columns] - real
    law = np.linalg.lstsq(given[~seen.replayed], changes[~seen.replayed], rcond=1e-3)[0]
    foreseen, clear = given @ law, 0.5 * changes[~seen.replayed].std(0)
    expected, moved = inputs(states, dataset.table.actions[rows]) @ law, dataset.states(rows + 1)[:, columns] - states
    halves = seen.replayed, ~seen.replayed
    for entry in np.flatnonzero(clear).tolist():
        own = (_ratios(changes[half, entry], foreseen[half, entry], clear[entry]) for half in halves)
        if not all(len(each) >= _FEWEST and np.mean((each > 1 / 1.5) & (each < 1.5)) >= _LAWFUL for each in own):
            continue
        if fault := _contradiction(_ratios(moved[:, entry], expected[:, entry], clear[entry])):
            name = task.column_name(columns[entry])
            raise UserError(
                f"its actions do not have the effect that they have in the environment: {name} {fault}. {_ADVICE}"
            )


def _contradiction(ratios: Array) -> str | None:
    """Noise, however strong, spreads the ratios evenly about 1, and walls only bring them nearer to 0."""
    steps, backward, doubled = len(ratios), (ratios < 0).sum(), (ratios > 2).sum()
    chance = _SIGMAS * (backward + doubled) ** 0.5
    if backward - doubled > max(steps / 4, chance):
        return f"goes the other way in {backward / steps:.0%} of the steps"
    if doubled - backward > max(steps / 4, chance) and doubled > steps / 2:
        return "goes over twice as far in most steps"
    return None


def _ratios(changes: Array, expected: Array, clear: float) -> Array:
    """Of the steps that were to move clearly, and were not held up, as by a wall."""
    counted = (np.abs(expected) > clear) & (np.abs(changes) > 0.4 * clear)
    return np.asarray(changes[counted] / expected[counted])


def _check_scale(dataset: Dataset, task: Task, seen: Probe) -> None:
    """Without any law, other units still show where every entry moves far more, or far less, at an episode's start."""
    rows = dataset.table.some_steps(EPISODE_STEPS)
    stored = task.without_pictures(np.abs(dataset.states(rows + 1) - dataset.states(rows)))
    real = task.without_pictures(np.abs(seen.after - seen.before)[:, : task.sensed_size])
    for more, less, word in ((stored, real, "more"), (real[seen.replayed], stored, "less")):
        moving = np.flatnonzero(more.any(0) & less.any(0))
        factors = [np.quantile(more[:, n], 0.9) / np.quantile(less[less[:, n] > 0, n], 0.98) for n in moving]
        if len(rows) >= _FEWEST and (factor := min(factors, default=0)) > _OTHER_SCALE:
            raise UserError(
                f"every entry of its observations moves at least {factor:.0f} times {word} in a step than in the "
                f"environment. {_ADVICE}"
            )


def _check_goals(dataset: Dataset, task: Task, seen: Probe) -> None:
    if dataset.table.desired_goals is None:
        return
    rows = dataset.table.some_steps()
    real = np.split(seen.before[:, task.observation_size :], 2, 1)
    known = np.concatenate([*real, dataset.states(rows)[:, task.observation_size :]])
    desired, low, high = dataset.table.desired_goals[rows], known.min(0), known.max(0)
    if np.median(np.maximum(low - desired, desired - high).max(1)) > _FAR * (high - low).max():
        raise UserError(
            f"most of its desired_goals lie far from the environment's, and from all it achieves. {_ADVICE}"
        )
