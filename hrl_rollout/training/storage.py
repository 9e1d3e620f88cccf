"""A trainer's dealings with its run folder. Every rank reads; rank 0 alone writes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hrl_rollout.config.models import Config
from hrl_rollout.config.reading import Overrides
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.environment import Reward
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.types import State, level_suffix
from hrl_rollout.runs import upgrade
from hrl_rollout.runs.checkpoints import Checkpoints, with_policies
from hrl_rollout.runs.edits import CHANGEABLE, edits
from hrl_rollout.runs.folder import RunFolder
from hrl_rollout.runs.logger import Logger
from hrl_rollout.training.loop import TrainingLoop


class Storage:
    def __init__(self, path: Path, communicator: Communicator) -> None:
        self._folder = RunFolder(path)
        self._checkpoints = Checkpoints(path)
        self._communicator = communicator
        self._writes = communicator.rank == 0
        self._logger: Logger | None = None

    @staticmethod
    def config_to_resume(path: Path, overrides: Overrides) -> Config:
        folder = RunFolder(path)
        written = folder.config()
        config = folder.config(overrides) if overrides else written
        trained = folder.trained_config()
        if found := edits(trained, config):
            edited = found[0] in edits(trained, written)
            raise UserError(
                f"A resumed run cannot change `{found[0].key.partition('.')[0]}`, only {', '.join(CHANGEABLE)}: "
                f"{found[0]}. {f'Undo that edit of {path}/config.yaml, or start' if edited else 'Start'} "
                "a new run from this one with a level's `init_from`."
            )
        return config

    @contextmanager
    def opening(self, config: Config, resuming: bool) -> Iterator[State | None]:
        """Claim the folder and yield its last checkpoint. A run that cannot start leaves the folder as it was."""
        size = self._communicator.size
        self._on_rank_0(self._folder.claim if resuming else lambda: self._folder.create(config, size))
        try:
            yield self._on_rank_0(lambda: self._read(config, resuming))
        except Exception:
            if self._writes:
                self._folder.lock.release(without_trace=True) if resuming else self._folder.undo_create()
            raise

    def restore_replay(self, saved: State, loop: TrainingLoop, reward: Reward | None) -> None:
        with loop.replay_shards() as buffers:
            self._checkpoints.restore_replay(saved, buffers, reward)

    def start(self, config: Config, saved: State | None, loop: TrainingLoop, get_state: Callable[[], State]) -> None:
        self._communicator.gather(None)  # rank 0 writes nothing until all have read
        if self._writes:
            self._folder.describe(config, self._communicator.size)
        if not saved:
            self.save(get_state, loop)  # before the logs, so that they are never there without a checkpoint
        if self._logger:
            self._logger.start(saved["iteration_began_at"] if saved else 0)

    def keep_warnings(self, texts: list[str]) -> None:
        if self._writes:
            self._folder.keep_warnings(texts)

    def keep_untrained(self, scores: Mapping[str, float]) -> None:
        if self._writes:
            self._folder.lock.check()
            self._folder.keep_untrained(scores)

    def log(self, row: Mapping[str, float]) -> None:
        if self._logger:
            self._folder.lock.check()
            self._logger.log(row)

    def save(self, get_state: Callable[[], State], loop: TrainingLoop) -> None:
        with loop.replay_shards() as buffers:
            if self._logger:
                self._folder.lock.check()
                self._checkpoints.save(get_state() | {"columns": self._logger.columns}, buffers)

    def save_best(self, state: State) -> None:
        if self._writes:
            self._folder.lock.check()
            self._checkpoints.save_best(state)

    def retire_best(self) -> None:
        if self._writes and (kept := self._checkpoints.retire_best()):
            warn(
                "The run trained on without tests, so `evaluate` and `load` no longer use the policy that tested "
                f"best before. It is kept as checkpoints/{kept.name}."
            )

    def close(self) -> None:
        self._folder.lock.release()

    def _read(self, config: Config, resuming: bool) -> State | None:
        """The last checkpoint, after every check that could refuse the run's files."""
        saved = self._checkpoints.latest() if resuming else None
        if resuming and not saved:
            self._checkpoints.refuse_if_lost()
        if saved:
            upgrade.check_unedited(self._folder.path, self._folder.meta(), config, with_policies(saved))
            upgrade.progress(saved, config)
        columns, rows = (saved["columns"], saved["iteration"]) if saved else (_first_columns(config), 0)
        self._logger = Logger(self._folder.path, columns, rows)
        if saved and saved["best"] is not None and not self._checkpoints.has_best():
            warn(f"best.npz was damaged or missing at iteration {rows}, so the best policy is chosen from later tests.")
            saved["best"] = None
        return saved

    def _on_rank_0(self, work: Callable[[], State | None]) -> State | None:
        """Every rank gets the result, or the refusal, so that a script that catches it stays in step."""
        result = refusal = None
        try:
            result = work() if self._writes else None
        except UserError as error:
            refusal = str(error)
        shared, refusal = self._communicator.gather([result, refusal])[0]
        if refusal:
            raise UserError(refusal)
        return None if shared is None else dict(shared)


def _first_columns(config: Config) -> list[str]:
    """The columns that every run has, even where a level leaves them empty."""
    columns, depth = ["iteration", "env_steps", "wall_s"], max(len(config.levels), 1)
    for h_level in range(depth):
        names = ["success_rate", "rollouts", "steps", "mean_Q"]
        names += ["subgoals_given", "subgoals_achieved"] if h_level < depth - 1 else []
        suffix = level_suffix(h_level)
        columns += [f"test{suffix}/{name}" for name in names]
        columns += [f"train{suffix}/{name}" for name in (*names, "q_loss", "pi_loss")]
    return columns
