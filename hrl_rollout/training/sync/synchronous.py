"""Ranks that keep in step, one small class per mode.

Every rank takes in every rank's episodes. So replay, graph, curriculum, noise scale and histories are
the same everywhere, rank 0 alone can save them, and a run can resume on any number of ranks.
"""

import zlib
from collections import ChainMap
from collections.abc import Sequence
from typing import Any

import numpy as np

from hrl_rollout.core.batch import Experience, merged
from hrl_rollout.core.communicator import Alone
from hrl_rollout.core.errors import RunError
from hrl_rollout.core.learner import Averaging, Stats
from hrl_rollout.core.runtime.packing import pack
from hrl_rollout.training.loop import Reports, TrainingLoop


class AverageWeights(TrainingLoop):
    """Every rank collects, and makes its share of every update. They average after each call."""

    def take_in(self, own: list[Experience]) -> bool:
        by_rank = self.gather([experience.to_state() for experience in own])
        return super().take_in(merged([Experience.from_state(state) for states in by_rank for state in states]))

    def share(self, reports: Reports) -> None:
        by_rank = self.gather(reports)
        for level in self.levels:
            calls = zip(*(theirs[level.name] for theirs in by_rank if level.name in theirs), strict=True)
            self.record({level.name: [_pooled(call) for call in calls]})

    def compare_notes(self) -> None:
        """Take rank 0's histories, as on-policy learners report their own numbers. Check that the policies agree."""
        checksum = zlib.crc32(pack([level.policy.get_state() for level in self.levels])) * (self.learns_with.size > 1)
        notes = self.gather([self.communicator.rank == 0 and [each.get_state() for each in self.histories], checksum])
        for history, state in zip(self.histories, notes[0][0], strict=True):
            history.set_state(state)
        if any(theirs != checksum for _, theirs in notes):
            raise RunError(
                "The ranks' policies differ. A learner of your own must average with `context.communicator.mean`, "
                "or run under distributed.mode=pipeline."
            )

    def gather(self, state: Any) -> list[Any]:
        with self.clock.part("communicating"):
            return self.communicator.gather(state)


class AverageGradients(AverageWeights):
    averaging: Averaging = "gradients"


class SplitLevels(AverageWeights):
    """Every rank collects. Each level is learned by one rank, which passes it on."""

    def assign_parts(self) -> None:
        rank, size = self.communicator.rank, self.communicator.size
        dealt = [level for level in self.levels if level.replay][rank::size]
        self.learns = [level for level in self.levels if level in dealt or not (level.replay or rank)]
        self.learns_with = Alone()

    def share(self, reports: Reports) -> None:
        super().share(reports)
        learned = ChainMap(*self.gather({level.name: level.get_state() for level in self.learns}))
        for level in self.levels:
            level.set_state(learned[level.name])


class Pipeline(SplitLevels):
    """Rank 0 learns from earlier rounds, while the others collect this one."""

    def assign_parts(self) -> None:
        self.collects = self.communicator.rank > 0
        self.learns = [] if self.collects else self.levels
        self.learns_with = Alone()


def _pooled(by_rank: Sequence[Stats]) -> Stats:
    """One learner call's statistics over all ranks."""
    pooled: Stats = {}
    for name, first in by_rank[0].items():
        values = [stats[name] for stats in by_rank]
        combine = {"min_": np.min, "max_": np.max}.get(name[:4], np.mean)
        pooled[name] = np.concatenate(values) if np.ndim(first) else float(combine(np.array(values, float)))
    return pooled
