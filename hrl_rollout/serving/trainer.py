"""The ordinary trainer, with clients in place of simulators."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from time import perf_counter
from typing import Any

import numpy as np

from hrl_rollout.core.batch import Batch, Experience, Rollout, merged
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_POLICY, State
from hrl_rollout.rollout.outside import OutsideEnv
from hrl_rollout.serving.actor import Actor, Snapshot
from hrl_rollout.serving.inbox import Inbox
from hrl_rollout.training.experience import ExperienceSource
from hrl_rollout.training.simulators import Simulators, adjust_task, open_simulators
from hrl_rollout.training.trainer import Stopped, Trainer


class Clients(ExperienceSource):
    """A round is the next `rollout_batch_size` episodes that clients finish."""

    def open(self, rounds: int) -> None:
        self.inbox = Inbox(self.config.rollout_batch_size)
        self.actor = Actor(self.config, self.worker.policy.task, self._snapshot(rounds))

    def collect(self, number: int) -> list[Experience]:
        """Returns without a round if none comes soon, so that the trainer can be stopped."""
        began, episodes = perf_counter(), self.inbox.take()
        self.worker.levels()[-1].history.seconds_stepping += perf_counter() - began
        return [each._replace(levels=list(map(_renumbered, each.levels))) for each in merged(episodes)]

    def learned(self, rounds: int) -> None:
        if rounds != self.actor.snapshot.version:
            self.actor.snapshot = self._snapshot(rounds)

    def _snapshot(self, version: int) -> Snapshot:
        curriculum = deepcopy(self.worker.curriculum.get_state()) if self.worker.curriculum else None
        return Snapshot(version, not self.inbox.closed, self.worker.get_weights(), curriculum)


class ServedTrainer(Trainer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.clients.open(self.loop.count)

    def run(self, on_result: Callable[[State], None], should_stop: Callable[[], bool]) -> None:
        """Train until done or stopped. Either way, every accepted episode is in the last checkpoint."""

        def on_round() -> None:
            if should_stop():
                self._finish()
                self.request_stop()

        self.on_round = on_round
        try:
            while not self.done:
                on_result(self.train())
        except Stopped:
            return
        self._finish()
        self.save()

    def make_source(self) -> ExperienceSource:
        self.clients = Clients(self.worker, self.config, 0)
        return self.clients

    def open_simulators(self, stored: Mapping[str, Task] | None) -> Simulators:
        """The first is never stepped: it carries the task, and the reward that replay scores with."""
        config, tests = self.config, self.config.evaluation.episodes > 0
        if config.multiagent:
            raise UserError("`serve` works with one agent, not with `multiagent`. Use `train` for this config.")
        if config.obs_noise_coeff or config.experience:
            raise UserError("`serve` takes episodes as clients send them. Set obs_noise_coeff=0 and experience=null.")
        if config.budgets:
            raise UserError("`serve` does not learn from the costs in info, so it cannot keep `budgets`. Use `train`.")
        if config.dataset.path:
            raise UserError("`serve` learns from its clients alone. Train on dataset.path first, and use `init_from`.")
        if config.env.spaces:
            task = adjust_task(config.env.spaces.task(), config)
            return Simulators(OutsideEnv(task), None)
        try:
            pool, *_ = open_simulators(config if tests else config.model_copy(update={"rollout_batch_size": 1}), stored)
        except UserError as error:
            raise UserError(f"{error} To serve without the environment, state env.spaces.") from None
        if not tests:
            pool.close()
        if len(pool.tasks) > 1:
            raise UserError("`serve` works with one agent, and this environment has several. Use `train` for it.")
        outside = OutsideEnv(next(iter(pool.tasks.values())))
        if pool.reward and pool.reward.has_costs and not stored:
            raise UserError("compute_reward charges costs from info, which `serve` would not learn from. Use `train`.")
        if pool.reward and pool.reward.needs_info:
            warn("compute_reward reads info, which replay does not get from clients. Using the goal space.")
        else:
            outside.reward = pool.reward
        return Simulators(outside, pool if tests else None)

    def _finish(self) -> None:
        """Want no more episodes, and store those that were accepted. Their updates stay owed."""
        if not self.clients.inbox.closed:
            self.clients.inbox.close()
            self.loop.take_in(self.loop.collect())
            self.loop.count += 1
            self.clients.learned(self.loop.count)


def _renumbered(episodes: Rollout) -> Batch:
    """Each worker numbered its attempts from 0."""
    joined = episodes.policy_batches[DEFAULT_POLICY]
    return Batch({**joined, "eps_id": np.cumsum(joined["t"] == 0) - 1}, summaries=joined.summaries)
