"""The one training loop: collect whole episodes, take them in, learn.

An experience source says where the episodes come from. The subclasses in `sync/` say which rank does which of these
steps, and what the ranks exchange between them.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from copy import deepcopy

import numpy as np

from hrl_rollout.core.batch import Batch, Experience, Rollout, count_steps
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.history import paused
from hrl_rollout.core.learner import Averaging, Stats
from hrl_rollout.core.runtime.patience import Abandoned, abandonable
from hrl_rollout.core.types import DEFAULT_POLICY, State
from hrl_rollout.curricula.curriculum import Curriculum
from hrl_rollout.envs.pools.noise import NoiseScale
from hrl_rollout.replay.buffer import Buffers
from hrl_rollout.training.arrival import ArrivalWatch
from hrl_rollout.training.budgets import Pricing
from hrl_rollout.training.clock import Clock
from hrl_rollout.training.experience import ExperienceSource
from hrl_rollout.training.level_trainer import LevelTrainer

_OFFLINE_ROUND = 100  # updates between looks at whether to stop

Reports = dict[str, list[Stats]]
"""By level, the statistics of each of its learner's calls."""


class TrainingLoop:
    """As it stands, one process does it all."""

    averaging: Averaging = "weights"

    def __init__(
        self,
        source: ExperienceSource,
        levels: list[LevelTrainer],
        noise: NoiseScale | None,
        communicator: Communicator,
        clock: Clock,
    ) -> None:
        self.source = source
        self.config = source.config
        self.worker = source.worker
        self.histories = [level.history for level in self.worker.levels()]
        self.levels = levels
        self.noise = noise
        self.communicator = communicator
        self.clock = clock
        self.count = self.env_steps = self.agent_steps = 0  # rounds, and steps over all ranks
        self.offline_updates = 0  # each level's, before the first step
        self.latest: dict[str, Stats] = {}
        self.collects = True
        self.learns = levels  # those that this rank updates
        self.learns_with = communicator
        task = self.worker.policy.task
        unsettled = task.goal_space.size and task.success == "final_step" and not self.config.env.success
        self._arrival = ArrivalWatch(levels) if unsettled else None
        budgets, probed = self.config.budgets, not self.config.experience
        self.pricing = Pricing(budgets, levels, probed, source.stored_columns) if budgets else None
        self.assign_parts()
        self._overlaps = self._will_overlap()
        for index, level in enumerate(levels):
            if level in self.learns or communicator.rank == 0:  # which saves them all
                seed = [self.config.seed, Stream.WEIGHTS, 1 + index]
                level.start_learner(self.learns_with, self.averaging, seed, self._overlaps and self.collects)

    @property
    def progress(self) -> int:
        """Toward the config's `budget`."""
        return self.offline_updates + self.env_steps

    def run_until(self, steps: int, stop_requested: Callable[[], bool], on_round: Callable[[], None]) -> bool:
        """Go on to a `progress` of `steps`. Returns False if any rank wanted to stop before that."""
        while self.progress < steps:
            with self.clock.part("communicating"):
                if self.communicator.mean(np.array([stop_requested()], np.float32))[0]:
                    return False
            if left := self.config.dataset.updates - self.offline_updates:
                self._learn_offline(min(left, steps - self.progress, _OFFLINE_ROUND))
            else:
                self.advance(lambda: self.progress < steps and not stop_requested(), on_round)
            self.source.learned(self.count)
            on_round()
        self.compare_notes()
        return True

    def advance(self, wants_more: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        """Go on to the next moment at which all ranks could stop: here, by one round."""
        if self._overlaps:
            reports = self._learn_while_collecting()
        else:
            reports = self.learn() if self.take_in(self._collect_or_give_up()) else None
        if reports is not None:
            self.share(reports)
            self.count += 1

    # What ranks do otherwise.

    def assign_parts(self) -> None:
        """Change `collects`, `learns` and `learns_with`, before the learners start."""

    def take_in(self, own: list[Experience]) -> bool:
        """Returns whether there were any episodes."""
        for experience in own:
            self.absorb(experience)
        return bool(own)

    def share(self, reports: Reports) -> None:
        self.record(reports)

    def compare_notes(self) -> None:
        """Called at the end of an iteration."""

    @contextmanager
    def replay_shards(self) -> Iterator[Buffers]:
        """The replay, to save or restore. Every rank enters this together."""
        yield {level.name: level.replay.shards for level in self.levels if level.replay}

    # The parts of a round.

    def collect(self) -> list[Experience]:
        """This rank's next episodes, which count only once they are absorbed."""
        before = self._seconds()
        with self.clock.part("recording"), paused(self.histories):
            experience = self.source.collect(self.count)
            for name, seconds in self._seconds().items():
                self.clock.add(name, seconds - before[name])
        return experience

    def absorb(self, experience: Experience) -> None:
        env_steps, agent_steps = count_steps(experience.levels[0])
        self.env_steps += env_steps
        self.agent_steps += agent_steps
        self.show(experience, env_steps)

    def show(self, experience: Experience, steps: int) -> None:
        """Show new episodes, which took so many simulator steps, to everything that learns from them."""
        rollouts = experience.levels
        with self.clock.part("storing"):
            for history, rollout in zip(self.histories, rollouts, strict=True):
                history.record_round(rollout.summaries)
            if self._arrival and isinstance(top := rollouts[0], Batch) and top.rows:
                self._arrival.observe(top, rollouts[-1].policy_batches[DEFAULT_POLICY])
            for index, level in enumerate(self.levels):
                rng = np.random.default_rng([self.config.seed, Stream.LEARN, 0, self.count, index])
                self.record({level.name: level.observe(self.batches(level, rollouts), steps, rng)})
                self.record({level.name: level.learn_goal_space(rng)})  # once its parent has stored its subgoals
            if self.pricing:
                self.pricing.observe(experience)
            for batch in rollouts[-1].policy_batches.values():
                if self.noise and (real := batch["eps_id"] >= 0).any():
                    self.noise.observe(batch["clean_obs"][real])
            if (curriculum := self.worker.curriculum) and isinstance(top := rollouts[0], Batch):
                self._follow(curriculum, top.take(top["eps_id"] >= 0), experience.probe)

    def learn(self, least: float = np.inf, clock: Clock | None = None) -> Reports:
        """Make the updates that this rank's levels are owed."""
        rng = np.random.default_rng([self.config.seed, Stream.LEARN, 1 + self.communicator.rank, self.count])
        clock = clock or self.clock
        with clock.part("learning"):
            return {level.name: level.learn(rng, clock, least) for level in self.learns}

    def record(self, reports: Reports) -> None:
        for level in self.levels:
            prefix = f"{level.name}/" if self.config.multiagent else ""
            for stats in reports.get(level.name, ()):
                scalars = {prefix + key: float(value) for key, value in stats.items() if np.ndim(value) == 0}
                self.histories[level.h_level].add(scalars)
                self.latest[level.name] = stats

    def batches(self, level: LevelTrainer, rollouts: Sequence[Rollout]) -> list[Batch]:
        """A policy's own rows, then those of the levels below."""
        key = level.name if self.config.multiagent else DEFAULT_POLICY
        return [rollout.policy_batches.get(key, Batch({})) for rollout in rollouts[level.h_level :]]

    def get_acting_state(self) -> State:
        """What collecting depends on, beside the policies."""
        parts = {"curriculum": self.worker.curriculum, "noise": self.noise, "arrival": self._arrival}
        return {name: part and part.get_state() for name, part in (parts | {"pricing": self.pricing}).items()}

    def set_acting_state(self, state: State) -> None:
        if self.worker.curriculum:
            self.worker.curriculum.set_state(state["curriculum"])
        if self.noise:
            self.noise.set_state(state["noise"])
        if self._arrival and state["arrival"]:
            self._arrival.set_state(state["arrival"])
        if self.pricing:
            self.pricing.set_state(state["pricing"])

    def get_state(self) -> State:
        return self.get_acting_state() | {
            "counts": [self.count, self.env_steps, self.agent_steps],
            "offline_updates": self.offline_updates,
            "students": {level.name: level.get_state() for level in self.levels},
            "histories": [history.get_state() for history in self.histories],
            "source": self.source.get_state(),
            "unit_names": self.worker.curriculum and self.worker.curriculum.unit_names,  # for the report
        }

    def set_state(self, state: State) -> None:
        self.set_acting_state(state)
        self.count, self.env_steps, self.agent_steps = state["counts"]
        self.offline_updates = made = state["offline_updates"]
        if made > self.config.dataset.updates or (made < self.config.dataset.updates and self.env_steps):
            raise UserError(
                f"This run has made {made:,} dataset.updates. They can only be raised, and only before the first "
                "simulator step."
            )
        for level in self.levels:
            level.set_state(state["students"][level.name])
        for history, saved in zip(self.histories, state["histories"], strict=True):
            history.set_state(saved)
        self.source.set_state(state["source"])

    def _will_overlap(self) -> bool:
        mode = self.config.distributed.mode
        if mode in ("pipeline", "roles") and self.communicator.size > 1:
            return True  # no rank both learns and collects, so nothing can be in the way
        if not (self.config.overlap or mode == "pipeline") or type(self.source) is not ExperienceSource:
            return False
        if obstacle := next(filter(None, (level.obstacle_to_overlap() for level in self.levels)), None):
            setting = "overlap=false" if self.config.overlap else "distributed.mode=weights"
            warn(f"{obstacle}, so it learns between rounds, and not while collecting. Set {setting}.")
        return not obstacle

    def _collect_or_give_up(self) -> list[Experience]:
        with suppress(Abandoned), abandonable():
            return self.collect() if self.collects else []
        return []

    def _learn_while_collecting(self) -> Reports | None:
        """A thread makes the updates that earlier rounds paid for. Returns None if no episodes came.

        Acting policies change only once both are done, so nothing depends on which of the two is quicker.
        """
        before = {level: deepcopy(level.get_state()) for level in self.learns if level.replay}
        collected = False
        try:
            with self.clock.part("learning"), ExitStack() as copies, ThreadPoolExecutor(1) as thread:
                for copy in filter(None, (level.copy for level in self.learns)):
                    copies.enter_context(copy.training())
                learning = thread.submit(self.learn, clock=Clock())  # only the wait for it is timed
                own = self._collect_or_give_up()
            reports = learning.result()
            collected = self.take_in(own)
        finally:
            if not collected:  # the round will be collected again, and must then find the same weights
                for level, state in before.items():
                    level.set_state(state)
        return reports if collected else None

    def _learn_offline(self, updates: int) -> None:
        """A round without episodes. The last one leaves no update owed."""
        self.offline_updates += updates
        for level in self.levels:
            level.owed += updates if level.replay else 0
        self.share(self.learn(1 if self.progress == self.config.dataset.updates else np.inf))
        self.count += 1

    def _follow(self, curriculum: Curriculum, batch: Batch, probe: bool) -> None:
        from_training = self.config.curriculum.rates_from == "training"
        for numbers in curriculum.take_in(batch, probe, from_training) if batch.rows else ():
            self.histories[0].add(numbers)

    def _seconds(self) -> dict[str, float]:
        acting = sum(history.seconds_acting for history in self.histories)
        return {"acting": acting, "simulating": self.histories[-1].seconds_stepping}
