"""Whether `compute_reward`, the reward of `step` and the success key all tell of one task."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count, repeat
from typing import Any, NamedTuple

import gymnasium
import numpy as np

from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import Task, reported_success
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.adapter import success_test, wrappers
from hrl_rollout.envs.contract.calls import GymEnv, Outcome
from hrl_rollout.envs.contract.checker.finding import Finding
from hrl_rollout.envs.contract.measuring import fitting_groups
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.trials import Trial

_OWN_ARGUMENTS = "It must judge the two goals that it is passed"


class _Row(NamedTuple):
    """One step of a trial."""

    outcome: Outcome
    goal: Any
    recomputed: float
    success: bool
    seed: int
    number: int
    """From 1."""
    following: Outcome | None

    @property
    def achieved(self) -> Any:
        return self.outcome.observation["achieved_goal"]

    @property
    def where(self) -> str:
        return f"(seed {self.seed}, step {self.number})"


def reward_findings(env: GymEnv, task: Task, reward: TaskReward, trials: Sequence[Trial]) -> Iterator[Finding]:
    rows = [row for trial in trials for row in _rows(trial)]
    if changed := _judged_otherwise(reward, rows, lambda info: info):  # now that the simulator is elsewhere
        row, now = changed
        yield Finding(
            "problem",
            f"compute_reward gave {row.recomputed:g} straight after a step {row.where}, and {now:g} for the same "
            "arguments later. So it reads the live simulator's state, such as self.goal or a collision. "
            f"{_OWN_ARGUMENTS}, and get all else from info.",
            "replay",
        )
        return  # nothing that was measured can be trusted
    if not task.goal_view:  # whose reward is this package's own
        yield _paid(env, reward, rows)
    if changed := _judged_otherwise(reward, rows, reward.as_replayed):
        row, now = changed
        yield Finding(
            "problem",
            f"compute_reward gave {row.recomputed:g} for a step {row.where}, and gives {now:g} with what replay keeps "
            "of its info. Give every key that it reads at every step, as a number, and read it as info[key].",
            "replay",
        )
    yield _kind(reward)
    if (met := success_test(env, reward)) and fitting_groups(met, reward.samples) is None:
        yield Finding(
            "problem",
            "No tolerance describes when compute_reward takes a goal as met, as where any of several targets will do. "
            f"Subgoals, masks and bonuses go by a guess of {task.goal_space.tolerance:.3g}. Make desired_goal one "
            "target, which is met within a distance.",
        )
    yield _batches(reward)
    yield _success(task, reward, rows)


def _rows(trial: Trial) -> Iterator[_Row]:
    columns = trial.outcomes, trial.scored_goals, trial.recomputed, trial.successes
    return map(_Row, *columns, repeat(trial.seed), count(1), [*trial.outcomes[1:], None])


def _judged_otherwise(
    reward: TaskReward, rows: Sequence[_Row], as_given: Callable[[Any], Mapping[str, Any]]
) -> tuple[_Row, float] | None:
    """Replay asks long after the step. This is the first row that then gets another reward, and that reward."""
    for row in rows:
        now = reward.single(row.achieved, row.goal, as_given(row.outcome.info))
        if not _close(now, row.recomputed) and np.isfinite(row.recomputed):
            return row, now
    return None


def _paid(env: GymEnv, reward: TaskReward, rows: Sequence[_Row]) -> Finding:
    for row in rows:
        paid, given = row.outcome.reward, row.recomputed
        if _close(paid, given) or not np.isfinite(paid) or _paid_for_the_next_goal(reward, row):
            continue
        if row.outcome.terminated and row.success == (paid > given):
            continue  # a fine for a crash, or a prize for arriving: replay already takes those as the worst and best
        advice = "Replay takes rewards from compute_reward, so make step() return its result, and put costs in info."
        if changers := [each for each in wrappers(env) if isinstance(each, gymnasium.RewardWrapper)]:
            name = type(changers[0]).__name__
            advice = f"Replay takes rewards from compute_reward, which the wrapper {name} leaves out. Remove it."
        text = f"step() paid {paid:g} where compute_reward gives {given:g} {row.where}. {advice}"
        return Finding("problem", text, "replay")
    return Finding("ok", f"step() pays what compute_reward gives, over {len(rows):,} random steps.")


def _paid_for_the_next_goal(reward: TaskReward, row: _Row) -> bool:
    """Some tasks replace a goal that is met before they pay, and show the new one a step later. It was still met."""
    if row.following is None:
        return False
    goal = row.following.observation["desired_goal"]
    return _close(row.outcome.reward, reward.single(row.achieved, goal, row.outcome.info))


def _kind(reward: TaskReward) -> Finding:
    best, costs = reward.best + 0, ", less the costs in info" if reward.needs_info else ""
    if reward.sparse:
        return Finding("ok", f"The reward is sparse: {best:g} at the goal, and {reward.worst:g} elsewhere{costs}.")
    if reward.best > reward.worst:
        return Finding("note", "The reward is dense. Hindsight usually does better with a sparse one.")
    goal = reward.samples[0]
    if reward.single(goal + 100 * (1 + np.abs(goal)), goal) < reward.best:
        return Finding("problem", "Every episode starts at its goal, so the tolerance for subgoals is a guess.")
    return Finding(
        "problem",
        f"compute_reward gives {best:g} at the goal and no less away from it. {_OWN_ARGUMENTS}, and pay most where "
        "they agree.",
        "replay",
    )


def _batches(reward: TaskReward) -> Finding:
    if reward.batched:
        kept = " It reads info, so replay keeps the numbers in it." if reward.needs_info else ""
        return Finding("ok", f"compute_reward gives the same for a batch as row by row.{kept}")
    slow = "Training calls it row by row, which is right but slower."
    return Finding("note", f"compute_reward fails or is wrong on a batch. {slow}")


def _success(task: Task, reward: TaskReward, rows: Sequence[_Row]) -> Finding:
    judged = "on arrival" if task.success == "arrival" else "at the last step"
    key = task.success_key or "is_success"
    if _tells_only_at_the_limit(rows):
        rows = [row for row in rows if row.following is None]
    told = [row for row in rows if reported_success(row.outcome.info) is not None]
    for row in told:
        if reward.sparse and row.success != reward.met(row.achieved, row.goal, row.outcome.info):
            if task.goal_view and _at_the_edge(task.goal_view, row.achieved, row.goal):
                continue
            other, advice = f"compute_reward gives {row.recomputed:g}", "Use one test for both."
            if task.goal_view:
                other = "env.goal says otherwise"
                advice = "Correct its dims and tolerance, or set env.goal=null to learn from step()'s reward."
            return Finding(
                "problem",
                f"info['{key}'] is {row.success} where {other} {row.where}, so the agent would learn one task and be "
                f"scored on another. {advice}",
                "replay",
            )
    if told:
        return Finding("ok", f"Success is info['{key}'], judged {judged}.")
    if reward.sparse or reward.has_plateau():
        return Finding("note", f"info has no 'is_success', so success is a reward of {reward.best + 0:g}, {judged}.")
    return Finding(
        "problem", "Nothing tells when the goal is met, so success reads as 0. Return info['is_success'] from step()."
    )


def _at_the_edge(view: GoalView, achieved: Array, goal: Array) -> bool:
    """A tolerance that was measured from some successes is a little off."""
    nearer, farther = (view.met(goal + scale * (achieved - goal), goal) for scale in (0.9, 1.1))
    return bool(nearer != farther)


def _tells_only_at_the_limit(rows: Sequence[_Row]) -> bool:
    """Whether success is reported, but never before an episode's time is up."""
    hits = [row.number for row in rows if reported_success(row.outcome.info)]
    return bool(hits) and min(hits) == max(row.number for row in rows)


def _close(one: float, other: float) -> bool:
    return abs(one - other) <= 1e-5 * (1 + abs(other))
