"""Where a run's experience comes from: the `ExperienceSource` extension point."""

from collections.abc import Sequence
from dataclasses import replace

import gymnasium

from hrl_rollout.config.models import Config
from hrl_rollout.core.batch import Experience
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.errors import UserError, warn
from hrl_rollout.core.types import Array, State
from hrl_rollout.datasets.loading import load_dataset
from hrl_rollout.envs.pools.noise import NoiseScale
from hrl_rollout.rollout.worker import RolloutWorker
from hrl_rollout.training.budgets import is_probe
from hrl_rollout.training.level_trainer import LevelTrainer


class ExperienceSource:
    """As it stands, a round is one episode in each slot of the worker. Subclasses write `collect`."""

    def __init__(self, worker: RolloutWorker, config: Config, rank: int) -> None:
        self.worker = worker
        self.config = config
        self.rank = rank
        self.stored_columns: dict[str, Array] = {}  # of a dataset

    def collect(self, number: int) -> list[Experience]:
        """This rank's whole episodes for the nth round. With none from any rank, the loop asks again."""
        worker = self.worker
        worker.seed, worker.episodes_started = [self.config.seed, Stream.TRAIN, self.rank, number], 0
        probe = self.config.curriculum.probes(worker.curriculum, number) or is_probe(self.config.budgets, number)
        return [Experience(worker.generate_rollouts(probe=probe), probe)]

    def learned(self, rounds: int) -> None:
        """Called when so many rounds have been learned from."""

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""


class DatasetSource(ExperienceSource):
    """A dataset, and the worker's episodes after it. Its rows stay where they are, out of replay and checkpoints."""

    def feed(self, levels: Sequence[LevelTrainer], noise: NoiseScale | None, resuming: bool) -> None:
        """Give each level its rows. What learns without replay sees the dataset once, and is saved with the run."""
        learning = [level.policy for level in levels if not level.policy.frozen]
        observers = [policy.observe_dataset for policy in learning if hasattr(policy, "observe_dataset")]
        if not (observers or any(level.replay for level in levels)):
            raise UserError("No level would learn from dataset.path. Give one a learner that uses replay.")
        spec = gymnasium.registry.get(str(self.config.env.id).rpartition(":")[2])
        spec = spec and replace(spec, kwargs=spec.kwargs | self.config.env.kwargs)
        task, env = self.worker.policy.task, self.worker.levels()[-1].env
        dataset = load_dataset(str(self.config.dataset.path), task, env, spec, resuming, self.config.budgets)
        self._fingerprint, self._reread = dataset.fingerprint(), dataset.table.reread
        self.stored_columns = dataset.table.columns() | dataset.table.facts
        for level in levels:
            level.mix_in(dataset, self.config.dataset)
        for batch in dataset.batches() if (observers or noise) and not resuming else ():
            for observe in observers:
                observe(batch)
            if noise:
                noise.observe(batch["obs"][:, : task.sensed_size])

    def get_state(self) -> State:
        return {"fingerprint": self._fingerprint, "may_be_misread": False}

    def set_state(self, state: State) -> None:
        if state["fingerprint"] == self._fingerprint:
            return
        if self._reread and state["may_be_misread"]:
            warn(f"This run began under a version that misread {self.config.dataset.path}. It is read correctly now.")
        else:
            raise UserError(
                f"The dataset {self.config.dataset.path} has changed since this run learned from it. Put the old one "
                "back, name its new place with dataset.path=PATH, or start a new run."
            )
