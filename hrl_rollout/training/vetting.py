"""Before a new run's first step: whether it would learn the task that was written, and what it learns from."""

from collections.abc import Iterator
from itertools import product

from hrl_rollout.config.models import Config
from hrl_rollout.core.errors import RunError, UserError, warn
from hrl_rollout.core.task import Task
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.checker.checkup import Checkup, check, failure_in
from hrl_rollout.envs.contract.checker.finding import GO_ON, Finding, Use
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.pools.metered import spent_in

_REWARD_REPLACED = (
    "A goal was found in info, which makes the reward 1 there and 0 elsewhere, but the run has no hindsight. Set "
    "env.goal=null to learn from the reward of step(), or write env.goal out to keep this."
)


def vetted(env: GymEnv, config: Config, checkup: Checkup | None = None) -> Checkup | None:
    """What the checks found, or None if the environment failed under them. `auto` has made its `checkup` already."""
    try:
        checkup = checkup or check(env, brief=True, wants_goals=config.env.goal is not None)
    except (UserError, RunError):
        raise
    except Exception as error:  # a fault that lasts will end the run, with its traceback
        warn(f"The environment {failure_in(error)}")
        return None
    task, uses = checkup.task, set(_uses(config))
    for key, outcome in product(config.budgets, checkup.trials[0].outcomes):
        spent_in(outcome.info, key)
    if config.env.goal == "auto" and task.goal_view and task.notes and uses and "hindsight" not in uses:
        checkup.findings.append(Finding("problem", _REWARD_REPLACED, "learning"))
    spoiled = [finding.text for finding in checkup.findings if finding.spoils in uses]
    if spoiled and config.env.checks == "stop":
        calls.close(env)
        raise UserError(f"{spoiled[0]} {GO_ON}")
    for problem in checkup.problems:
        warn(problem)
    return checkup


def with_reward_told(task: Task, reward: TaskReward | None, config: Config) -> Task:
    """The task with a note of what the run learns from, if it learns."""
    if not (uses := set(_uses(config))):
        return task
    if view := task.goal_view:
        terms = "".join(f", plus {weight:g} × info['{key}']" for key, weight in view.terms.items())
        rest = "" if terms else " Keep its penalties with env.goal.terms, or all of it with env.goal=null."
        source = f"1 at the goal and 0 elsewhere{terms}, in place of the reward of step().{rest}"
    elif config.env.reward == "success":
        source = "the success test, 1 at the goal and 0 elsewhere, in place of the reward of step()."
    elif reward and "replay" in uses:
        kind = "sparse" if reward.sparse else "dense"
        source = f"compute_reward, which is {kind}{' and reads info' if reward.needs_info else ''}."
    else:
        source = "the reward of step()."
    return task.model_copy(update={"notes": (*task.notes, f"The agent learns from {source}")})


def _uses(config: Config) -> Iterator[Use]:
    for level in config.policies.values():
        if kind := level.trained_by:
            yield "learning"
        if kind and kind.uses_replay:
            yield "replay"
            if any(level.replay.relabel.model_dump(exclude={"real"}).values()):
                yield "hindsight"
