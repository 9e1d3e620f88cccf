"""A worker over a simulator that its caller steps, as in a loaded agent and in serving."""

from typing import Any

from hrl_rollout.core.environment import Routine
from hrl_rollout.core.task import Task, reported_success
from hrl_rollout.core.types import Array
from hrl_rollout.envs.contract.calls import Outcome
from hrl_rollout.envs.contract.simulator import simulator_ending
from hrl_rollout.envs.pools.pool import EnvPool, Report


class OutsideEnv(EnvPool):
    """One episode of the caller's simulator. After `drive`, it has an `action`, and is told what came of it."""

    def __init__(self, task: Task, first_observation: Any = None) -> None:
        self._report = Report()
        self._report.begin(first_observation)
        super().__init__([self._report], (task, None))
        self.over = False

    def drive(self, routine: Routine[None]) -> None:
        """Start a routine of the worker that has this environment."""
        self._routine, self._request = routine, next(routine)

    @property
    def action(self) -> Any:
        _, actions, _ = self._request
        return self.task.actions.for_simulators(actions)[0]

    def take_instead(self, action: Array) -> None:
        """The caller has acted otherwise, so that is what policies are to remember. It is as a policy would give it."""
        if self.task.history:
            _, actions, _ = self._request
            actions[0] = action

    def tell(self, outcome: Outcome) -> None:
        """The worker goes on once the action has been repeated as often as the task asks, or the episode ends."""
        self._report.outcomes.append(outcome)
        success = bool(reported_success(outcome.info))
        ending = simulator_ending(self.task, outcome.terminated, outcome.truncated, success)
        if ending or len(self._report.outcomes) == self.task.action_repeat:
            try:
                self._request = self._routine.send(self.step(*self._request))
            except StopIteration:
                self.over = True
