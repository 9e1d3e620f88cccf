"""One round of training: collect whole episodes, pool them, learn.

Every rank takes in every rank's episodes. So replay, graph, curriculum, noise scale and histories are
the same everywhere, rank 0 alone can save them, and a run can resume on any number of ranks.
"""

import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np

from hrl_rollout.core.batch import Batch, Rollout, from_state, join, simulator_steps, to_state
from hrl_rollout.core.clock import Clock
from hrl_rollout.core.communicator import Alone, Communicator
from hrl_rollout.core.errors import warn
from hrl_rollout.core.learner import Averaging, Stats
from hrl_rollout.core.packing import pack
from hrl_rollout.core.patience import Abandoned, abandonable
from hrl_rollout.core.types import DEFAULT_POLICY, State
from hrl_rollout.envs.noise import NoiseScale
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.training.assembly import Stream
from hrl_rollout.training.checkpoints import Buffers
from hrl_rollout.training.config import Config
from hrl_rollout.training.student import Student


class Rounds:
    def __init__(
        self,
        config: Config,
        worker: RolloutWorker,
        students: list[Student],
        noise: NoiseScale | None,
        communicator: Communicator,
        clock: Clock,
    ) -> None:
        self.config = config
        self.worker = worker
        self.students = students
        self.noise = noise
        self.communicator = communicator
        self.clock = clock
        self.count = 0
        self.abandoned = False
        self.env_steps = 0
        self.agent_steps = 0
        self.latest: dict[str, Stats] = {}
        self._mode = config.distributed.mode if communicator.size > 1 else "weights"
        self._shared = self._mode in ("weights", "gradients")  # every rank helps with every update

    def start_learners(self) -> None:
        for index, student in enumerate(self.students):
            # Rank 0 holds every learner, because it saves them.
            if self._learns(student) or self.communicator.rank == 0:
                rng = np.random.default_rng([self.config.seed, Stream.WEIGHTS, 1 + index])
                averaging: Averaging = "gradients" if self._mode == "gradients" else "weights"
                student.start_learner(self.communicator if self._shared else Alone(), averaging, rng)

    def run_until(self, steps: int, stop_requested: Callable[[], bool], on_round: Callable[[], None]) -> bool:
        """Go on to `steps` in all. Returns False if any rank wanted to stop before that."""
        while self.env_steps < steps:
            with self.clock.part("communicating"):
                if self.communicator.mean(np.array([self.abandoned or stop_requested()], np.float32))[0]:
                    return False
            self._advance(steps, stop_requested, on_round)
        if self.communicator.size > 1:
            with self.clock.part("communicating"):
                self._compare_notes()
        return True

    def run(self) -> None:
        probe, overlap = self._probing(), self._mode == "pipeline"
        learns_first = overlap and self.communicator.rank == 0  # on earlier rounds, while the others collect this one
        stats = self._learn() if learns_first else {}
        if rollouts := self._pool(None if learns_first else self._collect_unless_abandoned(probe)):
            self.absorb(rollouts, probe)
        self._share(stats if overlap or not rollouts else self._learn())
        self.count += bool(rollouts)

    def _collect_unless_abandoned(self, probe: bool) -> list[Rollout] | None:
        levels = self.worker.levels()
        histories = [level.history.get_state() for level in levels]
        try:
            with abandonable():
                return self.collect(probe)
        except Abandoned:
            self.abandoned = True
            for level, history in zip(levels, histories, strict=True):
                level.history.set_state(history)
            return None

    def collect(self, probe: bool) -> list[Rollout]:
        """One batch per level."""
        levels = self.worker.levels()
        before = self._seconds(levels)
        self.worker.episodes_started = 0
        self.worker.seed = [self.config.seed, Stream.TRAIN, self.communicator.rank, self.count]
        with self.clock.part("recording"):
            rollouts = self.worker.generate_rollouts(probe=probe)
            for name, seconds in self._seconds(levels).items():
                self.clock.add(name, seconds - before[name])
        return rollouts

    def absorb(self, rollouts: Sequence[Rollout], probe: bool) -> None:
        """Show new episodes to everything that learns from them."""
        env_steps, agent_steps = count_steps(rollouts[0])
        self.env_steps += env_steps
        self.agent_steps += agent_steps
        self._show(rollouts, env_steps, probe)

    def record(self, student: Student, calls: Sequence[Stats]) -> None:
        history = self.worker.levels()[student.h_level].history
        prefix = f"{student.name}/" if self.config.multiagent else ""
        for stats in calls:
            history.add({prefix + name: float(value) for name, value in stats.items() if np.ndim(value) == 0})
            self.latest[student.name] = stats

    @contextmanager
    def replay_shards(self) -> Iterator[Buffers]:
        """The replay, to save or restore. Every rank enters this together."""
        yield {student.name: student.replay.shards for student in self.students if student.replay}

    def get_state(self) -> State:
        return {
            "counts": [self.count, self.env_steps, self.agent_steps],
            "students": {student.name: student.get_state() for student in self.students},
            "histories": [level.history.get_state() for level in self.worker.levels()],
            "curriculum": self.worker.curriculum and self.worker.curriculum.get_state(),
            "noise": self.noise and self.noise.get_state(),
        }

    def set_state(self, state: State) -> None:
        self.count, self.env_steps, self.agent_steps = state["counts"]
        for student in self.students:
            student.set_state(state["students"][student.name])
        for level, history in zip(self.worker.levels(), state["histories"], strict=True):
            level.history.set_state(history)
        if self.worker.curriculum:
            self.worker.curriculum.set_state(state["curriculum"])
        if self.noise:
            self.noise.set_state(state["noise"])

    def _advance(self, steps: int, stop_requested: Callable[[], bool], on_round: Callable[[], None]) -> None:
        """Go on to the next moment at which all ranks could stop."""
        self.run()
        on_round()

    def _probing(self) -> bool:
        return self.worker.curriculum is not None and self.count % self.config.curriculum.probe_every == 0

    def _batches(self, student: Student, rollouts: Sequence[Rollout]) -> list[Batch]:
        """A policy's own rows, then those of the levels below."""
        name = student.name if self.config.multiagent else DEFAULT_POLICY
        return [rollout.policy_batches.get(name, Batch({})) for rollout in rollouts[student.h_level :]]

    def _show(self, rollouts: Sequence[Rollout], steps: int, probe: bool) -> None:
        with self.clock.part("storing"):
            for index, student in enumerate(self.students):
                rng = np.random.default_rng([self.config.seed, Stream.LEARN, 0, self.count, index])
                self.record(student, student.observe(self._batches(student, rollouts), steps, rng))
            if self.noise:
                for batch in rollouts[-1].policy_batches.values():
                    if len(real := np.flatnonzero(batch["eps_id"] >= 0)):
                        self.noise.observe(batch["clean_obs"][real])
            if self.worker.curriculum and isinstance(top := rollouts[0], Batch):
                self._follow_curriculum(top.take(top["eps_id"] >= 0), probe)

    def _remember(self, rollouts: Sequence[Rollout]) -> None:
        """Count another rank's episodes in the histories. The worker counts its own."""
        for level, rollout in zip(self.worker.levels(), rollouts, strict=True):
            level.history.record(*rollout.summaries)

    def _compare_notes(self) -> None:
        """Take rank 0's histories, since each rank lists its own episodes first, and check that the policies agree."""
        levels, first = self.worker.levels(), self.communicator.rank == 0
        histories = [level.history.get_state() for level in levels] if first else None
        checksum = zlib.crc32(pack([each.policy.get_state() for each in self.students])) if self._shared else 0
        notes = self.communicator.gather([histories, checksum])
        for level, history in zip(levels, notes[0][0], strict=True):
            level.history.set_state(history)
        if first and any(theirs != checksum for _, theirs in notes):
            warn(
                "The ranks' policies differ. A learner of your own must average with `context.communicator.mean`, "
                "or run under distributed.mode=pipeline."
            )

    def _pool(self, own: list[Rollout] | None) -> list[Rollout]:
        """All ranks' episodes, in rank order."""
        if own and self.communicator.size == 1:
            return own
        with self.clock.part("communicating"):
            states = self.communicator.gather(own and [to_state(rollout) for rollout in own])
            by_rank = {rank: list(map(from_state, state)) for rank, state in enumerate(states) if state}
        for rank, rollouts in by_rank.items():
            if rank != self.communicator.rank:
                self._remember(rollouts)
        return [join(level) for level in zip(*by_rank.values(), strict=True)]

    def _learns(self, student: Student) -> bool:
        if self._shared:
            return True
        learning = [each for each in self.students if each.replay]
        owner = learning.index(student) if self._mode == "levels" and student in learning else 0
        return owner % self.communicator.size == self.communicator.rank

    def _learn(self) -> dict[str, list[Stats]]:
        rng = np.random.default_rng([self.config.seed, Stream.LEARN, 1 + self.communicator.rank, self.count])
        with self.clock.part("learning"):
            return {each.name: each.learn(rng, self.clock) for each in self.students if self._learns(each)}

    def _share(self, stats: dict[str, list[Stats]]) -> None:
        """Pool the learners' statistics, and pass on what only one rank has learned."""
        learned = {} if self._shared else {s.name: s.get_state() for s in self.students if s.name in stats}
        with self.clock.part("communicating"):
            reports = self.communicator.gather({"stats": stats, "learned": learned})
        for student in self.students:
            calls = zip(
                *(report["stats"][student.name] for report in reports if student.name in report["stats"]),
                strict=True,
            )
            self.record(student, [_pooled(call) for call in calls])
            for report in reports:
                if student.name in report["learned"]:
                    student.set_state(report["learned"][student.name])

    def _follow_curriculum(self, batch: Batch, probe: bool) -> None:
        curriculum = self.worker.curriculum
        assert curriculum is not None
        label, table = (
            ("unit_success", curriculum.units_met(batch)) if probe else ("unit_drawn", curriculum.units_drawn(batch))
        )
        if probe:
            curriculum.update(table)
        for episode in table:
            self.worker.history.add({f"{label}/{unit}": float(value) for unit, value in enumerate(episode)})

    @staticmethod
    def _seconds(levels: Sequence[RolloutWorker]) -> dict[str, float]:
        acting = sum(level.history.seconds_acting for level in levels)
        return {"acting": acting, "simulating": levels[-1].history.seconds_stepping}


def count_steps(top: Rollout) -> tuple[int, int]:
    """The simulator's steps in a top level's rollout, and the agents'. Imagined rows count for neither."""
    steps = simulator_steps(top)
    return steps, sum(int((batch["eps_id"] >= 0).sum()) for batch in top.policy_batches.values()) - top.count + steps


def _pooled(by_rank: Sequence[Stats]) -> Stats:
    """One learner call's statistics over all ranks."""
    pooled: Stats = {}
    for name, first in by_rank[0].items():
        values = [stats[name] for stats in by_rank]
        combine = {"min_": np.min, "max_": np.max}.get(name[:4], np.mean)
        pooled[name] = np.concatenate(values) if np.ndim(first) else float(combine(np.array(values, float)))
    return pooled
