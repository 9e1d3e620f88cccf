"""One level's rows, cut from a dataset's steps in hindsight."""

import math

import numpy as np

from hrl_rollout.core.environment import cost_columns
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.types import Array
from hrl_rollout.datasets.dataset import Dataset

_COLUMNS = "obs new_obs actions rewards steps goal task_goal mask t remaining terminateds success child_reached".split()


class LevelRows:
    """The columns of replay, by row number. Every level has as many rows as the dataset has steps.

    A parent's row lasts as long as its child may take, and its action is the subgoal at which that ended. So that each
    step starts a row, an episode gives one chain of rows for each step of the first row. A chain counts as an episode.
    """

    def __init__(self, dataset: Dataset, policy: Policy, h_level: int) -> None:
        if any(level.timed for level in policy.levels()):
            raise UserError("A dataset holds no countdowns for a timed level. Use actor-critic there, or no dataset.")
        if policy.child_policy and policy.action_space.choices:
            raise UserError("A dataset holds no choices among skills. Use actor-critic there, or no dataset.")
        self._dataset, self._action_repeat = dataset, policy.task.action_repeat
        self._space = policy.goal_space
        self._subgoals = policy.child_policy and policy.child_policy.goal_space.plain
        self.columns = {*_COLUMNS, "child/length", *dataset.table.facts}
        longest = int(dataset.lengths.max())
        self._stride = min(math.prod(below.horizon or 1 for below in policy.levels()[1:]), longest)
        self.horizon = min(policy.horizon or longest, longest) if h_level else None
        """The rows in one attempt of a lower level."""

    def __len__(self) -> int:
        return len(self._dataset)

    def get(self, column: str, numbers: Array) -> Array:
        dataset, table = self._dataset, self._dataset.table
        episode = dataset.episode.take(numbers)
        if column in ("t", "remaining") or self._stride > 1:
            first = dataset.first_steps.take(episode)
            step, t, count = place(numbers - first, dataset.lengths.take(episode), self._stride)
            if column in ("t", "remaining"):
                return t if column == "t" else count - 1 - t
            numbers = first + step
        row, end = numbers + episode, table.ends.take(episode)
        until = np.minimum(row + self._stride, end)
        match column:
            case "obs" | "new_obs":
                return dataset.with_past(row if column == "obs" else until)
            case "actions":
                return self._subgoals.project(dataset.states(until)) if self._subgoals else table.actions.take(row, 0)
            case "rewards":
                return dataset.rewards(row, until)
            case _ if column in cost_columns(table.facts):
                return dataset.costs(column, row, until)
            case "info" | "last_cost":
                return table.facts[column].take(until - 1, 0)
            case "steps":
                return np.asarray((until - row) * self._action_repeat)
            case "goal" | "task_goal" if self.horizon:
                return self._space.project(dataset.states(np.minimum(row + self.horizon * self._stride, end)))
            case "goal" | "task_goal":
                if table.desired_goals is None:
                    return self._space.project(dataset.states(end))
                return self._space.extended(self._space.centred(table.desired_goals.take(until - 1, 0)))
            case "mask":
                return np.tile(self._space.task_mask, (*numbers.shape, 1))
            case "child/length":  # no child made an attempt
                return np.zeros(numbers.shape, int)
            case "child_reached":
                return np.full(numbers.shape, self._subgoals is not None)
        flags = table.terminated if column == "terminateds" else table.succeeded
        return np.asarray((until == end) & (flags is not None and flags.take(episode)))


def place(index: Array, steps: Array, stride: int) -> tuple[Array, Array, Array]:
    """For an episode's nth row: the step that it starts at, its place in its chain, and that chain's length.

    Seven steps at a stride of three make the chains (0, 3, 6), (1, 4) and (2, 5).
    """
    if stride == 1:
        return index, index, steps
    short, longer = np.divmod(steps, stride)  # so many chains have one row more
    early = index < longer * (short + 1)
    count = short + early
    chain, t = np.divmod(np.where(early, index, index - longer), count)
    return chain + stride * t, t, count
