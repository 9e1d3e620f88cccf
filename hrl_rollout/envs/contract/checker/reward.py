"""Whether `compute_reward`, the reward of `step` and the success key all tell of one task."""

from collections.abc import Iterator, Sequence

import gymnasium
import numpy as np

from hrl_rollout.core.goal_view import GoalView
from hrl_rollout.core.task import Task, reported_success
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.adapter import success_test, wrappers
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.checker.finding import Finding
from hrl_rollout.envs.contract.measuring import fitting_groups
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.trials import Trial

_OWN_ARGUMENTS = "It must judge the two goals that it is passed"


def reward_findings(env: GymEnv, task: Task, reward: TaskReward, trials: Sequence[Trial]) -> Iterator[Finding]:
    if stateful := _reads_the_simulator(reward, trials):
        yield stateful  # and nothing that was measured can be trusted
        return
    if not task.goal_view:  # whose reward is this package's own
        yield _paid(env, reward, trials)
    yield from _replayed(reward, trials)
    yield _kind(reward)
    if (met := success_test(env, reward)) and fitting_groups(met, reward.samples) is None:
        yield Finding(
            "problem",
            "No tolerance describes when compute_reward takes a goal as met, as where any of several targets will do. "
            f"Subgoals, masks and bonuses go by a guess of {task.goal_space.tolerance:.3g}. Make desired_goal one "
            "target, which is met within a distance.",
        )
    yield _batches(reward)
    yield _success(task, reward, trials)


def _steps(trials: Sequence[Trial]) -> Iterator[tuple[Trial, int, str]]:
    for trial in trials:
        for step in range(len(trial.outcomes)):
            yield trial, step, f"(seed {trial.seed}, step {step + 1})"


def _reads_the_simulator(reward: TaskReward, trials: Sequence[Trial]) -> Finding | None:
    """Replay asks long after the step, so ask again now that the simulator is elsewhere."""
    for trial, step, where in _steps(trials):
        outcome, then = trial.outcomes[step], trial.recomputed[step]
        now = reward.single(outcome.observation["achieved_goal"], trial.scored_goals[step], outcome.info)
        if not _close(now, then) and np.isfinite(then):
            return Finding(
                "problem",
                f"compute_reward gave {then:g} straight after a step {where}, and {now:g} for the same arguments "
                f"later. So it reads the live simulator's state, such as self.goal or a collision. {_OWN_ARGUMENTS}, "
                "and get all else from info.",
                "replay",
            )
    return None


def _paid(env: GymEnv, reward: TaskReward, trials: Sequence[Trial]) -> Finding:
    for trial, step, where in _steps(trials):
        paid, given = trial.outcomes[step].reward, trial.recomputed[step]
        if _close(paid, given) or not np.isfinite(paid) or _paid_for_the_next_goal(reward, trial, step):
            continue
        if trial.outcomes[step].terminated and trial.successes[step] == (paid > given):
            continue  # a fine for a crash, or a prize for arriving: replay already takes those as the worst and best
        advice = "Replay takes rewards from compute_reward, so make step() return its result, and put costs in info."
        if changers := [each for each in wrappers(env) if isinstance(each, gymnasium.RewardWrapper)]:
            name = type(changers[0]).__name__
            advice = f"Replay takes rewards from compute_reward, which the wrapper {name} leaves out. Remove it."
        text = f"step() paid {paid:g} where compute_reward gives {given:g} {where}. {advice}"
        return Finding("problem", text, "replay")
    steps = sum(len(trial.outcomes) for trial in trials)
    return Finding("ok", f"step() pays what compute_reward gives, over {steps:,} random steps.")


def _paid_for_the_next_goal(reward: TaskReward, trial: Trial, step: int) -> bool:
    """Some tasks replace a goal that is met before they pay, and show the new one a step later. It was still met."""
    now, *later = trial.outcomes[step : step + 2]
    achieved, goals = now.observation["achieved_goal"], [each.observation["desired_goal"] for each in later]
    return any(_close(now.reward, reward.single(achieved, goal, now.info)) for goal in goals)


def _replayed(reward: TaskReward, trials: Sequence[Trial]) -> Iterator[Finding]:
    for trial, step, where in _steps(trials):
        outcome, then = trial.outcomes[step], trial.recomputed[step]
        info = reward.as_replayed(outcome.info)
        replayed = reward.single(outcome.observation["achieved_goal"], trial.scored_goals[step], info)
        if not _close(replayed, then) and np.isfinite(then):
            yield Finding(
                "problem",
                f"compute_reward gave {then:g} for a step {where}, and gives {replayed:g} with what replay keeps of "
                "its info. Give every key that it reads at every step, as a number, and read it as info[key].",
                "replay",
            )
            return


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
        return Finding("ok", "compute_reward gives the same for a batch as row by row.")
    cause = "reads info, so replay keeps the numbers in it" if reward.needs_info else "fails or is wrong on a batch"
    return Finding("note", f"compute_reward {cause}. Training calls it row by row, which is right but slower.")


def _success(task: Task, reward: TaskReward, trials: Sequence[Trial]) -> Finding:
    judged = "on arrival" if task.success == "arrival" else "at the last step"
    key, told = task.success_key or "is_success", 0
    only_last = _tells_only_at_the_limit(trials)
    for trial, step, where in _steps(trials):
        outcome = trial.outcomes[step]
        if (reported := reported_success(outcome.info)) is None or (only_last and step + 1 < len(trial.outcomes)):
            continue
        told += 1
        achieved, goal = outcome.observation["achieved_goal"], trial.scored_goals[step]
        if reward.sparse and reported != reward.met(achieved, goal, outcome.info):
            if task.goal_view and _at_the_edge(task.goal_view, achieved, goal):
                continue
            other, advice = f"compute_reward gives {trial.recomputed[step]:g}", "Use one test for both."
            if task.goal_view:
                other = "env.goal says otherwise"
                advice = "Correct its dims and tolerance, or set env.goal=null to learn from step()'s reward."
            return Finding(
                "problem",
                f"info['{key}'] is {reported} where {other} {where}, so the agent would learn one task and be scored "
                f"on another. {advice}",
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


def _tells_only_at_the_limit(trials: Sequence[Trial]) -> bool:
    """Whether success is reported, but never before an episode's time is up."""
    hits = [step for trial, step, _ in _steps(trials) if reported_success(trial.outcomes[step].info)]
    longest = max(len(trial.outcomes) for trial in trials)
    return bool(hits) and min(hits) + 1 == longest


def _close(one: float, other: float) -> bool:
    return abs(one - other) <= 1e-5 * (1 + abs(other))
