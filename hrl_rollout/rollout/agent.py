"""A trained hierarchy turned inside out, for a caller who steps the environment."""

from collections.abc import Mapping
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

import numpy as np

from hrl_rollout.core.environment import StopTest
from hrl_rollout.core.episode import Episode, level_rng
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import ActOptions, Policy, Situation
from hrl_rollout.core.task import GOAL_KEYS, flat
from hrl_rollout.core.types import DEFAULT_AGENT, Array
from hrl_rollout.rollout.goal_sources import assigned_goals

_SLOT, _NO = np.zeros(1, int), np.zeros(1, bool)
_GOING = np.zeros(1, int)


@dataclass
class _Attempt:
    episode: Episode
    goal: Array
    q: float | None = None


class Agent:
    """Gives one primitive action per observation, the same that nested workers would without noise."""

    def __init__(self, policy: Policy, compute_Q: bool = False) -> None:
        self.policy = policy
        self._levels = policy.levels()
        self._sources = [assigned_goals(level, 1) for level in self._levels]
        self._options = ActOptions(compute_Q=compute_Q)
        self.reset()

    def reset(self, seed: int = 0, goal: Any = None) -> None:
        """Call this whenever the environment is reset, with the `goal` from its `info` if it gives one there."""
        self._given = deepcopy(goal)
        self._seed = seed
        self._rngs = [level_rng(seed, h_level) for h_level in range(len(self._levels))]
        self._attempts: list[_Attempt] = []  # those under way, top first
        self._begun = 0
        self._repeats_left = 0

    def act(self, observation: Any) -> Any:
        task = self.policy.task
        if self._repeats_left == 0:
            self._action = self._decide(observation)
            self._repeats_left = task.action_repeat
        self._repeats_left -= 1
        return task.actions.for_simulator(self._action)

    @property
    def goals(self) -> list[Array]:
        """What each level was pursuing at the last action, top first: the task's goal, then subgoals."""
        return [attempt.goal[0] for attempt in self._attempts]

    @property
    def q_values(self) -> list[float | None]:
        """Each level's Q for its current decision, if it has one and `compute_Q` is on."""
        return [attempt.q for attempt in self._attempts]

    @property
    def out_of_time(self) -> bool:
        """The top level's horizon was spent before the last action, so a worker would have ended the episode."""
        horizon = self.policy.horizon
        return horizon is not None and bool(self._attempts) and self._attempts[0].episode.length >= horizon

    def _decide(self, observation: Any) -> Array:
        state, goal = self._split(observation)
        if self._attempts:
            self._close_attempts(state)
            self._attempts[0].goal = goal
        else:
            self._begin(goal, state)
        while True:
            attempt, policy = self._attempts[-1], self._levels[h_level := len(self._attempts) - 1]
            attempt.episode.raw_observations[DEFAULT_AGENT] = observation
            achieved = policy.goal_space.project(state)
            pursued = self._sources[h_level].pursued(_SLOT, achieved) if h_level else goal
            decision = policy.act(Situation(state, achieved, pursued, _NO, [attempt.episode], _SLOT, self._options))
            attempt.q = None if decision.q is None else float(decision.q[0])
            attempt.episode.extra_batches.clear()
            if policy.child_policy is None:
                return np.ravel(decision.actions[0])
            self._begin(decision.actions.astype(np.float32), state)

    def _begin(self, goal: Array, state: Array) -> None:
        h_level = len(self._attempts)
        policy, episode = self._levels[h_level], Episode(self._begun, 0, self._seed, self._rngs[h_level])
        self._begun += 1
        self._attempts.append(_Attempt(episode, goal[:, : policy.goal_space.size]))
        self._sources[h_level].begin(_SLOT, goal, state, _NO, [episode])
        policy.exploration.on_episode_start(policy, episode)

    def _close_attempts(self, state: Array) -> None:
        """Count the step just taken, and end attempts from the bottom up. The top's is the caller's to end."""
        stops: list[StopTest | None] = [None]
        for source in self._sources[1:-1]:
            stops.append(source.stop_test(stops[-1]))
        while len(self._attempts) > 1:
            self._attempts[-1].episode.length += 1
            _, ending = self._sources[len(self._attempts) - 1].judge(_SLOT, state, _NO, _GOING, stops.pop())
            if not ending[0]:
                return
            self._attempts.pop()
        self._attempts[0].episode.length += 1

    def _split(self, observation: Any) -> tuple[Array, Array]:
        task = self.policy.task
        try:
            state, goal = task.split(self._with_goals(observation))
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise UserError(f"The observation is not of the kind that this agent was trained on: {error!r}.") from None
        if (len(state), len(goal)) != (task.state_size, task.goal_space.size):
            raise UserError(
                f"This agent takes one observation of {task.observation_size} values, and goals of "
                f"{task.goal_space.size}. Use the environment that it was trained on."
            )
        if not (np.isfinite(state).all() and np.isfinite(goal).all()):
            raise UserError("The observation holds NaN or infinity.")
        return state[None], goal[None]

    def _with_goals(self, observation: Any) -> Any:
        view = self.policy.task.goal_view
        if not view or (isinstance(observation, Mapping) and set(GOAL_KEYS) <= set(observation)):
            return observation
        if view.info and self._given is None:
            raise UserError(f"This task gives its goal in info. Call agent.reset(goal=info['{view.info}']) first.")
        return view.observe(flat(observation), flat(self._given) if view.info else None)
