"""Ranks that keep in step, one small class per mode.

Every rank takes in every rank's episodes. So replay, graph, curriculum, noise scale and histories are
the same everywhere, rank 0 alone can save them, and a run can resume on any number of ranks.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

import numpy as np

from hrl_rollout.core.batch import Experience, merged
from hrl_rollout.core.communicator import Alone, Communicator
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import RunError
from hrl_rollout.core.learner import Averaging, Stats
from hrl_rollout.core.packing import pack
from hrl_rollout.core.patience import Abandoned, abandonable
from hrl_rollout.replay.buffer import Buffers
from hrl_rollout.training.sync.loop import Loop

Reports = dict[str, list[Stats]]
"""By level, the statistics of each of its learner's calls."""


class Sync:
    """One process, which does it all."""

    averaging: Averaging = "weights"
    on_copies = False
    """Whether learners train copies of the policies."""

    def __init__(self, loop: Loop) -> None:
        self.loop = loop
        self.communicator = loop.communicator
        self.learns = [level.name for level in loop.levels]
        self.learns_with: Communicator = loop.communicator

    def start_learners(self) -> None:
        for index, level in enumerate(self.loop.levels):
            if level.name in self.learns or self.communicator.rank == 0:  # which saves them all
                seed = [self.loop.config.seed, Stream.WEIGHTS, 1 + index]
                level.start_learner(self.learns_with, self.averaging, seed, self.on_copies)

    def advance(self, wants_more: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        """Go on to the next moment at which all ranks could stop."""
        if self.take_in(self.collect()):
            self.share(self.loop.learn(self.learns))
            self.loop.count += 1

    def collect(self) -> list[Experience]:
        with suppress(Abandoned), abandonable():
            return self.loop.collect()
        return []

    def take_in(self, own: list[Experience]) -> bool:
        """Returns whether there were any episodes."""
        for experience in own:
            self.loop.absorb(experience)
        return bool(own)

    def share(self, reports: Reports) -> None:
        for name, calls in reports.items():
            self.loop.record(name, calls)

    def compare_notes(self) -> None:
        """Called at the end of an iteration."""

    @contextmanager
    def replay_shards(self) -> Iterator[Buffers]:
        """The replay, to save or restore. Every rank enters this together."""
        yield {level.name: level.replay.shards for level in self.loop.levels if level.replay}


class AverageWeights(Sync):
    """Every rank collects, and makes its share of every update. They average after each call."""

    def take_in(self, own: list[Experience]) -> bool:
        with self.loop.clock.part("communicating"):
            by_rank = self.communicator.gather([experience.to_state() for experience in own])
        return super().take_in(merged([Experience.from_state(state) for states in by_rank for state in states]))

    def share(self, reports: Reports) -> None:
        with self.loop.clock.part("communicating"):
            by_rank = self.communicator.gather(reports)
        for level in self.loop.levels:
            calls = zip(*(theirs[level.name] for theirs in by_rank if level.name in theirs), strict=True)
            self.loop.record(level.name, [_pooled(call) for call in calls])

    def compare_notes(self) -> None:
        """Take rank 0's histories, as on-policy learners report their own numbers. Check that the policies agree."""
        loop, first = self.loop, self.communicator.rank == 0
        checksum = zlib.crc32(pack([level.policy.get_state() for level in loop.levels])) * (self.learns_with.size > 1)
        with loop.clock.part("communicating"):
            notes = self.communicator.gather([first and [each.get_state() for each in loop.histories], checksum])
        for history, state in zip(loop.histories, notes[0][0], strict=True):
            history.set_state(state)
        if any(theirs != checksum for _, theirs in notes):
            raise RunError(
                "The ranks' policies differ. A learner of your own must average with `context.communicator.mean`, "
                "or run under distributed.mode=pipeline."
            )


class AverageGradients(AverageWeights):
    averaging: Averaging = "gradients"


class SplitLevels(AverageWeights):
    """Every rank collects. Each level is learned by one rank, which passes it on."""

    def __init__(self, loop: Loop) -> None:
        super().__init__(loop)
        self.learns = [name for name in self.learns if self.owner(name) == self.communicator.rank]
        self.learns_with = Alone()

    def owner(self, name: str) -> int:
        learning = [level.name for level in self.loop.levels if level.replay]
        return learning.index(name) % self.communicator.size if name in learning else 0

    def share(self, reports: Reports) -> None:
        super().share(reports)
        levels = {level.name: level for level in self.loop.levels}
        with self.loop.clock.part("communicating"):
            by_rank = self.communicator.gather({name: levels[name].get_state() for name in reports})
        for name, state in (item for learned in by_rank for item in learned.items()):
            levels[name].set_state(state)


class Pipeline(SplitLevels):
    """Rank 0 learns from earlier rounds, while the others collect this one."""

    def owner(self, name: str) -> int:
        return 0

    def advance(self, wants_more: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        reports = self.loop.learn(self.learns)
        collected = self.take_in([] if self.learns else self.collect())
        self.share(reports)
        self.loop.count += collected


IN_STEP = {"weights": AverageWeights, "gradients": AverageGradients, "levels": SplitLevels, "pipeline": Pipeline}


def _pooled(by_rank: Sequence[Stats]) -> Stats:
    """One learner call's statistics over all ranks."""
    pooled: Stats = {}
    for name, first in by_rank[0].items():
        values = [stats[name] for stats in by_rank]
        combine = {"min_": np.min, "max_": np.max}.get(name[:4], np.mean)
        pooled[name] = np.concatenate(values) if np.ndim(first) else float(combine(np.array(values, float)))
    return pooled
