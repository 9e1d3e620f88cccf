"""Scores, during training and after. Testing has its own simulators and seeds, so it never changes what is learned."""

from contextlib import nullcontext, suppress
from itertools import chain
from pathlib import Path

from hrl_rollout.config.models import MAX_EPISODES, Config
from hrl_rollout.core.batch import Summary
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import Listener, UserError, listening, warn
from hrl_rollout.core.patience import Abandoned, abandonable
from hrl_rollout.envs.noise import with_noise
from hrl_rollout.envs.turns import InTurn
from hrl_rollout.rollout.history import paused
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.runs.folder import RunFolder
from hrl_rollout.runs.loading import open_run
from hrl_rollout.training.assembly import build_worker
from hrl_rollout.training.simulators import open_simulators

EPISODES_TO_STOP = 100  # so that a lucky few do not end a run


class Evaluator:
    def __init__(self, config: Config, worker: RolloutWorker, communicator: Communicator) -> None:
        self.worker = worker
        self._config = config
        self._communicator = communicator
        self._turns = _turns_of(worker)

    def test(self, iteration: int) -> dict[str, float]:
        config, worker = self._config, self.worker
        worker.seed, worker.episodes_started = [config.seed, Stream.TEST, self._communicator.rank, iteration], 0
        for level in worker.levels():
            level.history.clear()
        if self._turns:
            self._turns.restart()
        self._run(config.evaluation.episodes)
        if self.solved(worker.logs("test")) and (more := EPISODES_TO_STOP - config.evaluation.episodes) > 0:
            self._run(more)
        return worker.logs("test") | (self._turns.scores(self._communicator) if self._turns else {})

    def solved(self, logs: dict[str, float]) -> bool:
        threshold = self._config.stop_at_success
        return threshold is not None and logs["test/success_rate"] >= threshold - 1e-9

    def _run(self, episodes: int) -> None:
        """Share out the episodes, and count every rank's."""
        rank, size = self._communicator.rank, self._communicator.size
        own, histories = None, [level.history for level in self.worker.levels()]
        shares = [len(range(each, episodes, size)) for each in range(size)]
        others = self._turns.among(sum(shares[:rank]), sum(shares[rank + 1 :])) if self._turns else nullcontext()
        with suppress(Abandoned), abandonable(), paused(histories), others:
            own = [rollout.summaries for rollout in self.worker.generate_rollouts(shares[rank])]
        if None in (by_rank := self._communicator.gather(own)):
            raise Abandoned  # on every rank
        for history, *summaries in zip(histories, *by_rank, strict=True):
            for fields in chain(*summaries):
                history.record(Summary(*fields))


def _turns_of(worker: RolloutWorker) -> InTurn | None:
    return env if isinstance(env := worker.levels()[-1].env, InTurn) else None


def evaluate(path: str | Path, episodes: int = 100, seed: int = 0, *, last: bool = False) -> dict[str, float]:
    """Score the best or `last` checkpoint on episodes that no training or test has seen, without noise or mask."""
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes:,}.")
    with listening(Listener()):  # so that a kept warning is not told twice
        for text in RunFolder(path).warnings():
            warn(text)
        config, policies, noise, tasks = open_run(path, last)
        env = with_noise(open_simulators(config, tasks).train, noise)
        worker = build_worker(config, env, policies, [seed, Stream.EVALUATE], exploit=True)
        worker.generate_rollouts(episodes)
    worker.close()
    logs = worker.logs("test") | (turns.scores() if (turns := _turns_of(worker)) else {})
    return {"success_rate": logs["test/success_rate"], "episodes": logs["test/rollouts"]} | logs
