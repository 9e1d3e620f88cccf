"""Replay on ranks of its own: what such a rank does, and how the learner sees it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from hrl_rollout.core.batch import Batch
from hrl_rollout.core.learner import Transitions
from hrl_rollout.core.types import Array
from hrl_rollout.replay.buffer import ReplayBuffer
from hrl_rollout.replay.replay import Replay

if TYPE_CHECKING:
    from hrl_rollout.parallel.mpi import Mailbox, Message

LEARNER = 0
REQUESTS = ("draw", "since", "restore")


def answer(request: Message, replays: Mapping[str, Replay], mailbox: Mailbox) -> None:
    """A replay rank's side of the classes below."""
    name, *arguments = request.body
    replay = replays[name]
    if request.kind == "draw":
        updates, batch_size, seed, replay.rules.prices = arguments
        mailbox.send([LEARNER], f"drawn/{name}", replay.sample(updates, batch_size, np.random.default_rng(seed)))
    elif request.kind == "since":
        mailbox.send([LEARNER], "rows", replay.buffer.since(*arguments))
    else:
        replay.buffer.restore(*arguments)
        mailbox.send([LEARNER], "restored", [replay.buffer.first, replay.buffer.end])


class RemoteShard:
    """One policy's buffer on one replay rank, as checkpoints need it."""

    def __init__(self, name: str, rank: int, mailbox: Mailbox) -> None:
        self.first = self.end = 0  # as last heard
        self._name, self._rank, self._mailbox = name, rank, mailbox

    def since(self, number: int) -> dict[str, Array]:
        self._mailbox.send([self._rank], "since", [self._name, number])
        return dict(self._mailbox.receive("rows").body)

    def restore(self, end: int, columns: Mapping[str, Array]) -> None:
        self._mailbox.send([self._rank], "restore", [self._name, end, dict(columns)])
        self.first, self.end = self._mailbox.receive("restored").body


class RemoteReplay(Replay):
    """Stands in for a policy's replay on the learner. Each draw is one rank's, chosen by how much it holds."""

    def __init__(self, name: str, local: Replay, ranks: Sequence[int], mailbox: Mailbox) -> None:
        self.settings, self.rules = local.settings, local.rules
        self.by_rank = {rank: RemoteShard(name, rank, mailbox) for rank in ranks}
        self._name, self._mailbox = name, mailbox
        self._asked = False

    @property
    def shards(self) -> list[ReplayBuffer]:
        return []

    @property
    def ready(self) -> bool:
        return sum(shard.end for shard in self.by_rank.values()) >= max(self.settings.warm_up, 1)

    def add(self, batch: Batch, below: Batch | None = None) -> None:
        """A replay rank already has."""

    def sample(self, updates: int, batch_size: int, rng: np.random.Generator) -> Transitions:
        if not self._asked:
            self._ask(updates, batch_size, rng)
        columns = self._mailbox.receive(f"drawn/{self._name}").body
        self._ask(updates, batch_size, rng)  # the next rows are drawn while these are learned from
        return Transitions(*columns)

    def settle(self) -> None:
        """Drop the rows asked for in advance, so that no message is under way."""
        if self._asked:
            self._mailbox.receive(f"drawn/{self._name}")
            self._asked = False

    def _ask(self, updates: int, batch_size: int, rng: np.random.Generator) -> None:
        sizes = np.array([shard.end - shard.first for shard in self.by_rank.values()])
        rank = int(rng.choice(list(self.by_rank), p=sizes / sizes.sum()))
        self._mailbox.send([rank], "draw", [self._name, updates, batch_size, rng.integers(2**63), self.rules.prices])
        self._asked = True
