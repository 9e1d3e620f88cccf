"""An episode in progress, as policies and callbacks see it."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

import numpy as np

from hrl_rollout.core.batch import Batch, MultiAgentBatch
from hrl_rollout.core.types import DEFAULT_AGENT


@dataclass(eq=False, slots=True)
class Episode:
    """An episode of the top level, or one attempt of a lower level at one subgoal."""

    episode_id: int
    env_id: int
    seed: int
    """The seed that the simulator was reset with."""
    rng: np.random.Generator
    """Where a policy draws its randomness, so that runs repeat and slots stay independent."""
    length: int = 0
    """This level's decisions so far. While a callback runs, it is `steps_heard`."""
    steps_heard: int = 0
    """The calls of `on_episode_step` so far."""
    user_data: dict[str, Any] = field(default_factory=dict)
    """Scratch space for policies and callbacks."""
    custom_metrics: dict[str, float] = field(default_factory=dict)
    """Numbers to report, read when the episode ends."""
    agent_rewards: dict[str, float] = field(default_factory=dict)
    raw_observations: dict[str, Any] = field(default_factory=dict)
    infos: dict[str, Mapping[str, Any]] = field(default_factory=dict)
    extra_batches: list[tuple[str, Batch]] = field(default_factory=list)

    @property
    def total_reward(self) -> float:
        return sum(self.agent_rewards.values())

    def last_raw_obs_for(self, agent_id: str = DEFAULT_AGENT) -> Any:
        """The observation as the simulator gave it. A copy, since a simulator may write into its arrays again."""
        return deepcopy(self.raw_observations[agent_id])

    def last_info_for(self, agent_id: str = DEFAULT_AGENT) -> Mapping[str, Any]:
        return self.infos.get(agent_id, {})

    def add_extra_batch(self, batch: Batch | MultiAgentBatch, policy_id: str | None = None) -> None:
        """Add an imagined trajectory for `policy_id`, or one for each policy that the batch names."""
        for name, rows in batch.policy_batches.items():
            self.extra_batches.append((policy_id or name, rows))


class Stream(IntEnum):
    """Independent streams of randomness, each seeded by [the run's seed, stream, ...]."""

    WEIGHTS = 1
    TRAIN = 2
    TEST = 3
    LEARN = 4
    EVALUATE = 5


def episode_seed(run_seed: int | Sequence[int], number: int) -> int:
    """The seed of a worker's nth episode."""
    return int(np.random.SeedSequence(run_seed, spawn_key=(number,)).generate_state(1)[0])


def level_rng(seed: int, h_level: int) -> np.random.Generator:
    """A level's randomness for one episode of the simulator."""
    return np.random.default_rng([seed, h_level + 1])
