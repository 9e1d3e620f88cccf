"""A trained hierarchy, for a caller who steps the environment."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from hrl_rollout.core.environment import Routine
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.task import GOAL_KEYS, flat
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import Outcome
from hrl_rollout.rollout.outside import OutsideEnv
from hrl_rollout.rollout.worker import RolloutWorker


class Agent:
    """Gives one primitive action per observation, from nested workers that neither explore nor record."""

    def __init__(self, policy: Policy, compute_Q: bool = False) -> None:
        self.policy = policy
        self._compute_Q = compute_Q
        self.reset()

    def reset(self, seed: int = 0, goal: Any = None) -> None:
        """Call this whenever the environment is reset, with the `goal` from its `info` if it gives one there."""
        self._given = deepcopy(goal)
        self._seed = seed
        self._env: OutsideEnv | None = None
        self._workers: list[RolloutWorker] = []

    def act(self, observation: Any) -> Any:
        observation, self._goal = self._read(observation)
        env, self._env = self._env, None  # if a policy raises, the next call starts afresh
        if env:
            env.tell(Outcome(observation, 0.0, False, False, {}))
        else:
            env = OutsideEnv(self.policy.task, observation)
            env.drive(self._pursue(RolloutWorker(env, self.policy, exploit=True, compute_Q=self._compute_Q)))
        self._env = env
        return env.action

    def take_instead(self, action: Array) -> None:
        """For a server, whose client did not take the last action."""
        if self._env:
            self._env.take_instead(action)

    @property
    def goals(self) -> list[Array]:
        """What each level was pursuing at the last action, top first: the task's goal, then subgoals."""
        return [worker.goals.given(0) if worker.h_level else self._goal for worker in self._workers]

    @property
    def q_values(self) -> list[float | None]:
        """Each level's Q for its current decision, if it has one and `compute_Q` is on."""
        values = [worker.decision.q for worker in self._workers if worker.decision]
        return [None if q is None else float(q[0]) for q in values]

    @property
    def out_of_time(self) -> bool:
        """The top level's horizon was spent before the last action, so a worker would have ended the episode."""
        horizon = self.policy.horizon
        return bool(horizon and self._workers and self._workers[0].goals.t[0] >= horizon)

    def _pursue(self, top: RolloutWorker) -> Routine[None]:
        """One episode, which only the caller ends."""
        self._workers = top.levels()
        for worker in self._workers:
            worker.recorder.keeps = False
        start = top.reset(np.arange(1), [self._seed])
        top.begin(start.slots, start.goal, explore=np.zeros(1, bool))
        while True:
            yield from top.step(start.slots)

    def _read(self, observation: Any) -> tuple[Any, Array]:
        """The observation as workers saw it in training, and the task's goal."""
        task = self.policy.task
        try:
            observation = self._with_goals(observation if task.goal_view else task.layout.blanked(observation))
            state, goal = task.split(observation)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise UserError(f"The observation is not of the kind that this agent was trained on: {error!r}.") from None
        if (len(state), len(goal)) != (task.sensed_size, task.goal_space.size):
            raise UserError(
                f"This agent takes one observation of {task.given_size} values, and goals of "
                f"{task.goal_space.size}. Use the environment that it was trained on."
            )
        if not (np.isfinite(state).all() and np.isfinite(goal).all()):
            raise UserError("The observation holds NaN or infinity.")
        return observation, goal

    def _with_goals(self, observation: Any) -> Any:
        if self.policy.task.goal_keys:
            return {**observation, **{key: flat(observation[key]) for key in GOAL_KEYS[1:]}}
        view = self.policy.task.goal_view
        if not view or (isinstance(observation, Mapping) and set(GOAL_KEYS) <= set(observation)):
            return observation
        if view.info and self._given is None:
            raise UserError(f"This task gives its goal in info. Call agent.reset(goal=info['{view.info}']) first.")
        return view.observe(flat(observation), flat(self._given) if view.info else None)
