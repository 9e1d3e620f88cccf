"""The training loop, as far as a sync strategy needs it. `training/loop.py` describes each part."""

from collections.abc import Collection, Sequence
from typing import Protocol

from hrl_rollout.config.models import Config
from hrl_rollout.core.batch import Batch, Experience, Rollout
from hrl_rollout.core.communicator import Communicator
from hrl_rollout.core.history import History
from hrl_rollout.core.learner import Averaging, Stats
from hrl_rollout.core.policy import Policy
from hrl_rollout.core.types import State
from hrl_rollout.replay.replay import Replay
from hrl_rollout.training.clock import Clock
from hrl_rollout.training.policy_copy import PolicyCopy


class Level(Protocol):
    name: str
    policy: Policy
    copy: PolicyCopy | None
    replay: Replay | None
    samples_for_itself: bool

    @property
    def reads_episodes(self) -> bool: ...
    def start_learner(
        self, communicator: Communicator, averaging: Averaging, seed: list[int], on_copy: bool = False
    ) -> None: ...
    def get_state(self) -> State: ...
    def set_state(self, state: State) -> None: ...


class Loop(Protocol):
    config: Config
    communicator: Communicator
    clock: Clock
    histories: list[History]
    count: int
    env_steps: int
    agent_steps: int
    latest: dict[str, Stats]

    @property
    def levels(self) -> Sequence[Level]: ...
    def collect(self) -> list[Experience]: ...
    def absorb(self, experience: Experience) -> None: ...
    def show(self, experience: Experience, steps: int) -> None: ...
    def learn(
        self, names: Collection[str], least: float = ..., clock: Clock | None = None
    ) -> dict[str, list[Stats]]: ...
    def record(self, name: str, calls: Sequence[Stats]) -> None: ...
    def batches(self, name: str, rollouts: Sequence[Rollout]) -> list[Batch]: ...
    def get_acting_state(self) -> State: ...
    def set_acting_state(self, state: State) -> None: ...
    def get_state(self) -> State: ...
    def set_state(self, state: State) -> None: ...
