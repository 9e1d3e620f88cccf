"""Asynchronous training: rank 0 learns, the next ranks hold replay, and the rest collect.

    learner ── weights, ticket ──▶ sampler ── batch ──▶ any replay rank
            ◀── steps ────────────┘                     │
            ◀── stored, drawn ──────────────────────────┘

A ticket buys one batch. A sampler gets its next when that batch is stored, and the learner makes every update it owes
between rounds of tickets. That bounds all queues and holds the ratio of updates to steps. The ranks come to rest at the
end of an iteration, so testing and saving are as in the other modes.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

import numpy as np

from hrl_rollout.core.batch import from_state, simulator_steps, to_state
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.learner import Learner
from hrl_rollout.core.patience import abandonable
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.types import State
from hrl_rollout.replay.replay import Replay
from hrl_rollout.training.assembly import Stream
from hrl_rollout.training.checkpoints import Buffers
from hrl_rollout.training.roles_replay import LEARNER, REQUESTS, RemoteReplay, answer
from hrl_rollout.training.rounds import Rounds, count_steps

if TYPE_CHECKING:
    from hrl_rollout.distributed.mailbox import Message
    from hrl_rollout.distributed.mpi import MpiCommunicator

_PATIENCE_S = 20.0


class Roles(Rounds):
    """`count` is the number of batches so far."""

    def start_learners(self) -> None:
        rank, size, shards = self.communicator.rank, self.communicator.size, self.config.distributed.replay_ranks
        if size < shards + 2:
            raise UserError(
                f"distributed.mode=roles needs {shards + 2} ranks or more: a learner, {shards} for replay and a "
                f"sampler. There are {size}, so start more or choose another mode."
            )
        if own := [student.name for student in self.students if student.samples_for_itself]:
            raise UserError(
                f"{own[0]}: its learner samples for itself, but under distributed.mode=roles replay is on other "
                "ranks. Choose another mode."
            )
        self._mailbox = cast("MpiCommunicator", self.communicator).mailbox
        self._replay_ranks, self._samplers = range(1, 1 + shards), range(1 + shards, size)
        self._remote: dict[str, RemoteReplay] = {}
        self._held: dict[str, Replay] = {}
        for student in self.students:
            if (whole := student.replay) and rank == LEARNER:
                student.replay = RemoteReplay(student.name, whole, self._replay_ranks, self._mailbox)
                self._remote[student.name] = student.replay
            elif whole and rank in self._replay_ranks:
                share = whole.settings.model_copy(update={"capacity": max(whole.settings.capacity // shards, 1)})
                self._held[student.name] = student.replay = Replay(share, whole.rules, whole.columns)
        super().start_learners()
        self._forwards_rows: bool = self.communicator.gather(self._reads_rows() if rank == LEARNER else None)[LEARNER]

    @contextmanager
    def replay_shards(self) -> Iterator[Buffers]:
        yield {name: list(replay.by_rank.values()) for name, replay in self._remote.items()}
        if self.communicator.rank == LEARNER:
            self._mailbox.send(self._replay_ranks, "rest")
            self._mailbox.flush()
        elif self.communicator.rank in self._replay_ranks:
            self._keep_replay()

    def _advance(self, steps: int, stop_requested: Callable[[], bool], on_round: Callable[[], None]) -> None:
        rank = self.communicator.rank
        if rank == LEARNER:
            self._lead(lambda: self.env_steps < steps and not stop_requested(), on_round)
        elif rank in self._replay_ranks:
            self._keep_replay()
        else:
            self._sample()
        with self.clock.part("communicating"):
            own = {"state": self.get_state(), "latest": self.latest} if rank == LEARNER else None
            learned = self.communicator.gather(own)[LEARNER]
        if rank != LEARNER:
            self.set_state(learned["state"])
            self.latest = learned["latest"]
            on_round()

    # The learner.

    def _lead(self, wants_more: Callable[[], bool], on_round: Callable[[], None]) -> None:
        mailbox, tickets = self._mailbox, self.count
        awaited: Counter[int] = Counter()  # by sampler: its own report, and the replay rank's
        while True:
            with self.clock.part("communicating"):
                if (idle := [rank for rank in self._samplers if not awaited[rank]]) and wants_more():
                    mailbox.send(idle, "weights", self._for_acting())
                    for rank in idle:
                        mailbox.send([rank], "ticket", tickets)
                        awaited[rank], tickets = 2, tickets + 1
                    mailbox.flush()
            for name, calls in self._learn().items():
                self.record(next(student for student in self.students if student.name == name), calls)
            on_round()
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

    def _hear(self, message: Message) -> int:
        """Take in a report, and return the sampler whose batch it is about."""
        report = message.body
        if message.kind == "steps":
            self.env_steps += report["env_steps"]
            self.agent_steps += report["agent_steps"]
            return message.sender
        for name, (first, end) in report["held"].items():
            shard = self._remote[name].by_rank[message.sender]
            shard.first, shard.end = first, end
        rollouts = [from_state(state) for state in report["levels"]]
        self._remember(rollouts)
        self._show(rollouts, report["steps"], report["probe"])
        self.count += 1
        return int(report["sampler"])

    def _for_acting(self) -> State:
        return {
            "policies": {student.name: student.policy.get_state() for student in self.students},
            "curriculum": self.worker.curriculum and self.worker.curriculum.get_state(),
            "noise": self.noise and self.noise.get_state(),
        }

    def _reads_rows(self) -> bool:
        """Whether anything but replay learns from episodes. If not, their summaries are all that the learner needs."""
        return bool(self.worker.curriculum or self.noise) or any(
            type(student.policy).observe is not Policy.observe
            or (student.learner is not None and type(student.learner).observe is not Learner.observe)
            for student in self.students
        )

    # A replay rank.

    def _keep_replay(self) -> None:
        while (message := self._mailbox.receive("batch", "rest", *REQUESTS)).kind != "rest":
            if message.kind == "batch":
                self._store(message.sender, message.body["levels"], message.body["probe"])
            else:
                answer(message, self._held, self._mailbox)
        self._mailbox.flush()

    def _store(self, sampler: int, levels: list[State], probe: bool) -> None:
        rollouts = [from_state(state) for state in levels]
        for student in self.students:
            if student.replay and (batches := self._batches(student, rollouts))[0].rows:
                student.replay.add(*batches[:2])
        report = {
            "sampler": sampler,
            "steps": simulator_steps(rollouts[0]),
            "probe": probe,
            "levels": levels if self._forwards_rows else [state | {"batches": {}} for state in levels],
            "held": {name: [replay.buffer.first, replay.buffer.end] for name, replay in self._held.items()},
        }
        self._mailbox.send([LEARNER], "stored", report)

    # A sampler.

    def _sample(self) -> None:
        mailbox = self._mailbox
        while (message := mailbox.receive("weights", "rest")).kind != "rest":
            self._act_with(message.body)
            self.count = mailbox.receive("ticket").body
            probe = self._probing()
            with abandonable(_PATIENCE_S):  # the learner waits for this batch, so giving up ends the run unsaved
                rollouts = self.collect(probe)
            rng = np.random.default_rng([self.config.seed, Stream.LEARN, 1 + self.communicator.rank, self.count])
            batch = {"levels": [to_state(rollout) for rollout in rollouts], "probe": probe}
            mailbox.send([int(rng.choice(self._replay_ranks))], "batch", batch)
            env_steps, agent_steps = count_steps(rollouts[0])
            mailbox.send([LEARNER], "steps", {"env_steps": env_steps, "agent_steps": agent_steps})
        mailbox.flush()

    def _act_with(self, state: State) -> None:
        for student in self.students:
            student.policy.set_state(state["policies"][student.name])
        if self.worker.curriculum:
            self.worker.curriculum.set_state(state["curriculum"])
        if self.noise:
            self.noise.set_state(state["noise"])
