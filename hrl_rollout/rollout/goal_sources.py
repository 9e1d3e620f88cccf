"""Which goal a level pursues in each slot, and when that ends its attempt: the task's, or one that it is assigned."""

from collections.abc import Sequence

import numpy as np

from hrl_rollout.core.environment import Ending, Step, StopTest
from hrl_rollout.core.episode import Episode
from hrl_rollout.core.goal_space import masked_goal
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.types import Array
from hrl_rollout.curricula.curriculum import ROAMING, Curriculum
from hrl_rollout.rollout.headway import made_headway


class GoalSource:
    """Goals that a parent assigns. They stay as they are, and the level's goal space judges them."""

    def __init__(self, policy: Policy, slots: int) -> None:
        self.space = policy.goal_space
        self.ends_on_arrival = policy.ends_on_arrival
        self.goal = np.zeros((slots, self.space.size), np.float32)
        self.mask = np.tile(self.space.task_mask, (slots, 1))
        self.t = np.zeros(slots, np.int64)
        self._horizon = np.full(slots, policy.horizon or np.inf, float)

    def begin(self, slots: Array, goals: Array, state: Array, explore: Array, episodes: Sequence[Episode]) -> None:
        self.goal[slots], self.t[slots] = self.space.extended(goals), 0

    def assign_masks(self, slots: Array, masks: Array | None) -> None:
        """A parent's, for the attempts that are about to begin."""
        self.mask[slots] = self.space.task_mask if masks is None else masks

    def given(self, slot: int) -> Array:
        """The goal as it was set, without gaps."""
        return self.goal[slot, : self.space.plain.size].copy()

    def pursued(self, slots: Array, achieved: Array) -> Array:
        """The goal as the policy sees it."""
        return masked_goal(self.goal.take(slots, 0), achieved, self.mask.take(slots, 0))

    def columns(self, slots: Array, below: Step) -> dict[str, Array]:
        """What is recorded of the goal, which is stored unmasked."""
        return {"goal": self.goal.take(slots, 0), "mask": self.mask.take(slots, 0), "t": self.t[slots]}

    def met(self, slots: Array, state: Array) -> Array:
        return self.space.met(self.space.project(state), self.goal.take(slots, 0), self.mask.take(slots, 0))

    def reached(self, slots: Array, state: Array, success: Array) -> Array:
        """`success` is the simulator's own test."""
        return self.met(slots, state)

    def succeeded(self, step: Step) -> Array:
        """What counts toward the level's success rate."""
        return step.reached

    def on_its_way(self, slot: int, states: Array) -> bool:
        """Whether an attempt through these states counts too, though it ended short of its subgoal."""
        return made_headway(self.space, states, self.goal[slot], self.mask[slot])

    def follow(self, slots: Array, step: Step) -> None:
        """Take in the task's goal, which may move within an episode."""

    def stop_test(self, ancestors: StopTest | None) -> StopTest | None:
        """The test that interrupts the child: this level's goal is met, or an ancestor's."""
        if not self.ends_on_arrival:
            return ancestors
        return self.met if ancestors is None else lambda slots, state: self.met(slots, state) | ancestors(slots, state)

    def judge(
        self, slots: Array, state: Array, success: Array, below: Array, ancestors: StopTest | None
    ) -> tuple[Array, Array]:
        """Count a step that ended as `below`. Returns whether it reached the goal, and how it ends the attempt."""
        self.t[slots] = t = self.t[slots] + 1
        reached = self.reached(slots, state, success)
        interrupted = ancestors(slots, state) if ancestors else False
        return reached, Ending.of_attempt(below, reached, self.ends_on_arrival, interrupted, t >= self._horizon[slots])


class TimedGoals(GoalSource):
    """Goals that end with a number of steps. The attempt lasts that long, and its end alone is judged."""

    def __init__(self, policy: Policy, slots: int) -> None:
        super().__init__(policy, slots)
        self.ends_on_arrival = False
        self._longest = policy.horizon

    def begin(self, slots: Array, goals: Array, state: Array, explore: Array, episodes: Sequence[Episode]) -> None:
        super().begin(slots, goals[:, :-1], state, explore, episodes)
        self._horizon[slots] = np.rint(goals[:, -1]).clip(1, self._longest)

    def pursued(self, slots: Array, achieved: Array) -> Array:
        return np.column_stack([super().pursued(slots, achieved), self._countdown(slots)])

    def columns(self, slots: Array, below: Step) -> dict[str, Array]:
        return super().columns(slots, below) | {"countdown": self._countdown(slots)}

    def met(self, slots: Array, state: Array) -> Array:
        return np.asarray(super().met(slots, state) & (self._countdown(slots) == 0))

    def on_its_way(self, slot: int, states: Array) -> bool:
        return False

    def _countdown(self, slots: Array) -> Array:
        return np.asarray(self._horizon[slots] - self.t[slots], np.float32)


def assigned_goals(policy: Policy, slots: int) -> GoalSource:
    return (TimedGoals if policy.timed else GoalSource)(policy, slots)


class TaskGoals(GoalSource):
    """The simulator's goals, which it judges itself."""

    def __init__(self, policy: Policy, slots: int) -> None:
        super().__init__(policy, slots)
        self._policy = policy

    def begin(self, slots: Array, goals: Array, state: Array, explore: Array, episodes: Sequence[Episode]) -> None:
        super().begin(slots, goals, state, explore, episodes)
        self.ends_on_arrival = self._policy.stops_at_goal(0)  # which training may find out only as it goes

    def columns(self, slots: Array, below: Step) -> dict[str, Array]:
        return super().columns(slots, below) | {"goal": self.space.extended(below.scored_goal)}

    def reached(self, slots: Array, state: Array, success: Array) -> Array:
        return success

    def succeeded(self, step: Step) -> Array:
        return step.success

    def follow(self, slots: Array, step: Step) -> None:
        self.goal[slots] = self.space.extended(step.goal)

    def stop_test(self, ancestors: StopTest | None) -> StopTest | None:
        return ancestors


class CurriculumGoals(TaskGoals):
    """The task's goals, which a curriculum may mask or replace in episodes that explore."""

    def __init__(self, policy: Policy, slots: int, curriculum: Curriculum) -> None:
        super().__init__(policy, slots)
        curriculum.bind_level(policy)
        self._curriculum = curriculum
        self._assigned, self._explores = np.zeros((2, slots), bool)
        self._roamed = np.zeros(slots, np.int64)  # steps since an assigned goal was met, that one included
        self._episodes: dict[int, Episode] = {}

    def begin(self, slots: Array, goals: Array, state: Array, explore: Array, episodes: Sequence[Episode]) -> None:
        super().begin(slots, goals, state, explore, episodes)
        self.mask[slots], self._assigned[slots], self._roamed[slots] = self.space.task_mask, False, 0
        goals, self._explores[slots] = self.space.extended(goals), explore
        self._episodes.update(zip(slots.tolist(), episodes, strict=True))
        if not len(rows := np.flatnonzero(explore)):
            return
        for row in rows.tolist() if self._curriculum.draws_masks else ():
            self.mask[slots[row]] = self._curriculum.draw_mask(episodes[row].rng)
        self.goal[slots[rows]] = chosen = self._curriculum.draw_goals(state[rows], goals[rows], episodes[rows[0]].rng)
        self._assigned[slots[rows]] = (chosen != goals[rows]).any(1)
        self._switch(slots, state)

    def columns(self, slots: Array, below: Step) -> dict[str, Array]:
        task_goal = self.space.extended(below.scored_goal)
        goal = np.where(self._assigned[slots, None], self.goal[slots], task_goal)
        return super().columns(slots, below) | {"goal": goal, "task_goal": task_goal}

    def met(self, slots: Array, state: Array) -> Array:
        met = self.space.met(self.space.project(state), self.goal[slots], self.mask[slots])
        return np.asarray(met & self._altered(slots) & (self._roamed[slots] == 0))

    def reached(self, slots: Array, state: Array, success: Array) -> Array:
        return np.asarray(self.met(slots, state) | (success & ~self._altered(slots)))

    def follow(self, slots: Array, step: Step) -> None:
        self.goal[slots] = np.where(self._assigned[slots, None], self.goal[slots], self.space.extended(step.goal))

    stop_test = GoalSource.stop_test

    def judge(
        self, slots: Array, state: Array, success: Array, below: Array, ancestors: StopTest | None
    ) -> tuple[Array, Array]:
        """An episode that roams goes on after its goal is met, and counts as having reached it from then on."""
        self._switch(slots, state)
        reached, ending = super().judge(slots, state, success, below, ancestors)
        if not (step := self._curriculum.roaming):
            return reached, ending
        roams = self._assigned[slots] & (reached | (self._roamed[slots] > 0))
        self._roamed[slots] += roams
        for slot in slots[roams].tolist():
            self._episodes[slot].user_data[ROAMING] = step * int(self._roamed[slot])
        goes_on = Ending.of_attempt(below, roams, False, False, self.t[slots] >= self._horizon[slots])
        return reached | roams, np.where(roams, goes_on, ending)

    def _switch(self, slots: Array, state: Array) -> None:
        if type(self._curriculum).switch is Curriculum.switch:
            return
        for slot, achieved in zip(slots.tolist(), self.space.project(state), strict=True):
            if self._explores[slot]:
                episode = self._episodes[slot]
                self.mask[slot] = self._curriculum.switch(self.mask[slot], achieved, self.goal[slot], episode.rng)

    def _altered(self, slots: Array) -> Array:
        """Where the simulator's test is not of the goal that is pursued."""
        return np.asarray(self._assigned[slots] | (self.mask[slots] != self.space.task_mask).any(1))
