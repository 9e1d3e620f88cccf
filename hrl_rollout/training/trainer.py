"""Iterations: collect and learn, test, log one row, checkpoint."""

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from time import perf_counter
from typing import Any, Self

import psutil
from threadpoolctl import threadpool_limits

from hrl_rollout.config.models import Config, warn_of_huge_counts
from hrl_rollout.config.own_code import warn_if_tied_to_script
from hrl_rollout.config.policies import build_policies
from hrl_rollout.config.reading import Overrides
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import Findings, UserError, warn
from hrl_rollout.core.runtime.imports import find_class
from hrl_rollout.core.runtime.patience import Abandoned, abandonable
from hrl_rollout.core.task import Task
from hrl_rollout.core.types import State
from hrl_rollout.envs.pools.noise import NoiseScale, with_noise
from hrl_rollout.envs.processes.process import ProcessLost
from hrl_rollout.parallel.world import cores_per_rank, world
from hrl_rollout.rollout.callbacks import Callbacks
from hrl_rollout.runs.loading import open_run
from hrl_rollout.training.assembly import build_levels, build_worker, loop_kind
from hrl_rollout.training.clock import Clock
from hrl_rollout.training.diagnosis import diagnose
from hrl_rollout.training.encoders import check_learned_spaces
from hrl_rollout.training.evaluation import Evaluator
from hrl_rollout.training.experience import DatasetSource, ExperienceSource
from hrl_rollout.training.placement import Share
from hrl_rollout.training.results import build_result, build_row
from hrl_rollout.training.simulators import Simulators, open_simulators
from hrl_rollout.training.standings import Standings
from hrl_rollout.training.storage import Storage


class Stopped(Exception):
    """`request_stop` was honoured, and the run is saved."""


class Trainer:
    """Trains what `config` describes. With `out`, it writes a run folder there; without, no files.

    Under `mpiexec` or `srun`, the trainers of all ranks train one agent together, and all make the same calls.
    """

    def __init__(
        self,
        config: Config,
        out: str | Path | None = None,
        *,
        communicator: Communicator | None = None,
        _resuming: bool = False,
    ) -> None:
        self._began = perf_counter()
        self.config = config
        self.communicator = communicator or world()
        self.clock = Clock()
        self.iteration = 0
        self.on_round: Callable[[], None] = lambda: None
        self._stop_requested = self._solved = False
        self._iteration_began_at = 0  # as the loop's `progress` counts
        self._restored = {"iteration": 0, "env_steps": 0, "wall_s": 0.0}
        self._storage = Storage(Path(out), self.communicator) if out is not None else None
        self._findings = Findings(self.communicator)
        psutil.cpu_percent()  # the next call measures from here

        with self.clock.part("starting"), self._findings.noting():
            warn_of_huge_counts(config)
            if self._storage:
                warn_if_tied_to_script(config)
                with self._storage.opening(config, _resuming) as saved:
                    self._assemble(saved)
                    self._storage.start(config, saved, self.loop, self.get_state)
                self._findings.keep_with(self._storage.keep_warnings)
            else:
                self._assemble(None)

    @classmethod
    def resume(cls, run: str | Path, overrides: Overrides = (), *, communicator: Communicator | None = None) -> Self:
        """Continue from a run's last checkpoint, perhaps with a larger `total_steps`."""
        communicator = communicator or world()  # first, so that a refusal ends every rank
        return cls(Storage.config_to_resume(Path(run), overrides), run, communicator=communicator, _resuming=True)

    @property
    def done(self) -> bool:
        """The budget is spent, or `stop_at_success` is reached."""
        return self._solved or self._iteration_began_at >= self.config.budget

    def train(self) -> dict[str, Any]:
        """One iteration. `docs/metrics.md` describes the result."""
        with self._findings.noting():
            try:
                result = self._iterate()
            except ProcessLost:
                if self.communicator.size == 1:  # other ranks would have to join in
                    self.save()
                raise
            if result is None:
                self.save()
        if result is None:
            raise Stopped
        if isinstance(callbacks := self.worker.callbacks, Callbacks) and self.communicator.rank == 0:
            callbacks.on_train_result(trainer=self, result=result)
        return result

    def _iterate(self) -> dict[str, Any] | None:
        """Returns None if it was stopped, in training or in the test, which a resume then makes anew."""
        config, loop, before = self.config, self.loop, self._iteration_began_at
        if before >= config.budget:
            raise UserError(f"The budget of {config.total_steps:,} steps is spent. Check `done`, or raise total_steps.")
        if not (self.iteration or loop.count):
            self._test_untrained()
        finished = self._run_until(_end_of_iteration(config, before))
        if self.evaluator is None and self._storage:
            self._standings.best = None
            self._storage.retire_best()
        if not finished:
            return None
        try:
            test_logs = self._test(self.iteration + 1)
        except Abandoned:
            return None
        self.iteration += 1
        self._iteration_began_at = loop.progress

        row = build_row(loop, self.iteration, self._wall_s(), test_logs)
        if config.levels:
            for cause in diagnose(row, self._standings.best_success, config.total_steps, loop.levels):
                warn(cause)
        if self.done and (unmet := self._standings.unmet_budgets(loop.env_steps)):
            warn(unmet)
        if self._storage:
            self._storage.log(row)
        self.save()
        return build_result(loop, row, self._restored, loop.env_steps - max(before - config.dataset.updates, 0))

    def request_stop(self) -> None:
        """Make `train` save and raise `Stopped` once its running episodes end. Safe in a signal handler."""
        self._stop_requested = True

    def save(self) -> None:
        if self._storage:
            with self.clock.part("saving"):
                self._storage.save(self.get_state, self.loop)

    def close(self) -> None:
        """Close the simulators, and let go of the run folder."""
        with suppress(Abandoned), abandonable():
            self.worker.close()
            if self.evaluator and self.note is None:
                self.evaluator.worker.close()
        if self._storage:
            self._storage.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def get_state(self) -> State:
        return self._standings.get_state() | {
            "tasks": self._tasks(),
            "rounds": self.loop.get_state(),
            "iteration": self.iteration,
            "iteration_began_at": self._iteration_began_at,
            "wall_s": self._wall_s(),
            "solved_under": self._ending_rule() if self._solved else None,
        }

    # What a server replaces.

    def open_simulators(self, stored: Mapping[str, Task] | None) -> Simulators:
        top = self.config.levels[0].init_from if self.config.levels and not stored else None
        like = next(iter(open_run(top.folder(self.config.seed)).tasks.values())) if top else None
        testing = self.config.evaluation.episodes > 0
        return open_simulators(self.config, stored, testing=testing, like=like, share=self._share)

    def make_source(self) -> ExperienceSource:
        named, usual = self.config.experience, DatasetSource if self.config.dataset.path else ExperienceSource
        kind: type[ExperienceSource] = find_class(named, ExperienceSource) if named else usual
        return kind(self.worker, self.config, self.communicator.rank)

    def _assemble(self, saved: State | None) -> None:
        config, stored = self.config, saved and {agent: Task.parse(task) for agent, task in saved["tasks"].items()}
        done = saved["iteration_began_at"] if saved else 0
        ranks, steps_left = self.communicator.size, min(config.total_steps, config.budget - done)
        self._share = Share(cores_per_rank(self.communicator), steps_left // ranks, learns=ranks == 1)
        env, test_env, self.note = self.open_simulators(stored)
        self.policies = build_policies(config, env.tasks)
        width = max(task.sensed_size for task in env.tasks.values())
        noise = NoiseScale(config.obs_noise_coeff, width) if config.obs_noise_coeff else None
        self.worker = build_worker(config, with_noise(env, noise), self.policies, [config.seed, Stream.TRAIN], False)
        patience = None if config.stop_at_success is None else config.patience
        self._standings = Standings(self.worker.policy.goal_space.size > 0, patience, config.budgets)
        self.evaluator = None
        if test_env:
            tests = build_worker(config, with_noise(test_env, noise), self.policies, [0], exploit=True)
            self.evaluator = Evaluator(config, tests, self.communicator)
        levels = build_levels(config, self.policies, env.reward, resuming=bool(saved))
        check_learned_spaces(levels, source := self.make_source(), ranks)
        if isinstance(source, DatasetSource):
            if config.distributed.mode == "roles" and ranks > 1:
                raise UserError("distributed.mode=roles cannot learn from a dataset.path. Choose another mode.")
            source.feed(levels, noise, resuming=bool(saved))
        _limit_threads(min(config.threads, self._share.cores))
        self.loop = loop_kind(config, ranks)(source, levels, noise, self.communicator, self.clock)
        if saved and self._storage:
            self.loop.set_state(saved["rounds"])
            self._storage.restore_replay(saved, self.loop, env.reward)
            self.iteration, self._iteration_began_at = saved["iteration"], saved["iteration_began_at"]
            self._standings.set_state(saved)
            self._solved = saved["solved_under"] == self._ending_rule()
            self._restored = {"iteration": self.iteration, "env_steps": self.loop.env_steps, "wall_s": saved["wall_s"]}

    def _run_until(self, steps: int) -> bool:
        try:
            return self.loop.run_until(steps, lambda: self._stop_requested, self.on_round)
        except SystemExit as error:
            if self.communicator.size == 1:
                raise
            raise RuntimeError("This rank exited in mid-iteration.") from error  # only an error ends the other ranks

    def _test_untrained(self) -> None:
        """Where the report's curves start. It is no iteration, so it gets no row."""
        if self.evaluator and self._storage:
            with self.clock.part("evaluating"), suppress(Abandoned):
                self._storage.keep_untrained(self.evaluator.test(0))

    def _test(self, iteration: int) -> dict[str, float]:
        is_last = self._solved or self.loop.progress >= self.config.budget
        if self.evaluator is None or (iteration % self.config.evaluation.every and not is_last):
            return {}
        with self.clock.part("evaluating"):
            logs = self.evaluator.test(iteration, self._standings.to_beat)
        is_best, self._solved = self._standings.enter(logs, self.evaluator.solved(logs))
        if self._solved and not self.evaluator.solved(logs):
            logs["levelled_off"] = 1.0
        if is_best and self._storage:
            noise = self.loop.noise and self.loop.noise.get_state()
            with self.clock.part("saving"):
                self._storage.save_best({"tasks": self._tasks(), "policies": self.worker.get_weights(), "noise": noise})
        return logs

    def _tasks(self) -> State:
        settled = {"success": self.worker.policy.task.success}
        return {str(agent): task.model_dump() | settled for agent, task in self.worker.env.tasks.items()}

    def _wall_s(self) -> float:
        return self._restored["wall_s"] + perf_counter() - self._began

    def _ending_rule(self) -> list[float | None]:
        """A run that stopped at success goes on if it is resumed with either of these changed."""
        return [self.config.budget, self.config.stop_at_success]


def _end_of_iteration(config: Config, began_at: int) -> int:
    """Iterations divide the dataset's updates, and then the simulator's steps."""
    offline, every = config.dataset.updates, config.steps_per_iteration
    start, end = (0, offline) if began_at < offline else (offline, config.budget)
    return min(start + ((began_at - start) // every + 1) * every, end)


def _limit_threads(threads: int) -> None:
    """TensorFlow reads these when it first runs, and would otherwise take every core in every rank."""
    os.environ["TF_NUM_INTRAOP_THREADS"], os.environ["TF_NUM_INTEROP_THREADS"] = str(threads), "1"
    threadpool_limits(threads)
