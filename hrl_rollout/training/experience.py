"""Where a run's experience comes from: the `ExperienceSource` extension point."""

from hrl_rollout.config.models import Config
from hrl_rollout.core.batch import Experience
from hrl_rollout.core.episode import Stream
from hrl_rollout.core.types import State
from hrl_rollout.rollout.worker import RolloutWorker


class ExperienceSource:
    """As it stands, a round is one episode in each slot of the worker. Subclasses write `collect`."""

    def __init__(self, worker: RolloutWorker, config: Config, rank: int) -> None:
        self.worker = worker
        self.config = config
        self.rank = rank

    def collect(self, number: int) -> list[Experience]:
        """This rank's whole episodes for the nth round. With none from any rank, the loop asks again."""
        worker = self.worker
        worker.seed, worker.episodes_started = [self.config.seed, Stream.TRAIN, self.rank, number], 0
        probe = worker.curriculum is not None and number % self.config.curriculum.probe_every == 0
        return [Experience(worker.generate_rollouts(probe=probe), probe)]

    def learned(self, rounds: int) -> None:
        """Called when so many rounds have been learned from."""

    def get_state(self) -> State:
        return {}

    def set_state(self, state: State) -> None:
        """The inverse of `get_state`."""
