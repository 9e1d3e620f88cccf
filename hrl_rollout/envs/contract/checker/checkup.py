"""All the checks in order, and those of spaces, numbers and seeds."""

import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, NamedTuple

import numpy as np
from gymnasium import spaces

from hrl_rollout.core.errors import RunError, UserError
from hrl_rollout.core.task import GOAL_KEYS, SUCCESS_KEYS, Task
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.adapter import describe
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.checker.finding import Finding
from hrl_rollout.envs.contract.checker.reward import reward_findings
from hrl_rollout.envs.contract.checker.wrappers import glance, hidden_goals, wrapper_fault
from hrl_rollout.envs.contract.extra_keys import fault_in
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.simulator import DIVERGED, NOT_FINITE, TIME_LIMIT_ADVICE
from hrl_rollout.envs.contract.trials import RandomPlayer, Trial, run_trials

_REPEATED_STEPS = 20
_LARGEST_EXTRA = 10_000  # numbers; a million rows of replay would take 80 GB


class Checkup(NamedTuple):
    task: Task
    reward: TaskReward | None
    trials: list[Trial]
    findings: list[Finding]

    @property
    def problems(self) -> list[str]:
        return [finding.text for finding in self.findings if finding.grade == "problem"]


@calls.no_exit()
def check(env: GymEnv, brief: bool = False, wants_goals: bool = True) -> Checkup:
    """Raises UserError for a fault that leaves nothing to check or train on. `brief` is for the start of a run."""
    task, reward = describe(env)
    first = glance(env, task)
    trials = run_trials(env, task, reward, brief)
    notes = (*task.notes, *_left_out(env.observation_space, task))
    told = {key for trial in trials for outcome in trial.outcomes for key in outcome.info}
    key = task.success_key or next((key for key in SUCCESS_KEYS if key in told), None)
    task = task.model_copy(update={"success": _when_judged(task, trials), "success_key": key, "notes": notes})
    findings = [
        *_spaces(env.observation_space, task, trials),
        *_numbers(task, trials),
        *([] if brief else _time_limit(task, trials)),  # a run finds out by itself
        *(hidden_goals(env) if wants_goals else ()),
    ]
    if fault := wrapper_fault(env, task, first):
        findings.append(fault)  # and no more, since what lies below the wrapper would be blamed for it
    else:
        findings += reward_findings(env, task, reward, trials) if reward else ()
        findings += _seeding(env, task, trials)
    return Checkup(task, reward, trials, [*findings, _arrays(env, task)])


def failure_in(error: Exception) -> str:
    """Where an environment's own code failed, which it can in any way."""
    last = traceback.extract_tb(error.__traceback__)[-1]
    return f"failed under random actions, in {last.name} ({last.filename}, line {last.lineno}): {error!r}."


@contextmanager
def blaming(name: str | None) -> Iterator[None]:
    """Tell of whatever the environment of this name raises as the user's to fix."""
    try:
        yield
    except (UserError, RunError):
        raise
    except Exception as error:
        raise UserError(f"{name} {failure_in(error)} Fix that first.") from None


def _when_judged(task: Task, trials: Sequence[Trial]) -> Literal["arrival", "final_step"]:
    """A task that ends at every success is one of arrival, unless it only tells of success when its time is up."""
    hits = [(trial, step) for trial in trials for step in np.flatnonzero(trial.successes)]
    longest = max(len(trial.outcomes) for trial in trials)
    ends = all(trial.outcomes[step].terminated for trial, step in hits) and any(step + 1 < longest for _, step in hits)
    return "arrival" if ends and task.goal_space.size else task.success


def _spaces(space: Any, task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    actions = f"one of {task.actions.choices}" if task.actions.choices else f"{task.actions.size} bounded numbers"
    actions = task.actions.in_words() if task.actions.parts else actions
    goal = f"a goal {task.goal_space.size}" if task.goal_space.size else "there is no goal"
    yield Finding("ok", f"An observation is {task.given_size} numbers, {goal}, an action {actions}.")
    if pictures := [entry.name for entry in task.layout.entries if entry.picture]:
        yield Finding("ok", f"Policies see {_listed(pictures)} through convolutions.")
    yield from (Finding("note", text) for text in task.notes)
    if not task.goal_space.size:
        yield Finding("note", f"Without a Dict of {', '.join(GOAL_KEYS)}, the top level learns from the reward alone.")
        return
    if task.extra_keys:
        yield Finding("ok", f"Policies also see {_listed(task.extra_keys)}, after 'observation'.")
    yield from _further_entries(space, task, trials)
    for key in GOAL_KEYS:
        values = zip(*(calls.leaves(raw[key]) for trial in trials for raw in trial.observations), strict=True)
        if any(map(_outside, values, calls.leaves(space[key]))):
            effect = "" if key == "observation" else " Subgoals stay within those of desired_goal."
            yield Finding("note", f"'{key}' leaves the bounds of its space.{effect}")
    if any(np.ptp(trial.goals("desired_goal"), axis=0).any() for trial in trials):
        yield Finding("note", "The goal changes within an episode. Each step is stored with the goal that judged it.")


def _further_entries(space: Any, task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    for key in sorted(space.keys() - set(GOAL_KEYS)):
        if key in task.extra_keys:
            vectors = [entry for entry in task.layout.entries if entry.is_under(key) and not entry.picture]
            if (size := sum(entry.size for entry in vectors)) > _LARGEST_EXTRA:
                yield Finding(
                    "problem",
                    f"'{key}' has {size:,} numbers, which policies would see without convolutions, and replay would "
                    f"hold. Shrink it to {_LARGEST_EXTRA:,}, or remove it with Gymnasium's FilterObservation.",
                    "learning",
                )
        elif fault := fault_in(key, space[key], [trial.observations[0] for trial in trials]):
            yield Finding("problem", f"'{key}' {fault}, so policies do not see it. Mend it, or remove it.", "learning")


def _left_out(space: Any, task: Task) -> Iterator[str]:
    if task.keys and (unseen := [key for key in space if key not in task.keys]):
        yield f"Policies do not see {_listed(unseen)}: text, and what follows from the desired goal, are left out."


def _outside(values: Sequence[Any], box: Any) -> bool:
    if not isinstance(box, spaces.Box):
        return False
    table = np.reshape(values, (len(values), *box.shape))
    return bool(((table < box.low - 1e-5) | (table > box.high + 1e-5)).any())


def _numbers(task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    rows = task.flatten([raw for trial in trials for raw in trial.observations])
    if len(bad := np.argwhere(~np.isfinite(rows))):
        key = task.column_name(bad[0, 1]).partition("[")[0]
        yield Finding("problem", f"'{key}' holds NaN or infinity under random actions, which would end a run.")
    elif not np.isfinite([outcome.reward for trial in trials for outcome in trial.outcomes]).all():
        yield Finding("problem", NOT_FINITE)
    if any(trial.diverged for trial in trials):
        yield Finding("problem", DIVERGED)


def _time_limit(task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    longest = max(len(trial.outcomes) for trial in trials)
    if trials[-1].ended or task.episode_steps:
        yield Finding("ok", f"Episodes end, after at most {task.episode_steps or longest:,} steps.")
    elif not trials[-1].diverged:
        yield Finding("problem", f"An episode was still going after {longest:,} steps. {TIME_LIMIT_ADVICE}")


def _seeding(env: GymEnv, task: Task, trials: Sequence[Trial]) -> Iterator[Finding]:
    first = trials[0]
    start = calls.reset(env, first.seed)
    moves = RandomPlayer(task.actions, first.seed).play(env, min(len(first.outcomes), _REPEATED_STEPS))
    again = [start, *(outcome.observation for outcome in moves)]
    if np.array_equal(task.flatten(again), task.flatten(first.observations[: len(again)]), equal_nan=True):
        yield Finding("ok", "The same seed and actions give the same episode.")
    else:
        yield Finding(
            "problem",
            "The same seed and actions give another episode, so runs will not repeat. Call super().reset(seed=seed), "
            "draw from self.np_random alone, and reset all state.",
        )
    if len(trials) > 1 and all(calls.same(trial.observations[0], first.observations[0]) for trial in trials):
        yield Finding("note", "Every seed gives the same start and goal, so all test episodes will be alike.")


def _arrays(env: GymEnv, task: Task) -> Finding:
    held = env.reset(seed=0)[0]
    held, before = (dict(held) if task.keys else {"observation": held} for held in (held, calls.copied(held)))
    RandomPlayer(task.actions, 0).step(env)
    if keys := sorted(key for key in held if not calls.same(held[key], before[key])):
        return Finding(
            "note",
            f"step() writes into arrays that it has returned before ({', '.join(keys)}). Training copies them, "
            "but other code may not: return copies.",
        )
    return Finding("ok", "step() leaves the arrays of earlier observations alone.")


def _listed(keys: Sequence[str]) -> str:
    return ", ".join(f"'{key}'" for key in keys)
