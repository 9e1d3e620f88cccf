"""Asynchronous training: rank 0 learns, the next ranks hold replay, and the rest collect.

    learner ── weights, ticket ──▶ sampler ── batch ──▶ any replay rank
            ◀── steps ────────────┘                     │
            ◀── stored, drawn ──────────────────────────┘

A ticket buys one batch. A sampler gets its next when that batch is stored, and the learner makes every update it owes
between rounds of tickets. That bounds all queues and holds the ratio of updates to steps. The ranks come to rest at the
end of an iteration, so testing and saving are as in the other modes.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import numpy as np

from hrl_rollout.core.batch import Experience, count_steps
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.runtime.patience import abandonable
from hrl_rollout.core.types import State
from hrl_rollout.replay.buffer import Buffers
from hrl_rollout.replay.replay import Replay
from hrl_rollout.training.sync.remote_replay import LEARNER, REQUESTS, RemoteReplay, answer
from hrl_rollout.training.sync.synchronous import Pipeline

if TYPE_CHECKING:  # these load the MPI library
    from hrl_rollout.parallel.mpi import Message, MpiCommunicator

_PATIENCE_S = 20.0


class Roles(Pipeline):
    """Here `count` is the number of batches so far."""

    def assign_parts(self) -> None:
        super().assign_parts()
        rank, size = self.communicator.rank, self.communicator.size
        if size < (shards := self.config.distributed.replay_ranks) + 2:
            raise UserError(
                f"distributed.mode=roles needs {shards + 2} ranks or more: a learner, {shards} for replay and a "
                f"sampler. There are {size}, so start more or choose another mode."
            )
        if own := [level.name for level in self.levels if level.samples_for_itself]:
            raise UserError(
                f"{own[0]}: its learner samples for itself, but under distributed.mode=roles replay is on other "
                "ranks. Choose another mode."
            )
        self._mailbox = cast("MpiCommunicator", self.communicator).mailbox
        self._replay_ranks, self._samplers = range(1, 1 + shards), range(1 + shards, size)
        self._remote: dict[str, RemoteReplay] = {}
        self._held: dict[str, Replay] = {}
        for level in self.levels:
            if (whole := level.replay) and rank == LEARNER:
                self._remote[level.name] = RemoteReplay(level.name, whole, self._replay_ranks, self._mailbox)
                level.replay = self._remote[level.name]
            elif whole and rank in self._replay_ranks:
                share = whole.settings.model_copy(update={"capacity": max(whole.settings.capacity // shards, 1)})
                self._held[level.name] = level.replay = Replay(share, whole.rules, whole.columns)

    def run_until(self, steps: int, stop_requested: Callable[[], bool], on_round: Callable[[], None]) -> bool:
        # Unless something beside replay learns from episodes, their summaries are all that the learner needs.
        acts_on_rows = any(state is not None for state in self.get_acting_state().values())
        reads_rows = acts_on_rows or any(level.reads_episodes for level in self.levels)
        self._forwards_rows = self.gather(reads_rows)[LEARNER]
        return super().run_until(steps, stop_requested, on_round)

    @contextmanager
    def replay_shards(self) -> Iterator[Buffers]:
        yield {name: list(replay.by_rank.values()) for name, replay in self._remote.items()}
        if self.communicator.rank == LEARNER:
            self._mailbox.send(self._replay_ranks, "rest")
            self._mailbox.flush()
        elif self.communicator.rank in self._replay_ranks:
            self._keep_replay()

    def advance(self, wants_more: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        rank = self.communicator.rank
        if rank == LEARNER:
            self._lead(wants_more, on_progress)
        elif rank in self._replay_ranks:
            self._keep_replay()
        else:
            self._sample()
        state, latest = self.gather([self.get_state(), self.latest] if rank == LEARNER else None)[LEARNER]
        if rank != LEARNER:
            self.set_state(state)
            self.latest = latest

    # The learner.

    def _lead(self, wants_more: Callable[[], bool], on_progress: Callable[[], None]) -> None:
        mailbox, tickets = self._mailbox, self.count
        awaited: Counter[int] = Counter()  # by sampler: its own report, and the replay rank's
        while True:
            with self.clock.part("communicating"):
                if (idle := [rank for rank in self._samplers if not awaited[rank]]) and wants_more():
                    policies = [level.policy.get_state() for level in self.levels]
                    mailbox.send(idle, "weights", self.get_acting_state() | {"policies": policies})
                    for rank in idle:
                        mailbox.send([rank], "ticket", tickets)
                        awaited[rank], tickets = 2, tickets + 1
                    mailbox.flush()
            self.record(self.learn())
            on_progress()
            if not awaited.total():
                break
            with self.clock.part("communicating"):
                awaited[self._hear(mailbox.receive("steps", "stored"))] -= 1
                while mailbox.has("steps", "stored"):
                    awaited[self._hear(mailbox.receive("steps", "stored"))] -= 1
        for replay in self._remote.values():
            replay.settle()
        mailbox.send([*self._replay_ranks, *self._samplers], "rest")
        mailbox.flush()

    def _hear(self, message: "Message") -> int:
        """Take in a report, and return the sampler whose batch it is about."""
        report = message.body
        if message.kind == "steps":
            self.env_steps += report["env_steps"]
            self.agent_steps += report["agent_steps"]
            return message.sender
        for name, (first, end) in report["held"].items():
            shard = self._remote[name].by_rank[message.sender]
            shard.first, shard.end = first, end
        for state, steps in report["experience"]:
            self.show(Experience.from_state(state), steps)
        self.count += 1
        return int(report["sampler"])

    # A replay rank.

    def _keep_replay(self) -> None:
        while (message := self._mailbox.receive("batch", "rest", *REQUESTS)).kind != "rest":
            if message.kind == "batch":
                experience = [self._store(state) for state in message.body]
                held = {name: [replay.buffer.first, replay.buffer.end] for name, replay in self._held.items()}
                self._mailbox.send(
                    [LEARNER], "stored", {"sampler": message.sender, "experience": experience, "held": held}
                )
            else:
                answer(message, self._held, self._mailbox)
        self._mailbox.flush()

    def _store(self, state: State) -> tuple[State, int]:
        """Returns what the learner needs of the experience, and its steps."""
        rollouts = Experience.from_state(state).levels
        for level in self.levels:
            if level.replay and (batches := self.batches(level, rollouts))[0].rows:
                level.replay.add(*batches[:2])
        levels = state["levels"] if self._forwards_rows else [level | {"batches": {}} for level in state["levels"]]
        return state | {"levels": levels}, count_steps(rollouts[0])[0]

    # A sampler.

    def _sample(self) -> None:
        mailbox = self._mailbox
        while (message := mailbox.receive("weights", "rest")).kind != "rest":
            self.set_acting_state(message.body)
            for level, state in zip(self.levels, message.body["policies"], strict=True):
                level.policy.set_state(state)
            self.count = mailbox.receive("ticket").body
            with abandonable(_PATIENCE_S):  # the learner waits for this batch, so giving up ends the run unsaved
                experience = self.collect()
            rng = np.random.default_rng([self.config.seed, Stream.LEARN, 1 + self.communicator.rank, self.count])
            mailbox.send([int(rng.choice(self._replay_ranks))], "batch", [each.to_state() for each in experience])
            steps = np.sum([(0, 0), *(count_steps(each.levels[0]) for each in experience)], axis=0)
            mailbox.send([LEARNER], "steps", {"env_steps": steps[0], "agent_steps": steps[1]})
        mailbox.flush()
