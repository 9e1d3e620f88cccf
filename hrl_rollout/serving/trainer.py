"""The ordinary trainer, with clients in place of simulators."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from functools import cached_property

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import State
from hrl_rollout.envs.noise import NoiseScale
from hrl_rollout.envs.pool import EnvPool
from hrl_rollout.envs.reward import TaskReward
from hrl_rollout.serving.actor import Actor, Snapshot
from hrl_rollout.serving.inbox import Inbox
from hrl_rollout.serving.outside import OutsideSimulator
from hrl_rollout.training.assembly import Stream
from hrl_rollout.training.rounds import Rounds
from hrl_rollout.training.simulators import Simulators, adjust_task, open_simulators
from hrl_rollout.training.student import Student
from hrl_rollout.training.trainer import Stopped, Trainer


class ServedRounds(Rounds):
    """A round is the next `rollout_batch_size` episodes that clients finish."""

    @cached_property
    def inbox(self) -> Inbox:
        return Inbox(self.config.rollout_batch_size)

    @cached_property
    def actor(self) -> Actor:
        return Actor(self.config, self.worker.policy.task, self._snapshot())

    def run(self) -> None:
        """Returns without a round if none comes soon, so that the trainer can be stopped."""
        if not self._take_in():
            return
        rng = np.random.default_rng([self.config.seed, Stream.LEARN, 1, self.count])
        with self.clock.part("learning"):
            for student in self.students:
                self.record(student, student.learn(rng, self.clock))
        self._publish()

    def finish(self) -> None:
        """Want no more episodes, and store those that were accepted. Their updates stay owed."""
        if not self.inbox.closed:
            self.inbox.close()
            self._take_in()
            self._publish()

    def _take_in(self) -> bool:
        with self.clock.part("simulating"):
            episodes = self.inbox.take()
        for probe in (False, True):
            if alike := [episode.levels for episode in episodes if episode.probe == probe]:
                rollouts = [_join(level) for level in zip(*alike, strict=True)]
                for level, rollout in zip(self.worker.levels(), rollouts, strict=True):
                    level.history.record(*rollout.summaries)
                self.absorb(rollouts, probe)
        return bool(episodes)

    def _publish(self) -> None:
        self.count += 1
        self.actor.snapshot = self._snapshot()

    def _snapshot(self) -> Snapshot:
        curriculum = deepcopy(self.worker.curriculum.get_state()) if self.worker.curriculum else None
        return Snapshot(self.count, not self.inbox.closed, self.worker.get_weights(), curriculum)


class ServedTrainer(Trainer):
    rounds: ServedRounds

    def run(self, on_result: Callable[[State], None], should_stop: Callable[[], bool]) -> None:
        """Train until done or stopped. Either way, every accepted episode is in the last checkpoint."""

        def on_round() -> None:
            if should_stop():
                self.rounds.finish()
                self.request_stop()

        self.on_round = on_round
        try:
            while not self.done:
                on_result(self.train())
        except Stopped:
            return
        self.rounds.finish()
        self.save()

    def open_simulators(self, stored: Mapping[str, Task] | None) -> Simulators:
        """The first is never stepped: it carries the task, and the reward that replay scores with."""
        config = self.config
        if config.multiagent:
            raise UserError("`serve` works with one agent, not with `multiagent`. Use `train` for this config.")
        if config.obs_noise_coeff:
            raise UserError("`serve` takes observations as clients send them. Set obs_noise_coeff=0.")
        if config.env.spaces:
            return Simulators(
                EnvPool([OutsideSimulator()], (adjust_task(config.env.spaces.task(), config), None)), None
            )
        tests = config.evaluation.episodes > 0
        try:
            pool = open_simulators(
                config if tests else config.model_copy(update={"rollout_batch_size": 1}), stored
            ).train
        except UserError as error:
            raise UserError(f"{error} To serve without the environment, state env.spaces.") from None
        if not tests:
            pool.close()
        if len(pool.tasks) > 1:
            raise UserError("`serve` works with one agent, and this environment has several. Use `train` for it.")
        reward = pool.reward if isinstance(pool.reward, TaskReward) else None
        if reward and reward.needs_info:
            warn("compute_reward reads info, which replay does not get from clients. Using the goal space.")
            reward = None
        outside = EnvPool([OutsideSimulator()], (next(iter(pool.tasks.values())), reward))
        return Simulators(outside, pool if tests else None)

    def make_rounds(self, students: list[Student], noise: NoiseScale | None) -> ServedRounds:
        return ServedRounds(self.config, self.worker, students, noise, self.communicator, self.clock)


def _join(episodes: Sequence[Batch]) -> Batch:
    """Each worker numbered its attempts from 0."""
    joined = Batch.concat(episodes)
    return Batch({**joined, "eps_id": np.cumsum(joined["t"] == 0) - 1}, summaries=joined.summaries)
