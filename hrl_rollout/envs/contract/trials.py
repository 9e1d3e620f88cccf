"""Episodes without a learner, by which an environment is measured and checked."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np

from hrl_rollout.core.actions import ActionSpace
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.task import GOAL_KEYS, Task
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract import calls
from hrl_rollout.envs.contract.calls import GymEnv
from hrl_rollout.envs.contract.divergence import DivergenceWatch
from hrl_rollout.envs.contract.reward import TaskReward
from hrl_rollout.envs.contract.simulator import scored_goal, succeeded

MAX_STEPS = 10_000  # per episode
_EPISODES, _FEWEST, _ENOUGH_STEPS = 20, 4, 3000
_BRIEF_STEPS, _GLANCE_STEPS = 800, 40  # in all, before training


class RandomPlayer:
    """Draws a new action for each step, unless it is told to `keep` the last."""

    def __init__(self, actions: ActionSpace, seed: int) -> None:
        self.keep = False
        self.step_s: list[float] = []
        self._actions, self._rng = actions, np.random.default_rng(seed)
        self._action: Any = None

    def play(self, env: GymEnv, steps: int) -> Iterator[calls.Outcome]:
        """From where `env` stands, for so many steps or until its episode ends."""
        for _ in range(steps):
            if self._action is None or not self.keep:
                self._action = self._actions.sample(self._rng)
            began = perf_counter()
            outcome = calls.step(env, self._actions.for_simulator(self._action))
            self.step_s.append(perf_counter() - began)
            yield outcome
            if outcome.ended:
                return

    def step(self, env: GymEnv) -> calls.Outcome:
        return next(self.play(env, 1))


@dataclass
class Trial:
    """One episode, as the environment gave it. `observations` has one entry more than the other lists."""

    seed: int
    observations: list[Any]
    outcomes: list[calls.Outcome] = field(default_factory=list)
    scored_goals: list[Any] = field(default_factory=list)
    recomputed: list[float] = field(default_factory=list)
    """`compute_reward` of each step, called straight after it."""
    successes: list[bool] = field(default_factory=list)
    diverged: bool = False

    @property
    def ended(self) -> bool:
        return bool(self.outcomes) and self.outcomes[-1].ended

    def goals(self, key: str) -> Array:
        """(steps + 1, goal size)."""
        return np.array([np.ravel(raw[key]) for raw in self.observations], float)


def run_trials(env: GymEnv, task: Task, reward: TaskReward | None, brief: bool = False) -> list[Trial]:
    """Episodes with the seeds 0, 1, ...; fewer where they are long. `brief` ones are cut short too."""
    trials: list[Trial] = []
    spent, longest = 0, _BRIEF_STEPS // _FEWEST if brief else max(MAX_STEPS, task.episode_steps or 0)
    if brief and reward is None:  # there is no reward to compare, so little more would show
        return [run_trial(env, task, reward, 0, _GLANCE_STEPS)]
    for seed in range(_EPISODES):
        trials.append(trial := run_trial(env, task, reward, seed, longest))
        spent += len(trial.outcomes)
        if len(trials) >= _FEWEST and spent >= (_BRIEF_STEPS if brief else _ENOUGH_STEPS):
            break
        if not (brief or trial.ended or trial.diverged):
            break
    return trials


def run_trial(env: GymEnv, task: Task, reward: TaskReward | None, seed: int, steps: int) -> Trial:
    """With an odd seed, an action is kept while it nears the goal. That meets goals which chance seldom does."""
    trial = Trial(seed, [_checked(calls.reset(env, seed), env, task)])
    player, watch = RandomPlayer(task.actions, seed), DivergenceWatch(env)
    for outcome in player.play(env, steps):
        if watch.diverged():
            trial.diverged = True
            break
        before, now = trial.observations[-1], _checked(outcome.observation, env, task)
        trial.observations.append(now)
        trial.outcomes.append(outcome)
        goal = scored_goal(reward, before, outcome) if reward else None
        trial.successes.append(succeeded(reward, outcome, goal))
        if reward:
            trial.scored_goals.append(goal)
            trial.recomputed.append(reward.single(now["achieved_goal"], goal, outcome.info))
            player.keep = seed % 2 == 1 and _distance(now, goal) < _distance(before, goal)
    return trial


def _distance(raw: Any, goal: Any) -> float:
    return float(np.linalg.norm(np.asarray(raw["achieved_goal"], float) - goal))


def _checked(raw: Any, env: Any, task: Task) -> Any:
    """Refuses an observation that no further check could make sense of."""
    for key in task.keys:
        if not isinstance(raw, Mapping) or key not in raw:
            raise UserError(f"An observation has no entry '{key}'. Return a dict of {', '.join(task.keys)}.")
        shapes = [np.shape(leaf) for leaf in calls.leaves(raw[key]) if not isinstance(leaf, str)]
        declared = [space.shape for space in calls.leaves(env.observation_space[key]) if space.shape is not None]
        if shapes != declared and (key in GOAL_KEYS[1:] or _sizes(shapes) != _sizes(declared)):
            given, wanted = (" and ".join(map(str, each)) for each in (shapes, declared))
            raise UserError(f"'{key}' has the shape {given}, but its space has {wanted}. Make them equal.")
    return raw


def _sizes(shapes: list[Any]) -> int:
    return sum(int(np.prod(shape)) for shape in shapes)
