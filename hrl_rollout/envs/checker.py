"""Whether an environment keeps the goal contract, in plain words."""

from collections.abc import Iterator, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS, Task
from hrl_rollout.envs.adapter import describe, has_goals
from hrl_rollout.envs.checker_episodes import Trial, leaves, run_trial, run_trials, same
from hrl_rollout.envs.making import GymEnv
from hrl_rollout.envs.reward import TaskReward

_REPEATED_STEPS = 20


class Finding(NamedTuple):
    grade: Literal["ok", "note", "problem"]
    """Training copes with a note. A problem makes it fail, or learn the wrong thing, or not repeat."""
    text: str


class Checkup(NamedTuple):
    task: Task
    reward: TaskReward
    trials: list[Trial]
    findings: list[Finding]


def check(env: GymEnv) -> Checkup:
    """Raises UserError for a fault that leaves nothing further to check."""
    if not has_goals(space := env.observation_space):
        found = f"has the keys {', '.join(space.spaces)}" if isinstance(space, spaces.Dict) else "is not a Dict"
        raise UserError(
            f"This environment has no goals: its observation space {found}, and needs {', '.join(GOAL_KEYS)}. "
            "As it is, a flat agent can train on its reward, without hindsight or lower levels."
        )
    task, reward = describe(env)
    assert reward is not None
    trials = run_trials(env, task)
    findings = [
        *_spaces(space, task, trials),
        *_time_limit(task, trials),
        *_reward(reward, trials),
        _batches(reward),
        _success(task, reward, trials),
        *_seeding(env, task, trials),
        _arrays(trials),
    ]
    return Checkup(task, reward, trials, findings)


def successes(task: Task, reward: TaskReward, trial: Trial) -> list[bool]:
    """Each step's success, as training would judge it."""
    if task.success_key:
        return [bool(info.get(task.success_key)) for info in trial.infos]
    return [value >= reward.best for value in trial.rewards]


def _spaces(space: Any, task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    actions = f"one of {task.actions.choices}" if task.actions.choices else f"{task.actions.size} bounded numbers"
    yield Finding(
        "ok", f"An observation is {task.observation_size} numbers, a goal {task.goal_space.size}, an action {actions}."
    )
    for key in GOAL_KEYS:
        if any(
            isinstance(box, spaces.Box) and ((value < box.low - 1e-5) | (value > box.high + 1e-5)).any()
            for trial in trials
            for raw in trial.observations
            for value, box in zip(leaves(raw[key]), leaves(space[key]), strict=True)
        ):
            effect = "" if key == "observation" else " Subgoals stay within those of desired_goal."
            yield Finding("note", f"'{key}' leaves the bounds of its space.{effect}")
    if any(np.ptp(trial.goals("desired_goal"), axis=0).any() for trial in trials):
        yield Finding("note", "The goal changes within an episode. Each step is judged by the goal that it began with.")


def _time_limit(task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    longest = max(len(trial.rewards) for trial in trials)
    if trials[-1].ended:
        yield Finding("ok", f"Episodes end, after at most {task.episode_steps or longest:,} steps.")
    else:
        yield Finding(
            "problem",
            f"An episode was still going after {longest:,} steps. Register the environment with max_episode_steps, "
            "or pass env.kwargs.max_episode_steps=200.",
        )


def _reward(reward: TaskReward, trials: Sequence[Trial]) -> Iterator[Finding]:
    for seed, trial in enumerate(trials):
        if len(wrong := np.flatnonzero(~np.isclose(trial.rewards, trial.recomputed, atol=1e-5))):
            step = wrong[0]
            yield Finding(
                "problem",
                f"step() paid {trial.rewards[step]:g} where compute_reward gives {trial.recomputed[step]:g} (seed "
                f"{seed}, step {step + 1}). Hindsight learns from compute_reward, so make step() return its result.",
            )
            break
    else:
        steps = sum(len(trial.rewards) for trial in trials)
        yield Finding("ok", f"step() pays what compute_reward gives, on all {steps:,} random steps.")
    if reward.sparse:
        yield Finding("ok", f"The reward is sparse: {reward.best + 0:g} at the goal, and {reward.worst:g} elsewhere.")
    elif reward.best == reward.worst:
        yield Finding(
            "problem",
            f"compute_reward gives {reward.best + 0:g} at the goal and no less away from it. It must judge the two "
            "goals that it is passed, and pay most where they agree.",
        )
    else:
        yield Finding("note", "The reward is dense. Hindsight usually does better with a sparse one.")


def _batches(reward: TaskReward) -> Finding:
    if reward.batched:
        return Finding("ok", "compute_reward gives the same for a batch as row by row.")
    cause = "reads info, so replay keeps the numbers in it" if reward.needs_info else "fails or is wrong on a batch"
    return Finding("note", f"compute_reward {cause}. Training calls it row by row, which is right but slower.")


def _success(task: Task, reward: TaskReward, trials: Sequence[Trial]) -> Finding:
    key, judged = task.success_key, "on arrival" if task.success == "arrival" else "at the last step"
    if key is None and reward.sparse:
        return Finding("note", f"info has no 'is_success', so success is a reward of {reward.best + 0:g}, {judged}.")
    if key is None:
        return Finding("problem", "Nothing tells when the goal is met. Return info['is_success'] from every step.")
    if any(key not in info for trial in trials for info in trial.infos):
        return Finding("problem", f"info['{key}'] is missing on some steps, which count as failures. Always set it.")
    for seed, trial in enumerate(trials if reward.sparse else ()):
        for step, (met, paid) in enumerate(zip(successes(task, reward, trial), trial.recomputed, strict=True)):
            if met != (paid == reward.best):
                return Finding(
                    "problem",
                    f"info['{key}'] is {met} where compute_reward gives {paid:g} (seed {seed}, step {step + 1}), so "
                    "the agent would learn one task and be scored on another. Use one test for both.",
                )
    return Finding("ok", f"Success is info['{key}'], judged {judged}.")


def _seeding(env: GymEnv, task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    again = run_trial(env, task, 0, _REPEATED_STEPS)
    if all(same(a, b) for a, b in zip(again.observations, trials[0].observations, strict=False)):
        yield Finding("ok", "The same seed and actions give the same episode.")
    else:
        yield Finding(
            "problem",
            "The same seed and actions give another episode, so runs will not repeat. Call super().reset(seed=seed), "
            "draw from self.np_random alone, and reset all state.",
        )
    if len(trials) > 1 and all(same(trial.observations[0], trials[0].observations[0]) for trial in trials):
        yield Finding("note", "Every seed gives the same start and goal, so all test episodes will be alike.")


def _arrays(trials: Sequence[Trial]) -> Finding:
    if keys := sorted({key for trial in trials for key in trial.overwritten}):
        return Finding(
            "note",
            f"step() writes into arrays that it has returned before ({', '.join(keys)}). Training copies them, "
            "but other code may not: return copies.",
        )
    return Finding("ok", "step() leaves the arrays of earlier observations alone.")
