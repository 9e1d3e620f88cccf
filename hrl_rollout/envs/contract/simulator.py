"""One Gymnasium environment as a task sees it: an action may last several steps, and each step is judged."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

from hrl_rollout.core.environment import Ending
from hrl_rollout.core.errors import warn
from hrl_rollout.core.task import Task, reported_success
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.divergence import DivergenceWatch
from hrl_rollout.envs.contract.reward import TaskReward

DIVERGED = (
    "MuJoCo's simulation diverged, and MuJoCo reset it. Such an episode is cut short there, as a failure. "
    "Try a smaller time step, or weaker actions with env.action_scale."
)
TIME_LIMIT_ADVICE = "Register the environment with max_episode_steps, or pass env.kwargs.max_episode_steps=200."
NOT_FINITE = "step() gave NaN or infinity as the reward. With goals, compute_reward's is used in its place."


class Move(NamedTuple):
    """What came of one action, over all the steps that it lasted."""

    raw: Any
    reward: float
    steps: int
    success: bool
    ending: int
    info: dict[str, Any]
    fault: str | None
    """What went wrong and was made good, for the user to hear of."""
    scored_goal: Any = None
    """The goal that the last step was judged by."""
    passed: Sequence[tuple[Any, dict[str, Any]]] = ()
    """The observation and `info` of each step before the last."""
    costs: Sequence[float] = ()
    """Of each step, if the reward reads `info`."""

    @classmethod
    def as_reported(cls, task: Task, outcome: calls.Outcome, steps: int = 1) -> Self:
        """Where there is no `compute_reward` to judge a step by."""
        raw, reward, terminated, truncated, info = outcome
        fault = None if math.isfinite(reward) else NOT_FINITE
        ending = simulator_ending(task, terminated, truncated, False)
        return cls(raw, reward, steps, bool(reported_success(info)), ending, info, fault)


class Simulator:
    def __init__(self, env: GymEnv, task: Task, reward: TaskReward | None) -> None:
        self.env = env
        self._task = task
        self._reward = reward
        self._repeat, self._has_goals = task.action_repeat, task.goal_space.size > 0

    def reset(self, seed: int) -> Any:
        self._raw = calls.reset(self.env, seed)
        self._watch = DivergenceWatch(self.env)
        return self._raw

    def step(self, action: Any) -> Move:
        total, costs, fault, steps, ending = 0.0, [], None, 0, int(Ending.NONE)
        seen = []
        while steps < self._repeat and not ending:
            before, outcome = self._raw, calls.step(self.env, calls.copied(action))
            if self._watch.diverged():  # the state that came back did not follow from the action
                outcome, fault = calls.Outcome(before, 0.0, False, True, outcome.info), DIVERGED
            self._raw, reward, terminated, truncated, info = outcome
            seen.append((self._raw, info))
            goal = scored_goal(self._reward, before, outcome) if self._has_goals else None
            success = fault is not DIVERGED and succeeded(self._reward, outcome, goal)
            if not math.isfinite(reward):
                reward, fault = self._recomputed(outcome, goal), NOT_FINITE
            if self._reward and self._reward.needs_info:
                costs.append(self._reward.cost(info))
            total, steps = total + reward, steps + 1
            ending = simulator_ending(self._task, terminated, truncated, success)
        return Move(self._raw, total, steps, success, ending, info, fault, goal, seen[:-1], costs)

    def _recomputed(self, outcome: calls.Outcome, goal: Any) -> float:
        if self._reward is None:
            return outcome.reward
        return self._reward.single(outcome.observation["achieved_goal"], goal, outcome.info)


def succeeded(reward: TaskReward | None, outcome: calls.Outcome, goal: Any) -> bool:
    """The one success rule: what `info` says, or else `compute_reward`. Wrappers may change what `step` pays."""
    if (reported := reported_success(outcome.info)) is not None:
        return reported
    return reward is not None and reward.met(outcome.observation["achieved_goal"], goal, outcome.info)


def scored_goal(reward: TaskReward | None, before: Any, outcome: calls.Outcome) -> Any:
    """The goal that a step was judged by. Some tasks show a new goal as they draw it, and the mazes a step later."""
    old, new = before["desired_goal"], outcome.observation["desired_goal"]
    if reward is None or calls.equal_arrays(old, new):
        return old
    achieved, reported = outcome.observation["achieved_goal"], reported_success(outcome.info)

    def misfit(goal: Any) -> tuple[bool, float]:
        disputed = reward.sparse and reported is not None and reported != reward.met(achieved, goal, outcome.info)
        return disputed, abs(reward.single(achieved, goal, outcome.info) - outcome.reward)

    return min(old, new, key=misfit)


def simulator_ending(task: Task, terminated: bool, truncated: bool, success: bool) -> int:
    if terminated or (success and task.success == "arrival"):
        return Ending.TERMINATED
    return Ending.TRUNCATED if truncated else Ending.NONE


class Faults:
    """Warns of each fault once, however many steps it strikes."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    def tell(self, fault: str | None) -> None:
        if fault and fault not in self._told:
            self._told.add(fault)
            warn(fault)
