"""A trainer's dealings with its run folder. Every rank reads; rank 0 alone writes."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.errors import UserError
from hrl_rollout.core.types import State, level_suffix
from hrl_rollout.training.checkpoints import Checkpoints
from hrl_rollout.training.config import Config
from hrl_rollout.training.config_file import Overrides
from hrl_rollout.training.logger import Logger
from hrl_rollout.training.rounds import Rounds
from hrl_rollout.training.run_folder import RunFolder

CHANGEABLE = "total_steps stop_at_success steps_per_iteration evaluation rollout_batch_size threads distributed".split()


class Storage:
    def __init__(self, path: Path, communicator: Communicator) -> None:
        self._folder = RunFolder(path)
        self._checkpoints = Checkpoints(path)
        self._communicator = communicator
        self._writes = communicator.rank == 0
        self._logger: Logger | None = None

    @staticmethod
    def config_to_resume(path: Path, overrides: Overrides) -> Config:
        saved = RunFolder(path).config()
        config = RunFolder(path).config(overrides) if overrides else saved
        for key in Config.model_fields:
            if key not in CHANGEABLE and getattr(saved, key) != getattr(config, key):
                raise UserError(
                    f"A resumed run cannot change `{key}`, only {', '.join(CHANGEABLE)}. "
                    "Start a new run from this one with a level's `init_from`."
                )
        return config

    @contextmanager
    def opening(self, config: Config, resuming: bool) -> Iterator[State | None]:
        """Claim the folder and yield its last checkpoint. A new run that cannot start leaves nothing behind."""
        size = self._communicator.size
        self._on_rank_0(self._folder.lock if resuming else lambda: self._folder.create(config, size))
        try:
            yield self._on_rank_0(self._checkpoints.latest) if resuming else None
        except Exception:
            if self._writes:
                self._folder.unlock() if resuming else self._folder.undo_create()
            raise

    def start(self, config: Config, saved: State | None, rounds: Rounds, get_state: Callable[[], State]) -> None:
        if saved:
            with rounds.replay_shards() as buffers:
                self._checkpoints.restore_replay(saved, buffers)
        self._communicator.gather(None)  # rank 0 writes nothing until all have read
        if self._writes:
            self._folder.describe(config, self._communicator.size)
            columns, rows = (saved["columns"], saved["iteration"]) if saved else (_first_columns(config), 0)
            self._logger = Logger(self._folder.path, columns, rows)
        if not saved:
            self.save(get_state, rounds)

    def log(self, row: Mapping[str, float]) -> None:
        if self._logger:
            self._logger.log(row)

    def save(self, get_state: Callable[[], State], rounds: Rounds) -> None:
        with rounds.replay_shards() as buffers:
            if self._logger:
                self._checkpoints.save(get_state() | {"columns": self._logger.columns}, buffers)

    def save_best(self, state: State) -> None:
        if self._writes:
            self._checkpoints.save_best(state)

    def close(self) -> None:
        self._folder.unlock()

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
