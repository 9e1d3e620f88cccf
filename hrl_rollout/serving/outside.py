"""A worker's episode, driven by a caller who owns the simulator.

A worker calls its environment, while an outside simulator calls us. So the worker runs on a thread,
over a Gymnasium environment whose `step` waits for the caller. The two take turns and never run at once.
"""

from collections.abc import Callable
from queue import SimpleQueue
from threading import Thread
from typing import Any

import gymnasium
import numpy as np

from hrl_rollout.core.batch import Batch, Experience
from hrl_rollout.core.environment import Ending, Environment
from hrl_rollout.core.task import SUCCESS_KEYS, Task, reported_success
from hrl_rollout.core.types import DEFAULT_POLICY, Array
from hrl_rollout.envs.contract.calls import Outcome
from hrl_rollout.envs.pools.pool import EnvPool
from hrl_rollout.rollout.worker import RolloutWorker


class _Abandoned(Exception):
    pass


class OutsideSimulator(gymnasium.Env[Any, Any]):
    def __init__(self, first_observation: Any = None) -> None:
        self.to_caller: SimpleQueue[Any] = SimpleQueue()
        self.to_worker: SimpleQueue[Outcome | None] = SimpleQueue()
        self._first_observation = first_observation

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        return self._first_observation, {}

    def step(self, action: Any) -> Outcome:
        self.to_caller.put(action)
        if (outcome := self.to_worker.get()) is None:
            raise _Abandoned
        return outcome


class DrivenEpisode:
    """Holds the worker's next `action`, until the episode is over and there is `experience`."""

    def __init__(
        self, make_worker: Callable[[Environment], RolloutWorker], task: Task, observation: Any, probe: bool
    ) -> None:
        self.action: Any = None
        self.experience: Experience | None = None
        self._task = task
        self._steps = 0
        self._taken: dict[int, Array] = {}  # by step, the actions that the caller chose itself
        self._simulator = OutsideSimulator(observation)
        worker = make_worker(EnvPool([self._simulator], (task, None)))
        Thread(target=self._work, args=(worker, probe), name="episode", daemon=True).start()
        self._wait()

    def take_instead(self, action: Array) -> None:
        """Record this in place of `action`."""
        self._taken[self._steps] = action

    def step(self, outcome: Outcome) -> None:
        task = self._task
        if task.goal_space.size and reported_success(outcome.info) is None:  # there is no compute_reward to ask
            state, goal = task.split(outcome.observation)
            met = bool(task.goal_space.met(task.goal_space.project(state), goal))
            outcome = outcome._replace(info=outcome.info | {SUCCESS_KEYS[0]: met})
        self._steps += 1
        self._simulator.to_worker.put(outcome)
        self._wait()

    def abandon(self) -> None:
        self._simulator.to_worker.put(None)

    def _wait(self) -> None:
        reply = self._simulator.to_caller.get()
        if isinstance(reply, Exception):
            raise reply
        if isinstance(reply, Experience):
            self.experience = reply
        else:
            self.action = reply

    def _work(self, worker: RolloutWorker, probe: bool) -> None:
        try:
            levels = []
            for rollout in worker.generate_rollouts(probe=probe):
                batch = rollout.policy_batches[DEFAULT_POLICY]
                levels.append(Batch(batch.take(batch["eps_id"] >= 0), summaries=rollout.summaries))  # none imagined
            self._simulator.to_caller.put(Experience(self._as_taken(levels), probe))
        except Exception as error:
            self._simulator.to_caller.put(error)

    def _as_taken(self, levels: list[Batch]) -> list[Batch]:
        for step, action in self._taken.items():
            levels[-1]["actions"][step] = action
        for parent in levels[:-1] if self._taken else ():
            # A child that did not choose its own actions has shown nothing about what it cannot reach.
            parent["child_ending"][np.equal(parent["child_ending"], Ending.EXHAUSTED)] = Ending.INTERRUPTED
        return levels
