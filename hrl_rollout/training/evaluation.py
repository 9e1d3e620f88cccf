"""Scores, during training and after. Testing has its own simulators and seeds, so it never changes what is learned."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, nullcontext, suppress
from copy import copy
from itertools import chain
from math import ceil, fsum
from pathlib import Path

from hrl_rollout.config.env_settings import NamedWrapper
from hrl_rollout.config.models import MAX_EPISODES, Config
from hrl_rollout.config.reading import Overrides
from hrl_rollout.core.batch import Rollout, Summary
from hrl_rollout.core.communicator import Alone, Communicator
from hrl_rollout.core.environment import Environment
from hrl_rollout.core.episode import Stream, episode_seed
from hrl_rollout.core.errors import Listener, UserError, listening, warn
from hrl_rollout.core.history import History, paused
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.runtime.patience import Abandoned, abandonable
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import DEFAULT_POLICY, State
from hrl_rollout.envs.pools.noise import NoiseScale, with_noise
from hrl_rollout.envs.pools.reset_info import HearingResets, TellingResets
from hrl_rollout.envs.pools.turns import InTurn, seed_in_turn
from hrl_rollout.parallel.world import cores_per_rank
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.runs import scores
from hrl_rollout.runs.folder import RunFolder
from hrl_rollout.runs.loading import open_run
from hrl_rollout.runs.spending import is_surely_within, spending, standard_errors
from hrl_rollout.training.assembly import build_worker
from hrl_rollout.training.placement import Share
from hrl_rollout.training.simulators import open_simulators

EPISODES_TO_STOP = 100  # so that a lucky few do not end a run
_EPISODES_FOR_NOISE = 20


class Evaluator:
    def __init__(self, config: Config, worker: RolloutWorker, communicator: Communicator) -> None:
        self.worker = worker
        self._config = config
        self._communicator = communicator
        self._turns = _turns_of(worker)

    def test(self, iteration: int, to_beat: float = 0.0) -> dict[str, float]:
        """One that would end the run is made longer, until it is sure to fall short of both that and `to_beat`."""
        config, worker = self._config, self.worker
        worker.seed, worker.episodes_started = [config.seed, Stream.TEST, self._communicator.rank, iteration], 0
        for level in worker.levels():
            level.history.clear()
        if self._turns:
            self._turns.restart()
        self._run(config.evaluation.episodes)
        if self.solved(self._logs()):
            self._confirm(min(config.stop_at_success or 0.0, to_beat))
        return self._logs() | (self._turns.scores(self._communicator) if self._turns else {})

    def solved(self, logs: dict[str, float]) -> bool:
        threshold, within = self._config.stop_at_success, is_surely_within(self._config.budgets, logs)
        return threshold is not None and logs["test/success_rate"] >= threshold - 1e-9 and within

    def _confirm(self, bar: float) -> None:
        """Make the episodes up to 100, unless even nothing but successes would then leave their rate under `bar`."""
        done, slots = self._config.evaluation.episodes, self.worker.env.num_envs * self._communicator.size
        stretch = slots * ceil(done / slots)  # whole rounds, fixed beforehand, so that no quick episode counts for more
        while (left := EPISODES_TO_STOP - done) > 0:
            if self._logs()["test/success_rate"] * done + left < bar * EPISODES_TO_STOP - 1e-6:
                return
            self._run(more := min(stretch, left))
            done += more

    def _logs(self) -> dict[str, float]:
        return self.worker.logs("test") | standard_errors(self.worker.history)

    def _run(self, episodes: int) -> None:
        """Share out the episodes, and count every rank's."""
        rank, size = self._communicator.rank, self._communicator.size
        own, histories = None, [level.history for level in self.worker.levels()]
        shares = [len(range(each, episodes, size)) for each in range(size)]
        others = self._turns.among(sum(shares[:rank]), sum(shares[rank + 1 :])) if self._turns else nullcontext()
        with suppress(Abandoned), abandonable(), paused(histories), others:
            rounds = [[level.summaries for level in rollouts] for rollouts in _rounds(self.worker, shares[rank])]
            own = [[summary for each in rounds for summary in each[h_level]] for h_level in range(len(histories))]
        if None in (by_rank := self._communicator.gather(own)):
            raise Abandoned  # on every rank
        for history, *summaries in zip(histories, *by_rank, strict=True):
            for fields in chain(*summaries):
                history.record(Summary(*fields))


def _rounds(worker: RolloutWorker, episodes: int) -> Iterator[list[Rollout]]:
    """One episode in each slot at a time, so that the steps of all are never held at once."""
    for done in range(0, episodes, worker.env.num_envs):
        yield worker.generate_rollouts(min(worker.env.num_envs, episodes - done))


class _Totals:
    """Sums in place of a worker's histories, which hold numbers for every attempt."""

    def __init__(self, worker: RolloutWorker) -> None:
        self._histories = [level.history for level in worker.levels()]
        self._sums: dict[tuple[History, str], tuple[float, int]] = {}

    def take(self) -> None:
        for history in self._histories:
            for name, values in history.under("").items():
                total, count = self._sums.get((history, name), (0.0, 0))
                self._sums[history, name] = total + fsum(values), count + len(values)
                history.series[name].clear()

    def leave_means(self) -> None:
        for (history, name), (total, count) in self._sums.items():
            history.add({name: total / count})


def _turns_of(worker: RolloutWorker) -> InTurn | None:
    return env if isinstance(env := worker.levels()[-1].env, InTurn) else None


def evaluate(
    path: str | Path,
    episodes: int = 100,
    seed: int = 0,
    *,
    last: bool = False,
    overrides: Overrides = (),
    by: Sequence[str] = (),
    on_episode: Callable[[State], object] | None = None,
) -> State:
    """Score the best or `last` checkpoint on episodes that no training or test has seen, without exploring or mask.

    `on_episode` gets each episode's record, with its states and actions.
    """
    if not 1 <= episodes <= MAX_EPISODES:
        raise UserError(f"episodes must be from 1 to {MAX_EPISODES:,}, not {episodes:,}.")
    with listening(Listener()):  # so that a kept warning is not told twice
        for text in RunFolder(path).warnings():
            warn(text)
        config, policies, noise, tasks = open_run(path, last, overrides)
        task = next(iter(tasks.values()))
        if config.multiagent and (by or on_episode):
            raise UserError("Regions and single episodes are for one agent, and this run has several. Leave them out.")
        if keys := scores.info_keys(by, task):
            config = _telling_resets(config, keys)
        share = Share(cores_per_rank(Alone()), episodes * (task.episode_steps or 0) // 2)  # episodes may end early
        with closing(open_simulators(config, tasks, share=share).train) as env:
            if config.obs_noise_coeff and not noise:
                noise = _measured_noise(config, env, policies)
            resets = HearingResets(env)
            seen = with_noise(resets if keys else env, noise)
            worker = build_worker(config, seen, policies, [seed, Stream.EVALUATE], exploit=True)
            totals, outcomes = _Totals(worker), []
            kept = (
                ["success", "start", "goal", *["info"] * bool(keys)]
                if by
                else ["success", "task"]
                if task.fixed_tasks
                else []
            )
            for rollouts in _rounds(worker, episodes):
                totals.take()
                for record in _records(worker, rollouts, task) if kept or on_episode else ():
                    if keys:
                        record["info"] = resets.by_seed[record["seed"]]
                    if kept:
                        outcomes.append({key: copy(record[key]) for key in kept})  # a view would keep its batch
                    if on_episode:
                        on_episode(record)
    totals.leave_means()
    logs = worker.logs("test") | (turns.scores() if (turns := _turns_of(worker)) else {})
    parts = {"parts": scores.parts(outcomes, by, task)} if kept else {}
    spent = {"budgets": spending(config.budgets, logs)} if config.budgets else {}
    return scores.score(logs["test/success_rate"], int(logs["test/rollouts"])) | logs | parts | spent


def _telling_resets(config: Config, keys: Sequence[str]) -> Config:
    telling = NamedWrapper(name=f"{TellingResets.__module__}:{TellingResets.__name__}", options={"keys": keys})
    return config.model_copy(
        update={"env": config.env.model_copy(update={"wrappers": (*config.env.wrappers, telling)})}
    )


def _records(worker: RolloutWorker, rollouts: Sequence[Rollout], task: Task) -> list[State]:
    """Of the episodes that have just ended."""
    numbers = range(worker.history.rollouts - len(rollouts[0].summaries), worker.history.rollouts)
    seeds = [seed_in_turn(episode_seed(worker.seed, n), n, task.fixed_tasks) for n in numbers]
    top, lowest = (rollouts[end].policy_batches[DEFAULT_POLICY] for end in (0, -1))
    return scores.each_episode(top, lowest, task, seeds)


def _measured_noise(config: Config, env: Environment, policies: dict[str, Policy]) -> NoiseScale:
    """For a run that trained without noise: its scale, from the agent's own clean episodes."""
    noise = NoiseScale(config.obs_noise_coeff, max(task.sensed_size for task in env.tasks.values()))
    unseen = with_noise(env, NoiseScale(0, len(noise.sigma)))  # which records the clean states, as training does
    worker = build_worker(config, unseen, policies, [config.seed, Stream.TEST], exploit=True)
    for batch in worker.generate_rollouts(_EPISODES_FOR_NOISE)[-1].policy_batches.values():
        noise.observe(batch["clean_obs"][batch["eps_id"] >= 0])
    return noise
